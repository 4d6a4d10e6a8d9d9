//! What holds for any bill and any clusters.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::base::calendar::Day;
use crate::bills::{Account, Amounts, Direction, Item, Provider};
use crate::costing::matching::Reconciliation;

const NODES: [&str; 4] = ["n-1", "n-10", "n-2", "n-3"];
const VOLUMES: [&str; 3] = ["pvc-1", "pvc-2", "pvc-3"];
const NAMESPACES: [&str; 3] = ["shop", "batch", "Worker unallocated"];
const TAGS: [(&str, &str); 4] = [
    ("app", "web"),
    ("openshift_cluster", "0"),
    ("openshift_node", "n-2"),
    ("openshift_project", "shop"),
];

pub fn any_line() -> impl Strategy<Value = BillLine> {
    let resource = select([&NODES[..], &VOLUMES, &["n-1-nic", "db", ""]].concat());
    let amounts = prop::array::uniform7((-(10i128.pow(24))..10i128.pow(24)).prop_map(Money::from_units));
    let owner = (select(&Provider::ALL[..]), select(&["USD", "EUR"][..]));
    let tags = prop::sample::subsequence(&TAGS[..], 0..3);
    (
        owner,
        resource,
        tags,
        prop::bool::weighted(0.2),
        amounts,
        select(&[0, 1, 50, 4096][..]),
    )
        .prop_map(
            |((provider, currency), resource, tags, is_transfer, amounts, disk_gib)| {
                let item = Item {
                    account: Account::new(provider, "one").unwrap(),
                    resource_id: resource.to_owned(),
                    currency: currency.to_owned(),
                    direction: is_transfer.then_some(Direction::Out),
                    tags: tags
                        .into_iter()
                        .map(|(key, value)| (key.to_owned(), value.to_owned()))
                        .collect(),
                    ..Item::default()
                };
                let day = Day::containing(0);
                BillLine {
                    billing_month: day.month(),
                    day,
                    item: Arc::new(item),
                    amounts: Amounts::from_array(amounts),
                    disk_gib,
                }
            },
        )
}

/// A row, and whether it has the label that lines are tagged with.
pub fn any_row() -> impl Strategy<Value = (MatchRow<'static>, bool)> {
    let size = || prop_oneof![Just(0.0), Just(-3.0), 1e-9..1e6f64];
    let pods = (select(&NAMESPACES[..]), select(&NODES[..]), size());
    let volumes = (
        select(&NAMESPACES[..2]),
        select(&VOLUMES[..]),
        any::<bool>(),
        0.0..200f64,
    );
    let row = prop_oneof![
        pods.prop_map(|(namespace, node, hours)| pod(namespace, node, hours)),
        volumes.prop_map(|(namespace, name, has_handle, gib)| volume(
            namespace,
            name,
            if has_handle { name } else { "" },
            gib
        )),
    ];
    (row, any::<bool>())
}

fn check_shares(lines: &[BillLine], clusters: &[ClusterDay]) {
    let matching = match_day(lines, clusters);
    for (position, line) in lines.iter().enumerate() {
        let shares: Vec<_> = matching
            .shares
            .iter()
            .filter(|share| share.line == position)
            .collect();
        assert_eq!(shares.is_empty(), matching.unmatched.contains(&position));
        if shares.is_empty() {
            let mut rows = clusters.iter().flat_map(|cluster| &cluster.rows);
            let names_a_node = rows.any(|row| !row.is_storage && row.node == line.item.resource_id);
            assert!(!names_a_node, "a node's line matched nothing");
            continue;
        }
        let sign = line.amounts.amortised.units().signum();
        let mut sum = Amounts::default();
        for share in shares {
            sum += share.amounts;
            assert!(share.amounts.amortised.units().signum() * sign >= 0);
            assert!(
                matching.node_counts[share.cluster].matched > 0,
                "only a node links a cluster"
            );
        }
        assert_eq!(sum, line.amounts);
    }
}

fn check_balances(lines: &[BillLine], clusters: &[ClusterDay]) {
    let mut reconciliation = Reconciliation::default();
    reconciliation.add(lines, clusters, &match_day(lines, clusters), |_| true);
    for balance in reconciliation.finish().bills {
        let billed: Money = lines
            .iter()
            .filter(|line| line.item.account == balance.account && line.item.currency == balance.currency)
            .map(|line| line.amounts.net())
            .sum();
        assert_eq!(balance.total, billed);
        assert_eq!(balance.matched + balance.unmatched, billed);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn shares_sum_to_their_line_and_matched_plus_unmatched_is_the_bill(
        lines in prop::collection::vec(any_line(), 1..12),
        rows_by_cluster in prop::collection::vec(prop::collection::vec(any_row(), 0..12), 1..4),
    ) {
        let web = [("app".into(), "web".into())];
        let mut clusters = Vec::new();
        for (id, rows) in rows_by_cluster.into_iter().enumerate() {
            let mut day = cluster(&id.to_string(), &[]);
            for (row, has_label) in rows {
                day.rows.push(if has_label { MatchRow { labels: &web, ..row } } else { row });
            }
            clusters.push(day);
        }
        check_shares(&lines, &clusters);
        check_balances(&lines, &clusters);
    }
}
