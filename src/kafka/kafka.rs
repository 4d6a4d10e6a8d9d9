//! Settings for the Kafka clients.

use std::fmt;
use std::str::FromStr;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use super::security::Security;
use crate::base::error::Error;

const KOKUS_GROUP: &str = "hccm-group";
const SHADOW_GROUP: &str = "ocp-usage-shadow";

#[derive(Clone, clap::Args)]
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
    #[arg(long, default_value = KOKUS_GROUP)]
    pub group: String,
    /// A librdkafka setting; repeatable, and one per line in the environment
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = '\n')]
    pub kafka: Vec<Setting>,
    #[command(flatten)]
    pub security: Security,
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
    /// A member of Koku's group would take payloads away from it.
    pub fn leave_kokus_group(&mut self) {
        self.kafka
            .retain(|Setting(key, value)| key != "group.id" || value != KOKUS_GROUP);
        if self.group == KOKUS_GROUP {
            SHADOW_GROUP.clone_into(&mut self.group);
        }
    }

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
        ])?;
        if config.get("enable.auto.commit") != Some("false") {
            return Err(Error::misconfigured(
                "--kafka enable.auto.commit would commit payloads before they are stored".to_owned(),
            ));
        }
        Ok(config)
    }

    pub fn producer(&self) -> Result<ClientConfig, Error> {
        self.client(&[
            ("enable.idempotence", "true"),
            ("message.timeout.ms", "30000"),
            ("linger.ms", "1"),
        ])
    }

    fn client(&self, defaults: &[(&str, &str)]) -> Result<ClientConfig, Error> {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.brokers.join(","))
            .set("client.id", "ocp-usage");
        // At the level of warnings, each client complains about the settings meant for the other.
        config.set_log_level(RDKafkaLogLevel::Error);
        for (key, value) in self.security.settings()? {
            config.set(key, value);
        }
        let given = self
            .kafka
            .iter()
            .map(|Setting(key, value)| (key.as_str(), value.as_str()));
        for (key, value) in defaults.iter().copied().chain(given) {
            config.set(key, value);
        }
        Ok(config)
    }
}

/// The client's own message would repeat the value, which may be a password.
pub fn misconfigured(error: KafkaError) -> Error {
    Error::misconfigured(match error {
        KafkaError::ClientConfig(_, cause, key, _) => format!("--kafka {key}: {cause}"),
        other => format!("cannot set up Kafka: {other}"),
    })
}
