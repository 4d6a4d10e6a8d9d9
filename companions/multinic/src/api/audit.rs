//! The audit log: JSON lines on standard output, whatever the log level.

use std::io::{self, Write};
use std::net::SocketAddr;

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::refusal::Refusal;
use crate::node::Outcome;
use crate::text::printable;

/// What is known about a request so far.
#[derive(Clone, Serialize)]
pub struct Audit {
    pub action: &'static str,
    pub peer: SocketAddr,
    pub client: Option<String>,
    /// Only ever a configured id. A caller who mixes up its headers must not get its token logged.
    pub provider: Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    time: Timestamp,
    #[serde(flatten)]
    request: &'a Audit,
    #[serde(flatten)]
    event: Value,
}

impl Audit {
    pub fn new(action: &'static str, peer: SocketAddr) -> Self {
        Self {
            action,
            peer,
            client: None,
            provider: None,
        }
    }

    pub async fn nodes(&self, outcomes: &[(String, Outcome)]) {
        let event = |(name, outcome): &(String, Outcome)| {
            let mut event = match outcome {
                Ok(applied) => json!(applied),
                Err(error) => json!({"status": "failed", "code": error.code, "message": error.message}),
            };
            event["nodeName"] = printable(name).into();
            event
        };
        self.write(outcomes.iter().map(event).collect()).await;
    }

    pub async fn read(&self, objects: usize) {
        self.write(vec![
            json!({"status": "read", "message": format!("objects read: {objects}")}),
        ])
        .await;
    }

    pub async fn refusal(&self, refusal: &Refusal) {
        let (_, code) = refusal.status_and_code();
        self.write(vec![
            json!({"status": "refused", "code": code, "message": refusal.to_string()}),
        ])
        .await;
    }

    async fn write(&self, events: Vec<Value>) {
        let time = Timestamp::now();
        let line = |event| {
            format!(
                "{}\n",
                json!(Line {
                    time,
                    request: self,
                    event
                })
            )
        };
        let text: String = events.into_iter().map(line).collect();
        let written =
            tokio::task::spawn_blocking(move || io::stdout().lock().write_all(text.as_bytes())).await;
        if let Err(error) = written.unwrap_or_else(|interrupted| Err(interrupted.into())) {
            tracing::error!(%error, "cannot write the audit log");
        }
    }
}
