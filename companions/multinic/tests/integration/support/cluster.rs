//! The real API server, which plays both the management and the workload cluster.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Once;
use std::{env, fs};

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{client, kubeconfig};

pub const NODE_CONFIGS: &str = "/apis/multinic.io/v1alpha1/namespaces/multinic-system/multinicnodeconfigs";
pub const NODES: &str = "/api/v1/nodes";
pub const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/test"))
}

/// Runs kubectl as an administrator, and returns what it printed on both streams.
pub fn kubectl(args: &[&str], input: &[u8]) -> Result<String, String> {
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new(variable("OCP_USAGE_TEST_KUBECTL"));
    command
        .args([
            "--kubeconfig",
            &variable("OCP_USAGE_TEST_KUBECONFIG"),
            "--cache-dir",
        ])
        .arg(cache.path());
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() {
        Ok(text)
    } else {
        Err(text)
    }
}

#[derive(Clone)]
pub struct Cluster {
    pub url: String,
    pub client: reqwest::Client,
    authority: String,
    token: String,
}

impl Cluster {
    /// An administrator of a cluster that has the CRDs and the workload RBAC exactly as shipped.
    pub fn admin() -> Self {
        let config = fs::read_to_string(variable("OCP_USAGE_TEST_KUBECONFIG")).unwrap();
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            let crds = Command::new(env!("CARGO_BIN_EXE_multinic"))
                .arg("crds")
                .output()
                .unwrap()
                .stdout;
            kubectl(&["apply", "-f", "-", "-f", &format!("{DEPLOY}/workload")], &crds).unwrap();
            kubectl(
                &["wait", "--for=condition=Established", "--timeout=120s", "-f", "-"],
                &crds,
            )
            .unwrap();
        });
        let config: Value = serde_saphyr::from_str(&config).unwrap();
        let text = |pointer| config.pointer(pointer).unwrap().as_str().unwrap().to_owned();
        let authority = fs::read_to_string(text("/clusters/0/cluster/certificate-authority")).unwrap();
        let url = text("/clusters/0/cluster/server");
        let token = text("/users/0/user/token");
        Self {
            url,
            client: client(&authority),
            authority,
            token,
        }
    }

    /// The same cluster as a service account sees it, once its role grants `path`.
    pub async fn as_account(&self, namespace: &str, account: &str, path: &str) -> Self {
        let tokens = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let issued = self.create(&tokens, json!({"spec": {}})).await;
        let account = Self {
            token: issued["status"]["token"].as_str().unwrap().to_owned(),
            ..self.clone()
        };
        let limited = format!("{path}?limit=1");
        super::eventually("the role to take effect", async || account.get(&limited).await).await;
        account
    }

    pub async fn as_writer(&self) -> Self {
        self.as_account("multinic-system", "multinic-writer", NODE_CONFIGS)
            .await
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn kubeconfig(&self, namespace: &str) -> String {
        kubeconfig(&self.url, &self.authority, &self.token, namespace)
    }

    pub async fn request(&self, method: Method, path: &str, body: Option<Value>) -> (StatusCode, Value) {
        let content_type = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = self
            .client
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token);
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        let response = request
            .header("content-type", content_type)
            .body(body)
            .send()
            .await
            .unwrap();
        (response.status(), response.json().await.unwrap_or_default())
    }

    async fn write(&self, method: Method, path: &str, body: Option<Value>) -> Value {
        let (status, reply) = self.request(method, path, body).await;
        assert!(status.is_success(), "{path}: {reply}");
        reply
    }

    pub async fn get(&self, path: &str) -> Option<Value> {
        let (status, reply) = self.request(Method::GET, path, None).await;
        status.is_success().then_some(reply)
    }

    pub async fn create(&self, collection: &str, object: Value) -> Value {
        self.write(
            Method::POST,
            &format!("{collection}?fieldValidation=Strict"),
            Some(object),
        )
        .await
    }

    pub async fn patch(&self, path: &str, patch: Value) -> Value {
        self.write(
            Method::PATCH,
            &format!("{path}?fieldValidation=Strict"),
            Some(patch),
        )
        .await
    }

    pub async fn delete(&self, path: &str) {
        self.write(Method::DELETE, path, None).await;
    }

    pub async fn node_config(&self, name: &str) -> Option<Value> {
        let (status, object) = self
            .request(Method::GET, &format!("{NODE_CONFIGS}/{name}"), None)
            .await;
        assert!(
            matches!(status, StatusCode::OK | StatusCode::NOT_FOUND),
            "{object}"
        );
        status.is_success().then_some(object)
    }

    /// Some kubelets report the UUID in upper case.
    pub async fn create_node(&self, name: &str, system_uuid: &str) {
        let status = json!({"nodeInfo": {"systemUUID": system_uuid.to_uppercase()}});
        self.create(NODES, json!({"metadata": {"name": name}, "status": status}))
            .await;
    }

    pub async fn create_node_config(&self, spec: Value) {
        let api_version = "multinic.io/v1alpha1";
        let metadata = json!({"name": spec["nodeName"]});
        let object = json!({"apiVersion": api_version, "kind": "MultiNicNodeConfig", "metadata": metadata, "spec": spec});
        self.create(NODE_CONFIGS, object).await;
    }
}
