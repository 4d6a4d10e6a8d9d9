//! Every metric but the GPU's.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use chrono::Datelike;

use super::OutOfRange;
use super::model::{CostType, DistributionType, Metric, Model, Price, TagPrice};
use super::shares::{at_own_prices, mean_price, split};
use crate::base::money::Money;
use crate::costing::summary::{Charge, DataSource, Labels, Line, Summary, Text, VM_LABEL};

type Result<T = ()> = std::result::Result<T, OutOfRange>;
type Column = fn(&mut Charge) -> &mut Money;

const CPU: Column = |charge| &mut charge.cpu;
const MEMORY: Column = |charge| &mut charge.memory;
const VOLUME: Column = |charge| &mut charge.volume;
pub const TAG: Option<&str> = Some("Tag");

/// The rates of one metric and cost type.
pub struct Rates<'a> {
    metric: Metric,
    cost_type: CostType,
    flat: Option<Money>,
    tags: Vec<&'a TagPrice>,
    matched: RefCell<BTreeSet<&'a str>>,
}

impl<'a> Rates<'a> {
    /// The sum of the tag rates whose key `value_of` has a value for. `None` if there is none.
    pub fn by_tag<'v>(&self, value_of: impl Fn(&str) -> Option<&'v str>) -> Option<Money> {
        let prices = self.tags.iter().filter_map(|tag| {
            let price = tag.values.get(value_of(&tag.key)?).copied().or(tag.default);
            self.matched.borrow_mut().extend(price.map(|_| tag.key.as_str()));
            Some(price.unwrap_or(Money::ZERO))
        });
        prices.reduce(|sum, price| sum + price)
    }

    fn by_labels(&self, labels: Option<&Labels>) -> Option<Money> {
        self.by_tag(|key| labels?.get(key).map(|value| &**value))
    }
}

pub struct Pricer<'a> {
    pub summary: &'a mut Summary,
    model: &'a Model,
    pub currency: Text,
    unmatched: BTreeSet<String>,
}

impl<'a> Pricer<'a> {
    pub fn new(summary: &'a mut Summary, model: &'a Model) -> Self {
        Self {
            summary,
            model,
            currency: model.currency.as_str().into(),
            unmatched: BTreeSet::new(),
        }
    }

    pub fn unmatched(self) -> BTreeSet<String> {
        self.unmatched
    }

    /// Calls `price` for each cost type that has rates for the metric.
    pub fn with_rates(
        &mut self,
        metric: Metric,
        mut price: impl FnMut(&mut Self, &Rates) -> Result,
    ) -> Result {
        for cost_type in CostType::ALL {
            let mut rates = Rates {
                metric,
                cost_type,
                flat: None,
                tags: Vec::new(),
                matched: RefCell::default(),
            };
            for rate in self
                .model
                .rates
                .iter()
                .filter(|rate| (rate.metric, rate.cost_type) == (metric, cost_type))
            {
                match &rate.price {
                    Price::Flat(flat) => rates.flat = Some(rates.flat.unwrap_or_default() + *flat),
                    Price::Tag(tag) => rates.tags.push(tag),
                }
            }
            if rates.flat.is_some() || !rates.tags.is_empty() {
                price(self, &rates)?;
            }
            let unmatched = rates
                .tags
                .iter()
                .filter(|tag| !rates.matched.borrow().contains(tag.key.as_str()));
            self.unmatched
                .extend(unmatched.map(|tag| format!("{} by {:?}", metric.name(), tag.key)));
        }
        Ok(())
    }

    /// Charges of one cost type and monthly type share a row.
    pub fn charge(
        &mut self,
        line: usize,
        rates: &Rates,
        monthly_type: Option<&'static str>,
        column: Column,
        amount: Money,
    ) {
        if amount == Money::ZERO {
            return;
        }
        let (charges, rate_type) = (
            &mut self.summary.lines[line].charges,
            Some(rates.cost_type.name()),
        );
        let known = charges
            .iter()
            .position(|charge| (charge.rate_type, charge.monthly_type) == (rate_type, monthly_type));
        let position = known.unwrap_or_else(|| {
            charges.push(Charge {
                rate_type,
                monthly_type,
                currency: self.currency.clone(),
                ..Charge::default()
            });
            charges.len() - 1
        });
        *column(&mut charges[position]) += amount;
    }

