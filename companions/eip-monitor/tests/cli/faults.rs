//! The edges of each kind of fault. The plain cases run against a real API server, in `kubernetes::faults`.

use serde_json::{Value, json};

use crate::support::assert_contains;
use crate::support::cluster::{Cluster, faults};

#[test]
fn an_overcommitted_object_has_unplaced_addresses_only_while_a_node_is_free() {
    let cluster = |nodes| {
        Cluster::with_nodes(nodes)
            .object("a", "10 11 12", "10@w1")
            .cpics("Success", "10@w1")
    };
    let report = |nodes| cluster(nodes).status_with("--format json --accept-overcommit");
    assert_eq!(report("w1").with_code(0).json()["faults"], json!([]));
    assert_eq!(
        faults(&report("w1 w2").with_code(1).json()),
        ["a 10.0.2.11 unplaced null", "a 10.0.2.12 unplaced null"]
    );
}

#[test]
fn an_entry_that_is_no_address_is_unplaced() {
    let cluster = Cluster::with_nodes("w1 w2")
        .object("a", "10 10.0.2.300", "10@w1")
        .cpics("Success", "10@w1");
    assert_eq!(faults(&cluster.status(1)), ["a null unplaced null"]);
}

#[test]
fn an_address_that_two_objects_list_is_unplaced_for_the_one_without_it() {
    for other in ["0-before", "z-after"] {
        let cluster = Cluster::settled()
            .object(other, "20 10", "20@w1")
            .cpics("Success", "20@w1");
        let report = cluster.status(1);
        assert_eq!(faults(&report), [format!("{other} 10.0.2.10 unplaced null")]);
        assert_eq!(report["faults"][0]["cause"], "not placed, as EgressIP a has it");
    }
}

#[test]
fn a_changed_address_is_a_fault_while_the_old_one_is_placed_although_all_counts_agree() {
    let cluster = Cluster::with_nodes("w1")
        .object("a", "12", "10@w1")
        .cpics("Success", "10@w1");
    assert_eq!(
        faults(&cluster.status(1)),
        ["a 10.0.2.10 not_in_spec w1", "a 10.0.2.12 unplaced null"]
    );
}

#[test]
fn a_second_address_that_the_cloud_never_confirms_is_a_fault() {
    let cluster = Cluster::with_nodes("w1 w2").object("a", "10 11", "10@w1 11@w2");
    let report = cluster
        .cpics("Success", "10@w1")
        .cpics("Pending", "11@w2")
        .status(1);
    assert_eq!(faults(&report), ["a 10.0.2.11 unconfirmed w2"]);
}

#[test]
fn a_cordon_is_no_fault_and_hides_none() {
    let cordoned = Cluster::settled().edited(|it| it.nodes[0]["spec"] = json!({"unschedulable": true}));
    cordoned.status(0);
    assert_eq!(
        faults(&cordoned.with_unready_node(0).status(1)),
        ["a 10.0.2.10 node_not_ready w1"]
    );
}

#[test]
fn an_unready_node_without_an_address_is_no_fault() {
    let report = Cluster::with_nodes("w1 w2")
        .sound("a", "10@w1")
        .with_unready_node(1)
        .status(0);
    assert_eq!(report["faults"], json!([]));
}

#[test]
fn different_faults_add_up_to_an_object_without_a_working_address() {
    let cluster = Cluster::settled()
        .with_unready_node(0)
        .edited(|it| it.cpics[1]["status"]["node"] = json!("w1"));
    let report = cluster.status(2);
    assert_contains(&report["reasons"][0], "no_working_address");
    assert_eq!(report["metrics"]["critical_eip_objects_count"], 0);
    assert_eq!(report["metrics"]["eip_cpic_mismatches_total"], 0);
}

#[test]
fn faults_of_nics_are_unknown_without_azure() {
    let report = Cluster::settled().status(0);
    assert_eq!(
        report["metrics"].get("eip_faults_missing_on_nic"),
        Some(&Value::Null)
    );
}

#[test]
fn only_one_ipv6_address_of_a_nic_is_taken_for_the_nodes_own() {
    let cluster = Cluster::with_nodes("w1")
        .sound("a", "10@w1")
        .nic("w1-nic", "4 fd00::4 10 fd00::99");
    assert_eq!(faults(&cluster.status(1)), ["null fd00::99 unexpected_on_nic w1"]);
    let listed =
        json!([{"type": "InternalIP", "address": "fd00::99"}, {"type": "Hostname", "address": "w1"}]);
    let cluster = cluster.edited(|it| it.nodes[0]["status"]["addresses"] = listed);
    assert_eq!(faults(&cluster.status(1)), ["null fd00::4 unexpected_on_nic w1"]);
}

#[test]
fn an_egress_address_stays_one_even_if_the_node_lists_it() {
    let cluster = Cluster::with_nodes("w1")
        .sound("a", "fd00::a@w1")
        .nic("w1-nic", "4 fd00::a fd00::4");
    let listed = json!([{"type": "InternalIP", "address": "fd00::a"}]);
    let report = cluster
        .edited(|it| it.nodes[0]["status"]["addresses"] = listed)
        .status(0);
    assert_eq!(report["metrics"]["w1_azure_eips"], 1);
}
