//! The files under `deploy`.

use serde_json::{Value, json};

use super::real_api::RealApi;
use crate::support::cluster::Cluster;
use crate::support::program::Run;
use crate::support::{assert_contains, http_get, manifest};

const NAMESPACE: &str = "/api/v1/namespaces/eip-monitor";

#[test]
#[ignore = "needs kubernetes"]
fn the_manifests_and_their_pod_pass_a_dry_run_under_the_restricted_policy() {
    let api = RealApi::with_service_account();
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    api.call("PATCH", NAMESPACE, &json!({"metadata": {"labels": labels}}))
        .unwrap();
    let dry_run = |collection: &str, object: &Value| {
        api.call(
            "POST",
            &format!("{collection}?dryRun=All&fieldValidation=Strict"),
            object,
        )
    };
    let deployment = manifest("exporter/deployment.yaml");
    dry_run("/apis/apps/v1/namespaces/eip-monitor/deployments", &deployment).unwrap();
    dry_run(
        &format!("{NAMESPACE}/services"),
        &manifest("exporter/service.yaml"),
    )
    .unwrap();

    // The policy is enforced on pods, not on what makes them.
    let pods = format!("{NAMESPACE}/pods");
    let mut pod = json!({"metadata": {"name": "monitor"}, "spec": deployment["spec"]["template"]["spec"]});
    dry_run(&pods, &pod).unwrap();
    pod["spec"]["securityContext"] = json!({});
    assert_contains(dry_run(&pods, &pod).unwrap_err(), "violates PodSecurity");
}

#[test]
#[ignore = "needs kubernetes"]
fn the_deployments_arguments_serve_metrics_where_the_service_monitor_looks() {
    let pod = manifest("exporter/deployment.yaml")["spec"]["template"].take();
    let container = &pod["spec"]["containers"][0];
    let service = manifest("exporter/service.yaml");
    let scraper = manifest("monitoring/service-monitor.yaml")["spec"].take();
    assert_eq!(pod["spec"]["serviceAccountName"], "eip-monitor");
    assert_eq!(scraper["selector"]["matchLabels"], service["metadata"]["labels"]);
    assert_eq!(
        scraper["endpoints"][0]["port"],
        service["spec"]["ports"][0]["name"]
    );
    assert_eq!(service["spec"]["selector"], pod["metadata"]["labels"]);
    assert_eq!(
        service["spec"]["ports"][0]["targetPort"],
        container["ports"][0]["name"]
    );

    let arguments: Vec<String> = serde_json::from_value(container["args"].clone()).unwrap();
    let arguments = arguments.join(" ");
    let pods_address = format!("0.0.0.0:{}", container["ports"][0]["containerPort"]);
    assert_contains(&arguments, &pods_address);

    let api = RealApi::holding(&Cluster::settled());
    let monitor = api
        .command(&arguments.replace(&pods_address, "127.0.0.1:0"))
        .start();
    let address = monitor.metrics_address();
    monitor.wait_for("HEALTHY, complete");
    let metrics = http_get(&address, scraper["endpoints"][0]["path"].as_str().unwrap());
    assert_contains(metrics, "\neip_monitor_health 0\n");
}

#[test]
#[ignore = "needs kubernetes"]
fn the_account_may_list_three_kinds_and_do_nothing_else() {
    let api = RealApi::holding(&Cluster::default());
    let may = |verb: &str, group: &str, resource: &str| {
        let attributes = json!({"verb": verb, "group": group, "resource": resource});
        let review = json!({"spec": {"user": "system:serviceaccount:eip-monitor:eip-monitor", "resourceAttributes": attributes}});
        let answer = api.call(
            "POST",
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            &review,
        );
        answer.unwrap()["status"]["allowed"] == true
    };
    for (group, resource) in [
        ("k8s.ovn.org", "egressips"),
        ("cloud.network.openshift.io", "cloudprivateipconfigs"),
        ("", "nodes"),
    ] {
        for verb in ["list", "get", "watch", "create", "update", "patch", "delete"] {
            assert_eq!(may(verb, group, resource), verb == "list", "{verb} {resource}");
        }
    }
    assert!(!may("list", "", "secrets") && !may("list", "", "pods"));
}
