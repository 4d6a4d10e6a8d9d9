//! The options that describe Kafka.

use crate::base::error::{Error, Result};
use crate::base::tls::CaBundle;
use crate::kafka::{KafkaConfig, SaslLogin};

pub const KOKUS_GROUP: &str = "hccm-group";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct KafkaOptions {
    /// Bootstrap servers
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',', required = true)]
    pub brokers: Vec<String>,
    /// Topic of the announcements
    #[arg(long, default_value = "platform.upload.announce")]
    topic: String,
    /// Topic of our replies
    #[arg(long, value_name = "TOPIC", default_value = "platform.upload.validation")]
    validation_topic: String,
    /// Consumer group
    #[arg(long, default_value = KOKUS_GROUP)]
    group: String,
    /// A librdkafka setting; repeatable, and one per line in the environment
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = '\n', value_parser = parse_setting)]
    kafka: Vec<(String, String)>,
    /// [default: SASL_SSL with a user name, else PLAINTEXT]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"])]
    kafka_protocol: Option<String>,
    /// SASL mechanism
    #[arg(long, value_name = "NAME", ignore_case = true, default_value = "SCRAM-SHA-512", value_parser = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])]
    kafka_mechanism: String,
    /// SASL user name
    #[arg(long, value_name = "NAME")]
    kafka_username: Option<String>,
    /// SASL password; OCP_USAGE_KAFKA_PASSWORD_FILE keeps it off the command line
    #[arg(long, value_name = "TEXT")]
    kafka_password: Option<String>,
}

fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

impl KafkaOptions {
    pub fn config(&self, ca_bundle: CaBundle) -> Result<KafkaConfig> {
        let login = match (self.kafka_username.clone(), self.kafka_password.clone()) {
            (Some(username), Some(password)) => Some(SaslLogin {
                mechanism: self.kafka_mechanism.clone(),
                username,
                password,
            }),
            (None, None) => None,
            _ => {
                return Err(Error::misconfigured(
                    "--kafka-username and --kafka-password go together",
                ));
            }
        };
        Ok(KafkaConfig {
            brokers: self.brokers.clone(),
            topic: self.topic.clone(),
            validation_topic: self.validation_topic.clone(),
            group: self.group.clone(),
            protocol: self.kafka_protocol.clone(),
            login,
            ca_bundle,
            overrides: self.kafka.clone(),
        })
    }
}
