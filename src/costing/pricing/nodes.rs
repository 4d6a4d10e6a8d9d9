//! Rates on whole nodes and on the whole cluster, shared among the lines by effective usage.

use super::ledger::{Booking, Ledger, Whole};
use super::rates::MetricRates;
use super::shares::{InRange, split, times};
use super::tariff::Tariff;
use crate::base::money::Money;
use crate::costing::summary::{ComputeResource, CostColumn, Labels, MonthlyType, SummaryNode};

/// What a node's rate is the price of.
#[derive(Clone, Copy)]
pub enum NodeUnit {
    Month,
    CoreMonth,
    CoreHour,
}

impl NodeUnit {
    /// What the whole node costs on this day at one rate.
    fn cost(self, ledger: &Ledger, node: &SummaryNode, rate: Money) -> InRange<Money> {
        match self {
            Self::Month => ledger.part_of_month(rate),
            Self::CoreMonth => ledger.part_of_month(times(rate, node.capacity.cores)?),
            Self::CoreHour => times(rate, node.capacity.core_hours),
        }
    }

    fn monthly_type(self) -> MonthlyType {
        match self {
            Self::Month => MonthlyType::Node,
            Self::CoreMonth => MonthlyType::NodeCoreMonth,
            Self::CoreHour => MonthlyType::NodeCoreHour,
        }
    }
}

/// Charges the flat rate for each core-hour of each node.
pub fn charge_core_hours(ledger: &mut Ledger, rates: &MetricRates) -> InRange {
    let Some(tariff) = &rates.flat else { return Ok(()) };
    let booking = Booking::new(rates, None, CostColumn::Cpu);
    for node in nodes_that_pay(ledger, rates) {
        let cost = NodeUnit::CoreHour.cost(ledger, &node, tariff.price)?;
        ledger.share(&lines_on(ledger, &node), booking, tariff, cost)?;
    }
    Ok(())
}

/// Charges each node once. A tag rate replaces a flat monthly rate, and comes on top of a flat hourly one.
pub fn charge_nodes(ledger: &mut Ledger, rates: &mut MetricRates, unit: NodeUnit) -> InRange {
    let untagged_rate = match unit {
        NodeUnit::Month | NodeUnit::CoreMonth => rates.flat.clone(),
        NodeUnit::CoreHour => {
            charge_core_hours(ledger, rates)?;
            None
        }
    };
    let booking = Booking::new(rates, Some(unit.monthly_type()), shared_column(ledger));
    for node in nodes_that_pay(ledger, rates) {
        let whole = lines_on(ledger, &node);
        let tariffs = rates_of_lines(ledger, &node, rates, untagged_rate.as_ref(), &whole.weights)?;
        ledger.share_at_own_tariffs(&whole, booking, &tariffs, |ledger, price| {
            unit.cost(ledger, &node, price)
        })?;
    }
    Ok(())
}

/// The rate of each of a node's lines. The node's own label sets one rate for all of them. Without one,
/// each pod line has its own rate or `untagged_rate`, and the unallocated line, which has no labels, their mean.
fn rates_of_lines(
    ledger: &Ledger,
    node: &SummaryNode,
    rates: &mut MetricRates,
    untagged_rate: Option<&Tariff>,
    weights: &[f64],
) -> InRange<Vec<Option<Tariff>>> {
    if rates.reads_any_of(&node.labels) {
        let rate = rate_for(&node.labels, rates, untagged_rate);
        return Ok(vec![rate; node.lines.len()]);
    }
    let mut line_rates = Vec::new();
    for &position in &node.lines {
        let line = &ledger.summary.lines[position];
        let rate = match &line.labels {
            Some(labels) => rate_for(labels, rates, untagged_rate),
            None => Tariff::mean(&line_rates, weights)?,
        };
        line_rates.push(rate);
    }
    Ok(line_rates)
}

/// The labels' tag rate, else `untagged_rate`. Without either, an unlisted value has the rate 0, which
/// counts in the mean for idle capacity.
fn rate_for(labels: &Labels, rates: &mut MetricRates, untagged_rate: Option<&Tariff>) -> Option<Tariff> {
    let rate = rates.by_labels(Some(labels)).or_else(|| untagged_rate.cloned());
    if rate.is_none() && rates.reads_any_of(labels) {
        return Some(Tariff::default());
    }
    rate
}

/// Charges the flat rate for each hour in which the cluster reported a pod.
pub fn charge_cluster_hours(ledger: &mut Ledger, rates: &MetricRates) -> InRange {
    let Some(tariff) = &rates.flat else { return Ok(()) };
    let cost = times(tariff.price, f64::from(ledger.summary.hours.count()))?;
    let booking = Booking::new(rates, None, shared_column(ledger));
    share_over_cluster(ledger, booking, tariff, cost)
}

