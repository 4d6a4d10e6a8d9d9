//! The thread that polls Kafka. It never waits for a payload, so the group never takes us for dead.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::{BorrowedMessage, Headers};
use rdkafka::{ClientContext, Message, Offset, Statistics, TopicPartitionList};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::handler::{Handler, Received};
use super::message::is_ours;
use super::offsets::Offsets;
use crate::base::error::{Error, Result};
use crate::base::threads::locked;

const POLL_WAIT: Duration = Duration::from_millis(50);
const COMMIT_EVERY: Duration = Duration::from_millis(200);
/// After a signal, work under way gets this long.
pub const DRAIN_TIME: Duration = Duration::from_secs(20);

/// A message in hand. Dropping it abandons the work, which its partition's next owner repeats.
struct Held {
    task: AbortHandle,
    sent: DateTime<Utc>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub struct Polling {
    topic: String,
    most_held: usize,
    handler: Arc<Handler>,
    runtime: Handle,
    offsets: Arc<Mutex<Offsets<Held>>>,
    /// A partition keeps its pause across assignments, and the client cannot be asked for it.
    is_paused: AtomicBool,
}

type Client = BaseConsumer<Polling>;

impl Polling {
    pub fn new(topic: &str, most_held: usize, handler: Arc<Handler>) -> Self {
        let offsets = Arc::new(Mutex::new(Offsets::new()));
        Self {
            topic: topic.to_owned(),
            most_held,
            handler,
            runtime: Handle::current(),
            offsets,
            is_paused: false.into(),
        }
    }

    /// Returns once stopping is asked for and what finished is committed.
    pub fn run(client: &Client) -> Result<()> {
        let this = client.context();
        client
            .subscribe(&[&this.topic])
            .map_err(|cause| Error::misconfigured(format!("cannot subscribe to {}: {cause}", this.topic)))?;
        let mut last_commit = Instant::now();
        let mut stop_by = None;
        loop {
            match client.poll(POLL_WAIT) {
                Some(Ok(message)) if stop_by.is_none() => this.accept(&message),
                Some(Err(fatal @ KafkaError::MessageConsumptionFatal(_))) => {
                    return Err(Error::unavailable(format!("Kafka failed for good: {fatal}")));
                }
                Some(Err(error)) => this.report(&error),
                Some(Ok(_)) | None => {}
            }
            if stop_by.is_none() && this.handler.is_stopping() {
                stop_by = Some(Instant::now() + DRAIN_TIME);
            }
            this.apply_back_pressure(client);
            if last_commit.elapsed() >= COMMIT_EVERY {
                this.commit(client);
                last_commit = Instant::now();
                let offsets = locked(&this.offsets);
                this.handler
                    .metrics
                    .polled(offsets.held_count(), offsets.held().map(|held| held.sent).min());
            }
            let is_idle = || locked(&this.offsets).held().all(|held| held.task.is_finished());
            if stop_by.is_some_and(|deadline| Instant::now() >= deadline || is_idle()) {
                locked(&this.offsets).held().for_each(|held| held.task.abort());
                this.commit(client);
                return Ok(());
            }
        }
    }

    fn accept(&self, message: &BorrowedMessage) {
        let (partition, offset, body) = (
            message.partition(),
            message.offset(),
            message.payload().unwrap_or_default(),
        );
        let header = message
            .headers()
            .and_then(|headers| headers.iter().find(|header| header.key == "service"));
        if !is_ours(header.and_then(|header| header.value), body) {
            self.handler.metrics.other_service();
            return locked(&self.offsets).pass(partition, offset);
        }
        let recorded = message
            .timestamp()
            .to_millis()
            .and_then(DateTime::from_timestamp_millis);
        let received = Received::new(Bytes::copy_from_slice(body), recorded);
        let (handler, offsets, sent) = (self.handler.clone(), self.offsets.clone(), received.sent);
        locked(&self.offsets).hold(partition, offset, |ticket| {
            let task = self.runtime.spawn(async move {
                if handler.handle(received).await.is_ok() {
                    locked(&offsets).finish(ticket);
                }
            });
            Held {
                task: task.abort_handle(),
                sent,
            }
        });
    }

    /// Pausing discards what was prefetched, so we resume only when there is room for a good deal.
    fn apply_back_pressure(&self, client: &Client) {
        let (held, was_paused) = (
            locked(&self.offsets).held_count(),
            self.is_paused.load(Ordering::Relaxed),
        );
        let pause = if was_paused {
            held > self.most_held * 3 / 4
        } else {
            held >= self.most_held
        };
        if pause != was_paused {
            self.set_pause(client, pause);
        }
    }

    fn set_pause(&self, client: &Client, pause: bool) {
        let set = || -> KafkaResult<()> {
            let partitions = client.assignment()?;
            if pause {
                client.pause(&partitions)
            } else {
                client.resume(&partitions)
            }?;
            partitions
                .elements()
                .iter()
                .try_for_each(|partition| partition.error())
        };
        let result = set().inspect_err(|error| self.report(error));
        // After a failure the next turn of the loop tries again.
        self.is_paused.store(pause == result.is_ok(), Ordering::Relaxed);
    }

    fn commit(&self, client: &Client) {
        let offsets = locked(&self.offsets).to_commit();
        if offsets.is_empty() {
            return;
        }
        let mut list = TopicPartitionList::new();
        let committed = offsets
            .iter()
            .try_for_each(|&(partition, offset)| {
                list.add_partition_offset(&self.topic, partition, Offset::Offset(offset))
            })
            .and_then(|()| client.commit(&list, CommitMode::Sync));
        match committed {
            Ok(()) => locked(&self.offsets).committed(&offsets),
            Err(error) => self.report(&error),
        }
    }

    fn report(&self, error: &KafkaError) {
        self.handler.metrics.kafka_error(&error.to_string());
    }
}

impl ClientContext for Polling {
    fn stats(&self, statistics: Statistics) {
        let partitions = statistics
            .topics
            .values()
            .flat_map(|topic| topic.partitions.values());
        let lags = partitions.filter(|partition| partition.desired && partition.fetch_state != "none");
        // Before the first commit the client knows no lag, and everything retained is still to do.
        let lag = lags.map(|each| {
            if each.consumer_lag >= 0 {
                each.consumer_lag
            } else {
                (each.hi_offset - each.lo_offset.max(0)).max(0)
            }
        });
        let is_connected = statistics
            .brokers
            .values()
            .any(|broker| broker.source != "internal" && broker.state == "UP");
        self.handler.metrics.kafka_state(lag.sum(), is_connected);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.handler.metrics.kafka_error(&format!("{error}: {reason}"));
    }
}

impl ConsumerContext for Polling {
    fn pre_rebalance(&self, client: &Client, rebalance: &Rebalance) {
        let Rebalance::Revoke(partitions) = rebalance else {
            return;
        };
        if !client.assignment_lost() {
            self.commit(client);
        }
        let mut offsets = locked(&self.offsets);
        partitions
            .elements()
            .iter()
            .for_each(|element| offsets.revoke(element.partition()));
    }

    fn post_rebalance(&self, client: &Client, rebalance: &Rebalance) {
        if let Rebalance::Assign(partitions) = rebalance {
            tracing::info!(partitions = partitions.count(), "partitions assigned");
            self.set_pause(client, self.is_paused.load(Ordering::Relaxed));
        }
    }
}
