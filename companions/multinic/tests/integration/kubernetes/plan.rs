//! `multinic plan`.

use serde_json::{Value, json};

use super::site::{Delivery, Site};
use crate::support::cluster::{DEPLOY, kubectl};
use crate::support::each;
use crate::support::openstack::server_id;
use crate::support::process::run;

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn direct_plan_shows_the_changes_and_writes_nothing() {
    shows_the_changes_and_writes_nothing(Delivery::Direct).await;
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn middle_api_plan_shows_the_changes_and_writes_nothing() {
    shows_the_changes_and_writes_nothing(Delivery::MiddleApi).await;
}

async fn shows_the_changes_and_writes_nothing(delivery: Delivery) {
    let site = Site::new(delivery).await;
    site.add_server(1, &[20]).await;
    site.add_server(2, &[30]).await;
    site.add_server(3, &[]).await;
    site.create(site.config("east", &[1, 2, 3])).await;
    let mut operator = site.operator().await;
    site.status_with("NoChange").await;
    operator.signal("TERM");
    operator.exit().await;

    site.openstack.cloud().attach(1, 10);
    site.openstack.cloud().attach(3, 40);
    let plan = site.plan(&["east"]).await;
    let expected = [
        "east: 1 to create, 1 to update, 1 unchanged, 0 without ports, 0 failing".to_owned(),
        format!(
            "  ~ {}: add multinic1 (fa:16:3e:00:00:0a 10.0.1.10)",
            site.node_name(1)
        ),
        format!(
            "  + {}: add multinic0 (fa:16:3e:00:00:28 10.0.1.40)",
            site.node_name(3)
        ),
    ];
    assert_eq!(
        plan.stdout.lines().collect::<Vec<_>>(),
        expected,
        "{}",
        plan.stderr
    );
    assert_eq!(plan.code, Some(0));

    // An edited file is planned with the slots of the live object.
    let file = site
        .folder
        .write("east.json", &site.config("east", &[1, 9]).to_string());
    let plan = site.plan(&["--file", &file, "--output=json"]).await;
    let nodes = &serde_json::from_str::<Value>(&plan.stdout).unwrap()[0]["nodes"];
    assert_eq!(each(nodes, "result"), json!(["updated", "failed"]));
    assert_eq!(
        each(&nodes[0]["slots"], "macAddress"),
        json!(["fa:16:3e:00:00:14", "fa:16:3e:00:00:0a"])
    );
    assert_eq!(nodes[1]["instanceId"], server_id(9));
    assert_eq!(plan.code, Some(1));

    assert_eq!(site.workload.writes(), 2, "only the operator's two");
    assert_eq!(
        each(&site.status("east").await["nodes"], "result"),
        json!(["unchanged", "unchanged", "skipped"])
    );
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn shipped_example_can_be_planned_before_it_is_applied() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[10]).await;
    let example = format!("{DEPLOY}/example.yaml");
    let plan = site.plan(&["-f", &example]).await;
    assert!(
        plan.stdout.starts_with("east: 1 to create"),
        "{}{}",
        plan.stdout,
        plan.stderr
    );

    site.admin.delete(&format!("{}/cloud", site.secrets())).await;
    let plan = site.plan(&["-f", &example]).await;
    assert_eq!(
        (plan.code, plan.stdout.as_str()),
        (Some(1), "east: ConfigError: Secret cloud does not exist\n")
    );

    let plan = site.plan(&["east"]).await;
    assert_eq!(
        plan.stderr,
        format!(
            "multinic: namespace {} has no OpenstackConfig named \"east\"\n",
            site.namespace
        )
    );
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn plan_from_saved_files_equals_the_live_one() {
    let site = Site::new(Delivery::Direct).await;
    site.add_server(1, &[20]).await;
    site.add_server(2, &[30]).await;
    site.create(site.config("east", &[1, 2, 3, 4])).await;
    let operator = site.operator().await;
    site.synced_status(&operator, "east").await;
    drop(operator);
    site.openstack.cloud().attach(1, 10);
    site.boot(3, &site.node_name(3), &[40]);

    for (file, arguments) in [
        (
            "openstackconfigs.yaml",
            ["openstackconfigs", "-oyaml", "-n", &site.namespace],
        ),
        (
            "multinicnodeconfigs.json",
            ["multinicnodeconfigs", "-ojson", "-n", "multinic-system"],
        ),
        ("nodes.json", ["nodes", "-ojson", "-n", "default"]),
    ] {
        site.folder
            .write(file, &kubectl(&[&["get"], &arguments[..]].concat(), b"").unwrap());
    }
    for (key, items) in site.openstack.cloud().lists() {
        site.folder
            .write(&format!("{key}.json"), &json!({key: items}).to_string());
    }
    let saved = run(&["plan", "--output=json", "--from", &site.folder.path("")]).await;
    assert_eq!(saved.code, Some(1), "{}", saved.stderr);
    assert_eq!(
        saved.stdout,
        site.plan(&["--output=json"]).await.stdout,
        "{}",
        saved.stderr
    );
    let nodes = &serde_json::from_str::<Value>(&saved.stdout).unwrap()[0]["nodes"];
    assert_eq!(
        each(nodes, "result"),
        json!(["updated", "unchanged", "created", "failed"])
    );
    assert_eq!(
        each(nodes, "state"),
        json!(["Pending", "Pending", "NodeMissing", null])
    );
}