pub fn charge_cluster_month(ledger: &mut Ledger, rates: &MetricRates) -> InRange {
    let Some(tariff) = &rates.flat else { return Ok(()) };
    let cost = ledger.part_of_month(tariff.price)?;
    let booking = Booking::new(rates, Some(MonthlyType::Cluster), shared_column(ledger));
    share_over_cluster(ledger, booking, tariff, cost)
}

/// Splits a cost among the nodes by their capacity, or equally if none reports any, and each node's part
/// among its lines.
fn share_over_cluster(ledger: &mut Ledger, booking: Booking, tariff: &Tariff, cost: Money) -> InRange {
    let mut capacities: Vec<f64> = nodes_with_pods(ledger)
        .map(|node| node.capacity.hours_of(ledger.shares_by))
        .collect();
    if capacities.iter().all(|&capacity| capacity == 0.0) {
        capacities.fill(1.0);
    }
    let mut shares = Vec::new();
    for (node, share) in nodes_with_pods(ledger).zip(split(cost, &capacities)?) {
        if is_in_part(ledger, node) {
            shares.push((node.clone(), share));
        }
    }
    for (node, share) in shares {
        ledger.share(&lines_on(ledger, &node), booking, tariff, share)?;
    }
    Ok(())
}

fn nodes_with_pods<'a>(ledger: &'a Ledger) -> impl Iterator<Item = &'a SummaryNode> {
    ledger.summary.nodes.iter().filter(|node| !node.lines.is_empty())
}

/// A part has all of a node's pod lines, or none.
fn is_in_part(ledger: &Ledger, node: &SummaryNode) -> bool {
    ledger.part.contains(&node.lines[0])
}

fn nodes_that_pay(ledger: &Ledger, rates: &MetricRates) -> Vec<SummaryNode> {
    nodes_with_pods(ledger)
        .filter(|node| is_in_part(ledger, node) && rates.apply_on(ledger.summary, Some(&node.name)))
        .cloned()
        .collect()
}

/// A node's lines, weighted by effective usage. That sums to its capacity, or to more if it is overcommitted.
fn lines_on<'a>(ledger: &Ledger, node: &'a SummaryNode) -> Whole<'a> {
    let lines = node.lines.iter().map(|&position| &ledger.summary.lines[position]);
    let weights = lines.map(|line| line.hours_of(ledger.shares_by).effective.max(0.0));
    Whole {
        lines: &node.lines,
        weights: weights.collect(),
    }
}

fn shared_column(ledger: &Ledger) -> CostColumn {
    match ledger.shares_by {
        ComputeResource::Cpu => CostColumn::Cpu,
        ComputeResource::Memory => CostColumn::Memory,
    }
}

#[cfg(test)]
mod tests {
    use crate::costing::fixtures::{bookings, node_labels, own_costs, pod, priced, two_nodes};

