//! `multinic plan --from`, which needs no server.

use std::fs;

use serde_json::{Value, json};

use crate::support::middle_api::Folder;
use crate::support::process::{Finished, run};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/example");

fn copy_of_the_example() -> Folder {
    let folder = Folder::new();
    for entry in fs::read_dir(EXAMPLE).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), folder.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    folder
}

async fn plan(folder: &Folder) -> Finished {
    run(&["plan", "--from", &folder.path("")]).await
}

#[tokio::test]
async fn readme_shows_what_the_example_plans() {
    let plan = run(&["plan", "--from", EXAMPLE]).await;
    assert_eq!(plan.code, Some(0), "{}{}", plan.stdout, plan.stderr);
    assert!(
        plan.stdout
            .starts_with("east: 1 to create, 1 to update, 1 unchanged"),
        "{}",
        plan.stdout
    );
    assert!(
        include_str!("../../README.md").contains(&format!("{}```", plan.stdout)),
        "{}",
        plan.stdout
    );
}

#[tokio::test]
async fn workload_files_are_optional_and_a_draft_can_replace_the_configs() {
    let folder = copy_of_the_example();
    for file in ["multinicnodeconfigs.json", "nodes.json", "openstackconfigs.yaml"] {
        fs::remove_file(folder.path(file)).unwrap();
    }
    assert!(plan(&folder).await.stderr.contains("openstackconfigs.yaml"));
    let draft = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/example.yaml");
    let plan = run(&["plan", "--from", &folder.path(""), "--file", draft]).await;
    assert!(
        plan.stdout.starts_with("east: 1 to create, 0 to update"),
        "{}{}",
        plan.stdout,
        plan.stderr
    );
}

#[tokio::test]
async fn file_may_hold_several_pages_and_be_utf_16() {
    let folder = copy_of_the_example();
    let expected = plan(&folder).await.stdout;
    let whole: Value = serde_json::from_slice(&fs::read(folder.path("ports.json")).unwrap()).unwrap();
    let (first, rest) = whole["ports"].as_array().unwrap().split_at(2);
    let first_page = json!({"ports": first, "ports_links": [{"rel": "next"}]});
    let text = format!("\u{feff}{first_page}\r\n{}", json!({"ports": rest}));
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path("ports.json"), bytes).unwrap();
    let plan = plan(&folder).await;
    assert_eq!(plan.code, Some(0), "{}", plan.stderr);
    assert_eq!(plan.stdout, expected);
}

#[tokio::test]
async fn faulty_file_is_named_with_its_fault() {
    for (file, content, expected) in [
        ("ports.json", "", "ports.json: the file is empty"),
        ("ports.json", "{", "ports.json: not JSON"),
        (
            "servers.json",
            "[]",
            "servers.json: expected an object with a list \"servers\"",
        ),
        (
            "ports.json",
            r#"{"ports": [], "ports_links": [{"rel": "next"}]}"#,
            "ports.json: holds only part",
        ),
        (
            "nodes.json",
            r#"{"items": [], "metadata": {"continue": "x"}}"#,
            "nodes.json: holds only part",
        ),
        (
            "multinicnodeconfigs.json",
            r#"{"items": [{"kind": "Node"}]}"#,
            "holds a Node where a MultiNicNodeConfig",
        ),
        (
            "nodes.json",
            r#"{"items": [{"metadata": 5}]}"#,
            "nodes.json: items[0]",
        ),
        (
            "ports.json",
            r#"{"ports": [{"id": "p"}]}"#,
            "cannot read ports from Neutron: unexpected reply: an item has no",
        ),
        ("subnets.json", r#"{"subnets": []}"#, "SubnetNotFound"),
    ] {
        let folder = copy_of_the_example();
        folder.write(file, content);
        let plan = plan(&folder).await;
        let output = plan.stdout + &plan.stderr;
        assert_eq!(plan.code, Some(1), "{output}");
        assert!(output.contains(expected), "{output}");
    }
}

#[tokio::test]
async fn selector_that_finds_more_servers_than_a_config_holds_is_an_error() {
    let folder = copy_of_the_example();
    let server = |number: u32| {
        let id = format!("5e000000-0000-4000-8000-{number:012}");
        json!({"id": id, "name": format!("worker-{number}"), "metadata": {"cluster": "east"}})
    };
    folder.write(
        "servers.json",
        &json!({"servers": Value::from_iter((0..1001).map(server))}).to_string(),
    );
    let expected = "east: ConfigError: serverSelector and vmNames select 1001 servers, and a config holds at most 1000\n";
    assert_eq!(plan(&folder).await.stdout, expected);
}
