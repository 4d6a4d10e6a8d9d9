//! The files under `deploy`.

use reqwest::Method;
use serde_json::json;

use super::site::{Delivery, Site};
use crate::support::cluster::{DEPLOY, NODE_CONFIGS, NODES, kubectl};
use crate::support::node;

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn manifests_are_valid_under_the_restricted_pod_security_level() {
    let site = Site::new(Delivery::Direct).await;
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}});
    site.admin
        .patch(&format!("/api/v1/namespaces/{}", site.namespace), labels)
        .await;
    let files = format!("--filename={DEPLOY}/operator,{DEPLOY}/api,{DEPLOY}/example.yaml");
    let output = kubectl(&["apply", "--dry-run=server", "-n", &site.namespace, &files], b"").unwrap();
    assert_eq!(output.matches("created (server dry run)").count(), 4, "{output}");
    assert!(!output.contains("Warning"), "{output}");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn roles_grant_nothing_that_is_not_needed() {
    let site = Site::new(Delivery::Direct).await;
    site.create(site.config("east", &[1])).await;
    site.admin
        .create_node_config(node(&site.node_name(1), &[1]))
        .await;
    let writer = &site.admin.as_writer().await;
    let operator = &site.as_operator;
    let object = format!("{NODE_CONFIGS}/{}", site.node_name(1));
    let writer_secret = "/api/v1/namespaces/multinic-system/secrets/multinic-writer".to_owned();
    for (account, method, path) in [
        (writer, Method::DELETE, object.clone()),
        (writer, Method::PATCH, format!("{object}/status")),
        (writer, Method::PATCH, format!("{NODES}/{}", site.node_name(1))),
        (writer, Method::GET, writer_secret.clone()),
        (operator, Method::GET, writer_secret),
        (operator, Method::GET, site.secrets()),
        (operator, Method::PATCH, site.config_path("east")),
        (operator, Method::PATCH, object),
    ] {
        assert_eq!(
            account.request(method.clone(), &path, None).await.0,
            403,
            "{method} {path}"
        );
    }
}
