//! Configs that want the same node.

use serde_json::json;

use super::site::{Delivery, Site, in_both_modes, readiness};
use crate::support::cluster::{NODE_CONFIGS, NODES};
use crate::support::openstack::server_id;

/// Servers 1 and 2 have the name of node 1, whose Node does not say on which of them it runs.
async fn namesakes(delivery: Delivery) -> Site {
    let site = Site::new(delivery).await;
    site.admin.create_node(&site.node_name(1), "").await;
    site.boot(1, &site.node_name(1), &[10]);
    site.boot(2, &site.node_name(1), &[20]);
    site
}

in_both_modes!(one_of_two_configs_has_a_node_name_until_it_is_deleted);
async fn one_of_two_configs_has_a_node_name_until_it_is_deleted(delivery: Delivery) {
    let site = namesakes(delivery).await;
    site.create(site.config("one", &[1])).await;
    site.create(site.config("two", &[2])).await;
    let operator = site.operator().await;
    for config in ["one", "two", "one", "two"] {
        site.synced_status(&operator, config).await;
    }
    let object = site.object(1).await;
    assert_eq!(object["metadata"]["generation"], 1);

    let (owner, other, others_layout) = if object["spec"]["instanceId"] == server_id(1) {
        ("one", "two", "multinic0=20")
    } else {
        ("two", "one", "multinic0=10")
    };
    let owner_name = format!("{}/{owner}", site.namespace);
    assert_eq!(object["metadata"]["annotations"]["multinic.io/owner"], owner_name);
    assert_eq!(readiness(&site.status(owner).await), "True NoChange");
    let status = site.status(other).await;
    assert_eq!(readiness(&status), "False NodesFailed");
    assert_eq!(status["nodes"][0]["code"], "CLAIMED_ELSEWHERE");
    assert_eq!(
        status["nodes"][0]["message"],
        format!("the node belongs to OpenstackConfig {owner_name}")
    );

    site.admin.delete(&site.config_path(owner)).await;
    assert!(readiness(&site.synced_status(&operator, other).await).starts_with("True"));
    assert_eq!(site.layout(1).await, others_layout);
    assert_eq!(site.object(1).await["metadata"]["generation"], 2);
}

in_both_modes!(operator_of_another_namespace_leaves_the_node_alone_until_it_is_released);
async fn operator_of_another_namespace_leaves_the_node_alone_until_it_is_released(delivery: Delivery) {
    let first = Site::new(delivery).await;
    first.add_server(1, &[10]).await;
    first.create(first.config("east", &[1])).await;
    let first_operator = first.operator().await;
    first.synced_status(&first_operator, "east").await;

    // The same server, seen with another port.
    let second = Site::new(delivery).await;
    second.boot(1, &first.node_name(1), &[20]);
    second.create(second.config("east", &[1])).await;
    let operator = second.operator().await;
    let status = second.synced_status(&operator, "east").await;
    assert_eq!(second.workload.writes(), 0);
    assert_eq!(status["nodes"][0]["code"], "CLAIMED_ELSEWHERE");
    assert!(
        status["lastError"]
            .as_str()
            .unwrap()
            .contains("remove the annotation multinic.io/owner"),
        "{status}"
    );

    drop(first_operator);
    let released = json!({"metadata": {"annotations": {"multinic.io/owner": null}}});
    first
        .admin
        .patch(&format!("{NODE_CONFIGS}/{}", first.node_name(1)), released)
        .await;
    second.synced_status(&operator, "east").await;
    assert_eq!(first.layout(1).await, "multinic0=20");
}

in_both_modes!(node_goes_to_the_server_that_its_kubelet_reports);
async fn node_goes_to_the_server_that_its_kubelet_reports(delivery: Delivery) {
    let site = namesakes(delivery).await;
    site.create(site.config("one", &[1])).await;
    let operator = site.operator().await;
    site.synced_status(&operator, "one").await;

    let joined = json!({"status": {"nodeInfo": {"systemUUID": server_id(2)}}});
    site.admin
        .patch(&format!("{NODES}/{}/status", site.node_name(1)), joined)
        .await;
    let status = site.synced_status(&operator, "one").await;
    assert_eq!(readiness(&status), "False NodesFailed");
    assert_eq!(status["nodes"][0]["state"], "NodeMismatch");
    assert_eq!(
        status["nodes"][0]["message"],
        format!("the Node of this name runs on server {}", server_id(2))
    );

    site.create(site.config("two", &[2])).await;
    site.synced_status(&operator, "two").await;
    site.synced_status(&operator, "one").await;
    assert_eq!(site.layout(1).await, "multinic0=20");
    assert_eq!(site.workload.writes(), 2);
}

in_both_modes!(object_without_an_owner_gets_one_and_no_job);
async fn object_without_an_owner_gets_one_and_no_job(delivery: Delivery) {
    let site = Site::new(delivery).await;
    site.add_server(1, &[10]).await;
    site.create(site.config("east", &[1])).await;
    let operator = site.operator().await;
    site.synced_status(&operator, "east").await;

    let path = format!("{NODE_CONFIGS}/{}", site.node_name(1));
    site.admin
        .patch(&path, json!({"metadata": {"annotations": null}}))
        .await;
    site.synced_status(&operator, "east").await;
    let metadata = site.object(1).await["metadata"].take();
    assert_eq!(
        metadata["annotations"]["multinic.io/owner"],
        format!("{}/east", site.namespace)
    );
    assert_eq!(metadata["generation"], 1);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn behind_a_write_only_api_the_older_config_has_the_node() {
    let site = namesakes(Delivery::WriteOnlyApi).await;
    site.create(site.config("one", &[1])).await;
    let operator = site.operator().await;
    assert_eq!(
        site.synced_status(&operator, "one").await["nodes"][0]["slots"][0]["id"],
        0
    );
    site.create(site.config("two", &[2])).await;
    let status = site.synced_status(&operator, "two").await;
    assert_eq!(site.workload.writes(), 1);
    assert_eq!(status["nodes"][0]["code"], "CLAIMED_ELSEWHERE");
    assert_eq!(site.status("one").await["nodes"][0]["state"], "Unknown");
}
