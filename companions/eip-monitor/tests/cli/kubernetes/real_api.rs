//! The real API server, with the service account of `deploy/rbac.yaml`.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::http::Request;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::cluster::Cluster;
use crate::support::program::{Run, eip_monitor};
use crate::support::{directory_with, in_package, read, wait_until};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const EGRESS_IPS: &str = "/apis/k8s.ovn.org/v1/egressips";
pub const CPICS: &str = "/apis/cloud.network.openshift.io/v1/cloudprivateipconfigs";
pub const NODES: &str = "/api/v1/nodes";
const ACCOUNTS: &str = "/api/v1/namespaces/eip-monitor/serviceaccounts";
pub const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

/// The objects are cluster scoped, so the tests take turns.
static TURN: Mutex<()> = Mutex::new(());

pub struct RealApi {
    runtime: tokio::runtime::Runtime,
    admin: kube::Client,
    settings: TempDir,
    to_delete: Vec<String>,
    _turn: MutexGuard<'static, ()>,
}

impl RealApi {
    pub fn with_service_account() -> Self {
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

    pub fn holding(cluster: &Cluster) -> Self {
        let mut api = Self::with_service_account();
        api.load(cluster);
        api
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> kube::Result<Value> {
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

    pub fn load(&mut self, cluster: &Cluster) {
        self.define_resources();
        for object in &cluster.objects {
            self.call("POST", EGRESS_IPS, &typed(object, "k8s.ovn.org/v1", "EgressIP"))
                .unwrap();
        }
        for cpic in &cluster.cpics {
            let path = self.create(
                CPICS,
                &typed(cpic, "cloud.network.openshift.io/v1", "CloudPrivateIPConfig"),
            );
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

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = eip_monitor(arguments);
        command
            .arg("--kubeconfig")
            .arg(self.settings.path().join("kubeconfig"));
        command
    }
}

fn typed(object: &Value, api_version: &str, kind: &str) -> Value {
    let mut object = object.clone();
    object["apiVersion"] = json!(api_version);
    object["kind"] = json!(kind);
    object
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
