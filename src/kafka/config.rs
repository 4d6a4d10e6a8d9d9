//! Settings for the Kafka clients.

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use crate::base::error::{Code, Error, Result};
use crate::base::tls::CaBundle;

/// It has no `Debug`, since it holds passwords.
#[derive(Clone)]
pub struct KafkaConfig {
    pub brokers: Vec<String>,
    /// The topic of the announcements.
    pub topic: String,
    /// The topic of our replies.
    pub validation_topic: String,
    pub group: String,
    /// `None` for SASL over TLS with a login, and for plain text without.
    pub protocol: Option<String>,
    pub login: Option<SaslLogin>,
    pub ca_bundle: CaBundle,
    /// librdkafka's own settings, which win over all others.
    pub overrides: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct SaslLogin {
    pub mechanism: String,
    pub username: String,
    pub password: String,
}

impl KafkaConfig {
    pub fn consumer(&self) -> Result<ClientConfig> {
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
            return Err(wrong_setting(
                "enable.auto.commit would commit payloads before they are stored",
            ));
        }
        Ok(config)
    }

    pub(super) fn producer(&self) -> ClientConfig {
        self.client(&[
            ("enable.idempotence", "true"),
            ("message.timeout.ms", "30000"),
            ("linger.ms", "1"),
        ])
    }

    fn client(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.brokers.join(","));
        config.set("client.id", "ocp-usage");
        // At the level of warnings, each client complains about the settings meant for the other.
        config.set_log_level(RDKafkaLogLevel::Error);
        if let Some(login) = &self.login {
            config.set("security.protocol", "SASL_SSL");
            config.set("sasl.mechanism", login.mechanism.to_uppercase());
            config.set("sasl.username", &login.username);
            config.set("sasl.password", &login.password);
        }
        if let Some(protocol) = &self.protocol {
            config.set("security.protocol", protocol);
        }
        if !self.ca_bundle.is_empty() {
            // librdkafka trusts these instead of the system's, so those come along.
            config.set("ssl.ca.pem", self.ca_bundle.with_those_of_the_system());
        } else if !self.overrides.iter().any(|(key, _)| key.starts_with("ssl.ca.")) {
            let is_set = |variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
            trust_the_system(&mut config, is_set);
        }
        for &(key, value) in defaults {
            config.set(key, value);
        }
        for (key, value) in &self.overrides {
            config.set(key, value);
        }
        config
    }
}

/// Has librdkafka look for the system's certificates, since our own OpenSSL expects them where no system
/// keeps them. Looking would pass over OpenSSL's variables, so it is left out if one of them is set.
fn trust_the_system(config: &mut ClientConfig, is_set: impl Fn(&'static str) -> bool) {
    if !is_set("SSL_CERT_FILE") && !is_set("SSL_CERT_DIR") {
        config.set("ssl.ca.location", "probe");
    }
}

/// Why a client cannot be created. Its own message would repeat the value, which may be a password.
pub(super) fn misconfigured(error: KafkaError) -> Error {
    match error {
        KafkaError::ClientConfig(_, cause, key, _) => wrong_setting(&format!("{key}: {cause}")),
        other => Error::misconfigured(format!("cannot set up Kafka: {other}")),
    }
}

fn wrong_setting(message: &str) -> Error {
    Error::new(Code::InvalidKafkaSetting, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_certificates_are_looked_for_unless_a_variable_names_them() {
        for (variable, location) in [
            ("HOME", Some("probe")),
            ("SSL_CERT_FILE", None),
            ("SSL_CERT_DIR", None),
        ] {
            let mut config = ClientConfig::new();
            trust_the_system(&mut config, |name| name == variable);
            assert_eq!(config.get("ssl.ca.location"), location);
        }
    }
}
