//! Sends messages and waits until the broker has them.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use rdkafka::ClientConfig;
use rdkafka::message::OwnedHeaders;
use rdkafka::producer::{FutureProducer, FutureRecord, Producer as _};

use super::config::{KafkaConfig, misconfigured};
use crate::base::error::{Error, Result};
use crate::base::threads::locked;
use crate::sinks::events::Publisher;

/// How long a message may wait for room in the client's queue.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Producer {
    config: ClientConfig,
    client: Mutex<FutureProducer>,
}

impl Producer {
    pub fn new(kafka: &KafkaConfig) -> Result<Self> {
        let config = kafka.producer();
        let client = config.create().map_err(misconfigured)?;
        Ok(Self {
            config,
            client: Mutex::new(client),
        })
    }

    pub async fn send(&self, topic: &str, headers: Option<OwnedHeaders>, message: &[u8]) -> Result<()> {
        let record = FutureRecord::<(), _> {
            headers,
            ..FutureRecord::to(topic).payload(message)
        };
        match self.working_client().send(record, QUEUE_TIMEOUT).await {
            Ok(_) => Ok(()),
            Err((cause, _)) => {
                Err(Error::unavailable(format!("cannot send to {topic}: {cause}")).caused_by(cause))
            }
        }
    }

    /// The client, made anew if it has given up, as an idempotent producer does after some broker failures.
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

#[async_trait]
impl Publisher for Producer {
    async fn publish(&self, topic: &str, message: &[u8]) -> Result<()> {
        self.send(topic, None, message).await
    }
}
