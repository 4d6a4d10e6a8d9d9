//! The cases in which Koku's figure is wrong.

use super::*;
use crate::bills::Direction;

fn shop_on(node: &str) -> [ClusterDay<'_>; 1] {
    [cluster(
        "a",
        &[pod("shop", node, 24.0), pod("Worker unallocated", node, 72.0)],
    )]
}

#[test]
fn a_reserved_instance_costs_its_share_of_the_reservation() {
    let lines = aws("reservation/EffectiveCost", &["i-1|0|DiscountedUsage|4"]);
    assert_eq!(costs(&lines, &shop_on("i-1")), "a/Worker unallocated 3, a/shop 1");
    assert_eq!(
        (lines[0].amounts.reservation, lines[0].amounts.unblended),
        (money("4"), Money::ZERO)
    );
}

#[test]
fn credits_and_discounts_on_a_node_count_and_a_negation_does_not() {
    let rows = [
        "i-1|10|SavingsPlanCoveredUsage|8",
        "i-1|-10|SavingsPlanNegation",
        "i-1|-2|Credit",
        "i-1|-1|Refund",
        "i-1|-1|EdpDiscount",
    ];
    let lines = aws("savingsPlan/SavingsPlanEffectiveCost", &rows);
    assert_eq!(costs(&lines, &shop_on("i-1")), "a/Worker unallocated 3, a/shop 1");
}

