use serde_json::{Value, json};

use crate::support::assert_contains;
use crate::support::cluster::{ANNOTATION, Cluster, faults, listed};

fn findings(report: &Value) -> Vec<String> {
    listed(&report["findings"], "object address kind")
}

#[test]
fn a_settled_cluster_is_healthy_and_complete_without_azure() {
    let report = Cluster::settled().status(0);
    assert_eq!(
        (&report["complete"], &report["azure"]),
        (&json!(true), &json!("off"))
    );
    assert_eq!(
        report["metrics"].get("cluster_summary_total_azure_eips"),
        Some(&Value::Null)
    );
}

#[test]
fn complete_does_not_imply_healthy() {
    let cluster = Cluster::with_nodes("w1 w2 w3").object("a", "10 11", "10@w1 11@w2");
    let report = cluster.cpics("Success", "10@w1 11@w3").status(1);
    assert_eq!(report["complete"], true);
    assert_eq!(findings(&report), ["a 10.0.2.11 node_mismatch"]);
}

#[test]
fn overcommit_counts_addresses_and_warns_until_accepted() {
    let cluster = Cluster::with_nodes("w1")
        .object("a", "10 11 12", "10@w1")
        .cpics("Success", "10@w1");
    let report = cluster.status(1);
    assert_eq!(report["metrics"]["overcommitted_eip_objects_count"], 2);
    assert_eq!(report["complete"], true);
    cluster.status_with("--accept-overcommit").with_code(0);
}

#[test]
fn overcommit_does_not_hide_a_fault_of_a_placed_address() {
    let cluster = Cluster::with_nodes("w1 w2").object("a", "10 11 12", "10@w1 11@w2");
    let report = cluster
        .cpics("Success", "10@w1")
        .cpics("Pending", "12@w2")
        .status(1);
    assert_eq!(findings(&report), ["a 10.0.2.11 missing_in_cpic"]);
}

#[test]
fn a_refused_request_alone_is_critical() {
    let report = Cluster::with_nodes("w1")
        .object("a", "10", "10@w1")
        .cpics("Error", "10@w1")
        .status(2);
    assert_eq!(report["metrics"]["critical_eip_objects_count"], 0);
    assert_eq!(listed(&report["failed_cpics"], "address"), ["10.0.2.10"]);
}

#[test]
fn without_nodes_nothing_is_complete_unless_nothing_is_asked() {
    let report = Cluster::default().object("a", "10", "").status(2);
    assert_eq!(report["complete"], false);
    assert_eq!(report["metrics"]["cluster_summary_avg_eips_per_node"], 0);
    assert_contains(&report["reasons"], "no node has the label");
    assert_eq!(Cluster::default().status(0)["complete"], true);
}

#[test]
fn an_orphan_is_listed_and_is_no_mismatch() {
    let report = Cluster::settled().cpics("Pending", "99@w1").status(0);
    assert_eq!(listed(&report["orphans"], "address cpic_node"), ["10.0.2.99 w1"]);
    assert_eq!(report["metrics"]["eip_cpic_mismatches_total"], 0);
}

#[test]
fn an_address_on_an_unlabelled_node_warns() {
    let report = Cluster::settled().sound("b", "20@gone").status(1);
    assert_eq!(
        listed(&report["cpics_on_other_nodes"], "address cpic_node"),
        ["10.0.2.20 gone"]
    );
    assert_eq!(report["metrics"]["cluster_summary_total_assigned_eips"], 2);
}

#[test]
fn a_shared_address_is_charged_once_to_the_first_owner_by_name() {
    let cluster = Cluster::with_nodes("w1")
        .object("z", "10", "")
        .object("m", "10 9", "");
    let report = cluster.cpics("Success", "10@w1 9@w1").status(2);
    assert_eq!(
        findings(&report),
        ["m 10.0.2.9 missing_in_eip", "m 10.0.2.10 missing_in_eip"]
    );
}

#[test]
fn a_sound_placement_does_not_hide_a_second_one_elsewhere() {
    let report = Cluster::settled().object("b", "10", "10@w2").status(2);
    assert_eq!(findings(&report), ["b 10.0.2.10 node_mismatch"]);
}

#[test]
fn ipv6_matches_whatever_its_spelling() {
    let cluster = Cluster::with_nodes("w1").object("a", "FD00::A", "fd00:0::a@w1");
    assert_eq!(
        cluster
            .cpics("Success", "fd00.0000.0000.0000.0000.0000.0000.000a@w1")
            .status(0)["complete"],
        true
    );
}

#[test]
fn the_primary_is_the_first_placement_or_else_a_confirmed_first_address() {
    let cluster = Cluster::with_nodes("w1 w2")
        .object("placed", "10 11", "10@ 11@w2")
        .object("confirmed", "20", "")
        .object("waiting", "30 31", "")
        .cpics("Success", "10@w1 11@w2 20@w1 31@w1")
        .cpics("Pending", "30@w2");
    let primaries = listed(&cluster.status(2)["objects"], "name primary_node");
    assert_eq!(primaries, ["confirmed w1", "placed w2", "waiting null"]);
}