    fn charge_each(
        &mut self,
        lines: &[usize],
        rates: &Rates,
        monthly_type: Option<&'static str>,
        column: Column,
        amounts: Vec<Money>,
    ) {
        lines
            .iter()
            .zip(amounts)
            .for_each(|(&line, amount)| self.charge(line, rates, monthly_type, column, amount));
    }

    /// This day's part of a monthly amount. A month's days sum exactly to it.
    pub fn daily(&self, monthly: Money) -> Result<Money> {
        let (day, days) = (
            i64::from(self.summary.day.date().day()),
            i64::from(self.summary.day.month().days()),
        );
        Ok(monthly.scaled(day, days).ok_or(OutOfRange)? - monthly.scaled(day - 1, days).ok_or(OutOfRange)?)
    }

    fn is_by_memory(&self) -> bool {
        self.model.distribution.distribution_type == DistributionType::Memory
    }

    fn column_by_type(&self) -> Column {
        if self.is_by_memory() { MEMORY } else { CPU }
    }

    pub fn price_all(&mut self) -> Result {
        use Metric::*;
        for metric in Metric::all().filter(|&metric| metric != GpuCostPerMonth) {
            self.with_rates(metric, |this, rates| match metric {
                CpuCoreUsagePerHour => this.quantity(rates, CPU, |line| line.cpu().usage),
                CpuCoreRequestPerHour => this.quantity(rates, CPU, |line| line.cpu().request),
                CpuCoreEffectiveUsagePerHour => this.quantity(rates, CPU, |line| line.cpu().effective),
                MemoryGbUsagePerHour => this.quantity(rates, MEMORY, |line| line.memory().usage),
                MemoryGbRequestPerHour => this.quantity(rates, MEMORY, |line| line.memory().request),
                MemoryGbEffectiveUsagePerHour => this.quantity(rates, MEMORY, |line| line.memory().effective),
                StorageGbUsagePerMonth => this.quantity(rates, VOLUME, |line| line.storage().usage_months),
                StorageGbRequestPerMonth => {
                    this.quantity(rates, VOLUME, |line| line.storage().request_months)
                }
                NodeCoreCostPerHour | ClusterCoreCostPerHour | NodeCostPerMonth | NodeCoreCostPerMonth => {
                    this.nodes(rates)
                }
                ClusterCostPerHour | ClusterCostPerMonth => this.cluster(rates),
                PvcCostPerMonth => this.claims(rates),
                VmCostPerMonth | VmCostPerHour | VmCoreCostPerMonth | VmCoreCostPerHour => this.vms(rates),
                ProjectPerMonth => this.projects(rates),
                GpuCostPerMonth => Ok(()),
            })?;
        }
        Ok(())
    }

