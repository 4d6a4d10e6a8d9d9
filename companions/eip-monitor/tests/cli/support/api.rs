//! A stand-in for the Kubernetes API, for what a real server will not do on cue.

use std::collections::HashMap;
use std::process::Command;

use axum::response::Response;
use serde_json::json;
use tempfile::TempDir;

use super::cluster::Cluster;
use super::directory_with;
use super::program::eip_monitor;
use super::server::{Request, Server, reply};

const PAGE_SIZE: usize = 3;

pub struct Api {
    pub server: Server,
    pub settings: TempDir,
}

pub fn kubeconfig(server: &str) -> String {
    let file = json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": server}}],
        "users": [{"name": "test", "user": {"token": "first-login"}}],
    });
    file.to_string()
}

pub fn failure(code: u16, message: &str) -> Response {
    reply(
        code,
        json!({"kind": "Status", "status": "Failure", "code": code, "message": message}),
    )
}

pub fn page(cluster: &Cluster, request: &Request) -> Response {
    let items = match request.path.as_str() {
        "/apis/k8s.ovn.org/v1/egressips" => &cluster.objects,
        "/apis/cloud.network.openshift.io/v1/cloudprivateipconfigs" => &cluster.cpics,
        "/api/v1/nodes" => &cluster.nodes,
        _ => return failure(404, "no such path"),
    };
    let start: usize = request
        .parameters
        .get("continue")
        .map_or(0, |token| token.parse().unwrap());
    let end = items.len().min(start + PAGE_SIZE);
    let token = if end < items.len() {
        end.to_string()
    } else {
        String::new()
    };
    reply(
        200,
        json!({"metadata": {"continue": token}, "items": items[start..end]}),
    )
}

impl Api {
    pub fn answering(answer: impl FnMut(&Request) -> Response + Send + 'static) -> Self {
        let server = Server::start(answer);
        Self {
            settings: directory_with(&[("kubeconfig", &kubeconfig(&server.url))]),
            server,
        }
    }

    pub fn serving(cluster: Cluster) -> Self {
        Self::answering(move |request| page(&cluster, request))
    }

    /// Each sample sees the next step, and the last step stays. `None` is an outage.
    pub fn stepping(steps: impl IntoIterator<Item = Option<Cluster>>) -> Self {
        let steps = Vec::from_iter(steps);
        let mut lists_begun = HashMap::<String, usize>::new();
        Self::answering(move |request| {
            let begun = lists_begun.entry(request.path.clone()).or_default();
            *begun += usize::from(!request.parameters.contains_key("continue"));
            match &steps[(*begun).min(steps.len()) - 1] {
                Some(cluster) => page(cluster, request),
                None => failure(503, "etcd is electing a leader"),
            }
        })
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = eip_monitor(arguments);
        command.env("KUBECONFIG", self.settings.path().join("kubeconfig"));
        command
    }
}
