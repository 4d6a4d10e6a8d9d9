//! Against a real API server, as the service account of `deploy/rbac.yaml`.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::Request;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::example::assert_is_the_example;
use crate::support::cluster::Cluster;
use crate::support::program::{PATIENCE, Run, eip_monitor};
use crate::support::server::Server;
use crate::support::{assert_contains, azure, directory_with, in_package, only_run, read, untimed};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const EGRESS_IPS: &str = "/apis/k8s.ovn.org/v1/egressips";
const CPICS: &str = "/apis/cloud.network.openshift.io/v1/cloudprivateipconfigs";
const NODES: &str = "/api/v1/nodes";
const ACCOUNTS: &str = "/api/v1/namespaces/eip-monitor/serviceaccounts";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

/// The objects are cluster scoped, so the tests take turns.
static TURN: Mutex<()> = Mutex::new(());

struct RealApi {
    runtime: tokio::runtime::Runtime,
    admin: kube::Client,
    settings: TempDir,
    to_delete: Vec<String>,
    _turn: MutexGuard<'static, ()>,
}

#[track_caller]
fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

impl RealApi {
    fn with_service_account() -> Self {
        let path = std::env::var("OCP_USAGE_TEST_KUBECONFIG").expect("OCP_USAGE_TEST_KUBECONFIG is not set");
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let file = Kubeconfig::read_from(path).unwrap();
        let admin = runtime.block_on(async {
            let config =
                kube::Config::from_custom_kubeconfig(file.clone(), &KubeConfigOptions::default()).await;
            let mut config = config.unwrap();
            config.proxy_url = None;
            kube::Client::try_from(config).unwrap()
        });
        let mut api = Self {
            runtime,
            admin,
            settings: directory_with(&[]),
            to_delete: Vec::new(),
            _turn,
        };

        for document in read(in_package("deploy/rbac.yaml")).split("\n---\n") {
            let object: Value = serde_saphyr::from_str(document).unwrap();
            let collection = match object["kind"].as_str().unwrap() {
                "Namespace" => "/api/v1/namespaces".to_owned(),
                "ServiceAccount" => ACCOUNTS.to_owned(),
                kind => format!("{RBAC}/{}s", kind.to_lowercase()),
            };
            api.create(&collection, &object);
        }
        let token = api
            .call(
                "POST",
                &format!("{ACCOUNTS}/eip-monitor/token"),
                &json!({"spec": {}}),
            )
            .unwrap();
        let mut file = json!(file);
        file["users"][0]["user"] = json!({"token": token["status"]["token"]});
        std::fs::write(api.settings.path().join("kubeconfig"), file.to_string()).unwrap();
        api
    }

    fn call(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
        let format = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let body = if body.is_null() {
            Vec::new()
        } else {
            body.to_string().into_bytes()
        };
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", format)
            .body(body);
        self.runtime.block_on(self.admin.request(request.unwrap()))
    }

    fn create(&mut self, collection: &str, object: &Value) -> String {
        self.call("POST", collection, object).unwrap();
        let path = format!("{collection}/{}", object["metadata"]["name"].as_str().unwrap());
        self.to_delete.push(path.clone());
        path
    }

    /// As in OpenShift, only CPICs have a status subresource.
    fn define_resources(&mut self) {
        for (group, kind, subresources) in [
            ("k8s.ovn.org", "EgressIP", json!({})),
            (
                "cloud.network.openshift.io",
                "CloudPrivateIPConfig",
                json!({"status": {}}),
            ),
        ] {
            let plural = format!("{}s", kind.to_lowercase());
            let schema =
                json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
            let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": subresources});
            let definition = json!({
                "metadata": {"name": format!("{plural}.{group}")},
                "spec": {"group": group, "scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": [version]},
            });
            self.create(CRDS, &definition);
        }
        wait_until("the account can list everything", || {
            self.command("status").finish().code != 3
        });
    }

