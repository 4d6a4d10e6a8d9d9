//! Prices one day: rates, then markup, then distribution.
//!
//! A line's charges take more memory than the line. A large day is therefore priced some nodes at a time, and
//! each part is handed on and forgotten.

use std::collections::BTreeSet;
use std::ops::Range;

use super::distribution::Overheads;
use super::gpus::GpuLines;
use super::ledger::Ledger;
use super::model::{Distribution, Metric, Model};
use super::nodes::{self, NodeUnit};
use super::rates::MetricRates;
use super::shares::{InRange, OutOfRange};
use super::vms::{self, VmUnit};
use super::{claims, projects, quantities};
use crate::base::error::{Error, Result};
use crate::base::money::Money;
use crate::costing::matching::NodeCount;
use crate::costing::summary::{ChargeKind, CostColumn, CostType, DaySummary, SummaryLine};

/// A part ends with the node that brings it to this many lines.
const PART_LINES: usize = 10_000;

/// What a person should know about how a day was priced.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pricing {
    pub has_model: bool,
    pub unmatched_tag_rates: BTreeSet<String>,
    /// Why the day has its usage and none of the model's costs.
    pub error: Option<String>,
    /// How many nodes a bill names. All 0 unless the cluster runs on an account with a bill for the day.
    pub nodes: NodeCount,
}

/// About how much memory pricing takes beside the summary, for a day of so many lines and its largest node.
pub fn pricing_bytes(lines: usize, most_lines_on_a_node: usize) -> usize {
    const CHARGE_BYTES_PER_LINE: usize = 768;
    const DISTRIBUTION_BYTES_PER_LINE: usize = 72;
    lines.min(PART_LINES + most_lines_on_a_node) * CHARGE_BYTES_PER_LINE + lines * DISTRIBUTION_BYTES_PER_LINE
}

/// Hands `take` all of the day's lines with their charges, in the table's order.
///
/// If a charge is too large, the result has an `error`. What was handed over is then void, and the summary has
/// the lines that count: those that it came with.
pub fn price_in_parts(
    summary: &mut DaySummary,
    model: Option<&Model>,
    take: impl FnMut(&[SummaryLine]) -> Result<()>,
) -> Result<Pricing> {
    price_in_parts_of(PART_LINES, summary, model, take)
}

/// Adds a model's charges to the summary itself. The parts are tiny, so that every test crosses their ends.
#[cfg(test)]
pub fn price(summary: &mut DaySummary, model: Option<&Model>) -> Pricing {
    let (pricing, lines) = priced_lines(1, summary, model);
    if pricing.error.is_none() {
        summary.lines = lines;
    }
    pricing
}

#[cfg(test)]
fn priced_lines(
    part_lines: usize,
    summary: &mut DaySummary,
    model: Option<&Model>,
) -> (Pricing, Vec<SummaryLine>) {
    let mut lines = Vec::new();
    let pricing = price_in_parts_of(part_lines, summary, model, |part| {
        lines.extend_from_slice(part);
        Ok(())
    });
    (pricing.unwrap(), lines)
}

enum Stop {
    OutOfRange,
    NotTaken(Error),
}

impl From<OutOfRange> for Stop {
    fn from(_: OutOfRange) -> Self {
        Self::OutOfRange
    }
}

fn price_in_parts_of(
    part_lines: usize,
    summary: &mut DaySummary,
    model: Option<&Model>,
    take: impl FnMut(&[SummaryLine]) -> Result<()>,
) -> Result<Pricing> {
    let line_count = summary.lines.len();
    let no_rates = Model {
        distribution: Distribution::WITHOUT_MODEL,
        ..Model::default()
    };
    let mut pricing = Pricing {
        has_model: model.is_some(),
        ..Pricing::default()
    };
    match apply(part_lines, summary, model.unwrap_or(&no_rates), take) {
        Ok(unmatched) => pricing.unmatched_tag_rates = unmatched,
        Err(Stop::NotTaken(error)) => return Err(error),
        Err(Stop::OutOfRange) => {
            summary.lines.truncate(line_count);
            forget_rates(&mut summary.lines);
            pricing.error =
                Some("a cost reaches 1e18, so a rate or a reported quantity must be wrong".to_owned());
        }
    }
    Ok(pricing)
}

