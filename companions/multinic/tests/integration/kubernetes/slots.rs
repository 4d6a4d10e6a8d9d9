//! What must never rename a live interface, or take one away.

use serde_json::json;

use super::site::{Delivery, Site, in_both_modes};
use crate::support::openstack::server_id;
use crate::support::process::Process;

const WITH_A_GAP: &str = "multinic0=40 multinic2=20 multinic3=10";

/// Node 1 has slots that a fresh start would give neither to these ports nor at all.
async fn node_with_a_gap(delivery: Delivery) -> (Site, Process) {
    let site = Site::new(delivery).await;
    site.add_server(1, &[40, 50]).await;
    site.add_server(2, &[60]).await;
    site.create(site.config("east", &[1, 2])).await;
    let operator = site.operator().await;
    site.synced_status(&operator, "east").await;
    for port in [20, 10] {
        site.openstack.cloud().attach(1, port);
        site.synced_status(&operator, "east").await;
    }
    site.openstack.cloud().detach(50);
    site.synced_status(&operator, "east").await;
    assert_eq!(site.layout(1).await, WITH_A_GAP);
    (site, operator)
}

in_both_modes!(recreated_config_keeps_the_interface_names);
async fn recreated_config_keeps_the_interface_names(delivery: Delivery) {
    let (site, operator) = node_with_a_gap(delivery).await;
    let generation = site.object(1).await["metadata"]["generation"].take();
    for (deleted, created) in [("east", "east"), ("east", "renamed")] {
        site.admin.delete(&site.config_path(deleted)).await;
        site.create(site.config(created, &[1, 2])).await;
        site.synced_status(&operator, created).await;
        assert_eq!(site.layout(1).await, WITH_A_GAP);
    }
    assert_eq!(site.object(1).await["metadata"]["generation"], generation);
}

in_both_modes!(relisted_server_keeps_the_interface_names);
async fn relisted_server_keeps_the_interface_names(delivery: Delivery) {
    let (site, operator) = node_with_a_gap(delivery).await;
    let writes = site.workload.writes();
    site.edit_spec(json!({"vmNames": [server_id(2)]})).await;
    assert_eq!(
        site.synced_status(&operator, "east").await["nodes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    site.edit_spec(json!({"vmNames": [server_id(1), server_id(2)]}))
        .await;
    site.synced_status(&operator, "east").await;
    assert_eq!(site.layout(1).await, WITH_A_GAP);
    assert_eq!(site.workload.writes(), writes);
}

in_both_modes!(port_in_build_stays_on_its_node_but_is_not_added_to_one);
async fn port_in_build_stays_on_its_node_but_is_not_added_to_one(delivery: Delivery) {
    let site = Site::new(delivery).await;
    site.add_server(1, &[10, 20]).await;
    site.create(site.config("east", &[1])).await;
    let operator = site.operator().await;
    site.synced_status(&operator, "east").await;

    {
        let mut cloud = site.openstack.cloud();
        cloud.set_port_status(10, "BUILD");
        cloud.attach(1, 30);
        cloud.set_port_status(30, "BUILD");
    }
    site.synced_status(&operator, "east").await;
    assert_eq!(site.layout(1).await, "multinic0=10 multinic1=20");
    site.openstack.cloud().set_port_status(10, "ACTIVE");
    site.synced_status(&operator, "east").await;
    assert_eq!(site.workload.writes(), 1);

    site.openstack.cloud().set_port_status(30, "ACTIVE");
    site.synced_status(&operator, "east").await;
    assert_eq!(site.layout(1).await, "multinic0=10 multinic1=20 multinic2=30");
}

in_both_modes!(nothing_is_drafted_while_the_objects_cannot_be_read);
async fn nothing_is_drafted_while_the_objects_cannot_be_read(delivery: Delivery) {
    let (site, operator) = node_with_a_gap(delivery).await;
    site.workload.set_down(true);
    site.admin.delete(&site.config_path("east")).await;
    site.create(site.config("east", &[1, 2])).await;
    let status = site.synced_status(&operator, "east").await;
    assert_eq!(status["nodes"], json!([]));
    assert_eq!(status["conditions"][0]["reason"], "WorkloadClusterError");
    assert!(
        status["lastError"]
            .as_str()
            .unwrap()
            .contains("down for maintenance"),
        "{status}"
    );

    site.workload.set_down(false);
    site.synced_status(&operator, "east").await;
    assert_eq!(site.layout(1).await, WITH_A_GAP);
}
