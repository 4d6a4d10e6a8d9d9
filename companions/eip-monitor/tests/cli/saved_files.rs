//! `status --from`, with files as users save them and with malformed content.

use std::fs;

use serde_json::{Value, json};

use crate::example::assert_is_the_example;
use crate::support::cluster::{ANNOTATION, Cluster};
use crate::support::program::{Finished, Run, eip_monitor};
use crate::support::{assert_contains, azure, in_package, read};

fn example_with(file: &str, content: impl AsRef<[u8]>) -> Finished {
    let directory = Cluster::example().save();
    fs::write(directory.path().join(file), content).unwrap();
    eip_monitor("status --format json --from")
        .arg(directory.path())
        .finish()
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let text = format!(
        "\u{feff}{}",
        read(in_package("example/nodes.json")).replace('\n', "\r\n")
    );
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_is_the_example(&example_with("nodes.json", text).json());
    assert_is_the_example(&example_with("nodes.json", utf16).json());
}

#[test]
fn nics_may_come_from_rest_from_old_az_or_from_a_loop() {
    let nics = Cluster::example().nics.unwrap();
    let rest = json!({"value": Vec::from_iter(nics.iter().map(azure::nested))}).to_string();
    let old_az = json!(nics)
        .to_string()
        .replace("privateIPAddress", "privateIpAddress");
    for content in [
        rest,
        old_az,
        nics.iter().map(|nic| format!("{nic:#}\n")).collect(),
    ] {
        let report = example_with("nics.json", content).json();
        assert_is_the_example(&report);
        assert_eq!(report["nic_differences"][0]["address"], "10.0.2.21");
    }
}

#[test]
fn a_status_item_may_call_its_address_ip() {
    let content = read(in_package("example/egressips.json")).replace("\"egressIP\":", "\"ip\":");
    assert_is_the_example(&example_with("egressips.json", content).json());
}

#[test]
fn an_unusable_file_is_unknown_and_never_zero() {
    let nodes = read(in_package("example/nodes.json"));
    for (content, cause) in [
        ("", "the file is empty"),
        ("apiVersion: v1\nitems: []", "not JSON"),
        (&nodes[..200], "EOF while parsing"),
        ("7", "expected a list"),
        (r#"{"items": 7}"#, "not an array"),
        (r#"{"kind": "Status", "message": "forbidden"}"#, "forbidden"),
        (
            r#"{"metadata": {"continue": "abc"}, "items": []}"#,
            "only part of the list",
        ),
        (&nodes, "its kind is Node"),
    ] {
        let report = example_with("cloudprivateipconfigs.json", content)
            .with_code(3)
            .json();
        assert_contains(&report["reasons"], cause);
        assert!(
            report["metrics"]
                .as_object()
                .unwrap()
                .values()
                .all(Value::is_null),
            "{report}"
        );
    }
}

#[test]
fn a_missing_file_is_named() {
    let directory = Cluster::settled().save();
    fs::remove_file(directory.path().join("nodes.json")).unwrap();
    assert_contains(
        eip_monitor("status --from")
            .arg(directory.path())
            .finish()
            .with_code(3)
            .stdout,
        "nodes.json",
    );
}

#[test]
fn broken_nics_cost_only_the_azure_figures() {
    let report = example_with("nics.json", "{").with_code(2).json();
    assert_eq!(report["azure"], "unknown");
    assert_eq!(report["metrics"]["w1_azure_eips"], Value::Null);
    assert_eq!(report["metrics"]["ocp_cpic_success"], 7);
}

#[test]
fn malformed_objects_are_reported_and_cost_only_themselves() {
    let mut cluster = Cluster::example().cpics("Success", "not-an-address@w1 10@w2");
    cluster.objects.extend([
        json!({"metadata": {"name": "odd"}, "spec": {"egressIPs": 5}}),
        json!(null),
    ]);
    cluster.nodes.extend(Cluster::with_nodes("../escape").nodes);
    cluster.nics.as_mut().unwrap().push(json!({"name": "bare"}));
    let mut report = cluster.status(2);
    let problems = std::mem::replace(&mut report["problems"], json!([]));
    assert_eq!(
        problems,
        json!([
            "skipped EgressIP odd: invalid type: integer `5`, expected a sequence",
            "skipped EgressIP number 6: invalid type: null, expected an object",
            "skipped CloudPrivateIPConfig not-an-address: its name is not an IP address",
            "skipped CloudPrivateIPConfig 10.0.2.10: it is listed twice",
            "skipped Node ../escape: its name is not a valid node name",
            "skipped NIC bare: it has no ipConfigurations",
        ])
    );
    assert_is_the_example(&report);
}

#[test]
fn a_malformed_annotation_keeps_its_node() {
    for annotation in [
        json!("[{"),
        json!("{}"),
        json!(r#"[{"ifaddr": {"ipv4": "10.0.2.0/33"}}]"#),
        json!(5),
    ] {
        let annotations = json!({ANNOTATION: annotation});
        let report = Cluster::settled()
            .edited(|it| it.nodes[0]["metadata"]["annotations"] = annotations)
            .status(0);
        assert_contains(&report["problems"], "egress-ipconfig of Node w1");
        assert_eq!(report["metrics"].get("w1_capacity_capacity"), Some(&Value::Null));
    }
}

#[test]
fn a_mistyped_address_does_not_hide_its_object() {
    let report = Cluster::with_nodes("w1 w2")
        .object("a", "10 10.0.2.300", "10@w1")
        .status(2);
    assert_eq!(
        report["problems"],
        json!([r#"EgressIP a: "10.0.2.300" in spec.egressIPs is not an IP address"#])
    );
    assert_eq!(report["metrics"]["ocp_eips_configured"], 2);
    assert_eq!(report["findings"][0]["kind"], "missing_in_cpic");
}

#[test]
fn names_cannot_control_the_terminal() {
    let name = format!("a\x1b[2J\nHEALTHY{}", "x".repeat(70_000));
    let stdout = Cluster::settled()
        .object(&name, "20", "")
        .status_with("")
        .with_code(2)
        .stdout;
    assert_contains(&stdout, r"a\u{1b}[2J\nHEALTHY");
    assert!(!stdout.contains('\x1b'));
}

#[test]
fn a_usage_error_does_not_exit_as_critical() {
    for arguments in [
        "status --format yaml",
        "monitor --interval=-1",
        "monitor --interval NaN",
        "stat",
    ] {
        assert_contains(eip_monitor(arguments).finish().with_code(3).stderr, "error: ");
    }
    assert_contains(eip_monitor("--help").finish().with_code(0).stdout, "status");
    assert_contains(
        eip_monitor("completion bash").finish().with_code(0).stdout,
        "--accept-overcommit",
    );
}
