//! Everything an operator may care about. Each event writes its log line and its metric in one place.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use chrono::{DateTime, Utc};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use serde::Serialize;

use crate::base::json::name_of;
use crate::ingest::pipeline::Outcome;
use crate::lake::{Note, Queue};
use crate::tables::reports::ReportType;
use crate::usage::payload::Stage;

/// The poll loop is taken for stuck after this many seconds. A commit can wait out a Kafka session.
const POLL_OVERDUE: i64 = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Published,
    /// All its rows are superseded, retracted or rejected.
    Unchanged,
    Empty,
    Rejected,
    Parked,
    /// Parked until its cluster is in the source registry.
    Unregistered,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Retried {
    Download,
    Store,
    Scratch,
    Reply,
    Crash,
}

/// Every value comes from an enum or a fixed list, so the number of series is bounded.
type Label = [(&'static str, String); 1];
type Counters = Family<Label, Counter>;

fn label(name: &'static str, value: &impl Serialize) -> Label {
    [(name, name_of(value))]
}

pub struct Metrics {
    registry: Registry,
    payloads: Counters,
    other_messages: Counter,
    retries: Counters,
    kafka_errors: Counter,
    rows_received: Counters,
    rows_published: Counters,
    rows_rejected: Counters,
    parquet_bytes: Counter,
    empty_reports: Counter,
    warnings: Counter,
    pricing_errors: Counter,
    cloud_nodes: Counters,
    operator_versions: Counters,
    stage_seconds: Family<Label, Histogram>,
    total_seconds: Histogram,
    lag: Gauge,
    held: Gauge,
    oldest_held: Gauge,
    pending_work: Gauge,
    blocked: Gauge,
    outbox_notes: Family<Label, Gauge>,
    outbox_deliveries: Counters,
    outbox_failures: Counters,
    last_poll: AtomicI64,
    kafka_is_connected: AtomicBool,
    lake_is_reachable: AtomicBool,
}

/// A message that waits for our own store or disk. We are not ready while there is one.
pub struct Outage(Arc<Metrics>);

impl Drop for Outage {
    fn drop(&mut self) {
        self.0.blocked.dec();
    }
}

fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.004, 4.0, 13))
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

