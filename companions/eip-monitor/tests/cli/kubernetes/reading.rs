use serde_json::{Value, json};

use super::real_api::{NODES, RBAC, RealApi};
use crate::example::assert_is_the_example;
use crate::support::cluster::Cluster;
use crate::support::program::Run;
use crate::support::server::Server;
use crate::support::{assert_contains, azure, directory_with, only_run, read, untimed, wait_until};

#[test]
#[ignore = "needs kubernetes"]
fn the_example_gives_every_value_and_a_cordon_its_event() {
    let mut api = RealApi::with_service_account();
    let cloud = Server::start(azure::answer);
    api.load(&Cluster::example());
    let command = |arguments| azure::pointed_at(&cloud, "service-principal", api.command(arguments));
    assert_is_the_example(&command("status --format json").finish().with_code(2).json());

    let output = directory_with(&[]);
    let monitor = command("monitor --infinite --interval 0.05")
        .arg("-o")
        .arg(output.path())
        .start();
    monitor.wait_for("stalled");
    let logs = only_run(&output).join("logs");
    assert_eq!(read(logs.join("status_event.log")), "");
    api.call(
        "PATCH",
        &format!("{NODES}/w3"),
        &json!({"spec": {"unschedulable": true}}),
    )
    .unwrap();
    monitor.wait_for("w3: Ready -> SchedulingDisabled");
    assert_eq!(monitor.stop_with("TERM"), Some(0));

    assert_eq!(
        untimed(logs.join("status_event.log")),
        ["\"w3\"", "status_change:Ready:SchedulingDisabled"]
    );
    let node_counts = untimed(logs.join("cluster_summary_node_count.log"));
    assert!(node_counts.iter().all(|count| count == "3"), "{node_counts:?}");
    assert_eq!(
        untimed(logs.join("eip_cpic_mismatches_total.log")),
        vec!["5"; node_counts.len() - 10]
    );
}

#[test]
#[ignore = "needs kubernetes"]
fn a_list_longer_than_a_page_is_read_whole() {
    let objects = (0..501).map(|index| {
        let spec = json!({"egressIPs": [format!("fd00::{index}")], "namespaceSelector": {}});
        json!({"apiVersion": "k8s.ovn.org/v1", "kind": "EgressIP", "metadata": {"name": format!("o{index}")}, "spec": spec})
    });
    let mut api = RealApi::with_service_account();
    api.load(&Cluster {
        objects: objects.collect(),
        ..Cluster::default()
    });
    assert_eq!(
        api.command("status --format json").finish().json()["metrics"]["ocp_eips_configured"],
        501
    );
}

#[test]
#[ignore = "needs kubernetes"]
fn a_missing_resource_or_permission_is_unknown_and_explained() {
    let api = RealApi::with_service_account();
    let status = || api.command("status").finish().with_code(3).stdout;
    wait_until("the role applies", || !status().contains("HTTP 403"));
    assert_contains(status(), "is this OpenShift with OVN-Kubernetes");

    api.call(
        "DELETE",
        &format!("{RBAC}/clusterrolebindings/eip-monitor"),
        &Value::Null,
    )
    .unwrap();
    wait_until("the role is withdrawn", || status().contains("HTTP 403"));
    assert_contains(status(), "deploy/rbac.yaml");
}
