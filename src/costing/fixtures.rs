//! Small days for tests, given as the rows of their reports. Every day is 1 June, so a month has 30 days.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::pricing::{parse, price};
use super::summary::{Categories, CostColumn, DaySummary, LabelRules, LineCharge, SummaryBuilder};
use crate::base::calendar::{Day, HOUR_MILLIS};
use crate::base::money::Money;
use crate::tables::TextStore;
use crate::tables::hourly::Batch;
use crate::tables::pages::NULL;
use crate::tables::reports::{EffectiveUsage, Pace, ReportType};

const GIB: f64 = 1_073_741_824.0;

pub fn day() -> Day {
    "2026-06-01".parse().unwrap()
}

pub fn money(text: &str) -> Money {
    text.parse().unwrap()
}

/// The rows of one workload, which are the same in each of its hours.
#[derive(Clone)]
pub struct Series {
    report: ReportType,
    hours: Range<usize>,
    cells: BTreeMap<usize, String>,
}

impl Series {
    pub fn new(report: ReportType) -> Self {
        Self {
            report,
            hours: 0..24,
            cells: BTreeMap::new(),
        }
    }

    pub fn with(mut self, column: &str, value: impl ToString) -> Self {
        self.cells.insert(self.report.position(column), value.to_string());
        self
    }

    pub fn during(self, hours: Range<usize>) -> Self {
        Self { hours, ..self }
    }

    pub fn labelled(self, json: &str) -> Self {
        self.with("pod_labels", json)
    }

    pub fn on_node_of(self, cores: f64, gibibytes: f64) -> Self {
        self.with("node_capacity_cpu_cores", cores)
            .with("node_capacity_cpu_core_seconds", cores * 3600.0)
            .with("node_capacity_memory_bytes", gibibytes * GIB)
            .with("node_capacity_memory_byte_seconds", gibibytes * GIB * 3600.0)
    }

    /// Spreads core-hours over the hours that are set.
    pub fn cpu(self, usage: f64, request: f64) -> Self {
        let each_hour = 3600.0 / self.hours.len() as f64;
        self.with("pod_usage_cpu_core_seconds", usage * each_hour)
            .with("pod_request_cpu_core_seconds", request * each_hour)
    }

    /// Spreads GiB-hours over the hours that are set.
    pub fn memory(self, usage: f64, request: f64) -> Self {
        let each_hour = GIB * 3600.0 / self.hours.len() as f64;
        self.with("pod_usage_memory_byte_seconds", usage * each_hour)
            .with("pod_request_memory_byte_seconds", request * each_hour)
    }

    fn batch(&self) -> Batch {
        let mut batch = Batch::new(self.report);
        for (period, hour) in self.hours.clone().enumerate() {
            let start = day().start_millis() + hour as i64 * HOUR_MILLIS;
            batch.columns[ReportType::INTERVAL_START].push(start as u64);
            batch.period_of_row.push(period as u32);
            batch.series_of_row.push(0);
        }
        for (position, column) in self.report.columns().iter().enumerate() {
            let cell = match self.cells.get(&position) {
                None => NULL,
                Some(text) if column.kind.is_text() => batch.add_text(text.as_bytes()),
                Some(number) => number.parse::<f64>().unwrap().to_bits(),
            };
            match column.pace {
                Pace::Period => {}
                Pace::Series => batch.columns[position] = vec![cell],
                Pace::Row => batch.columns[position] = vec![cell; self.hours.len()],
            }
        }
        batch
    }
}

/// A pod that uses nothing, on a node of 8 cores and 32 GiB.
pub fn pod(namespace: &str, node: &str) -> Series {
    Series::new(ReportType::PodUsage)
        .with("namespace", namespace)
        .with("node", node)
        .with("resource_id", node)
        .on_node_of(8.0, 32.0)
}

/// A claim with its capacity, request and usage in GiB.
pub fn claim(namespace: &str, name: &str, [capacity, request, usage]: [f64; 3]) -> Series {
    Series::new(ReportType::StorageUsage)
        .with("namespace", namespace)
        .with("persistentvolumeclaim", name)
        .with("persistentvolume", format!("pv-{name}"))
        .with("persistentvolumeclaim_capacity_bytes", capacity * GIB)
        .with(
            "persistentvolumeclaim_capacity_byte_seconds",
            capacity * GIB * 3600.0,
        )
        .with("volume_request_storage_byte_seconds", request * GIB * 3600.0)
        .with("persistentvolumeclaim_usage_byte_seconds", usage * GIB * 3600.0)
}