#[test]
fn all_of_a_gcp_lines_credits_count() {
    let lines = gcp("credits", &[r#"n|7|[{"amount": -1}, {"amount": "-2"}]"#]);
    assert_eq!(costs(&lines, &shop_on("n")), "a/Worker unallocated 3, a/shop 1");
}

#[test]
fn what_is_only_named_after_a_node_or_volume_goes_by_its_tags_or_to_overhead() {
    let rows = [
        "~/virtualMachines/n|0",
        "~/networkInterfaces/n-nic|2",
        r#"~/networkInterfaces/n-nic2|1|"openshift_project": "shop""#,
        "~/virtualMachines/n-other|5",
    ];
    assert_eq!(
        costs(&azure("Tags", &rows), &shop_on("n")),
        "a/Worker unallocated 2, a/shop 1, unmatched 5"
    );

    let without_handle = [cluster(
        "a",
        &[pod("shop", "i-1", 1.0), volume("shop", "vol-9", "", 10.0)],
    )];
    let rows = [
        "i-1|0|Usage",
        "vol-9|3|Usage",
        "i-gone|4|Usage|shop",
        "i-gone|5|Tax",
    ];
    let lines = aws("resourceTags/user:openshift_project", &rows);
    assert_eq!(
        costs(&lines, &without_handle),
        "a/Storage unattributed 3, a/shop 4, unmatched 5"
    );
}

#[test]
fn a_name_inside_another_is_not_a_match() {
    let clusters = [cluster(
        "a",
        &[pod("one", "node-1", 1.0), pod("ten", "node-10.c.p.internal", 1.0)],
    )];
    let rows = [
        "projects/1/instances/node-1|1",
        "projects/1/instances/node-10|10",
        "node-100|100",
    ];
    assert_eq!(
        costs(&gcp("", &rows), &clusters),
        "a/one 1, a/ten 10, unmatched 100"
    );
    let lines = aws("", &["i-1|4|Usage", "i-11|9|Usage", "xi-1|1|Usage"]);
    assert_eq!(
        costs(&lines, &shop_on("i-1")),
        "a/Worker unallocated 3, a/shop 1, unmatched 10"
    );
}

#[test]
fn a_gcp_disk_is_charged_once() {
    let rows = [
        "n|0",
        "pvc-1|0.15|//compute/zones/z/disk/77|Storage PD Capacity|193273528320000",
    ];
    let lines = gcp("resource.global_name|sku.description|usage.amount", &rows);
    let clusters = [cluster(
        "a",
        &[
            pod("shop", "n", 1.0),
            volume("shop", "pvc-1", "p/disks/pvc-1", 20.0),
        ],
    )];
    assert_eq!(
        costs(&lines, &clusters),
        "a/Storage unattributed 0.09, a/shop 0.06"
    );
}

#[test]
fn internet_and_inter_region_transfer_is_outbound() {
    for (sku, direction) in [
        ("Network Data Transfer Internet from Americas", Direction::Out),
        ("Network Data Transfer Inter Region", Direction::Out),
        ("Network Internet Data Transfer In from EMEA", Direction::In),
    ] {
        let lines = gcp("sku.description", &[&format!("n|1|{sku}")]);
        assert_eq!(lines[0].item.direction, Some(direction), "{sku}");
        assert_eq!(costs(&lines, &shop_on("n")), "a/Network unattributed 1");
    }
}

#[test]
fn a_tag_that_two_clusters_have_is_split_once() {
    let labels = [("app".into(), "web".into())];
    let web = |namespace, node| MatchRow {
        labels: &labels,
        ..pod(namespace, node, 1.0)
    };
    let clusters = [
        cluster("a", &[web("x", "n"), web("y", "n")]),
        cluster("b", &[web("x", "m")]),
    ];
    for lines in [
        gcp(
            "labels",
            &["n|0", "m|0", r#"db|8|[{"key": "app", "value": "web"}]"#],
        ),
        azure(
            "Tags",
            &[
                "~/virtualMachines/n|0",
                "~/virtualMachines/m|0",
                r#"~/db/db|8|{"app": "web"}"#,
            ],
        ),
        aws(
            "resourceTags/user:app",
            &["n|0|Usage", "m|0|Usage", "db|8|Usage|web"],
        ),
    ] {
        assert_eq!(costs(&lines, &clusters), "a/x 2, a/y 2, b/x 4");
    }
}

#[test]
fn the_most_specific_tag_wins_within_the_named_cluster() {
    let rows = [
        pod("shop", "n", 1.0),
        pod("batch", "n", 1.0),
        pod("Worker unallocated", "n", 1.0),
    ];
    let clusters = [cluster("a", &rows), cluster("b", &[pod("shop", "m", 1.0)])];
    let tagged = |tags: &str| {
        let columns = "resourceTags/user:openshift_cluster|resourceTags/user:openshift_project";
        costs(
            &aws(
                columns,
                &["n|0|Usage", "m|0|Usage", &format!("db|6|Usage|{tags}")],
            ),
            &clusters,
        )
    };
    assert_eq!(tagged("a|shop"), "a/shop 6");
    assert_eq!(tagged("a|"), "a/batch 3, a/shop 3");
    assert_eq!(tagged("|shop"), "a/shop 3, b/shop 3");
    assert_eq!(tagged("elsewhere|shop"), "unmatched 6");
}

#[test]
fn claims_never_take_more_than_their_disk_and_a_volume_counts_once() {
    let lines = azure(
        "MeterName",
        &[
            "~/virtualMachines/n|0",
            "~/disks/infra-dynamic-pvc-1|8|P4 LRS Disk",
        ],
    );
    let with = |rows: &[MatchRow]| costs(&lines, &[cluster("a", &[&[pod("x", "n", 1.0)], rows].concat())]);
    assert_eq!(with(&[volume("shop", "pvc-1", "", 100.0)]), "a/shop 8");
    let relabelled = [volume("shop", "pvc-1", "", 8.0), volume("shop", "pvc-1", "", 8.0)];
    assert_eq!(with(&relabelled), "a/Storage unattributed 6, a/shop 2");
    assert_eq!(
        with(&[MatchRow {
            claim: "",
            ..relabelled[0]
        }]),
        "a/Storage unattributed 8"
    );
}

#[test]
fn a_daily_cur_gives_the_disk_the_same_size_as_an_hourly_one() {
    let columns = "lineItem/UnblendedRate|lineItem/UsageType|lineItem/UsageEndDate";
    for row in [
        "0.00625|Usage|0.09|EBS:VolumeUsage|2026-06-01T01:00:00Z",
        "0.15|Usage|0.09|EBS:VolumeUsage|2026-06-02",
    ] {
        assert_eq!(aws(columns, &[&format!("vol-1|{row}")])[0].disk_gib, 50, "{row}");
    }
}

#[test]
fn a_resized_claim_is_charged_at_each_days_size() {
    let columns = "lineItem/UsageAmount|lineItem/UsageType|lineItem/UsageEndDate";
    let rows = [
        "i-1|0|Usage",
        "vol-1|6|Usage|2|EBS:VolumeUsage.gp3|2026-06-02",
        "vol-1|3|Usage|99|EBS:VolumeP-IOPS.gp3",
    ];
    let at = |gib| {
        costs(
            &aws(columns, &rows),
            &[cluster(
                "a",
                &[pod("x", "i-1", 1.0), volume("shop", "pv", "vol-1", gib)],
            )],
        )
    };
    assert_eq!(at(20.0), "a/Storage unattributed 6, a/shop 3");
    assert_eq!(at(40.0), "a/Storage unattributed 3, a/shop 6");
}
