//! A node's life under the operator, which must be the same in both modes.

use serde_json::json;

use super::site::{Delivery, SYNCS, Site, next_sync};
use crate::support::cluster::NODE_CONFIGS;
use crate::support::middle_api::WEST_TOKEN;
use crate::support::openstack::{port_id, server_id};
use crate::support::{each, eventually, mac, node};

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn direct_mode_follows_the_ports() {
    follows_the_ports(Delivery::Direct).await;
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn middle_api_mode_follows_the_ports() {
    follows_the_ports(Delivery::MiddleApi).await;
}

async fn follows_the_ports(delivery: Delivery) {
    let site = Site::new(delivery).await;
    let name = site.node_name(1);
    let path = format!("{NODE_CONFIGS}/{}", site.node_name(1));
    site.add_server(1, &[20]).await;
    site.create(site.config("east", &[1])).await;
    let mut operator = site.operator().await;

    // Created, without the primary port, and then left alone.
    let status = site.status_with("NoChange").await;
    assert_eq!(each(&status["conditions"], "status"), json!(["True", "False"]));
    assert_eq!(each(&status["nodes"], "result"), json!(["unchanged"]));
    let mut expected = node(&name, &[20]);
    expected["instanceId"] = server_id(1).into();
    expected["interfaces"][0]["portId"] = port_id(20).into();
    let object = site.object(1).await;
    assert_eq!(object["spec"], expected);
    let labels = json!({"multinic.io/node-name": name, "multinic.io/instance-id": server_id(1)});
    assert_eq!(object["metadata"]["labels"], labels);

    let node_status = json!({"state": "Configured", "observedGeneration": 1, "lastJobName": "job"});
    site.admin
        .patch(&format!("{path}/status"), json!({"status": node_status}))
        .await;
    next_sync(&operator).await;
    assert_eq!(site.workload.writes(), 1);

    // The new port has the lower MAC, and still comes second.
    site.openstack.cloud().attach(1, 10);
    next_sync(&operator).await;
    assert_eq!(site.layout(1).await, "multinic0=20 multinic1=10");

    site.openstack.cloud().detach(20);
    next_sync(&operator).await;
    assert_eq!(site.layout(1).await, "multinic1=10");
    assert_eq!(
        operator
            .metric(r#"multinic_operator_nodes_total{result="created"}"#)
            .await,
        1
    );
    assert_eq!(
        operator
            .metric(r#"multinic_operator_nodes_total{result="updated"}"#)
            .await,
        2
    );

    // Slots outlive the process.
    operator.signal("TERM");
    assert_eq!(operator.exit().await.code(), Some(0));
    site.openstack.cloud().attach_in(2, 1, 30);
    let operator = site.operator().await;
    next_sync(&operator).await;
    assert_eq!(site.layout(1).await, "multinic0=30 multinic1=10");
    let object = site.object(1).await;
    assert_eq!(each(&object["spec"]["interfaces"], "mtu"), json!([9000, 1450]));

    // An edit in the workload cluster is undone.
    site.admin
        .patch(
            &path,
            json!({"spec": {"instanceId": null, "interfaces": [{"macAddress": mac(99)}]}}),
        )
        .await;
    next_sync(&operator).await;
    assert_eq!(site.object(1).await["spec"], object["spec"]);

    // The last port cannot be taken away.
    {
        let mut cloud = site.openstack.cloud();
        cloud.detach(10);
        cloud.detach(30);
    }
    let status = site.status_with("NodesStale").await;
    assert_eq!(each(&status["nodes"], "result"), json!(["stale"]));
    assert_eq!(site.object(1).await["spec"], object["spec"]);

    assert_eq!(site.object(1).await["status"], node_status);
    assert_eq!(site.workload.writes(), 5, "one write for each change");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn direct_mode_adopts_the_names_of_an_existing_object() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10, 20]).await;
    site.admin
        .create_node_config(node(&site.node_name(1), &[99, 20, 10]))
        .await;
    site.edit_secret(
        "east",
        json!({"kubeconfig": site.admin.as_writer().await.kubeconfig("default")}),
    )
    .await;
    site.create(site.config("east", &[1])).await;
    let _operator = site.operator().await;
    site.status_with("NoChange").await;
    assert_eq!(site.layout(1).await, "multinic1=20 multinic2=10");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn faulty_nodes_fail_alone() {
    let site = Site::new(Delivery::MiddleApi).await;
    site.add_server(1, &[10]).await;
    site.add_server(3, &[30]).await;
    site.add_server(4, &[40]).await;
    site.add_server(5, &[]).await;
    site.openstack.cloud().add_server(3, "../Worker 3");
    site.openstack.cloud().outage = Some(server_id(4));
    let mut config = site.config("east", &[1, 2, 3, 4, 5]);
    config["spec"]["vmNames"]
        .as_array_mut()
        .unwrap()
        .push(json!("worker-6"));
    site.create(config).await;
    let _operator = site.operator().await;

    let status = site.status_with("NodesFailed").await;
    let codes = json!([
        null,
        "SERVER_NOT_FOUND",
        "VALIDATION_ERROR",
        "SERVER_UNREADABLE",
        null,
        "VALIDATION_ERROR"
    ]);
    assert_eq!(each(&status["nodes"], "code"), codes);
    assert_eq!(status["nodes"][4]["result"], "skipped");
    assert_eq!(
        status["lastError"],
        format!("4 of 6 nodes failed; {}: Nova has no such server", server_id(2))
    );
    assert_eq!(site.layout(1).await, "multinic0=10");
    assert_eq!(site.workload.writes(), 1);

    site.openstack.cloud().outage = None;
    site.edit_spec(json!({"vmNames": [server_id(1), server_id(4)]}))
        .await;
    assert_eq!(site.status_with("NoChange").await.get("lastError"), None);
    assert_eq!(site.layout(4).await, "multinic0=40");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn failures_of_a_write_only_api_reach_the_status_and_slots_are_recorded_first() {
    let site = Site::new(Delivery::WriteOnlyApi).await;
    site.add_server(1, &[20]).await;
    site.edit_secret("east", json!({"token": WEST_TOKEN})).await;
    site.workload.set_down(true);
    site.create(site.config("east", &[1])).await;
    let operator = site.operator().await;

    let status = site.status_with("ViolaPostError").await;
    let expected = "middle API: HTTP 403 Forbidden (the token is not bound to this k8sProviderID)";
    assert_eq!(status["lastError"], expected);
    assert_eq!(status["nodes"][0]["result"], "pending");
    assert_eq!(
        status["nodes"][0]["slots"],
        json!([{"id": 0, "portId": port_id(20), "macAddress": mac(20)}])
    );

    // A 200 can hold errors.
    site.edit_spec(json!({"credentials": {"k8sProviderID": "west"}}))
        .await;
    assert_eq!(
        site.status_with("NodesFailed").await["nodes"][0]["code"],
        "CLUSTER_UNAVAILABLE"
    );
    site.workload.set_down(false);
    site.status_with("NoChange").await;
    assert_eq!(site.layout(1).await, "multinic0=20");
    assert!(!operator.stderr().contains(WEST_TOKEN));
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn only_a_spec_change_or_a_transient_failure_causes_an_early_sync() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    site.add_server(2, &[20]).await;
    site.workload.set_down(true);
    let mut config = site.config("east", &[1]);
    config["spec"]["settings"] =
        json!({"pollFastInterval": "1h", "pollSlowInterval": "1h", "pollErrorInterval": "1h"});
    site.create(config).await;
    let operator = site.operator().await;
    site.status_with("WorkloadClusterError").await;
    site.workload.set_down(false);
    site.status_with("Synced").await;

    // The watch delivers in order, so a later config's status proves that these writes have been seen.
    site.admin
        .patch(
            &site.config_path("east"),
            json!({"metadata": {"labels": {"team": "network"}}}),
        )
        .await;
    let mut marker = site.config("marker", &[9]);
    marker["spec"]["credentials"]["secretRef"]["name"] = json!("absent");
    site.create(marker).await;
    eventually("the marker", async || {
        site.status("marker").await.is_object().then_some(())
    })
    .await;

    site.edit_spec(json!({"vmNames": [server_id(1), server_id(2)]}))
        .await;
    assert_eq!(
        each(&site.status_with("Synced").await["nodes"], "result"),
        json!(["unchanged", "created"])
    );
    let failed = operator
        .metric(&format!("{SYNCS}{{reason=\"WorkloadClusterError\"}}"))
        .await;
    assert_eq!(u64::from(site.openstack.cloud().port_lists), failed + 2);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn server_listed_twice_belongs_to_the_older_config_until_that_is_deleted() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    site.openstack.cloud().attach_in(2, 1, 20);
    for (name, subnet) in [("earlier", 0), ("east", 1)] {
        let mut config = site.config(name, &[1]);
        config["spec"]["subnetIDs"]
            .as_array_mut()
            .unwrap()
            .swap_remove(1 - subnet);
        site.create(config).await;
    }
    let _operator = site.operator().await;
    assert_eq!(
        site.status_with("NodesFailed").await["nodes"][0]["code"],
        "CLAIMED_ELSEWHERE"
    );
    let is_settled = async || site.status("earlier").await["conditions"][0]["reason"] == "NoChange";
    eventually("the older config", async || is_settled().await.then_some(())).await;
    assert_eq!(
        (site.layout(1).await.as_str(), site.workload.writes()),
        ("multinic0=10", 1)
    );

    site.admin.delete(&site.config_path("earlier")).await;
    site.status_with("NoChange").await;
    assert_eq!(site.layout(1).await, "multinic1=20");
}
