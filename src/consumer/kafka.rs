//! Settings for the Kafka clients.

use std::fmt;
use std::str::FromStr;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use crate::error::Error;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct KafkaOptions {
    /// Bootstrap servers
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',', required = true)]
    pub brokers: Vec<String>,
    /// Topic of the announcements
    #[arg(long, default_value = "platform.upload.announce")]
    pub topic: String,
    /// Topic of our replies
    #[arg(long, value_name = "TOPIC", default_value = "platform.upload.validation")]
    pub validation_topic: String,
    /// Consumer group
    #[arg(long, default_value = "hccm-group")]
    pub group: String,
    /// A librdkafka setting; repeatable, and one per line in the environment
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = '\n')]
    pub kafka: Vec<Setting>,
}

#[derive(Clone)]
pub struct Setting(String, String);

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
        Ok(Self(key.trim().to_owned(), value.to_owned()))
    }
}

/// The value may be a password.
impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl KafkaOptions {
    pub fn consumer(&self) -> Result<ClientConfig, Error> {
        let config = self.client(&[
            ("group.id", &self.group),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("auto.offset.reset", "earliest"),
            ("max.poll.interval.ms", "1080000"),
            ("queued.max.messages.kbytes", "1024"),
            ("fetch.queue.backoff.ms", "50"),
            ("statistics.interval.ms", "2000"),
            // So that a topic created after we start is found soon.
            ("topic.metadata.refresh.interval.ms", "15000"),
        ]);
        if config.get("enable.auto.commit") != Some("false") {
            return Err(Error::Usage(
                "--kafka enable.auto.commit would commit payloads before they are stored".to_owned(),
            ));
        }
        Ok(config)
    }

    pub fn producer(&self) -> ClientConfig {
        self.client(&[("enable.idempotence", "true"), ("message.timeout.ms", "30000"), ("linger.ms", "1")])
    }

    fn client(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.brokers.join(",")).set("client.id", "ocp-usage");
        // At the level of warnings, each client complains about the settings meant for the other.
        config.set_log_level(RDKafkaLogLevel::Error);
        let given = self.kafka.iter().map(|Setting(key, value)| (key.as_str(), value.as_str()));
        for (key, value) in defaults.iter().copied().chain(given) {
            config.set(key, value);
        }
        config
    }
}

/// The client's own message would repeat the value, which may be a password.
pub fn misconfigured(error: KafkaError) -> Error {
    Error::Usage(match error {
        KafkaError::ClientConfig(_, cause, key, _) => format!("--kafka {key}: {cause}"),
        other => format!("cannot set up Kafka: {other}"),
    })
}
