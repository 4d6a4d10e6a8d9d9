//! Sends JSON messages and waits until the broker has them.

use std::sync::Mutex;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer as _};
use serde::Serialize;

use super::kafka::misconfigured;
use crate::base::error::Result;
use crate::base::json;
use crate::base::threads::locked;

pub struct Producer {
    config: ClientConfig,
    client: Mutex<FutureProducer>,
}

impl Producer {
    pub fn new(config: ClientConfig) -> Result<Self> {
        Ok(Self {
            client: Mutex::new(config.create().map_err(misconfigured)?),
            config,
        })
    }

    pub async fn send(
        &self,
        topic: &str,
        service: Option<&str>,
        value: &impl Serialize,
    ) -> Result<(), String> {
        let bytes = json::to_bytes(value);
        let client = self.working_client();
        let headers = service.map(|service| {
            OwnedHeaders::new().insert(Header {
                key: "service",
                value: Some(service),
            })
        });
        let record = FutureRecord::<(), _> {
            headers,
            ..FutureRecord::to(topic).payload(&bytes)
        };
        let sent = client.send(record, Duration::from_secs(30)).await;
        sent.map(drop)
            .map_err(|(cause, _)| format!("cannot send to {topic}: {cause}"))
    }

    /// An idempotent producer gives up for good after some broker failures.
    fn working_client(&self) -> FutureProducer {
        let mut client = locked(&self.client);
        if client.client().fatal_error().is_some()
            && let Ok(new) = self.config.create()
        {
            *client = new;
        }
        client.clone()
    }
}
