//! Whether the brokers let us in and have our topics.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use super::kafka::misconfigured;
use crate::base::error::{Error, Result};
use crate::base::text::printable;
use crate::base::threads::locked;

const PATIENCE: Duration = Duration::from_secs(20);

/// A request only times out; the reason comes through this callback.
#[derive(Default)]
struct Complaints(Mutex<Option<String>>);

impl ClientContext for Complaints {
    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *locked(&self.0) = Some(printable(reason));
        }
    }
}

impl ConsumerContext for Complaints {}

/// Blocks. It joins no group and creates no topic.
pub fn check_kafka(mut config: ClientConfig, topics: &[String]) -> Result<String> {
    config.remove("group.id");
    let client: BaseConsumer<Complaints> = config
        .create_with_context(Complaints::default())
        .map_err(misconfigured)?;
    let deadline = Instant::now() + PATIENCE;
    let metadata = loop {
        let cause = match client.fetch_metadata(None, Duration::from_secs(4)) {
            Ok(metadata) => break metadata,
            Err(cause) => cause.to_string(),
        };
        while Instant::now() < deadline && client.poll(Duration::from_millis(10)).is_some() {}
        let complaint = locked(&client.context().0).take();
        if complaint.is_some() || Instant::now() >= deadline {
            return Err(Error::unavailable(complaint.unwrap_or(cause)));
        }
    };
    let exists = |name: &&String| metadata.topics().iter().any(|topic| topic.name() == *name);
    let missing: Vec<&str> = topics
        .iter()
        .filter(|name| !exists(name))
        .map(String::as_str)
        .collect();
    if !missing.is_empty() {
        return Err(Error::misconfigured(format!(
            "no such topic, or none that we may see: {}",
            missing.join(", ")
        )));
    }
    Ok(format!("the brokers have {}", topics.join(", ")))
}
