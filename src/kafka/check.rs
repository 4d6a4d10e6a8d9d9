//! Whether the brokers let us in and have our topics.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::metadata::Metadata;

use super::config::{KafkaConfig, misconfigured};
use crate::base::error::{Code, Error, Result};
use crate::base::text::printable;
use crate::base::threads::locked;

const PATIENCE: Duration = Duration::from_secs(20);

/// Keeps the client's last complaint. A request only times out; the reason comes through this callback.
#[derive(Default)]
struct Complaints(Mutex<Option<Error>>);

impl ClientContext for Complaints {
    fn error(&self, error: KafkaError, reason: &str) {
        let code = match error.rdkafka_error_code() {
            Some(RDKafkaErrorCode::AllBrokersDown) => return,
            Some(RDKafkaErrorCode::SSL) => Code::CertificateNotTrusted,
            Some(RDKafkaErrorCode::Authentication) => Code::SaslRefused,
            Some(RDKafkaErrorCode::BrokerTransportFailure | RDKafkaErrorCode::Resolve) => {
                Code::BrokerUnreachable
            }
            _ => Code::ServiceFailed,
        };
        *locked(&self.0) = Some(Error::new(code, printable(reason)).caused_by(error));
    }
}

impl ConsumerContext for Complaints {}

/// Blocks until the brokers have answered. It joins no group and creates no topic.
pub fn check_brokers(kafka: &KafkaConfig, topics: &[String]) -> Result<()> {
    let mut config = kafka.consumer()?;
    config.remove("group.id");
    let client = config
        .create_with_context(Complaints::default())
        .map_err(misconfigured)?;
    let metadata = fetch_metadata(&client)?;
    let mut missing = topics.to_vec();
    missing.retain(|name| metadata.topics().iter().all(|topic| topic.name() != name));
    if !missing.is_empty() {
        let message = format!("no such topic, or none that we may see: {}", missing.join(", "));
        return Err(Error::new(Code::NoSuchTopic, message));
    }
    Ok(())
}

fn fetch_metadata(client: &BaseConsumer<Complaints>) -> Result<Metadata> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let cause = match client.fetch_metadata(None, Duration::from_secs(4)) {
            Ok(metadata) => return Ok(metadata),
            Err(cause) => cause,
        };
        // Polling is what runs the callback.
        while Instant::now() < deadline && client.poll(Duration::from_millis(10)).is_some() {}
        if let Some(complaint) = locked(&client.context().0).take() {
            return Err(complaint);
        }
        if Instant::now() >= deadline {
            return Err(Error::new(Code::BrokerUnreachable, cause.to_string()).caused_by(cause));
        }
    }
}
