//! The operator in front of a cloud that pages, expires tokens and fails.

use reqwest::StatusCode;
use serde_json::json;

use super::site::{Delivery, Site, next_sync};
use crate::support::openstack::{APPLICATION_SECRET, PASSWORD, TOKEN_PREFIX, subnet_id};
use crate::support::process::Process;
use crate::support::{Certificate, each, eventually};

const THREE_PORTS: &str = "multinic0=10 multinic1=20 multinic2=30";

/// One node, in sync, whose ports fill two pages and leave an empty third.
async fn synced() -> (Site, Process) {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10, 20, 30]).await;
    site.create(site.config("east", &[1])).await;
    let operator = site.operator().await;
    site.status_with("NoChange").await;
    assert_eq!(site.layout(1).await, THREE_PORTS);
    (site, operator)
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn failure_in_mid_list_delivers_nothing() {
    let (site, operator) = synced().await;
    for (status, body, cause) in [
        (
            StatusCode::INTERNAL_SERVER_ERROR,
            "",
            "HTTP 500 Internal Server Error",
        ),
        (
            StatusCode::OK,
            r#"{"ports": [{"id": "#,
            "unexpected reply: not JSON",
        ),
        (StatusCode::OK, "{}", "unexpected reply: no ports field"),
        (
            StatusCode::OK,
            r#"{"ports": [{"id": "p"}]}"#,
            "unexpected reply: [0]: missing field `device_id`",
        ),
        (
            StatusCode::OK,
            r#"{"ports": [], "ports_links": [{"rel": "next", "href": ""}]}"#,
            "unexpected reply: the link to the next page has no query",
        ),
    ] {
        site.openstack.cloud().later_pages = Some((status, body));
        site.openstack.cloud().attach(1, 5);
        next_sync(&operator).await;
        let status = site.status_with("NeutronPortError").await;
        assert_eq!(
            status["lastError"],
            format!("cannot read ports from Neutron: {cause}")
        );
        assert_eq!(each(&status["nodes"][0]["slots"], "id"), json!([0, 1, 2]));
    }
    assert_eq!(
        (site.layout(1).await.as_str(), site.workload.writes()),
        (THREE_PORTS, 1)
    );

    site.openstack.cloud().later_pages = None;
    site.status_with("NoChange").await;
    assert_eq!(site.layout(1).await, format!("{THREE_PORTS} multinic3=5"));

    site.openstack.cloud().outage = Some("networks".to_owned());
    site.status_with("NeutronSubnetError").await;
    site.openstack.cloud().endless_pages = true;
    site.openstack.cloud().outage = None;
    let error = site.status_with("NeutronPortError").await["lastError"].take();
    assert_eq!(
        error,
        "cannot read ports from Neutron: unexpected reply: the pages never end"
    );
    assert_eq!(site.workload.writes(), 2);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn token_is_reused_and_renewed_when_it_expires() {
    let (site, operator) = synced().await;
    next_sync(&operator).await;
    assert_eq!(site.openstack.cloud().logins, 1);

    site.openstack.cloud().expire_token_on_later_page = true;
    next_sync(&operator).await;
    assert_eq!(site.openstack.cloud().logins, 2);

    // A token that announces its end is replaced without a 401.
    site.openstack.cloud().token_seconds = 4;
    site.openstack.cloud().expire_token_on_later_page = true;
    eventually("a renewal", async || {
        (site.openstack.cloud().logins >= 4).then_some(())
    })
    .await;
    assert_eq!(site.openstack.cloud().refusals, 2);
    assert_eq!(
        operator
            .metric(r#"multinic_operator_syncs_total{reason="Neutron"#)
            .await,
        0
    );
    assert_eq!(site.workload.writes(), 1);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn faulty_credentials_are_reported_without_being_shown() {
    let (site, operator) = synced().await;
    let mut shown = String::new();
    let mut expect = async |secret, values, reason, expected: &str| {
        site.edit_secret(secret, values).await;
        next_sync(&operator).await;
        let status = site.status_with(reason).await;
        assert!(
            status["lastError"]
                .as_str()
                .unwrap_or_default()
                .contains(expected),
            "{status}"
        );
        shown += &status.to_string();
    };
    expect(
        "cloud",
        json!({"OS_PASSWORD": "hunter2"}),
        "KeystoneError",
        "HTTP 401",
    )
    .await;
    let application = json!({"OS_APPLICATION_CREDENTIAL_ID": "application"});
    expect(
        "cloud",
        application,
        "ConfigError",
        "Secret cloud: OS_APPLICATION_CREDENTIAL_SECRET is missing",
    )
    .await;
    expect(
        "cloud",
        json!({"OS_APPLICATION_CREDENTIAL_SECRET": APPLICATION_SECRET}),
        "NoChange",
        "",
    )
    .await;

    expect(
        "cloud",
        json!({"ca.crt": Certificate::new().pem}),
        "KeystoneError",
        "certificate",
    )
    .await;
    site.edit_spec(json!({"settings": {"openstackInsecureTLS": true}}))
        .await;
    site.status_with("NoChange").await;

    let with_password = site.openstack.auth_url.replace("//", "//admin:hunter2@");
    expect(
        "cloud",
        json!({"OS_AUTH_URL": with_password}),
        "ConfigError",
        "must not contain credentials",
    )
    .await;
    expect(
        "east",
        json!({"kubeconfig": "users: hunter2"}),
        "ConfigError",
        "Secret east: not a valid kubeconfig",
    )
    .await;

    shown += &operator.stderr();
    for secret in [
        "hunter2",
        &PASSWORD[..7],
        APPLICATION_SECRET,
        TOKEN_PREFIX,
        "eyJhbGci",
    ] {
        assert!(!shown.contains(secret), "{secret} was shown");
    }
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn subnet_must_exist_and_its_name_be_unique() {
    let (site, _operator) = synced().await;
    site.edit_spec(json!({"subnetIDs": [subnet_id(1), subnet_id(77)]}))
        .await;
    site.status_with("SubnetNotFound").await;
    site.edit_spec(json!({"subnetIDs": null, "subnetName": "twin"}))
        .await;
    let error = site.status_with("SubnetNotUnique").await["lastError"].take();
    assert_eq!(error, "3 subnets are named \"twin\": select one by id");
    site.edit_spec(json!({"subnetName": "storage"})).await;
    site.status_with("SubnetNotFound").await;
    site.edit_spec(json!({"subnetName": "storage & more"})).await;
    site.status_with("NoChange").await;
    assert_eq!(site.workload.writes(), 1);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn endpoints_in_the_spec_override_the_catalog() {
    let (site, _operator) = synced().await;
    site.edit_spec(json!({"settings": {"openstackEndpointRegion": "Two"}}))
        .await;
    let error = site.status_with("KeystoneError").await["lastError"].take();
    assert_eq!(
        error,
        "the catalog has no public compute endpoint in region \"Two\""
    );
    let url = |path| site.openstack.auth_url.replace("identity", path);
    let settings = json!({"openstackNovaEndpoint": url("compute/v2.1"), "openstackNeutronEndpoint": url("network/v2.0")});
    site.edit_spec(json!({"settings": settings})).await;
    site.status_with("NoChange").await;
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn ports_of_many_servers_are_listed_in_groups() {
    let site = Site::new(Delivery::Direct).await;
    let servers: Vec<u8> = (1..=60).collect();
    for &server in &servers {
        site.add_server(server, &[server]).await;
    }
    site.create(site.config("east", &servers)).await;
    let plan = site.plan(&[]).await;
    assert!(
        plan.stdout.starts_with("east: 60 to create, 0 to update"),
        "{}{}",
        plan.stdout,
        plan.stderr
    );
    assert_eq!(site.openstack.cloud().port_lists, 2);
}
