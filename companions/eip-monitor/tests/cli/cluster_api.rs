//! Paging and failures of the Kubernetes API, against a stand-in.

use std::fs;
use std::net::TcpListener;

use serde_json::json;

use crate::support::api::{Api, failure, kubeconfig, page};
use crate::support::cluster::Cluster;
use crate::support::program::{Run, eip_monitor};
use crate::support::server::reply;
use crate::support::{assert_contains, directory_with};

#[test]
fn an_expired_page_starts_the_list_again() {
    let cluster = Cluster::example();
    let mut expired = false;
    let api = Api::answering(move |request| {
        let is_third_page = request
            .parameters
            .get("continue")
            .is_some_and(|token| token == "6");
        if is_third_page && !std::mem::replace(&mut expired, true) {
            return failure(410, "the continue token is too old");
        }
        page(&cluster, request)
    });
    let report = api.command("status --format json").finish().with_code(2).json();
    assert_eq!(
        (&report["metrics"]["ocp_cpic_success"], &report["problems"]),
        (&json!(7), &json!([]))
    );
    assert_eq!(api.server.requests("cloudprivateipconfigs").len(), 6);
    assert!(
        api.server
            .requests("")
            .iter()
            .all(|it| it.method == "GET" && it.parameters["limit"] == "500")
    );
    assert_eq!(
        api.server.requests("nodes")[0].parameters["labelSelector"],
        "k8s.ovn.org/egress-assignable"
    );
}

#[test]
fn a_partial_list_is_never_a_sample() {
    for code in [410, 500] {
        let cluster = Cluster::example();
        let api = Api::answering(move |request| {
            if request.parameters.contains_key("continue") {
                failure(code, "no more")
            } else {
                page(&cluster, request)
            }
        });
        assert_contains(
            api.command("status").finish().with_code(3).stdout,
            &format!("HTTP {code}: no more"),
        );
    }
}

#[test]
fn an_answer_that_is_no_list_is_not_an_empty_one() {
    let api = Api::answering(|_| reply(200, json!({"metadata": {}})));
    assert_contains(
        api.command("status").finish().with_code(3).stdout,
        "missing field `items`",
    );
}

#[test]
fn a_silent_server_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = directory_with(&[(
        "config",
        &kubeconfig(&format!("http://{}", silent.local_addr().unwrap())),
    )]);
    let finished = eip_monitor("status --timeout 0.1 --kubeconfig")
        .arg(settings.path().join("config"))
        .finish();
    assert_contains(
        finished.with_code(3).stdout,
        "the cluster did not answer within 0.1 s",
    );
}

#[test]
fn missing_settings_are_explained() {
    let report = eip_monitor("status --format json").finish().with_code(3).json();
    assert_contains(&report["reasons"], "cannot load the cluster's settings");
    let api = Api::serving(Cluster::settled());
    assert_contains(
        api.command("monitor --screen --context other")
            .finish()
            .with_code(3)
            .stderr,
        "other",
    );
}

#[test]
fn a_new_login_ends_an_outage_but_another_cluster_does_not() {
    let api = Api::answering(|request| match request.authorization.as_deref() {
        Some("Bearer second-login") => page(&Cluster::settled(), request),
        _ => failure(401, "Unauthorized"),
    });
    let other = Api::serving(Cluster::settled());
    let replace_kubeconfig = |text: String| {
        fs::write(api.settings.path().join("new"), text).unwrap();
        fs::rename(
            api.settings.path().join("new"),
            api.settings.path().join("kubeconfig"),
        )
        .unwrap();
    };
    let monitor = api.command("monitor --screen --interval 0.02").start();
    monitor.wait_for("log in again");
    replace_kubeconfig(kubeconfig(&other.server.url));
    monitor.wait_for("the kubeconfig now names");
    replace_kubeconfig(kubeconfig(&api.server.url).replace("first-login", "second-login"));
    monitor.wait_for("HEALTHY, complete");
    assert!(other.server.requests("").is_empty());
}
