//! The upsert, as callers of the middle API see it.

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::support::cluster::{Cluster, NODE_CONFIGS};
use crate::support::middle_api::{EAST_TOKEN, MiddleApi, send};
use crate::support::openstack::server_id;
use crate::support::proxy::Proxy;
use crate::support::{each, eventually, node, unique_name};

async fn start() -> (Cluster, Proxy, MiddleApi) {
    let admin = Cluster::admin();
    let proxy = Proxy::start(&admin.as_writer().await).await;
    let api = MiddleApi::start(&proxy.kubeconfig, &proxy.kubeconfig).await;
    (admin, proxy, api)
}

async fn status_of(api: &MiddleApi, spec: &Value) -> Value {
    let mut report = api.apply(json!([spec])).await;
    assert_eq!(report["errors"], json!([]));
    report["results"][0]["status"].take()
}

/// Another writer changes the object just before the next write arrives.
fn interfere(admin: &Cluster, proxy: &Proxy, name: &str) {
    let admin = admin.clone();
    let path = format!("{NODE_CONFIGS}/{name}");
    let patch = json!({"metadata": {"annotations": {"rival": unique_name()}}});
    proxy.before_next_write(async move { drop(admin.patch(&path, patch).await) });
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn batch_with_one_bad_mac_applies_the_others_and_names_that_one() {
    let (admin, _proxy, api) = start().await;
    let names = [unique_name(), unique_name(), unique_name()];
    let mut batch = json!(names.each_ref().map(|name| node(name, &[1, 2])));
    batch[1]["interfaces"][1]["macAddress"] = json!("fa:16:3e:zz:00:01");

    let report = api.apply(batch.clone()).await;
    assert_eq!(each(&report["results"], "nodeName"), json!([names[0], names[2]]));
    let message = "interfaces[1].macAddress: \"fa:16:3e:zz:00:01\" is not six colon-separated hex pairs";
    assert_eq!(
        report["errors"],
        json!([{"nodeName": names[1], "code": "VALIDATION_ERROR", "message": message}])
    );
    assert_eq!(admin.node_config(&names[1]).await, None);
    for (entry, result) in [(0, 0), (2, 1)] {
        let object = admin.node_config(&names[entry]).await.unwrap();
        assert_eq!(object["spec"], batch[entry]);
        assert_eq!(
            object["metadata"]["resourceVersion"],
            report["results"][result]["resourceVersion"]
        );
    }

    assert_eq!(each(&api.audit(), "nodeName"), json!(names));
    assert_eq!(
        each(&api.audit(), "status"),
        json!(["created", "failed", "created"])
    );
    assert_eq!(each(&api.audit(), "client"), json!(vec!["east-operator"; 3]));
    assert_eq!(
        api.process
            .metric(r#"multinic_api_nodes_total{provider="east",result="created"}"#)
            .await,
        2
    );
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn same_spec_in_another_senders_spelling_causes_no_write() {
    let (_admin, proxy, api) = start().await;
    let mut spec = node(&unique_name(), &[10]);
    spec["instanceId"] = json!("5e000000-0000-4000-8000-00000000000a");
    assert_eq!(status_of(&api, &spec).await, "created");

    spec["instanceId"] = json!("5E000000-0000-4000-8000-00000000000A");
    spec["status"] = json!({"state": "Configured"});
    let interface = spec["interfaces"][0].as_object_mut().unwrap();
    interface.remove("id");
    interface.insert("macAddress".into(), json!("FA:16:3E:00:00:0A"));
    interface.insert("networkId".into(), json!("unknown to the CRD"));
    assert_eq!(status_of(&api, &spec).await, "unchanged");
    assert_eq!(proxy.writes(), 1);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn update_removes_what_was_omitted_and_keeps_what_others_wrote() {
    let (admin, _proxy, api) = start().await;
    let name = unique_name();
    let path = format!("{NODE_CONFIGS}/{name}");
    let mut spec = node(&name, &[1]);
    spec["instanceId"] = json!("instance");
    status_of(&api, &spec).await;
    let theirs = json!({"labels": {"team": "network"}, "annotations": {"note": "kept"}, "finalizers": ["multinic.io/x"]});
    admin.patch(&path, json!({"metadata": theirs})).await;
    admin
        .patch(
            &format!("{path}/status"),
            json!({"status": {"state": "Failed", "newer": true}}),
        )
        .await;

    let bare = json!({"nodeName": name, "interfaces": [{"macAddress": "fa:16:3e:00:00:01"}]});
    let message = api.apply(json!([bare])).await["results"][0]["message"].take();
    assert!(
        message.as_str().unwrap().ends_with("so the agent will skip it"),
        "{message}"
    );
    let object = admin.node_config(&name).await.unwrap();
    assert_eq!(object["spec"], bare);
    assert_eq!(object["status"], json!({"state": "Failed", "newer": true}));
    assert_eq!(
        object["metadata"]["labels"],
        json!({"team": "network", "multinic.io/node-name": name})
    );
    assert_eq!(object["metadata"]["annotations"], theirs["annotations"]);
    assert_eq!(object["metadata"]["finalizers"], theirs["finalizers"]);

    // Repairing a label leaves the generation alone, so it starts no Job.
    admin
        .patch(&path, json!({"metadata": {"labels": null, "finalizers": null}}))
        .await;
    assert_eq!(status_of(&api, &bare).await, "updated");
    assert_eq!(
        admin.node_config(&name).await.unwrap()["metadata"]["generation"],
        2
    );
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn writer_that_loses_a_race_starts_over() {
    let (admin, proxy, api) = start().await;
    let name = unique_name();
    let rival = admin.clone();
    let rival_spec = node(&name, &[9]);
    proxy.before_next_write(async move { rival.create_node_config(rival_spec).await });
    assert_eq!(status_of(&api, &node(&name, &[1])).await, "updated");

    let rival = admin.clone();
    let path = format!("{NODE_CONFIGS}/{name}");
    proxy.before_next_write(async move { rival.delete(&path).await });
    assert_eq!(status_of(&api, &node(&name, &[2])).await, "created");

    for _ in 0..5 {
        interfere(&admin, &proxy, &name);
    }
    assert_eq!(status_of(&api, &node(&name, &[3])).await, "updated");

    for _ in 0..6 {
        interfere(&admin, &proxy, &name);
    }
    assert_eq!(
        each(&api.apply(json!([node(&name, &[4])])).await["errors"], "code"),
        json!(["CONFLICT"])
    );
    assert_eq!(admin.node_config(&name).await.unwrap()["spec"], node(&name, &[3]));
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn racing_writers_converge_and_change_each_node_once() {
    let admin = Cluster::admin();
    let kubeconfig = admin.as_writer().await.kubeconfig("default");
    let apis = join_all([(); 2].map(|()| MiddleApi::start(&kubeconfig, &kubeconfig))).await;
    let names: Vec<String> = (0..12).map(|_| unique_name()).collect();

    for (generation, ports, change) in [(1, &[1][..], "created"), (2, &[1, 2], "updated")] {
        let batch: Value = names.iter().map(|name| node(name, ports)).collect();
        let reports = join_all(apis.iter().cycle().take(6).map(|api| api.apply(batch.clone()))).await;
        for (index, name) in names.iter().enumerate() {
            let count = |status| {
                reports
                    .iter()
                    .filter(|report| report["results"][index]["status"] == status)
                    .count()
            };
            assert_eq!((count(change), count("unchanged")), (1, 5), "{reports:?}");
            let object = admin.node_config(name).await.unwrap();
            assert_eq!(
                (&object["spec"], &object["metadata"]["generation"]),
                (&batch[index], &json!(generation))
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn unchanged_batch_is_read_in_pages_and_not_written() {
    let (_admin, proxy, api) = start().await;
    let prefix = unique_name();
    let batch: Vec<Value> = (0..520)
        .map(|number| node(&format!("{prefix}-{number}"), &[1]))
        .collect();
    for part in batch.chunks(40) {
        assert_eq!(api.apply(part.into()).await["errors"], json!([]));
    }
    let reads = proxy.reads();
    let report = api.apply(batch.into()).await;
    assert_eq!(each(&report["results"], "status"), json!(vec!["unchanged"; 520]));
    assert_eq!(proxy.writes(), 520);
    assert!(
        (2..52).contains(&(proxy.reads() - reads)),
        "{} reads",
        proxy.reads() - reads
    );
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn batch_under_way_is_finished_before_the_server_stops() {
    let (_admin, proxy, mut api) = start().await;
    let (release, released) = oneshot::channel();
    proxy.before_next_write(async { released.await.unwrap() });
    let stop = async {
        eventually("the write", async || (proxy.writes() == 1).then_some(())).await;
        api.process.signal("TERM");
        eventually("the drain", async || {
            (api.process.probe("readyz").await.status() == 503).then_some(())
        })
        .await;
        release.send(()).unwrap();
    };
    let spec = node(&unique_name(), &[1]);
    assert_eq!(tokio::join!(status_of(&api, &spec), stop).0, "created");
    assert_eq!(api.process.exit().await.code(), Some(0));
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn read_route_gives_the_objects_and_nodes_asked_for() {
    let (admin, proxy, api) = start().await;
    let [name, other, absent] = [unique_name(), unique_name(), unique_name()];
    admin.create_node_config(node(&name, &[1, 2])).await;
    admin.create_node_config(node(&other, &[3])).await;
    admin.create_node(&name, &server_id(1)).await;

    let (status, read) =
        send(api.read(EAST_TOKEN, "east", &format!("nodeName={name}&nodeName={absent}"))).await;
    assert_eq!(status, 200);
    assert_eq!(read["objects"].as_object().unwrap().len(), 1);
    assert_eq!(read["objects"][&name]["spec"], node(&name, &[1, 2]));
    assert_eq!(read["nodes"], json!({&name: {"systemUUID": server_id(1)}}));

    let (_, all) = send(api.read(EAST_TOKEN, "east", "")).await;
    assert_eq!(all["objects"][&other]["progress"], json!({"state": "Pending"}));
    assert_eq!(each(&api.audit(), "action"), json!(["read", "read"]));
    assert_eq!(proxy.writes(), 0);
}

#[tokio::test]
#[ignore = "needs kubernetes"]
async fn claim_is_checked_again_after_a_lost_race() {
    let (admin, proxy, api) = start().await;
    let name = unique_name();
    let claimed = |port, claim: Value| {
        let mut spec = node(&name, &[port]);
        spec["claim"] = claim;
        spec
    };
    admin.create_node_config(node(&name, &[1])).await;
    let rival = admin.clone();
    let path = format!("{NODE_CONFIGS}/{name}");
    let patch = json!({"metadata": {"annotations": {"multinic.io/owner": "ops/rival"}}});
    proxy.before_next_write(async move { drop(rival.patch(&path, patch).await) });

    for claim in [
        json!({"owner": "ops/east"}),
        json!({"owner": "ops/east", "replaces": "ops/gone"}),
    ] {
        let report = api.apply(json!([claimed(2, claim)])).await;
        assert_eq!(each(&report["errors"], "code"), json!(["CLAIMED_ELSEWHERE"]));
    }
    assert_eq!(admin.node_config(&name).await.unwrap()["spec"], node(&name, &[1]));

    assert_eq!(
        status_of(
            &api,
            &claimed(2, json!({"owner": "ops/east", "replaces": "ops/rival"}))
        )
        .await,
        "updated"
    );
    assert_eq!(
        status_of(&api, &node(&name, &[3])).await,
        "updated",
        "a caller need not claim"
    );
    let object = admin.node_config(&name).await.unwrap();
    assert_eq!(object["metadata"]["annotations"]["multinic.io/owner"], "ops/east");
}
