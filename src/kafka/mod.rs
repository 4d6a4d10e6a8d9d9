//! The service: announcements in, tables and replies out.

mod announce;
mod backoff;
mod check;
mod crashes;
mod dispatch;
mod handler;
mod kafka;
pub mod message;
mod metrics;
mod offsets;
mod poll;
mod probes;
mod producer;
mod security;
mod slots;
mod sweep;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::consumer::BaseConsumer;
use tokio::sync::{oneshot, watch};

pub use self::announce::Announcer;
pub use self::check::check_kafka;
pub use self::dispatch::Recipient;
pub use self::kafka::KafkaOptions;

use self::backoff::{Backoff, RetryOptions};
use self::handler::Handler;
use self::kafka::misconfigured;
use self::metrics::Metrics;
use self::poll::{DRAIN_TIME, Polling};
use self::producer::Producer;
use self::slots::Slots;
use crate::base::error::{Error, Result};
use crate::ingest::pipeline::Pipeline;
use crate::tables::reports::EffectiveUsage;

/// For the last commit and for leaving the group, which have no deadline of their own.
const CLOSING_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, clap::Args)]
pub struct ConsumerOptions {
    /// Serve /livez, /readyz and /metrics here, such as 0.0.0.0:9000
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Run beside Koku: send no replies, and consume as ocp-usage-shadow unless --group names a new group
    #[arg(long)]
    pub shadow: bool,
    /// Payloads converted at once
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

/// Consumes until `stop` completes.
pub async fn run(
    options: &ConsumerOptions,
    pipeline: Pipeline,
    recipients: &[Recipient],
    rule: Option<EffectiveUsage>,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let mut stop = pin!(stop);
    let config = options.kafka.consumer()?;
    let (stopping, is_stopping) = watch::channel(false);
    let handler = Arc::new(Handler {
        pipeline,
        metrics: Arc::new(Metrics::new()),
        producer: Producer::new(options.kafka.producer()?)?,
        validation_topic: (!options.shadow).then(|| options.kafka.validation_topic.clone()),
        slots: Slots::new(options.workers.into()),
        retry: options.retry,
        stopping: is_stopping,
    });
    if let Some(address) = options.listen {
        probes::serve(address, handler.metrics.clone()).await?;
    }
    tokio::select! {
        opened = open_lake(&handler, rule) => opened?,
        () = &mut stop => return Ok(()),
    }

    let polling = Polling::new(&options.kafka.topic, options.max_held as usize, handler.clone());
    let client: BaseConsumer<Polling> = config.create_with_context(polling).map_err(misconfigured)?;
    let (report, mut polled) = oneshot::channel();
    std::thread::spawn(move || {
        let result = Polling::run(&client);
        drop(client);
        drop(report.send(result));
    });
    tracing::info!(topic = options.kafka.topic, group = options.kafka.group, effective_usage = %handler.pipeline.lake.rule(), "consuming");
    let dispatching = recipients
        .iter()
        .map(|recipient| recipient.serve(&handler, options.sweep_interval));
    let background = futures::future::join(
        sweep::run(&handler, options.sweep_interval),
        futures::future::join_all(dispatching),
    );
    let crashed = |_| Error::crashed("the Kafka thread crashed".to_owned());
    tokio::select! {
        result = &mut polled => return result.map_err(crashed)?,
        _ = background => {}
        () = stop => {}
    }
    tracing::info!("stopping");
    stopping.send_replace(true);
    match tokio::time::timeout(DRAIN_TIME + CLOSING_TIME, polled).await {
        Ok(result) => result.map_err(crashed)?,
        Err(_) => {
            tracing::warn!("Kafka does not answer; what is not committed will be delivered again");
            Ok(())
        }
    }
}

/// A store that is away at the start is waited for, like one that goes away later.
async fn open_lake(handler: &Handler, rule: Option<EffectiveUsage>) -> Result<()> {
    let mut backoff = Backoff::new(handler.retry);
    loop {
        match handler.pipeline.lake.open_or_create(rule).await {
            Err(error) if error.kind() == crate::base::error::Kind::Unavailable => {
                handler.metrics.lake_unreachable(&error)
            }
            result => return result,
        }
        tokio::time::sleep(backoff.next_wait()).await;
    }
}
