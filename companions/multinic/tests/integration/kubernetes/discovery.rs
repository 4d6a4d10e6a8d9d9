//! Servers that `serverSelector` finds.

use reqwest::Method;
use serde_json::{Value, json};

use super::site::{Delivery, Site, readiness};
use crate::support::each;
use crate::support::openstack::server_id;

fn selecting(site: &Site, name: &str, selector: Value) -> Value {
    let mut config = site.config(name, &[]);
    config["spec"].as_object_mut().unwrap().remove("vmNames");
    config["spec"]["serverSelector"] = selector;
    config
}

#[track_caller]
fn assert_servers(status: &Value, servers: &[u8]) {
    let expected: Value = servers.iter().map(|&server| server_id(server)).collect();
    assert_eq!(each(&status["nodes"], "instanceId"), expected, "{status}");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn servers_are_found_by_their_whole_name_by_metadata_or_by_both_beside_the_list() {
    let site = Site::new(Delivery::Direct).await;
    for server in [1, 2, 3, 4, 11] {
        site.add_server(server, &[server]).await;
    }
    site.openstack
        .cloud()
        .set_metadata(2, json!({"cluster": "east", "role": "worker"}));
    site.openstack
        .cloud()
        .set_metadata(3, json!({"cluster": "west", "role": "worker"}));
    site.openstack
        .cloud()
        .set_metadata(4, json!({"cluster": "east", "role": "worker"}));
    site.create(selecting(&site, "east", json!({"namePattern": ".*-n[1-3]"})))
        .await;
    let operator = site.operator().await;
    assert_servers(&site.synced_status(&operator, "east").await, &[1, 2, 3]);
    assert_eq!(site.layout(3).await, "multinic0=3");

    for (spec, servers) in [
        (
            json!({"serverSelector": {"metadata": {"cluster": "east", "role": "worker"}}}),
            &[2][..],
        ),
        (json!({"serverSelector": {"namePattern": null}}), &[2, 4]),
        (json!({"vmNames": [server_id(11), server_id(4)]}), &[11, 4, 2]),
    ] {
        site.edit_spec(spec).await;
        assert_servers(&site.synced_status(&operator, "east").await, servers);
    }
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn selected_servers_come_and_go_but_one_in_a_cell_that_is_down_is_not_gone() {
    let site = Site::new(Delivery::MiddleApi).await;
    site.create(selecting(&site, "east", json!({"namePattern": ".*-n[0-9]"})))
        .await;
    let operator = site.operator().await;
    assert_eq!(
        readiness(&site.synced_status(&operator, "east").await),
        "False NoServers"
    );

    site.add_server(1, &[10]).await;
    site.add_server(2, &[20]).await;
    assert_servers(&site.synced_status(&operator, "east").await, &[1, 2]);

    site.openstack.cloud().outage = Some(server_id(2));
    let status = site.synced_status(&operator, "east").await;
    assert_eq!(each(&status["nodes"], "code"), json!([null, "SERVER_UNREADABLE"]));

    site.openstack.cloud().outage = Some("servers/detail".to_owned());
    assert_eq!(
        readiness(&site.synced_status(&operator, "east").await),
        "False NovaError"
    );

    site.openstack.cloud().outage = None;
    site.openstack.cloud().delete_server(2);
    let status = site.synced_status(&operator, "east").await;
    assert_servers(&status, &[1]);
    assert_eq!(readiness(&status), "True NoChange");
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn server_that_two_selectors_find_belongs_to_the_older_config() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    site.create(selecting(&site, "earlier", json!({"namePattern": ".*"})))
        .await;
    site.create(selecting(&site, "later", json!({"namePattern": ".*-n1"})))
        .await;
    let operator = site.operator().await;
    site.synced_status(&operator, "earlier").await;
    assert_eq!(
        site.synced_status(&operator, "later").await["nodes"][0]["code"],
        "CLAIMED_ELSEWHERE"
    );
    assert!(readiness(&site.synced_status(&operator, "earlier").await).starts_with("True"));
    assert_eq!(site.object(1).await["metadata"]["generation"], 1);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn selector_that_would_take_everything_or_is_no_pattern_is_refused() {
    let site = Site::new(Delivery::Direct).await;
    site.create(selecting(&site, "east", json!({"namePattern": "*-worker"})))
        .await;
    let plan = site.plan(&[]).await;
    let expected = "east: ConfigError: serverSelector.namePattern: \"*-worker\" is not a regular expression";
    assert!(plan.stdout.starts_with(expected), "{}", plan.stdout);

    for selector in [
        json!(null),
        json!({"namePattern": null}),
        json!({"namePattern": ""}),
    ] {
        let patch = json!({"spec": {"serverSelector": selector}});
        let (status, reply) = site
            .admin
            .request(Method::PATCH, &site.config_path("east"), Some(patch))
            .await;
        assert_eq!(status, 422, "{reply}");
    }
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn more_servers_than_fit_in_a_url_are_read_through_the_middle_api() {
    let site = Site::new(Delivery::MiddleApi).await;
    for server in 1..=60 {
        site.add_server(server, &[server]).await;
    }
    site.admin
        .create_node_config(crate::support::node(&site.node_name(60), &[99, 60]))
        .await;
    site.create(selecting(&site, "east", json!({"namePattern": ".+"})))
        .await;
    let plan = site.plan(&["--output=json"]).await;
    assert_eq!(plan.code, Some(0), "{}{}", plan.stdout, plan.stderr);
    let nodes = &serde_json::from_str::<Value>(&plan.stdout).unwrap()[0]["nodes"];
    assert_eq!(each(nodes, "state"), json!(vec!["Pending"; 60]));
    assert_eq!(each(&nodes[59]["slots"], "id"), json!([1]));
}