/// Charges and hands over each part, then the lines of distribution. Returns the tag rates that matched nothing.
fn apply(
    part_lines: usize,
    summary: &mut DaySummary,
    model: &Model,
    mut take: impl FnMut(&[SummaryLine]) -> Result<()>,
) -> Result<BTreeSet<String>, Stop> {
    let mut rates =
        Metric::ALL.map(|metric| CostType::ALL.map(|cost_type| MetricRates::of(model, metric, cost_type)));
    let mut gpus = GpuLines::default();
    let mut overheads = Overheads::default();
    // Reported at the end, so that cloud cost has its markup wherever the parts end.
    let mut all_fit = true;
    for part in parts(summary, part_lines) {
        let mut ledger = Ledger::new(summary, model, part);
        charge_part(&mut ledger, &mut rates, &mut gpus)?;
        let positions = ledger.positions();
        let is_last = ledger.is_last_part();
        mark_up_cloud_cost(&mut summary.lines[positions.clone()], model.markup_percent)?;
        overheads.add(summary, positions.clone(), model);
        let lines = &mut summary.lines[positions];
        all_fit &= fit_their_columns(lines);
        take(lines).map_err(Stop::NotTaken)?;
        if !is_last {
            forget_rates(lines);
        }
    }
    let mut moved = overheads.distribute(summary, model, &gpus.idle)?.peekable();
    while moved.peek().is_some() {
        let lines: Vec<SummaryLine> = moved.by_ref().take(part_lines).collect();
        all_fit &= fit_their_columns(&lines);
        take(&lines).map_err(Stop::NotTaken)?;
    }
    if !all_fit {
        return Err(Stop::OutOfRange);
    }
    let by_role = rates.iter().flatten();
    Ok(by_role.flat_map(|rates| MetricRates::unmatched(rates)).collect())
}

/// Cuts the pod lines where a node ends. The last part has no end, and takes all other lines.
fn parts(summary: &DaySummary, part_lines: usize) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    for last in summary.nodes.iter().filter_map(|node| node.lines.last()) {
        let end = last + 1;
        if end - start >= part_lines {
            parts.push(start..end);
            start = end;
        }
    }
    parts.push(start..usize::MAX);
    parts
}

/// `rates` has those of each metric, by cost type and then by role.
fn charge_part(ledger: &mut Ledger, rates: &mut [[Vec<MetricRates>; 2]], gpus: &mut GpuLines) -> InRange {
    for (metric, by_cost_type) in Metric::ALL.into_iter().zip(rates) {
        // GPUs get their lines with or without a rate, after the lines that other metrics add.
        if metric == Metric::GpuCostPerMonth && ledger.is_last_part() {
            *gpus = GpuLines::add_to(ledger.summary);
        }
        for rates in by_cost_type.iter_mut().flatten() {
            charge_metric(ledger, rates, gpus)?;
        }
    }
    gpus.list_unpriced(ledger.summary);
    Ok(())
}

fn forget_rates(lines: &mut [SummaryLine]) {
    for line in lines {
        line.charges.retain(|charge| charge.cloud().is_some());
        line.charges.shrink_to_fit();
    }
}

fn charge_metric(ledger: &mut Ledger, rates: &mut MetricRates, gpus: &GpuLines) -> InRange {
    use CostColumn::{Cpu, Memory, Volume};
    match rates.metric {
        Metric::CpuCoreUsagePerHour => quantities::charge(ledger, rates, Cpu, |line| line.cpu().usage),
        Metric::CpuCoreRequestPerHour => quantities::charge(ledger, rates, Cpu, |line| line.cpu().request),
        Metric::CpuCoreEffectiveUsagePerHour => {
            quantities::charge(ledger, rates, Cpu, |line| line.cpu().effective)
        }
        Metric::MemoryGbUsagePerHour => quantities::charge(ledger, rates, Memory, |line| line.memory().usage),
        Metric::MemoryGbRequestPerHour => {
            quantities::charge(ledger, rates, Memory, |line| line.memory().request)
        }
        Metric::MemoryGbEffectiveUsagePerHour => {
            quantities::charge(ledger, rates, Memory, |line| line.memory().effective)
        }
        Metric::StorageGbUsagePerMonth => {
            quantities::charge(ledger, rates, Volume, |line| line.storage().usage_months)
        }
        Metric::StorageGbRequestPerMonth => {
            quantities::charge(ledger, rates, Volume, |line| line.storage().request_months)
        }
        Metric::NodeCoreCostPerHour => nodes::charge_nodes(ledger, rates, NodeUnit::CoreHour),
        Metric::NodeCostPerMonth => nodes::charge_nodes(ledger, rates, NodeUnit::Month),
        Metric::NodeCoreCostPerMonth => nodes::charge_nodes(ledger, rates, NodeUnit::CoreMonth),
        Metric::ClusterCoreCostPerHour => nodes::charge_core_hours(ledger, rates),
        Metric::ClusterCostPerHour => nodes::charge_cluster_hours(ledger, rates),
        Metric::ClusterCostPerMonth => nodes::charge_cluster_month(ledger, rates),
        Metric::PvcCostPerMonth | Metric::ProjectPerMonth if !ledger.is_last_part() => Ok(()),
        Metric::PvcCostPerMonth => claims::charge(ledger, rates),
        Metric::VmCostPerMonth => vms::charge(ledger, rates, VmUnit::Month),
        Metric::VmCostPerHour => vms::charge(ledger, rates, VmUnit::Hour),
        Metric::VmCoreCostPerMonth => vms::charge(ledger, rates, VmUnit::CoreMonth),
        Metric::VmCoreCostPerHour => vms::charge(ledger, rates, VmUnit::CoreHour),
        Metric::ProjectPerMonth => projects::charge(ledger, rates),
        Metric::GpuCostPerMonth => gpus.charge(ledger, rates),
    }
}

