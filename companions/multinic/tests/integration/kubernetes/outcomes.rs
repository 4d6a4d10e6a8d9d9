//! A config is ready only while its nodes can get their interfaces.

use serde_json::json;

use super::site::{Delivery, Site, in_both_modes, readiness};
use crate::support::cluster::NODE_CONFIGS;
use crate::support::each;
use crate::support::openstack::{APPLICATION_SECRET, PROJECT, server_id, subnet_id};

in_both_modes!(node_that_failed_in_the_workload_cluster_makes_the_config_unready);
async fn node_that_failed_in_the_workload_cluster_makes_the_config_unready(delivery: Delivery) {
    let site = Site::new(delivery).await;
    for server in 1..=4 {
        site.add_server(server, &[server * 10]).await;
    }
    site.create(site.config("east", &[1, 2, 3, 4])).await;
    let operator = site.operator().await;
    site.synced_status(&operator, "east").await;

    let failed = json!({
        "state": "Failed",
        "observedGeneration": 1,
        "conditions": [{"type": "Ready", "status": "False", "reason": "JobFailed"}],
        "interfaceStatuses": [{"name": "multinic0", "status": "Failed", "message": "no device has this MAC"}],
    });
    let configured = json!({"state": "Configured", "observedGeneration": 1});
    let in_progress = json!({"state": "InProgress", "observedGeneration": 1});
    for (server, status) in [(1, failed), (2, configured), (3, in_progress)] {
        let path = format!("{NODE_CONFIGS}/{}/status", site.node_name(server));
        site.admin.patch(&path, json!({"status": status})).await;
    }
    let status = site.synced_status(&operator, "east").await;
    assert_eq!(readiness(&status), "False NodesNotConfigured");
    assert_eq!(
        each(&status["nodes"], "state"),
        json!(["Failed", "Configured", "InProgress", "Pending"])
    );
    assert_eq!(status["configured"], "1/4");
    let cause = format!(
        "{}: Failed: JobFailed; multinic0: no device has this MAC",
        site.node_name(1)
    );
    assert_eq!(
        status["lastError"],
        format!("1 of 4 nodes not configured; {cause}")
    );
    assert!(
        operator
            .metric(r#"multinic_operator_node_states_total{state="Failed"}"#)
            .await
            > 0
    );

    let plan = site.plan(&[]).await;
    assert!(
        plan.stdout
            .contains(&format!("0 failing, 1 not configured\n  ! {cause}")),
        "{}",
        plan.stdout
    );
    assert_eq!(plan.code, Some(1));

    // The failure belongs to the spec that it was reported for.
    site.openstack.cloud().attach(1, 11);
    let status = site.synced_status(&operator, "east").await;
    assert_eq!(status["nodes"][0]["state"], "Pending");
    assert!(readiness(&status).starts_with("True"), "{status}");
}

in_both_modes!(config_is_unready_until_the_node_has_joined);
async fn config_is_unready_until_the_node_has_joined(delivery: Delivery) {
    let site = Site::new(delivery).await;
    site.boot(1, &site.node_name(1), &[10]);
    site.create(site.config("east", &[1])).await;
    let operator = site.operator().await;
    let status = site.synced_status(&operator, "east").await;
    assert_eq!(readiness(&status), "False NodesNotConfigured");
    assert_eq!(status["nodes"][0]["state"], "NodeMissing");

    site.admin.create_node(&site.node_name(1), &server_id(1)).await;
    assert_eq!(
        readiness(&site.synced_status(&operator, "east").await),
        "True NoChange"
    );
    assert_eq!(site.layout(1).await, "multinic0=10");
}

/// An application credential brings its own project, so Keystone does not catch the mistake.
#[tokio::test]
#[ignore = "needs kubernetes"]
async fn wrong_project_fails_the_nodes_and_names_the_right_one() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    let credential = json!({"OS_APPLICATION_CREDENTIAL_ID": "application", "OS_APPLICATION_CREDENTIAL_SECRET": APPLICATION_SECRET});
    site.edit_secret("cloud", credential).await;
    let mut config = site.config("east", &[1]);
    config["spec"]["credentials"]["projectID"] = json!("mistaken");
    site.create(config).await;
    let operator = site.operator().await;
    let status = site.synced_status(&operator, "east").await;
    assert_eq!(readiness(&status), "False NodesFailed");
    let expected = format!("it is in project {PROJECT}, but credentials.projectID is mistaken");
    assert_eq!(status["nodes"][0]["message"], expected);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn config_whose_subnets_select_no_port_at_all_is_unready() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    site.add_server(2, &[]).await;
    let mut config = site.config("east", &[1, 2]);
    config["spec"]["subnetIDs"] = json!([subnet_id(3)]);
    site.create(config).await;
    let operator = site.operator().await;
    assert_eq!(
        readiness(&site.synced_status(&operator, "east").await),
        "False NoPorts"
    );
    let plan = site.plan(&[]).await;
    assert!(
        plan.stdout.contains("! NoPorts: no server has a selected port"),
        "{}",
        plan.stdout
    );
    assert_eq!(plan.code, Some(1));

    site.edit_spec(json!({"subnetIDs": [subnet_id(1)]})).await;
    assert!(readiness(&site.synced_status(&operator, "east").await).starts_with("True"));
    site.edit_spec(json!({"subnetIDs": [subnet_id(3)]})).await;
    assert_eq!(
        readiness(&site.synced_status(&operator, "east").await),
        "False NodesStale"
    );
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn role_without_the_right_to_nodes_still_delivers_and_says_what_is_unchecked() {
    let site = Site::new(Delivery::Direct).await;
    let account = json!({"kind": "ServiceAccount", "name": site.namespace, "namespace": "multinic-system"});
    let binding = json!({
        "metadata": {"name": site.namespace},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "multinic-writer"},
        "subjects": [account],
    });
    let accounts = "/api/v1/namespaces/multinic-system/serviceaccounts";
    site.admin
        .create(accounts, json!({"metadata": {"name": site.namespace}}))
        .await;
    site.admin
        .create(
            "/apis/rbac.authorization.k8s.io/v1/namespaces/multinic-system/rolebindings",
            binding,
        )
        .await;
    let limited = site
        .admin
        .as_account("multinic-system", &site.namespace, NODE_CONFIGS)
        .await;
    site.edit_secret("east", json!({"kubeconfig": limited.kubeconfig("default")}))
        .await;

    site.boot(1, &site.node_name(1), &[10]);
    site.create(site.config("east", &[1])).await;
    let _operator = site.operator().await;
    let status = site.status_with("NoChange").await;
    assert_eq!(site.layout(1).await, "multinic0=10");
    let expected = "whether the Node exists is unknown, as Nodes cannot be read";
    assert_eq!(status["nodes"][0]["stateMessage"], expected);
}
