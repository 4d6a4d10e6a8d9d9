//! Every metric. The encoder does not escape label values, so none is free text.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Counters<const LABELS: usize> = Family<[(&'static str, String); LABELS], Counter>;

pub struct OperatorMetrics {
    pub leader: Gauge,
    pub syncs: Counters<1>,
    pub sync_seconds: Histogram,
    pub nodes: Counters<1>,
    pub node_states: Counters<1>,
}

impl OperatorMetrics {
    pub fn new() -> (Self, Registry) {
        let mut all = Registry::with_prefix("multinic_operator");
        let metrics = Self {
            leader: add(
                &mut all,
                "leader",
                "1 while this replica holds the lease",
                Gauge::default(),
            ),
            syncs: add(
                &mut all,
                "syncs",
                "Syncs, by the reason they ended with",
                Family::default(),
            ),
            sync_seconds: add(&mut all, "sync_duration_seconds", "Duration of a sync", seconds()),
            nodes: add(&mut all, "nodes", "Nodes synced, by result", Family::default()),
            node_states: add(
                &mut all,
                "node_states",
                "Nodes synced, by their state",
                Family::default(),
            ),
        };
        (metrics, all)
    }
}

pub struct ApiMetrics {
    pub requests: Counters<1>,
    pub reads: Counters<1>,
    pub batch_seconds: Histogram,
    pub nodes: Counters<2>,
    pub reload_failing: Gauge,
}

impl ApiMetrics {
    pub fn new() -> (Self, Registry) {
        let mut all = Registry::with_prefix("multinic_api");
        let metrics = Self {
            requests: add(
                &mut all,
                "requests",
                "Batch requests, by HTTP status",
                Family::default(),
            ),
            reads: add(
                &mut all,
                "reads",
                "Read requests, by HTTP status",
                Family::default(),
            ),
            batch_seconds: add(
                &mut all,
                "batch_duration_seconds",
                "Time to apply a batch",
                seconds(),
            ),
            nodes: add(
                &mut all,
                "nodes",
                "Nodes applied, by provider and result",
                Family::default(),
            ),
            reload_failing: add(
                &mut all,
                "reload_failing",
                "1 while the files do not load",
                Gauge::default(),
            ),
        };
        (metrics, all)
    }
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.025, 2.0, 13))
}