/// Sets the model's markup. As in Koku, it is on cloud cost alone.
fn mark_up_cloud_cost(lines: &mut [SummaryLine], percentage: Money) -> InRange {
    for charge in lines.iter_mut().flat_map(|line| &mut line.charges) {
        if let ChargeKind::Cloud(cost) = &mut charge.kind {
            cost.origin.marked_up().ok_or(OutOfRange)?;
            cost.markup = cost.raw.percent(percentage).ok_or(OutOfRange)?;
        }
    }
    Ok(())
}

/// Amounts that each fit can add up to one that does not.
fn fit_their_columns(lines: &[SummaryLine]) -> bool {
    let mut charges = lines.iter().flat_map(|line| &line.charges);
    charges.all(|charge| charge.own_cost().checked().is_some() && charge.distributed().checked().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::costing::fixtures::{
        bookings, claim, namespace_labels, own_costs, pod, priced, summarize, two_nodes,
    };
    use crate::costing::pricing::parse;

    #[test]
    fn the_size_of_the_parts_changes_no_line_under_any_metric() {
        let mut reports = two_nodes();
        let of_vm = r#"{"env": "prod", "vm_kubevirt_io_name": "db"}"#;
        reports.extend(
            [("a", 24.0), ("z", 48.0)]
                .map(|(node, hours)| pod("shop", node).labelled(of_vm).cpu(hours, hours)),
        );
        reports.push(claim("shop", "data", [30.0; 3]));
        reports.push(namespace_labels("shop", r#"{"plan": "gold"}"#));
        let mut flat_rates = serde_json::Map::new();
        for metric in Metric::ALL {
            if !matches!(metric, Metric::ProjectPerMonth | Metric::GpuCostPerMonth) {
                flat_rates.insert(metric.name(), 7.into());
            }
        }
        let model = serde_json::json!({"infrastructure": flat_rates, "tag_rates": {
            "env": {"prod": 100}, "plan": {"metric": "project_per_month", "gold": 90}}});
        let model = parse(model.to_string().as_bytes()).unwrap();
        let in_parts_of = |lines| {
            format!(
                "{:#?}",
                priced_lines(lines, &mut summarize(&reports), Some(&model))
            )
        };
        let whole = in_parts_of(PART_LINES);
        assert!(whole.contains("vm_cost_per_month") && whole.contains("Distributed"));
        for lines in 1..8 {
            assert_eq!(in_parts_of(lines), whole, "{lines}");
        }
    }

    #[test]
    fn both_cost_types_are_charged_and_markup_adds_nothing_to_rates() {
        let model = r#"{"markup": 50, "infrastructure": {"node_cost_per_month": 30},
            "supplementary": {"node_cost_per_month": 60}}"#;
        let summary = priced(&[pod("shop", "w").cpu(192.0, 0.0)], model);
        assert_eq!(own_costs(&summary), "shop 3");
        assert_eq!(
            bookings(&summary),
            "Infrastructure/Node/Cpu, Supplementary/Node/Cpu"
        );
    }

    #[test]
    fn a_cost_that_is_too_large_leaves_the_usage_and_no_charge() {
        let model = br#"{"supplementary": {"cpu_core_usage_per_hour": 1, "memory_gb_usage_per_hour": 1e17}}"#;
        let mut summary = summarize(&two_nodes());
        let pricing = price(&mut summary, Some(&parse(model).unwrap()));
        assert!(pricing.error.unwrap().contains("1e18"));
        assert_eq!(summary.lines.len(), 5);
        assert_eq!(own_costs(&summary), "");
    }

    #[test]
    fn a_tag_rate_that_prices_nothing_is_named() {
        let model = br#"{"tag_rates": {"env": {"prod": 1}, "evn": {"prod": 1}}}"#;
        let pricing = price(&mut summarize(&two_nodes()), Some(&parse(model).unwrap()));
        assert_eq!(
            Vec::from_iter(pricing.unmatched_tag_rates),
            [r#"node_cost_per_month by "evn""#]
        );
    }
}