    /// By CPU, `w` is shared 1:2:1 by idle capacity, batch and shop, and by memory 4:3:1. Either way `m`
    /// is shared 3:1 by idle capacity and etcd. `w` has two thirds of the cores and half of the memory.
    #[test]
    fn node_and_cluster_rates_are_shared_by_effective_usage() {
        for (metric, rate, by, booking, [platform, worker, batch, etcd, shop]) in [
            ("node_cost_per_month", 480, "cpu", "Node/Cpu", [12, 4, 8, 4, 4]),
            (
                "node_cost_per_month",
                480,
                "memory",
                "Node/Memory",
                [12, 8, 6, 4, 2],
            ),
            (
                "node_core_cost_per_month",
                60,
                "cpu",
                "Node_Core_Month/Cpu",
                [6, 4, 8, 2, 4],
            ),
            ("node_core_cost_per_hour", 1, "cpu", "-/Cpu", [72, 48, 96, 24, 48]),
            (
                "node_core_cost_per_hour",
                1,
                "memory",
                "-/Cpu",
                [72, 96, 72, 24, 24],
            ),
            (
                "cluster_core_cost_per_hour",
                1,
                "cpu",
                "-/Cpu",
                [72, 48, 96, 24, 48],
            ),
            (
                "cluster_cost_per_month",
                720,
                "cpu",
                "Cluster/Cpu",
                [6, 4, 8, 2, 4],
            ),
            ("cluster_cost_per_hour", 2, "cpu", "-/Cpu", [12, 8, 16, 4, 8]),
            (
                "cluster_cost_per_hour",
                2,
                "memory",
                "-/Memory",
                [18, 12, 9, 6, 3],
            ),
        ] {
            let model = format!(r#"{{"distribution": "{by}", "infrastructure": {{"{metric}": {rate}}}}}"#);
            let summary = priced(&two_nodes(), &model);
            let expected = format!(
                "Platform unallocated {platform}, Worker unallocated {worker}, batch {batch}, \
                 openshift-etcd {etcd}, shop {shop}"
            );
            assert_eq!(own_costs(&summary), expected, "{model}");
            assert_eq!(bookings(&summary), format!("Infrastructure/{booking}"));
        }
    }

    #[test]
    fn a_short_day_pays_a_whole_day_of_a_monthly_rate_and_its_own_hours_of_an_hourly_one() {
        let reports = [pod("shop", "w").during(0..3).cpu(24.0, 0.0)];
        let model = r#"{"infrastructure": {"node_cost_per_month": 300, "cluster_cost_per_hour": 1}}"#;
        assert_eq!(own_costs(&priced(&reports, model)), "shop 13");
    }

    #[test]
    fn an_overcommitted_node_is_paid_for_once() {
        let reports = [pod("shop", "w").cpu(0.0, 288.0), pod("batch", "w").cpu(0.0, 96.0)];
        let summary = priced(&reports, r#"{"infrastructure": {"node_cost_per_month": 120}}"#);
        assert_eq!(own_costs(&summary), "batch 1, shop 3");
    }

    const BY_ENV: &str = r#"{"infrastructure": {"node_cost_per_month": 120},
        "tag_rates": {"env": {"prod": 960, "dev": 240}}}"#;

    #[test]
    fn pods_pay_their_own_tag_rate_in_place_of_the_flat_one_and_idle_capacity_pays_their_mean() {
        // `w` costs 32 a day as prod and 8 as dev. Their mean by usage is 16, and a quarter is idle.
        assert_eq!(
            own_costs(&priced(&two_nodes(), BY_ENV)),
            "Platform unallocated 3, Worker unallocated 4, batch 4, openshift-etcd 1, shop 8"
        );
    }

    #[test]
    fn a_nodes_own_label_sets_the_rate_for_all_of_it() {
        let mut reports = two_nodes();
        reports.push(node_labels("w", r#"{"env": "prod"}"#));
        assert_eq!(
            own_costs(&priced(&reports, BY_ENV)),
            "Platform unallocated 3, Worker unallocated 8, batch 16, openshift-etcd 1, shop 8"
        );
    }

    #[test]
    fn an_hourly_tag_rate_comes_on_top_of_the_flat_one() {
        let reports = [pod("shop", "w").labelled(r#"{"env": "prod"}"#).cpu(48.0, 0.0)];
        let model = r#"{"infrastructure": {"node_core_cost_per_hour": 1},
            "tag_rates": {"env": {"metric": "node_core_cost_per_hour", "prod": 0.5}}}"#;
        let summary = priced(&reports, model);
        assert_eq!(own_costs(&summary), "Worker unallocated 216, shop 72");
        assert_eq!(
            bookings(&summary),
            "Infrastructure/-/Cpu, Infrastructure/Node_Core_Hour/Cpu"
        );
    }

    #[test]
    fn an_unlisted_value_without_a_default_pays_the_flat_rate() {
        let model =
            r#"{"infrastructure": {"node_cost_per_month": 120}, "tag_rates": {"env": {"prod": 960}}}"#;
        // By its pods' labels: shop pays a quarter of 32, batch half of 4, and idle capacity their mean.
        let summary = priced(&two_nodes()[..2], model);
        let costs: Vec<String> = summary.lines[..2]
            .iter()
            .map(|line| line.charges[0].own_cost().to_string())
            .collect();
        assert_eq!(costs, ["2", "8"]);

        let mut reports = two_nodes();
        reports.push(node_labels("w", r#"{"env": "dev"}"#));
        assert_eq!(
            own_costs(&priced(&reports, model)),
            "Platform unallocated 3, Worker unallocated 1, batch 2, openshift-etcd 1, shop 1"
        );
    }

    #[test]
    fn nodes_without_capacity_pay_the_rates_that_need_none() {
        let reports = [
            pod("shop", "one").on_node_of(0.0, 0.0).cpu(24.0, 0.0),
            pod("batch", "one").on_node_of(0.0, 0.0).cpu(72.0, 0.0),
            pod("asleep", "two").on_node_of(0.0, 0.0),
        ];
        for (metric, rate) in [
            ("node_cost_per_month", 360),
            ("cluster_cost_per_month", 720),
            ("cluster_cost_per_hour", 1),
        ] {
            let summary = priced(
                &reports,
                &format!(r#"{{"infrastructure": {{"{metric}": {rate}}}}}"#),
            );
            assert_eq!(
                own_costs(&summary),
                "Worker unallocated 12, batch 9, shop 3",
                "{metric}"
            );
        }
    }
}
