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

fn any_line() -> impl Strategy<Value = BillLine> {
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
                let (day, amounts) = (Day::containing(0), Amounts::from_array(amounts));
                BillLine {
                    billing_month: day.month(),
                    day,
                    item: Arc::new(item),
                    amounts,
                    disk_gib,
                }
            },
        )
}

/// A row, and whether it has the label that lines are tagged with.
fn any_row() -> impl Strategy<Value = (Usage<'static>, bool)> {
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

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn shares_sum_to_their_line_and_matched_plus_unmatched_is_the_bill(
        lines in prop::collection::vec(any_line(), 1..12),
        rows in prop::collection::vec(prop::collection::vec(any_row(), 0..12), 1..4),
    ) {
        let web = [("app".into(), "web".into())];
        let labelled = |&(row, has_label): &(Usage<'static>, bool)| Usage { labels: &web[..usize::from(has_label)], ..row };
        let clusters = rows.iter().enumerate().map(|(id, rows)| cluster(&id.to_string(), &Vec::from_iter(rows.iter().map(labelled))));
        let clusters: Vec<_> = clusters.collect();
        let matching = match_day(&lines, &clusters);

        for (position, line) in lines.iter().enumerate() {
            let shares: Vec<_> = matching.shares.iter().filter(|share| share.line == position).collect();
            prop_assert_eq!(shares.is_empty(), matching.unmatched.contains(&position));
            let names_a_node = |cluster: &ClusterDay| cluster.rows.iter().any(|row| !row.is_storage && row.node == line.item.resource_id);
            prop_assert!(!shares.is_empty() || !clusters.iter().any(names_a_node), "a node's line matched nothing");
            let mut sum = Amounts::default();
            for share in &shares {
                sum += share.amounts;
                prop_assert!(share.amounts.amortised.units().signum() * line.amounts.amortised.units().signum() >= 0);
                prop_assert!(matching.node_counts[share.cluster].matched > 0, "only a node links a cluster");
            }
            prop_assert!(shares.is_empty() || sum == line.amounts, "{sum:?} is not {:?}", line.amounts);
        }

        let mut reconciliation = Reconciliation::default();
        reconciliation.add(&lines, &clusters, &matching, |_| true);
        for balance in reconciliation.finish().bills {
            let billed = lines.iter().filter(|line| line.item.account == balance.account && line.item.currency == balance.currency);
            let billed: Money = billed.map(|line| line.amounts.net()).sum();
            prop_assert_eq!((balance.total, balance.matched + balance.unmatched), (billed, billed));
        }
    }
}
