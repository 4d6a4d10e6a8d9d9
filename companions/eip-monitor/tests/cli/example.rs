//! The cluster in `example/`, with every value that it must give.

use serde_json::{Value, json};

use crate::support::cluster::listed;
use crate::support::program::{Run, eip_monitor};
use crate::support::{assert_contains, in_package, read};

pub fn expected_metrics() -> Value {
    let mut metrics = json!({
        "ocp_eips_configured": 10,
        "ocp_eips_assigned": 6,
        "ocp_eips_unassigned": 4,
        "ocp_cpic_success": 7,
        "ocp_cpic_pending": 1,
        "ocp_cpic_error": 1,
        "malfunctioning_eip_objects_count": 3,
        "overcommitted_eip_objects_count": 1,
        "critical_eip_objects_count": 2,
        "eip_cpic_mismatches_total": 5,
        "eip_cpic_mismatches_node_mismatch": 1,
        "eip_cpic_mismatches_missing_in_eip": 3,
        "eip_cpic_mismatches_missing_in_cpic": 1,
        "cluster_summary_total_primary_eips": 4,
        "cluster_summary_total_secondary_eips": 3,
        "cluster_summary_total_assigned_eips": 7,
        "cluster_summary_total_azure_eips": 8,
        "cluster_summary_node_count": 3,
        "cluster_summary_avg_eips_per_node": 2.3333333333333335,
        "eip_faults_unplaced": 0,
        "eip_faults_not_in_spec": 0,
        "eip_faults_unconfirmed": 0,
        "eip_faults_attached_elsewhere": 0,
        "eip_faults_node_not_ready": 0,
        "eip_faults_missing_on_nic": 0,
        "eip_faults_unexpected_on_nic": 1,
        "eip_faults_no_working_address": 0,
        "eip_faults_settling": 0,
    });
    let per_node = json!({
        "ocp_cpic_success": [2, 3, 2],
        "ocp_cpic_pending": [0, 1, 0],
        "ocp_cpic_error": [1, 0, 0],
        "ocp_eip_primary": [2, 0, 2],
        "ocp_eip_secondary": [0, 3, 0],
        "ocp_eip_assigned": [2, 3, 2],
        "azure_eips": [2, 3, 3],
        "azure_lbs": [2, 2, 0],
        "capacity_capacity": [512, 512, null],
        "capacity_cloud_limit": [255, 255, null],
        "capacity_free": [253, 252, null],
        "capacity_placeable": [253, 252, null],
    });
    for (series, values) in per_node.as_object().unwrap() {
        for (index, node) in ["w1", "w2", "w3"].into_iter().enumerate() {
            metrics[format!("{node}_{series}")] = values[index].clone();
        }
    }
    metrics
}

pub fn assert_is_the_example(report: &Value) {
    assert_eq!(report["metrics"], expected_metrics());
    assert_eq!(report["cluster_capacity"], 512);
    assert_eq!(report["expected_assignable"], 9);
    assert_eq!(report["complete"], false);
    assert_eq!(report["health"], "critical");
    assert_eq!(
        listed(
            &report["findings"],
            "object address kind eip_node cpic_node cpic_reason"
        ),
        [
            "a 10.0.2.11 missing_in_eip null w2 CloudResponseSuccess",
            "b 10.0.2.20 node_mismatch w1 w2 CloudResponseSuccess",
            "b 10.0.2.21 missing_in_cpic w3 null null",
            "d 10.0.2.40 missing_in_eip null w3 CloudResponseSuccess",
            "d 10.0.2.41 missing_in_eip null w2 CloudResponsePending",
        ]
    );
    let objects = listed(&report["objects"], "name primary_node critical");
    assert_eq!(objects, ["a w1 false", "b w1 true", "c w3 false", "d w3 true"]);
    assert_eq!(
        listed(&report["nodes"], "name headroom"),
        ["w1 253", "w2 252", "w3 null"]
    );
    assert_eq!(report["problems"], json!([]));
}

#[test]
fn files_give_every_value() {
    let finished = eip_monitor("status --format json --from")
        .arg(in_package("example"))
        .finish();
    assert_is_the_example(&finished.with_code(2).json());
}

#[test]
fn the_readme_shows_what_status_prints() {
    let finished = eip_monitor("status --from")
        .arg(in_package("example"))
        .finish()
        .with_code(2);
    let (first_line, rest) = finished.stdout.split_once('\n').unwrap();
    assert_contains(first_line, "CRITICAL, incomplete at 20");
    assert_contains(read(in_package("README.md")), &format!("{rest}```"));
}
