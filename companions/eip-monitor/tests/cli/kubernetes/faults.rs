//! Clusters whose counts look right, and which are not healthy all the same; and the reverse.

use serde_json::{Value, json};

use super::real_api::{CPICS, RealApi};
use crate::support::cluster::{Cluster, faults, listed};
use crate::support::program::Run;
use crate::support::server::Server;
use crate::support::{assert_contains, azure, directory_with, http_get, only_run, untimed};

struct Seen {
    report: Value,
    metrics: String,
}

/// What `status` and `/metrics` say of the cluster. Azure is read if the cluster has NICs.
fn look_at(cluster: Cluster, expected_code: i32) -> Seen {
    let api = RealApi::holding(&cluster);
    let has_nics = cluster.nics.is_some();
    let cloud = Server::start(move |request| azure::answer_with(&cluster, request));
    let command = |arguments| {
        if has_nics {
            azure::pointed_at(&cloud, "service-principal", api.command(arguments))
        } else {
            api.command(arguments)
        }
    };
    let report = command("status --format json")
        .finish()
        .with_code(expected_code)
        .json();
    let monitor = command("monitor --screen --listen 127.0.0.1:0").start();
    let address = monitor.metrics_address();
    monitor.wait_for(" placed; CPICs");
    Seen {
        report,
        metrics: http_get(&address, "/metrics"),
    }
}

#[test]
#[ignore = "needs kubernetes"]
fn addresses_that_nothing_places_are_named() {
    let cluster = Cluster::with_nodes("w1 w2 w3")
        .object("a", "10 11 12", "10@w1")
        .cpics("Success", "10@w1");
    let seen = look_at(cluster, 1);
    assert_eq!(
        faults(&seen.report),
        ["a 10.0.2.11 unplaced null", "a 10.0.2.12 unplaced null"]
    );
    assert_contains(seen.metrics, "\neip_monitor_eip_faults_unplaced 2\n");
}

#[test]
#[ignore = "needs kubernetes"]
fn addresses_swapped_between_two_nics_are_critical() {
    let seen = look_at(Cluster::settled().nic("w1-nic", "4 11").nic("w2-nic", "5 10"), 2);
    let expected = [
        "a null no_working_address null",
        "a 10.0.2.10 missing_on_nic w1",
        "a 10.0.2.10 unexpected_on_nic w2",
        "a 10.0.2.11 unexpected_on_nic w1",
        "a 10.0.2.11 missing_on_nic w2",
    ];
    assert_eq!(faults(&seen.report), expected);
    assert_contains(&seen.metrics, "\neip_monitor_eip_faults_missing_on_nic 2\n");
    assert_contains(&seen.metrics, "\neip_monitor_eip_faults_unexpected_on_nic 2\n");
}

#[test]
#[ignore = "needs kubernetes"]
fn an_emptied_nic_is_critical() {
    let cluster = Cluster::with_nodes("w1 w2")
        .sound("a", "10@w1")
        .nic("w1-nic", "4")
        .nic("w2-nic", "5");
    let seen = look_at(cluster, 2);
    assert_eq!(
        faults(&seen.report),
        ["a null no_working_address null", "a 10.0.2.10 missing_on_nic w1"]
    );
    assert_contains(seen.metrics, "\neip_monitor_eip_faults_missing_on_nic 1\n");
}

#[test]
#[ignore = "needs kubernetes"]
fn an_only_address_on_an_unready_node_is_critical() {
    let seen = look_at(
        Cluster::with_nodes("w1 w2")
            .sound("a", "10@w1")
            .with_unready_node(0),
        2,
    );
    assert_eq!(
        faults(&seen.report),
        ["a null no_working_address null", "a 10.0.2.10 node_not_ready w1"]
    );
    assert_contains(&seen.metrics, "\neip_monitor_eip_faults_node_not_ready 1\n");
    assert_contains(&seen.metrics, "\neip_monitor_eip_faults_no_working_address 1\n");
}

fn attached_elsewhere() -> Cluster {
    Cluster::settled().edited(|it| it.cpics[1]["status"]["node"] = json!("w1"))
}

