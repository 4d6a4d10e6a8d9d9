//! A day of a cluster and its bill, of any size.

use std::sync::Arc;

use crate::base::calendar::Day;
use crate::base::money::Money;
use crate::bills::{Account, Amounts, BillLine, Direction, Item, Provider};
use crate::costing::matching::{ClusterDay, Link, Usage, match_day};
use crate::costing::summary::Labels;

const NAMESPACES: [&str; 5] = ["shop", "batch", "search", "ledger", "Worker unallocated"];

/// Each node has four projects and a volume, and five lines: for the machine, its transfer, the disk,
/// a tagged database, and something that is not the cluster's.
pub struct CloudDay {
    lines: Vec<BillLine>,
    /// The instance, the volume and the labels of each.
    nodes: Vec<(String, String, Labels)>,
}

impl CloudDay {
    pub fn with_nodes(count: usize) -> Self {
        let node = |n| {
            (
                format!("i-{n:017x}"),
                format!("vol-{n:017x}"),
                Labels::of([("app", format!("app-{n}"))]),
            )
        };
        let nodes: Vec<_> = (0..count).map(node).collect();
        let (day, cost) = (Day::containing(0), Money::from_units(4_812_345_678_900_000));
        let amounts = Amounts {
            unblended: cost,
            blended: cost,
            amortised: cost,
            quantity: cost,
            ..Amounts::default()
        };
        let account = Account::new(Provider::Aws, "1").unwrap_or_default();
        let line = |resource_id: String, direction, tags: &[_]| {
            let item = Item {
                account: account.clone(),
                resource_id,
                direction,
                tags: tags.to_vec(),
                ..Item::default()
            };
            BillLine {
                billing_month: day.month(),
                day,
                item: Arc::new(item),
                amounts,
                disk_gib: 100,
            }
        };
        let lines = nodes.iter().flat_map(|(instance, volume, labels)| {
            [
                line(instance.clone(), None, &[]),
                line(instance.clone(), Some(Direction::Out), &[]),
                line(volume.clone(), None, &[]),
                line(
                    format!("arn:aws:rds:db:of-{instance}"),
                    None,
                    &[("app".to_owned(), labels.pairs()[0].1.to_string())],
                ),
                line(format!("{instance}f"), None, &[]),
            ]
        });
        Self {
            lines: lines.collect(),
            nodes,
        }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// The function matches the day, indexing included, and returns the number of shares.
    pub fn matcher(&self) -> impl Fn() -> usize {
        let mut rows = Vec::new();
        for (node, volume, labels) in &self.nodes {
            let row = Usage {
                node,
                resource_id: node,
                labels: labels.pairs(),
                effective_hours: 19.2,
                ..Usage::default()
            };
            rows.extend(NAMESPACES.map(|namespace| Usage {
                namespace,
                is_unallocated: namespace.contains(' '),
                ..row
            }));
            let claim = Usage {
                is_storage: true,
                namespace: "shop",
                claim: "data",
                claim_gib: 40.0,
                ..row
            };
            rows.push(Usage {
                volume,
                csi_handle: volume,
                ..claim
            });
        }
        let clusters = [ClusterDay {
            id: "bench".to_owned(),
            alias: String::new(),
            link: Link::Found,
            rows,
        }];
        move || {
            let matching = match_day(&self.lines, &clusters);
            assert_eq!(matching.unmatched.len(), self.nodes.len());
            matching.shares.len()
        }
    }
}