/// Starts each series at 0, so that a rate sees its first increase.
fn counters<T: Serialize>(name: &'static str, values: &[T]) -> Counters {
    let family = Counters::default();
    values
        .iter()
        .for_each(|value| drop(family.get_or_create(&label(name, value))));
    family
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("ocp_usage");
        let to = &mut registry;
        let by_report = || counters("report", &ReportType::ALL);
        let endings = [
            Ending::Published,
            Ending::Unchanged,
            Ending::Empty,
            Ending::Rejected,
            Ending::Parked,
            Ending::Unregistered,
        ];
        let causes = [
            Retried::Download,
            Retried::Store,
            Retried::Scratch,
            Retried::Reply,
            Retried::Crash,
        ];
        Self {
            payloads: add(
                to,
                "payloads",
                "Messages of ours that are done",
                counters("outcome", &endings),
            ),
            other_messages: add(
                to,
                "other_service_messages",
                "Messages passed over",
                Counter::default(),
            ),
            retries: add(
                to,
                "retries",
                "Attempts that will be repeated",
                counters("cause", &causes),
            ),
            kafka_errors: add(
                to,
                "kafka_errors",
                "Errors from the Kafka consumer",
                Counter::default(),
            ),
            rows_received: add(to, "rows_received", "Rows read", by_report()),
            rows_published: add(
                to,
                "rows_published",
                "Rows that won their hour on arrival",
                by_report(),
            ),
            rows_rejected: add(to, "rows_rejected", "Rows kept aside as unreadable", by_report()),
            parquet_bytes: add(
                to,
                "parquet_bytes",
                "Bytes written to the tables",
                Counter::default(),
            ),
            empty_reports: add(
                to,
                "empty_reports",
                "Listed files without rows",
                Counter::default(),
            ),
            warnings: add(
                to,
                "warnings",
                "Warnings about files of accepted payloads",
                Counter::default(),
            ),
            pricing_errors: add(
                to,
                "pricing_errors",
                "Days summarised without their costs",
                Counter::default(),
            ),
            cloud_nodes: add(
                to,
                "cloud_nodes",
                "Nodes looked up in a day's cloud bill",
                counters("outcome", &["matched", "unmatched"]),
            ),
            operator_versions: add(
                to,
                "operator_payloads",
                "Payloads by operator release",
                Counters::default(),
            ),
            stage_seconds: add(
                to,
                "stage_seconds",
                "Work per payload and stage",
                Family::new_with_constructor(seconds as fn() -> Histogram),
            ),
            total_seconds: add(
                to,
                "announce_to_done_seconds",
                "From announcement to reply",
                seconds(),
            ),
            lag: add(
                to,
                "consumer_lag",
                "Uncommitted messages in this consumer's partitions",
                Gauge::default(),
            ),
            held: add(to, "held_messages", "Messages of ours in hand", Gauge::default()),
            oldest_held: add(
                to,
                "oldest_message_age_seconds",
                "Age of the oldest message in hand",
                Gauge::default(),
            ),
            pending_work: add(
                to,
                "pending_work",
                "Pieces of work with a marker in the lake",
                Gauge::default(),
            ),
            blocked: add(
                to,
                "blocked_messages",
                "Messages that wait for our store or disk",
                Gauge::default(),
            ),
            outbox_notes: add(
                to,
                "outbox_notes",
                "Notes in the lake that wait for another system",
                Family::default(),
            ),
            outbox_deliveries: add(
                to,
                "outbox_deliveries",
                "Registrations, events and shipments",
                counters("queue", &Queue::ALL),
            ),
            outbox_failures: add(
                to,
                "outbox_failures",
                "Deliveries that will be tried again",
                counters("queue", &Queue::ALL),
            ),
            last_poll: AtomicI64::new(i64::MAX),
            kafka_is_connected: false.into(),
            lake_is_reachable: false.into(),
            registry,
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("writing to a string cannot fail");
        text
    }

    pub fn why_not_live(&self) -> Option<&'static str> {
        (Utc::now()
            .timestamp()
            .saturating_sub(self.last_poll.load(Relaxed))
            > POLL_OVERDUE)
            .then_some("polling has stopped")
    }

    pub fn why_not_ready(&self) -> Option<&'static str> {
        [
            (
                !self.lake_is_reachable.load(Relaxed),
                "the lake cannot be reached",
            ),
            (
                !self.kafka_is_connected.load(Relaxed),
                "no Kafka broker is connected",
            ),
            (
                self.blocked.get() > 0,
                "messages wait for the store or the scratch disk",
            ),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
    }

    pub fn polled(&self, held: usize, oldest: Option<DateTime<Utc>>) {
        let now = Utc::now();
        self.last_poll.store(now.timestamp(), Relaxed);
        self.held.set(held as i64);
        self.oldest_held
            .set(oldest.map_or(0, |sent| (now - sent).num_seconds()));
    }

    pub fn kafka_state(&self, lag: i64, is_connected: bool) {
        self.lag.set(lag);
        self.kafka_is_connected.store(is_connected, Relaxed);
    }

    pub fn kafka_error(&self, cause: &str) {
        self.kafka_errors.inc();
        tracing::warn!("Kafka: {cause}");
    }

    pub fn other_service(&self) {
        self.other_messages.inc();
    }

    pub fn lake_reached(&self, pending_work: usize) {
        self.lake_is_reachable.store(true, Relaxed);
        self.pending_work.set(pending_work as i64);
    }

    pub fn lake_unreachable(&self, cause: &dyn std::fmt::Display) {
        self.lake_is_reachable.store(false, Relaxed);
        tracing::warn!("{cause}");
    }

    pub fn outage(self: &Arc<Self>) -> Outage {
        self.blocked.inc();
        Outage(self.clone())
    }

    pub fn retrying(&self, retried: Retried, cause: &str, wait: Duration) {
        self.retries.get_or_create(&label("cause", &retried)).inc();
        tracing::warn!(wait_seconds = wait.as_secs_f64(), "will try again: {cause}");
    }

    pub fn outbox_listed(&self, queue: Queue, notes: &[Note]) {
        let waiting = notes.iter().filter(|note| !note.is_open).count();
        self.outbox_notes
            .get_or_create(&label("queue", &queue))
            .set(waiting as i64);
    }

    pub fn outbox_told(&self, queue: Queue, notes: &[Note]) {
        let (queue, done) = (
            label("queue", &queue),
            notes.iter().filter(|note| !note.is_open).count(),
        );
        self.outbox_notes.get_or_create(&queue).dec_by(done as i64);
        self.outbox_deliveries.get_or_create(&queue).inc();
    }

    pub fn outbox_failed(&self, queue: Queue, cause: &dyn std::fmt::Display, wait: Duration) {
        self.outbox_failures.get_or_create(&label("queue", &queue)).inc();
        tracing::warn!(
            queue = name_of(&queue),
            wait_seconds = wait.as_secs_f64(),
            "will try again: {cause}"
        );
    }

    pub fn stage(&self, stage: Stage, seconds: f64) {
        self.stage_seconds
            .get_or_create(&label("stage", &stage))
            .observe(seconds);
    }

    pub fn ingested(&self, outcome: &Outcome) -> Ending {
        for day in &outcome.days {
            let report = label("report", &day.report);
            self.rows_received.get_or_create(&report).inc_by(day.rows.read);
            self.rows_published
                .get_or_create(&report)
                .inc_by(day.rows.published);
            self.rows_rejected
                .get_or_create(&report)
                .inc_by(day.rows.rejected);
        }
        self.parquet_bytes
            .inc_by(outcome.objects.iter().filter_map(|object| object.bytes).sum());
        let pricings = outcome
            .objects
            .iter()
            .filter_map(|object| object.pricing.as_ref());
        self.pricing_errors
            .inc_by(pricings.filter(|pricing| pricing.error.is_some()).count() as u64);
        for nodes in outcome
            .objects
            .iter()
            .filter_map(|object| Some(object.pricing.as_ref()?.nodes))
        {
            self.cloud_nodes
                .get_or_create(&label("outcome", &"matched"))
                .inc_by(nodes.matched);
            self.cloud_nodes
                .get_or_create(&label("outcome", &"unmatched"))
                .inc_by(nodes.unmatched);
        }
        self.empty_reports.inc_by(outcome.empty_reports);
        self.operator_versions
            .get_or_create(&label("version", &outcome.operator_release.unwrap_or("other")))
            .inc();
        outcome
            .stage_seconds
            .0
            .iter()
            .for_each(|(&stage, &seconds)| self.stage(stage, seconds));
        self.warnings.inc_by(outcome.warnings.len() as u64);
        outcome
            .warnings
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        let rows = outcome.rows;
        tracing::info!(
            rows.read,
            rows.published,
            rows.superseded,
            rows.rejected,
            missing_files = outcome.missing_files.len(),
            "stored"
        );
        match (rows.read, rows.published) {
            (0, _) => Ending::Empty,
            (_, 0) => Ending::Unchanged,
            _ => Ending::Published,
        }
    }

    pub fn finished(&self, ending: Ending, failure: Option<&str>, age: Duration) {
        self.payloads.get_or_create(&label("outcome", &ending)).inc();
        self.total_seconds.observe(age.as_secs_f64());
        match failure {
            Some(reason) => tracing::error!(outcome = name_of(&ending), "{reason}"),
            None => tracing::debug!(outcome = name_of(&ending), "done"),
        }
    }
}