#[test]
fn unassigned_is_negative_while_status_lags_the_spec() {
    let cluster = Cluster::settled().edited(|it| it.objects[0]["spec"]["egressIPs"] = json!(["10.0.2.10"]));
    let report = cluster.status(1);
    assert_eq!(faults(&report), ["a 10.0.2.11 not_in_spec w2"]);
    assert_eq!(
        (&report["metrics"]["ocp_eips_unassigned"], &report["complete"]),
        (&json!(-1), &json!(false))
    );
}

#[test]
fn a_cpic_without_status_counts_nowhere_and_one_without_a_node_is_absent() {
    let cluster = Cluster::settled().edited(|it| {
        it.cpics[0]["status"] = Value::Null;
        it.cpics[1]["spec"]["node"] = json!("");
    });
    let report = cluster.status(1);
    assert_eq!(findings(&report), ["a 10.0.2.11 missing_in_cpic"]);
    assert_eq!(
        ["success", "pending", "error"].map(|it| &report["metrics"][format!("ocp_cpic_{it}")]),
        [1, 0, 0]
    );
}

#[test]
fn a_moving_address_shows_both_of_its_cpic_nodes() {
    let cluster = Cluster::settled().object("b", "20", "").cpics("Pending", "20@w2");
    let report = cluster
        .edited(|it| it.cpics[2]["status"]["node"] = json!("w1"))
        .status(2);
    assert_contains(
        &report["findings"][0]["cause"],
        "asks for w2 (CloudResponsePending, still attached to w1)",
    );
}

#[test]
fn for_completion_azure_must_hold_as_many_addresses_as_were_confirmed_or_none() {
    for (first, second, code, complete) in [
        ("4 10", "5 11", 0, true),
        ("4", "", 2, true),
        ("4 10", "5", 1, false),
        ("4 10 12", "5 11", 1, false),
    ] {
        let report = Cluster::settled()
            .nic("w1-nic", first)
            .nic("W2-NIC", second)
            .status(code);
        assert_eq!(report["complete"], complete, "{first} and {second}");
    }
}

#[test]
fn swapped_nic_addresses_are_named_although_the_counts_agree() {
    let report = Cluster::settled()
        .nic("w1-nic", "4 11")
        .nic("w2-nic", "5 11")
        .status(1);
    let differences = listed(&report["nic_differences"], "node address kind");
    assert_eq!(
        differences,
        ["w1 10.0.2.10 missing_on_nic", "w1 10.0.2.11 unexpected_on_nic"]
    );
}

#[test]
fn a_missing_nic_makes_the_total_unknown_unless_the_annotation_names_another() {
    let cluster = Cluster::settled().nic("w1-nic", "4 10").nic("custom", "5 11");
    let report = cluster.status(1);
    assert_eq!(report["metrics"]["w1_azure_eips"], 1);
    assert_eq!(report["metrics"]["cluster_summary_total_azure_eips"], Value::Null);
    assert_contains(&report["reasons"], "no NIC named w2-nic");

    let annotations = json!({ANNOTATION: r#"[{"interface": "custom"}]"#});
    cluster
        .edited(|it| it.nodes[1]["metadata"]["annotations"] = annotations)
        .status(0);
}

#[test]
fn pools_are_counted_by_the_primary_flag_or_else_by_position() {
    let pooled = json!({"loadBalancerBackendAddressPools": [{"id": "outbound"}]});
    let nics = vec![
        json!({"name": "w1-nic", "ipConfigurations": [pooled, {"primary": true}]}),
        json!({"name": "w2-nic", "ipConfigurations": [pooled, {"loadBalancerBackendAddressPools": []}]}),
    ];
    let report = Cluster::settled().edited(|it| it.nics = Some(nics)).status(0);
    assert_eq!(
        [
            &report["metrics"]["w1_azure_lbs"],
            &report["metrics"]["w2_azure_lbs"]
        ],
        [1, 0]
    );
}

#[test]
fn capacity_comes_from_the_first_element_and_node_with_ipv4() {
    let annotation = json!([
        {"ifaddr": {"ipv6": "fd00::/64"}, "capacity": {"ipv6": 3}},
        {"ifaddr": {"ipv4": "0.0.0.0/0"}, "capacity": {"ipv4": 14, "ipv6": 15}},
    ]);
    let annotations = json!({ANNOTATION: annotation.to_string()});
    let report = Cluster::settled()
        .edited(|it| it.nodes[1]["metadata"]["annotations"] = annotations)
        .status(0);
    assert_eq!(report["cluster_capacity"], 1_u64 << 32);
    assert_eq!(report["metrics"]["w2_capacity_cloud_limit"], 14);
}