    fn load(&mut self, cluster: &Cluster) {
        self.define_resources();
        for object in &cluster.objects {
            self.call("POST", EGRESS_IPS, object).unwrap();
        }
        for cpic in &cluster.cpics {
            let path = self.create(CPICS, cpic);
            self.call(
                "PATCH",
                &format!("{path}/status"),
                &json!({"status": cpic["status"]}),
            )
            .unwrap();
        }
        for node in &cluster.nodes {
            self.create(NODES, node);
        }
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = eip_monitor(arguments);
        command
            .arg("--kubeconfig")
            .arg(self.settings.path().join("kubeconfig"));
        command
    }
}

impl Drop for RealApi {
    fn drop(&mut self) {
        for path in self.to_delete.iter().rev() {
            let _ = self.call("DELETE", path, &Value::Null);
            if path == "/api/v1/namespaces/eip-monitor" {
                // No controller runs to release a deleted namespace.
                let released = json!({"metadata": {"name": "eip-monitor"}, "spec": {"finalizers": []}});
                let _ = self.call("PUT", &format!("{path}/finalize"), &released);
            }
            wait_until(&format!("{path} is gone"), || {
                self.call("GET", path, &Value::Null).is_err()
            });
        }
    }
}

#[test]
#[ignore = "needs a Kubernetes API server: run scripts/test"]
fn the_example_gives_every_value_and_a_cordon_its_event() {
    let (mut api, cloud) = (RealApi::with_service_account(), Server::start(azure::answer));
    api.load(&Cluster::example());
    let command = |arguments| azure::pointed_at(&cloud, "service-principal", api.command(arguments));
    assert_is_the_example(&command("status --format json").finish().with_code(2).json());

    let output = directory_with(&[]);
    let monitor = command("monitor --infinite --interval 0.05")
        .arg("-o")
        .arg(output.path())
        .start();
    monitor.wait_for("stalled");
    let logs = only_run(&output).join("logs");
    assert_eq!(read(logs.join("status_event.log")), "");
    api.call(
        "PATCH",
        &format!("{NODES}/w3"),
        &json!({"spec": {"unschedulable": true}}),
    )
    .unwrap();
    monitor.wait_for("w3: Ready -> SchedulingDisabled");
    assert_eq!(monitor.stop_with("TERM"), Some(0));

    assert_eq!(
        untimed(logs.join("status_event.log")),
        ["\"w3\"", "status_change:Ready:SchedulingDisabled"]
    );
    let node_counts = untimed(logs.join("cluster_summary_node_count.log"));
    assert!(node_counts.iter().all(|count| count == "3"), "{node_counts:?}");
    assert_eq!(
        untimed(logs.join("eip_cpic_mismatches_total.log")),
        vec!["5"; node_counts.len() - 10]
    );
}

#[test]
#[ignore = "needs a Kubernetes API server: run scripts/test"]
fn a_list_longer_than_a_page_is_read_whole() {
    let objects = (0..501).map(|index| {
        let spec = json!({"egressIPs": [format!("fd00::{index}")], "namespaceSelector": {}});
        json!({"apiVersion": "k8s.ovn.org/v1", "kind": "EgressIP", "metadata": {"name": format!("o{index}")}, "spec": spec})
    });
    let mut api = RealApi::with_service_account();
    api.load(&Cluster {
        objects: objects.collect(),
        ..Cluster::default()
    });
    assert_eq!(
        api.command("status --format json").finish().json()["metrics"]["ocp_eips_configured"],
        501
    );
}

#[test]
#[ignore = "needs a Kubernetes API server: run scripts/test"]
fn a_missing_resource_or_permission_is_unknown_and_explained() {
    let api = RealApi::with_service_account();
    let status = || api.command("status").finish().with_code(3).stdout;
    wait_until("the role applies", || !status().contains("HTTP 403"));
    assert_contains(status(), "is this OpenShift with OVN-Kubernetes");

    api.call(
        "DELETE",
        &format!("{RBAC}/clusterrolebindings/eip-monitor"),
        &Value::Null,
    )
    .unwrap();
    wait_until("the role is withdrawn", || status().contains("HTTP 403"));
    assert_contains(status(), "deploy/rbac.yaml");
}
