//! The client of the middle API. The server may be another implementation, so replies are read leniently.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use super::SyncError;
use crate::cluster::{KubeError, Mode};
use crate::http::{self, BaseUrl, HttpError, Trust};
use crate::node::{Applied, ErrorCode, NodeError, Outcome, ValidSpec, Workload, WriteStatus};
use crate::text::{Secret, printable};

/// Longer than the server allows itself for a batch, so that its per-node answer arrives.
const TIMEOUT: Duration = Duration::from_secs(120);
const PATH: [&str; 4] = ["v1", "k8s", "multinic", "node-configs"];
/// Keeps a URL well below the 8 KiB that proxies commonly allow. For more nodes, all are read.
const MAX_NAMES_IN_URL: usize = 50;

pub struct MiddleApi {
    client: reqwest::Client,
    endpoint: BaseUrl,
    provider: String,
    token: Secret,
}

#[derive(Deserialize)]
struct Reply {
    results: Option<Vec<Line>>,
    errors: Option<Vec<Line>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Line {
    node_name: String,
    status: Value,
    code: Value,
    message: Option<String>,
}

impl MiddleApi {
    pub fn new(endpoint: &BaseUrl, provider: &str, token: Secret, trust: &Trust) -> Result<Self, String> {
        if !token.fits_in_header() {
            return Err("the token must be printable ASCII without spaces".to_owned());
        }
        let client = http::client(trust, TIMEOUT)?;
        Ok(Self {
            client,
            endpoint: endpoint.clone(),
            provider: provider.to_owned(),
            token,
        })
    }

    /// What the cluster holds for these nodes, or `None` if the server has no read route.
    pub async fn read(&self, names: &[&str]) -> Result<Option<Workload>, SyncError> {
        if names.is_empty() {
            return Ok(Some(Workload::default()));
        }
        let mut url = self.endpoint.join(&PATH);
        if names.len() <= MAX_NAMES_IN_URL {
            url.query_pairs_mut()
                .extend_pairs(names.iter().map(|name| ("nodeName", name)));
        }
        let response = self.authorized(self.client.get(url)).send().await;
        let response = response.map_err(|error| SyncError::MiddleApi(error.into()))?;
        match response.status() {
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
                return Ok(None);
            }
            StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE => {
                return Err(self.failed_read(response).await);
            }
            _ => {}
        }
        let mut workload: Workload = http::json(response).await.map_err(SyncError::MiddleApi)?;
        workload.objects.retain(|name, _| names.contains(&name.as_str()));
        for object in workload.objects.values_mut() {
            object.spec = std::mem::take(&mut object.spec).normalized();
        }
        Ok(Some(workload))
    }

    /// Tells the workload cluster's failure from that of a proxy in front of the API.
    async fn failed_read(&self, response: reqwest::Response) -> SyncError {
        let status = response.status();
        let refusal: Line = http::body(response).await.unwrap_or_default();
        let message = self.token.redact_from(&refusal.message.unwrap_or_default());
        match ErrorCode::deserialize(&refusal.code) {
            Ok(ErrorCode::ClusterUnavailable) => SyncError::Workload(KubeError::Unavailable(message)),
            Ok(ErrorCode::ClusterRejected) => SyncError::Workload(KubeError::Rejected(message)),
            _ => SyncError::MiddleApi(HttpError::Status(status)),
        }
    }

    /// One outcome for each spec, in the same order.
    pub async fn send(&self, specs: &[&ValidSpec], mode: Mode) -> Result<Vec<Outcome>, HttpError> {
        let mut path = PATH.to_vec();
        // A route of its own, because a server that ignored a dry-run flag would write.
        path.extend((mode == Mode::Plan).then_some("plan"));
        let request = self.authorized(self.client.post(self.endpoint.join(&path)));
        let reply: Reply = http::json(request.json(specs).send().await?).await?;
        Ok(reply.outcomes(specs.iter().map(|spec| spec.node_name.as_str()), &self.token))
    }

    fn authorized(&self, request: RequestBuilder) -> RequestBuilder {
        request
            .bearer_auth(self.token.expose())
            .header("x-provider-id", &self.provider)
    }
}

impl Reply {
    fn outcomes<'a>(self, names: impl Iterator<Item = &'a str>, token: &Secret) -> Vec<Outcome> {
        let message =
            |line: &Line| printable(&token.redact_from(line.message.as_deref().unwrap_or_default()));
        let mut by_name = HashMap::new();
        for line in self.results.into_iter().flatten() {
            if let Ok(status) = WriteStatus::deserialize(&line.status) {
                let applied = Applied {
                    status,
                    message: message(&line),
                    resource_version: None,
                };
                by_name.insert(line.node_name, Ok(applied));
            }
        }
        for line in self.errors.into_iter().flatten() {
            let code = ErrorCode::deserialize(&line.code).unwrap_or(ErrorCode::ClusterRejected);
            let error = NodeError {
                code,
                message: message(&line),
            };
            by_name.insert(line.node_name, Err(error));
        }
        let unanswered = NodeError::new(
            ErrorCode::ClusterUnavailable,
            "the middle API gave no result for it",
        );
        names
            .map(|name| by_name.remove(name).unwrap_or_else(|| Err(unanswered.clone())))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcomes(reply: Value, names: &[&str]) -> Vec<Outcome> {
        http::decode::<Reply>(reply)
            .unwrap()
            .outcomes(names.iter().copied(), &Secret::new("hunter2"))
    }

    #[test]
    fn node_missing_from_a_successful_reply_has_not_been_delivered() {
        let reply = json!({"results": [{"nodeName": "b", "status": "updated"}], "errors": null});
        let outcomes = outcomes(reply, &["a", "b"]);
        assert_eq!(
            outcomes[0].as_ref().unwrap_err().code,
            ErrorCode::ClusterUnavailable
        );
        assert_eq!(outcomes[1].as_ref().unwrap().status, WriteStatus::Updated);
    }

    #[test]
    fn foreign_error_is_kept_without_the_token() {
        let reply =
            json!({"errors": [{"nodeName": "a", "code": "QUOTA", "message": "hunter2 is over\nquota"}]});
        let expected = NodeError::new(ErrorCode::ClusterRejected, r"[redacted] is over\nquota");
        assert_eq!(outcomes(reply, &["a"]), [Err(expected)]);
    }
}
