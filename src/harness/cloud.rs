//! A day of a cluster and its bill, of any size, for the matching benchmark.

use std::sync::Arc;

use crate::base::calendar::Day;
use crate::base::money::Money;
use crate::bills::{Account, Amounts, BillLine, Direction, Item, Provider};
use crate::costing::matching::{ClusterDay, Link, MatchRow, match_day};
use crate::costing::summary::{Labels, WORKER_UNALLOCATED};

const NAMESPACES: [&str; 5] = ["shop", "batch", "search", "ledger", WORKER_UNALLOCATED];

/// A cluster whose nodes each have four projects, a volume, and five lines on the bill.
pub struct CloudDay {
    lines: Vec<BillLine>,
    nodes: Vec<SampleNode>,
}

impl CloudDay {
    pub fn with_nodes(count: usize) -> Self {
        let nodes: Vec<SampleNode> = (0..count).map(SampleNode::new).collect();
        let lines = nodes.iter().flat_map(SampleNode::bill_lines).collect();
        Self { lines, nodes }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Returns a function that matches the day, indexing included, and gives the number of shares.
    pub fn matcher(&self) -> impl Fn() -> usize {
        let clusters = [ClusterDay {
            id: "bench".to_owned(),
            alias: String::new(),
            link: Link::Found,
            rows: self.nodes.iter().flat_map(SampleNode::rows).collect(),
        }];
        move || {
            let matching = match_day(&self.lines, &clusters);
            assert_eq!(matching.unmatched.len(), self.nodes.len());
            matching.shares.len()
        }
    }
}

struct SampleNode {
    instance: String,
    volume: String,
    app: String,
    labels: Labels,
}

impl SampleNode {
    fn new(number: usize) -> Self {
        let app = format!("app-{number}");
        Self {
            instance: format!("i-{number:017x}"),
            volume: format!("vol-{number:017x}"),
            labels: Labels::of([("app", app.as_str())]),
            app,
        }
    }

    fn bill_lines(&self) -> [BillLine; 5] {
        let machine = item(self.instance.clone());
        let transfer = Item {
            direction: Some(Direction::Out),
            ..machine.clone()
        };
        let disk = item(self.volume.clone());
        let database = Item {
            tags: vec![("app".to_owned(), self.app.clone())],
            ..item(format!("arn:aws:rds:db:of-{}", self.instance))
        };
        let not_the_clusters = item(format!("{}f", self.instance));
        [machine, transfer, disk, database, not_the_clusters].map(bill_line)
    }

    fn rows(&self) -> Vec<MatchRow<'_>> {
        let on_node = MatchRow {
            node: &self.instance,
            resource_id: &self.instance,
            labels: self.labels.pairs(),
            effective_hours: 19.2,
            ..MatchRow::default()
        };
        let mut rows = Vec::new();
        for namespace in NAMESPACES {
            rows.push(MatchRow {
                namespace,
                is_unallocated: namespace == WORKER_UNALLOCATED,
                ..on_node
            });
        }
        rows.push(MatchRow {
            is_storage: true,
            namespace: "shop",
            claim: "data",
            claim_gib: 40.0,
            volume: &self.volume,
            csi_handle: &self.volume,
            ..on_node
        });
        rows
    }
}

fn item(resource_id: String) -> Item {
    Item {
        account: Account::new(Provider::Aws, "1").expect("a number is an account's id"),
        resource_id,
        ..Item::default()
    }
}

fn bill_line(item: Item) -> BillLine {
    let day = Day::containing(0);
    let cost = Money::from_units(4_812_345_678_900_000);
    BillLine {
        billing_month: day.month(),
        day,
        item: Arc::new(item),
        amounts: Amounts {
            unblended: cost,
            blended: cost,
            amortised: cost,
            quantity: cost,
            ..Amounts::default()
        },
        disk_gib: 100,
    }
}