pub fn node_labels(node: &str, json: &str) -> Series {
    Series::new(ReportType::NodeLabels)
        .with("node", node)
        .with("node_labels", json)
}

pub fn namespace_labels(namespace: &str, json: &str) -> Series {
    Series::new(ReportType::NamespaceLabels)
        .with("namespace", namespace)
        .with("namespace_labels", json)
}

/// A worker `w` and a master `m`, with these hours of usage / request / effective usage:
///
/// | Node | Namespace            | Core-hours    | GiB-hours       |
/// |------|----------------------|---------------|-----------------|
/// | w    | shop (`env=prod`)    | 24 / 48 / 48  | 96 / 48 / 96    |
/// | w    | batch (`env=dev`)    | 96 / 24 / 96  | 48 / 288 / 288  |
/// | w    | Worker unallocated   | 72 / 120 / 48 | 624 / 432 / 384 |
/// | m    | openshift-etcd       | 12 / 24 / 24  | 192 / 96 / 192  |
/// | m    | Platform unallocated | 84 / 72 / 72  | 576 / 672 / 576 |
pub fn two_nodes() -> Vec<Series> {
    let shop = pod("shop", "w").labelled(r#"{"env": "prod"}"#);
    let batch = pod("batch", "w").labelled(r#"{"env": "dev"}"#);
    let etcd = pod("openshift-etcd", "m").with("node_role", "master");
    vec![
        shop.cpu(24.0, 48.0).memory(96.0, 48.0),
        batch.cpu(96.0, 24.0).memory(48.0, 288.0),
        etcd.on_node_of(4.0, 32.0).cpu(12.0, 24.0).memory(192.0, 96.0),
    ]
}

pub fn summarize(reports: &[Series]) -> DaySummary {
    summarize_by(EffectiveUsage::Max, reports)
}

pub fn summarize_by(rule: EffectiveUsage, reports: &[Series]) -> DaySummary {
    let label_rules = LabelRules::default();
    let mut builder = SummaryBuilder::new(rule, &label_rules, TextStore::in_memory());
    for report in SummaryBuilder::READING_ORDER {
        for series in reports.iter().filter(|series| series.report == report) {
            builder.add(report, &series.batch());
        }
    }
    builder.finish(day(), &Categories::default()).unwrap()
}

pub fn priced(reports: &[Series], model: &str) -> DaySummary {
    let mut summary = summarize(reports);
    let model = parse(model.as_bytes()).unwrap();
    assert_eq!(price(&mut summary, Some(&model)).error, None);
    summary
}

/// An amount of each charge, summed by namespace and without zeros: `batch 2, shop 1.5`.
pub fn by_namespace(summary: &DaySummary, amount: impl Fn(&LineCharge) -> Money) -> String {
    let mut sums: BTreeMap<&str, Money> = BTreeMap::new();
    for line in &summary.lines {
        *sums.entry(&line.namespace).or_default() += line.charges.iter().map(&amount).sum();
    }
    sums.retain(|_, sum| *sum != Money::ZERO);
    let parts: Vec<String> = sums
        .iter()
        .map(|(namespace, sum)| format!("{namespace} {sum}"))
        .collect();
    parts.join(", ")
}

/// Each namespace's cost before distribution.
pub fn own_costs(summary: &DaySummary) -> String {
    by_namespace(summary, LineCharge::own_cost)
}

/// Where the rates' costs were booked, as cost type, monthly type and column: `Infrastructure/Node/Cpu`.
pub fn bookings(summary: &DaySummary) -> String {
    let mut found = BTreeSet::new();
    let charges = summary.lines.iter().flat_map(|line| &line.charges);
    for cost in charges.filter_map(LineCharge::rate) {
        let monthly_type = cost.monthly_type.map_or("-", |monthly_type| monthly_type.name());
        for column in CostColumn::ALL {
            if cost.amount(column) != Money::ZERO {
                found.insert(format!("{}/{monthly_type}/{column:?}", cost.cost_type.name()));
            }
        }
    }
    Vec::from_iter(found).join(", ")
}
