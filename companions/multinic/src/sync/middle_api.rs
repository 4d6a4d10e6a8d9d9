//! The client of the middle API. The server may be another implementation, so replies are read leniently.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::cluster::Mode;
use crate::http::{self, BaseUrl, HttpError, Trust};
use crate::node::{Applied, ErrorCode, NodeError, NodeSpec, Outcome, ValidSpec, WriteStatus};
use crate::text::{Secret, printable};

/// Longer than the server allows itself for a batch, so that its per-node answer arrives.
const TIMEOUT: Duration = Duration::from_secs(120);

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

    /// One outcome for each spec, in the same order.
    pub async fn send(&self, specs: &[&ValidSpec], mode: Mode) -> Result<Vec<Outcome>, HttpError> {
        let mut path = vec!["v1", "k8s", "multinic", "node-configs"];
        // A route of its own, because a server that ignored a dry-run flag would write.
        path.extend((mode == Mode::Plan).then_some("plan"));
        let body: Vec<&NodeSpec> = specs.iter().map(|&spec| &**spec).collect();
        let request = self
            .client
            .post(self.endpoint.join(&path))
            .bearer_auth(self.token.expose());
        let response = request
            .header("x-provider-id", &self.provider)
            .json(&body)
            .send()
            .await?;
        let reply: Reply = http::json(response).await?;
        Ok(reply.outcomes(body.iter().map(|spec| spec.node_name.as_str()), &self.token))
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
