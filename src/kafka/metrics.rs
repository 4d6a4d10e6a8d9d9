//! What an operator may want to know of the Kafka consumer.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use chrono::{DateTime, Utc};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::ingest::register;

/// The poll loop is taken for stuck after this many seconds. A commit can wait out a Kafka session.
const POLL_OVERDUE: i64 = 300;

pub struct KafkaMetrics {
    other_messages: Counter,
    errors: Counter,
    lag: Gauge,
    held: Gauge,
    oldest_held: Gauge,
    /// In seconds since the epoch, and in the far future until polling begins.
    last_poll: AtomicI64,
    is_connected: AtomicBool,
}

impl KafkaMetrics {
    pub fn new(registry: &mut Registry) -> Self {
        Self {
            other_messages: register(registry, "other_service_messages", "Messages passed over"),
            errors: register(registry, "kafka_errors", "Errors from the Kafka consumer"),
            lag: register(
                registry,
                "consumer_lag",
                "Uncommitted messages in this consumer's partitions",
            ),
            held: register(registry, "held_messages", "Messages of ours in hand"),
            oldest_held: register(
                registry,
                "oldest_message_age_seconds",
                "Age of the oldest message in hand",
            ),
            last_poll: AtomicI64::new(i64::MAX),
            is_connected: AtomicBool::new(false),
        }
    }

    pub fn has_stopped_polling(&self) -> bool {
        Utc::now()
            .timestamp()
            .saturating_sub(self.last_poll.load(Relaxed))
            > POLL_OVERDUE
    }

    pub fn is_connected(&self) -> bool {
        self.is_connected.load(Relaxed)
    }

    pub fn polled(&self, held: usize, oldest: Option<DateTime<Utc>>) {
        let now = Utc::now();
        self.last_poll.store(now.timestamp(), Relaxed);
        self.held.set(held as i64);
        self.oldest_held
            .set(oldest.map_or(0, |sent| (now - sent).num_seconds()));
    }

    pub fn client_reported(&self, lag: i64, is_connected: bool) {
        self.lag.set(lag);
        self.is_connected.store(is_connected, Relaxed);
    }

    pub fn error(&self, cause: impl std::fmt::Display) {
        self.errors.inc();
        tracing::warn!("Kafka: {cause}");
    }

    pub fn passed_over(&self) {
        self.other_messages.inc();
    }
}