    /// An overcommitted node's negative idle quantity costs nothing.
    fn quantity(&mut self, rates: &Rates, column: Column, of: fn(&Line) -> f64) -> Result {
        for index in 0..self.summary.lines.len() {
            let line = &self.summary.lines[index];
            let quantity = of(line);
            if quantity > 0.0 {
                for (price, monthly_type) in
                    [(rates.flat, None), (rates.by_labels(line.labels.as_ref()), TAG)]
                {
                    if let Some(price) = price {
                        self.charge(
                            index,
                            rates,
                            monthly_type,
                            column,
                            price.times(quantity).ok_or(OutOfRange)?,
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// The effective usage of a node's lines. They sum to its capacity, or to more if it is overcommitted.
    fn weights(&self, lines: &[usize]) -> Vec<f64> {
        let of = |line: &Line| {
            if self.is_by_memory() {
                line.memory()
            } else {
                line.cpu()
            }
        };
        lines
            .iter()
            .map(|&line| of(&self.summary.lines[line]).effective.max(0.0))
            .collect()
    }

    fn nodes_with_capacity(&self) -> Vec<usize> {
        (0..self.summary.nodes.len())
            .filter(|&node| self.summary.nodes[node].capacity.core_hours > 0.0)
            .collect()
    }

    fn nodes(&mut self, rates: &Rates) -> Result {
        for index in self.nodes_with_capacity() {
            let node = &self.summary.nodes[index];
            let (lines, capacity, weights) = (node.lines.clone(), node.capacity, self.weights(&node.lines));
            let for_node = |this: &Self, rate: Money| match rates.metric {
                Metric::NodeCostPerMonth => this.daily(rate),
                Metric::NodeCoreCostPerMonth => this.daily(rate.times(capacity.cores).ok_or(OutOfRange)?),
                _ => rate.times(capacity.core_hours).ok_or(OutOfRange),
            };
            let (monthly_type, replaced) = match rates.metric {
                Metric::NodeCostPerMonth => (Some("Node"), rates.flat),
                Metric::NodeCoreCostPerMonth => (Some("Node_Core_Month"), rates.flat),
                _ => (Some("Node_Core_Hour"), None),
            };
            if let (Some(flat), None) = (rates.flat, replaced) {
                self.charge_each(&lines, rates, None, CPU, split(for_node(self, flat)?, &weights)?);
            }
            if rates.metric != Metric::ClusterCoreCostPerHour {
                let rates_of_lines = self.rates_on_node(index, rates, replaced, &weights)?;
                let prices = rates_of_lines
                    .into_iter()
                    .map(|rate| rate.map(|rate| for_node(self, rate)).transpose());
                let amounts = at_own_prices(&prices.collect::<Result<Vec<_>>>()?, &weights)?;
                self.charge_each(&lines, rates, monthly_type, self.column_by_type(), amounts);
            }
        }
        Ok(())
    }

    /// A node is paid for once. Its own label sets the rate for all of it. Without one, each line has
    /// its own rate or the flat one, and the idle part has the mean of those.
    fn rates_on_node(
        &self,
        node: usize,
        rates: &Rates,
        flat: Option<Money>,
        weights: &[f64],
    ) -> Result<Vec<Option<Money>>> {
        let node = &self.summary.nodes[node];
        if let Some(rate) = rates.by_labels(Some(&node.labels)) {
            return Ok(vec![Some(rate); node.lines.len()]);
        }
        let pods = node
            .lines
            .iter()
            .take(node.lines.len() - 1)
            .map(|&line| &self.summary.lines[line]);
        let mut of_lines: Vec<_> = pods
            .map(|line| rates.by_labels(line.labels.as_ref()).or(flat))
            .collect();
        of_lines.push(mean_price(&of_lines, weights)?);
        Ok(of_lines)
    }

    fn cluster(&mut self, rates: &Rates) -> Result {
        let Some(rate) = rates.flat else { return Ok(()) };
        let (amount, monthly_type) = match rates.metric {
            Metric::ClusterCostPerMonth => (self.daily(rate)?, Some("Cluster")),
            _ => (
                rate.times(self.summary.hours.count().into()).ok_or(OutOfRange)?,
                None,
            ),
        };
        let nodes = self.nodes_with_capacity();
        let capacities = nodes.iter().map(|&node| self.summary.nodes[node].capacity);
        let capacities: Vec<f64> = capacities
            .map(|each| {
                if self.is_by_memory() {
                    each.gibibyte_hours
                } else {
                    each.core_hours
                }
            })
            .collect();
        for (node, amount) in nodes.into_iter().zip(split(amount, &capacities)?) {
            let lines = self.summary.nodes[node].lines.clone();
            self.charge_each(
                &lines,
                rates,
                monthly_type,
                self.column_by_type(),
                split(amount, &self.weights(&lines))?,
            );
        }
        Ok(())
    }

    /// One thing that has several lines pays once, each line at its own rate.
    fn once(
        &self,
        lines: &[usize],
        weight: fn(&Line) -> f64,
        rate: impl Fn(&Line) -> Option<Money>,
        for_day: impl Fn(Money) -> Result<Money>,
    ) -> Result<Vec<Money>> {
        let lines = || lines.iter().map(|&line| &self.summary.lines[line]);
        let prices = lines()
            .map(|line| rate(line).map(&for_day).transpose())
            .collect::<Result<Vec<_>>>()?;
        at_own_prices(&prices, &lines().map(weight).collect::<Vec<_>>())
    }

    fn claims(&mut self, rates: &Rates) -> Result {
        let mut claims: BTreeMap<(Text, Text), Vec<usize>> = BTreeMap::new();
        for (index, line) in self
            .summary
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.storage().capacity_months > 0.0)
        {
            if let Some(volume) = line.volume.as_ref().filter(|volume| !volume.claim.is_empty()) {
                claims
                    .entry((line.namespace.clone(), volume.claim.clone()))
                    .or_default()
                    .push(index);
            }
        }
        for lines in claims.into_values() {
            let rate = |line: &Line| rates.by_labels(line.labels.as_ref()).or(rates.flat);
            let amounts = self.once(
                &lines,
                |line| line.storage().capacity_months,
                rate,
                |rate| self.daily(rate),
            )?;
            self.charge_each(&lines, rates, Some("PVC"), VOLUME, amounts);
        }
        Ok(())
    }

    fn vms(&mut self, rates: &Rates) -> Result {
        for index in 0..self.summary.vms.len() {
            let vm = &self.summary.vms[index];
            let cores = vm.reported.as_ref().map_or(0.0, |(cores, _)| *cores);
            let has_request = vm
                .lines
                .iter()
                .any(|&line| self.summary.lines[line].cpu().request > 0.0);
            let (quantity, is_monthly, monthly_type) = match rates.metric {
                Metric::VmCostPerMonth => (f64::from(u8::from(has_request)), true, Some("OCP_VM")),
                Metric::VmCoreCostPerMonth => (cores, true, Some("OCP_VM_CORE")),
                Metric::VmCoreCostPerHour => (cores * vm.hours, false, None),
                _ => (vm.hours, false, None),
            };
            let lines = self.lines_of_vm(index);
            let for_day = |this: &Self, rate: Money| {
                let amount = rate.times(quantity).ok_or(OutOfRange)?;
                if is_monthly {
                    this.daily(amount)
                } else {
                    Ok(amount)
                }
            };
            let weight = |line: &Line| line.cpu().request;
            let flat = self.once(&lines, weight, |_| rates.flat, |rate| for_day(self, rate))?;
            let by_tag = self.once(
                &lines,
                weight,
                |line| rates.by_labels(line.labels.as_ref()),
                |rate| for_day(self, rate),
            )?;
            self.charge_each(&lines, rates, monthly_type, CPU, flat);
            self.charge_each(&lines, rates, TAG, CPU, by_tag);
        }
        Ok(())
    }

    /// A machine that only the VM report knows gets a line to bear its cost.
    fn lines_of_vm(&mut self, index: usize) -> Vec<usize> {
        let vm = &self.summary.vms[index];
        if vm.lines.is_empty() {
            let (namespace, node) = (
                vm.namespace.clone(),
                vm.reported.as_ref().map(|(_, node)| node.clone()),
            );
            let line = Line {
                namespace,
                node,
                labels: Some(Labels::of([(VM_LABEL, vm.name.clone())])),
                vm: Some(vm.name.clone()),
                ..Line::default()
            };
            let line = self.summary.add_line(line);
            self.summary.vms[index].lines.push(line);
        }
        self.summary.vms[index].lines.clone()
    }

    fn projects(&mut self, rates: &Rates) -> Result {
        let mut nodes_of: BTreeMap<Text, BTreeSet<Option<Text>>> = BTreeMap::new();
        for line in self
            .summary
            .lines
            .iter()
            .filter(|line| line.data_source == DataSource::Pod && line.usage.is_some())
        {
            nodes_of
                .entry(line.namespace.clone())
                .or_default()
                .insert(line.node.clone());
        }
        for (namespace, labels) in self.summary.namespaces.clone() {
            let is_system = &*namespace == "openshift"
                || namespace.starts_with("openshift-")
                || namespace.starts_with("kube-");
            let Some(rate) = rates.by_labels(Some(&labels).filter(|_| !is_system)) else {
                continue;
            };
            let priced = labels
                .pairs()
                .iter()
                .filter(|(key, _)| rates.tags.iter().any(|tag| *tag.key == **key));
            let labels = Some(Labels::of(priced.cloned()));
            let nodes = nodes_of.remove(&namespace).unwrap_or_else(|| [None].into());
            let line = |node| Line {
                namespace: namespace.clone(),
                node,
                labels: labels.clone(),
                ..Line::default()
            };
            let lines: Vec<usize> = nodes
                .into_iter()
                .map(|node| self.summary.add_line(line(node)))
                .collect();
            self.charge_each(
                &lines,
                rates,
                TAG,
                CPU,
                split(self.daily(rate)?, &vec![1.0; lines.len()])?,
            );
        }
        Ok(())
    }
}
