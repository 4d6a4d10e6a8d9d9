//! Which accounts may charge a cluster.

use super::*;

/// What a node's line of 1 and a tagged line of 2 cost a cluster with one node.
fn costs_on(node: &str, link: Link) -> String {
    let lines = aws(
        "resourceTags/user:openshift_project",
        &["i-1|1|Usage", "db|2|Usage|shop"],
    );
    let mut day = cluster("a", &[pod("shop", node, 1.0)]);
    day.link = link;
    costs(&lines, &[day])
}

#[test]
fn an_account_charges_a_cluster_only_if_it_bills_one_of_its_nodes() {
    assert_eq!(costs_on("i-1", Link::Found), "a/shop 3");
    assert_eq!(costs_on("i-2", Link::Found), "unmatched 3");
}

#[test]
fn stated_accounts_replace_those_that_are_found() {
    let account = "aws:111".parse().unwrap();
    assert_eq!(
        costs_on("i-2", Link::Stated([account].into())),
        "a/shop 2, unmatched 1"
    );
    assert_eq!(costs_on("i-1", Link::Stated([].into())), "unmatched 3");
}
