//! TLS and SASL for the Kafka clients.

use crate::base::error::{Error, Result};
use crate::base::tls::CaBundle;

#[derive(Clone, clap::Args)]
pub struct Security {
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
    #[arg(skip)]
    pub trust: CaBundle,
}

impl Security {
    /// In librdkafka's terms.
    pub fn settings(&self) -> Result<Vec<(&'static str, String)>> {
        let mut settings = Vec::new();
        let implied = self.kafka_username.as_ref().map(|_| "SASL_SSL".to_owned());
        settings.extend(
            self.kafka_protocol
                .clone()
                .or(implied)
                .map(|name| ("security.protocol", name)),
        );
        match (&self.kafka_username, &self.kafka_password) {
            (Some(user), Some(password)) => settings.extend([
                ("sasl.mechanism", self.kafka_mechanism.to_uppercase()),
                ("sasl.username", user.clone()),
                ("sasl.password", password.clone()),
            ]),
            (None, None) => {}
            _ => {
                return Err(Error::misconfigured(
                    "--kafka-username and --kafka-password go together".to_owned(),
                ));
            }
        }
        // librdkafka trusts these instead of the system's, so those come along.
        settings
            .extend((!self.trust.is_empty()).then(|| ("ssl.ca.pem", self.trust.with_those_of_the_system())));
        Ok(settings)
    }
}
