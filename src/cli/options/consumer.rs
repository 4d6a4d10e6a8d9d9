//! The options of a long-running consumer.

use std::net::SocketAddr;
use std::time::Duration;

use super::kafka::{KOKUS_GROUP, KafkaOptions};
use crate::ingest::{RetryPolicy, ServiceConfig};
use crate::kafka::{ConsumerConfig, KafkaConfig};
use crate::tables::reports::EffectiveUsage;

const SHADOW_GROUP: &str = "ocp-usage-shadow";

#[derive(clap::Args)]
pub struct ConsumerOptions {
    /// Serve /livez, /readyz and /metrics here, such as 0.0.0.0:9000
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Run beside Koku: send no replies, and consume as ocp-usage-shadow unless --group names a new group
    #[arg(long)]
    pub shadow: bool,
    /// Send no replies, where nothing reads them or their topic does not exist
    #[arg(long)]
    no_replies: bool,
    /// Payloads converted at once; one more worker is kept for an organisation that has none
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..))]
    workers: u16,
    /// Stop reading while this many messages are unfinished
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_held: u32,
    /// How often to look for the work of writers that stopped
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    sweep_interval: Duration,
    #[command(flatten)]
    pub kafka: KafkaOptions,
    #[command(flatten)]
    retry: RetryOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Retries")]
struct RetryOptions {
    /// The first wait after a failure; it doubles up to 60 times as long
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    retry_delay: Duration,
    /// How long after its announcement a URL is worth trying
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = humantime::parse_duration)]
    url_lifetime: Duration,
    /// How long a download may answer 403; some stores do for an object that is new
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = humantime::parse_duration)]
    forbidden_grace: Duration,
}

impl ConsumerOptions {
    pub fn config(&self, mut kafka: KafkaConfig, rule: Option<EffectiveUsage>) -> ConsumerConfig {
        if self.shadow {
            leave_kokus_group(&mut kafka);
        }
        let retry = RetryPolicy {
            first_delay: self.retry.retry_delay,
            url_lifetime: self.retry.url_lifetime,
            forbidden_grace: self.retry.forbidden_grace,
        };
        ConsumerConfig {
            kafka,
            service: ServiceConfig {
                workers: self.workers.into(),
                retry,
                sweep_interval: self.sweep_interval,
                rule,
            },
            listen: self.listen,
            sends_replies: !self.shadow && !self.no_replies,
            most_held: self.max_held as usize,
        }
    }
}

/// Moves a shadow to a group of its own. A member of Koku's group would take payloads away from it.
fn leave_kokus_group(kafka: &mut KafkaConfig) {
    kafka
        .overrides
        .retain(|(key, value)| key != "group.id" || value != KOKUS_GROUP);
    if kafka.group == KOKUS_GROUP {
        kafka.group = SHADOW_GROUP.to_owned();
    }
}