#[test]
#[ignore = "needs kubernetes"]
fn a_cpic_attached_to_another_node_than_it_asks_for_warns() {
    let seen = look_at(attached_elsewhere(), 1);
    assert_eq!(faults(&seen.report), ["a 10.0.2.11 attached_elsewhere w2"]);
    assert_contains(seen.metrics, "\neip_monitor_eip_faults_attached_elsewhere 1\n");
}

#[test]
#[ignore = "needs kubernetes"]
fn monitor_waits_for_a_move_to_settle() {
    let api = RealApi::holding(&attached_elsewhere());
    let monitor = api.command("monitor --screen --interval 0.05").start();
    monitor.wait_for("attached it to w1 (settling)");
    api.call(
        "PATCH",
        &format!("{CPICS}/10.0.2.11/status"),
        &json!({"status": {"node": "w2"}}),
    )
    .unwrap();
    assert_eq!(monitor.exit_code(), Some(0));
}

#[test]
#[ignore = "needs kubernetes"]
fn a_fault_that_outlasts_the_settling_time_counts() {
    let api = RealApi::holding(&attached_elsewhere());
    let finished = api
        .command("monitor --screen --interval 0.05 --settle 0.2")
        .finish()
        .with_code(1);
    assert_contains(
        finished.stdout.lines().next().unwrap(),
        "HEALTHY, complete, settling",
    );
    assert_contains(finished.stdout, "WARNING, complete: ");
}

#[test]
#[ignore = "needs kubernetes"]
fn monitor_that_ends_complete_but_critical_exits_2_and_logs_why() {
    let api = RealApi::holding(
        &Cluster::with_nodes("w1 w2")
            .object("a", "10", "10@w1")
            .cpics("Success", "10@w2"),
    );
    let output = directory_with(&[]);
    let finished = api.command("monitor --samples 1").current_dir(&output).finish();
    assert_contains(finished.with_code(2).stdout, "CRITICAL, complete");
    let logs = only_run(&output).join("logs");
    assert_eq!(untimed(logs.join("critical_eip_objects_count.log")), ["1"]);
    assert_eq!(untimed(logs.join("eip_cpic_mismatches_node_mismatch.log")), ["1"]);
}

#[test]
#[ignore = "needs kubernetes"]
fn a_nodes_own_ipv6_address_is_no_egress_address() {
    // Only the first node lists its address.
    let cluster = Cluster::settled()
        .nic("w1-nic", "4 fd00::4 10")
        .nic("w2-nic", "5 fd00::5 11")
        .edited(|it| {
            it.nodes[0]["status"]["addresses"] = json!([{"type": "InternalIP", "address": "fd00::4"}]);
            it.nics.as_mut().unwrap()[0]["ipConfigurations"][1]["loadBalancerBackendAddressPools"] =
                json!([{"id": "v6"}]);
        });
    let report = look_at(cluster, 0).report;
    assert_eq!(report["metrics"]["cluster_summary_total_azure_eips"], 2);
    assert_eq!(report["metrics"]["w1_azure_lbs"], 0);
    assert_eq!(report["nic_differences"], json!([]));
}

#[test]
#[ignore = "needs kubernetes"]
fn addresses_that_the_annotation_has_subtracted_are_not_subtracted_again() {
    // The annotation was written when each NIC had its own address and two for egress: 256 less 3.
    let cluster = Cluster::settled().sound("b", "20@w1").with_capacity(253);
    let seen = look_at(cluster.nic("w1-nic", "4 10 20").nic("w2-nic", "5 11"), 0);
    assert_eq!(
        listed(&seen.report["nodes"], "name headroom"),
        ["w1 253", "w2 254"]
    );
    assert_contains(
        &seen.metrics,
        "\neip_monitor_node_capacity_free{node=\"w1\"} 253\n",
    );
    assert_contains(
        &seen.metrics,
        "\neip_monitor_node_capacity_placeable{node=\"w1\"} 251\n",
    );
    assert_contains(
        &seen.metrics,
        "\neip_monitor_node_capacity_cloud_limit{node=\"w1\"} 253\n",
    );
}
