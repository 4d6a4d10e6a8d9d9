//! Splits a rolled-up day's lines among their owners.
//!
//! It is done for each query, after the cache, so that a change of owners costs no reading and no writing.

use std::sync::Arc;

use foldhash::HashMap;

use super::details::{DayDetails, LineLabel, LineParts, LineTransfer, Placement};
use super::rolled::{LineCost, LineValues, RolledDay, RolledLine, Value};
use crate::base::ids::ClusterId;
use crate::base::money::Money;
use crate::costing::summary::Text;
use crate::lake::owners::{Owners, Share, split_among};
use crate::query::figures::Cost;
use crate::query::sums::{CostParts, OverheadParts};

/// One namespace's shares, with the values that their lines get.
struct NamespaceOwners {
    /// The value of the owners' label that they were found with.
    label: Value,
    shares: Vec<Share>,
    /// The team and the cost centre of each share.
    values: Vec<[Value; 2]>,
}

/// The owners of one cluster's namespaces. It remembers them from day to day.
pub struct ClusterOwners {
    owners: Owners,
    cluster: ClusterId,
    known: HashMap<Text, Arc<NamespaceOwners>>,
}

/// One line for each share of each of a day's lines. It serves all days that have the same values.
pub struct DaySplit {
    /// Each line's end in its team and its cost centre.
    pub values: LineValues,
    splits: Vec<Split>,
}

/// What becomes of one line.
struct Split {
    /// The index of its first share's line. Those of the others follow.
    first_line: usize,
    owners: Arc<NamespaceOwners>,
}

impl ClusterOwners {
    pub fn new(owners: &Owners, cluster: &ClusterId) -> Self {
        Self {
            owners: owners.clone(),
            cluster: cluster.clone(),
            known: HashMap::default(),
        }
    }

    pub fn split(&mut self, day: &RolledDay) -> DaySplit {
        let mut values = LineValues::default();
        let mut splits = Vec::with_capacity(day.lines.len());
        for line in 0..day.lines.len() {
            let label = day.owner_labels.get(line).unwrap_or(&None);
            let split = Split {
                first_line: values.line_count(),
                owners: self.owners_of(day.values.project(line), label),
            };
            for owner in &split.owners.values {
                values.push(day.values.of(line).iter().chain(owner));
            }
            splits.push(split);
        }
        DaySplit { values, splits }
    }

    fn owners_of(&mut self, project: &str, label: &Value) -> Arc<NamespaceOwners> {
        if let Some(known) = self.known.get(project).filter(|known| known.label == *label) {
            return known.clone();
        }
        let shares = self.owners.shares_of(&self.cluster, project, label.as_deref());
        let values_of = |share: &Share| {
            let cost_centre = share.cost_centre.as_deref();
            [Some(share.team.as_str().into()), cost_centre.map(Text::from)]
        };
        let found = Arc::new(NamespaceOwners {
            label: label.clone(),
            values: shares.iter().map(values_of).collect(),
            shares,
        });
        self.known.insert(project.into(), found.clone());
        found
    }
}

impl DaySplit {
    /// The figures of its lines. `None` if each of the day's lines has one owner, so that they are the day's own.
    pub fn figures_of(&self, day: &RolledDay) -> Option<RolledDay> {
        if self.values.line_count() == day.lines.len() {
            return None;
        }
        let mut split_day = RolledDay {
            total: day.total,
            capacities: day.capacities.clone(),
            lines: Vec::with_capacity(self.values.line_count()),
            costs: Vec::with_capacity(day.costs.len()),
            details: split_details(&day.details, &self.splits),
            ..RolledDay::default()
        };
        for (line, split) in day.lines.iter().zip(&self.splits) {
            for share in &split.owners.shares {
                split_day.lines.push(RolledLine {
                    quantities: match split.owners.shares.len() {
                        1 => line.quantities,
                        _ => line.quantities.times(share.fraction()),
                    },
                    capacity: line.capacity,
                });
            }
        }
        for cost in &day.costs {
            split_cost(cost, &self.splits[cost.line], &mut split_day.costs);
        }
        for (&line, priced) in &day.priced {
            for (line, share) in self.splits[line].lines() {
                split_day.priced.insert(line, priced.times(share.fraction()));
            }
        }
        Some(split_day)
    }
}

impl Split {
    /// Each share, with the index of its line.
    fn lines(&self) -> impl Iterator<Item = (usize, &Share)> {
        (self.first_line..).zip(&self.owners.shares)
    }

    /// One part of the amount for each of its lines.
    fn parts(&self, amount: Money) -> Vec<Money> {
        split_among(amount, &self.owners.shares)
    }
}

fn split_cost(whole: &LineCost, split: &Split, costs: &mut Vec<LineCost>) {
    let mut add = |line, cost| {
        let currency = whole.currency.clone();
        costs.push(LineCost { line, currency, cost });
    };
    // Nearly every line has one owner, and this spares it the allocations.
    if split.owners.shares.len() == 1 {
        return add(split.first_line, whole.cost);
    }
    let before = split.parts(whole.cost.before_distribution);
    let after = split.parts(whole.cost.after_distribution);
    for (index, (line, _)) in split.lines().enumerate() {
        let cost = Cost {
            before_distribution: before[index],
            after_distribution: after[index],
        };
        add(line, cost);
    }
}

/// Costs and traffic are split. Nodes, labels and machines are facts, which each owner sees whole.
fn split_details(whole: &DayDetails, splits: &[Split]) -> DayDetails {
    let mut details = DayDetails {
        cluster_hours: whole.cluster_hours,
        nodes: whole.nodes.clone(),
        labels: whole.labels.clone(),
        ..DayDetails::default()
    };
    for cost in &whole.costs {
        let split = &splits[cost.line];
        for ((line, _), parts) in split.lines().zip(split_cost_parts(&cost.parts, split)) {
            let currency = cost.currency.clone();
            details.costs.push(LineParts {
                line,
                currency,
                parts,
            });
        }
    }
    for transfer in &whole.transfers {
        for (line, share) in splits[transfer.line].lines() {
            details.transfers.push(LineTransfer {
                line,
                received: transfer.received * share.fraction(),
                sent: transfer.sent * share.fraction(),
            });
        }
    }
    for placement in &whole.placements {
        for (line, _) in splits[placement.line as usize].lines() {
            let line = line as u32;
            details.placements.push(Placement { line, ..*placement });
        }
    }
    for label in &whole.line_labels {
        for (line, _) in splits[label.line as usize].lines() {
            let line = line as u32;
            details.line_labels.push(LineLabel { line, ..*label });
        }
    }
    for vm in &whole.vms {
        for (line, _) in splits[vm.line].lines() {
            let mut copy = vm.clone();
            copy.line = line;
            details.vms.push(copy);
        }
    }
    details
}

fn split_cost_parts(whole: &CostParts, split: &Split) -> Vec<CostParts> {
    if split.owners.shares.len() == 1 {
        return vec![*whole];
    }
    let raw = split.parts(whole.raw);
    let markup = split.parts(whole.markup);
    let infrastructure_rates = split.parts(whole.infrastructure_rates);
    let supplementary_rates = split.parts(whole.supplementary_rates);
    let platform = split.parts(whole.overhead.platform);
    let worker = split.parts(whole.overhead.worker);
    let network = split.parts(whole.overhead.network);
    let storage = split.parts(whole.overhead.storage);
    let gpu = split.parts(whole.overhead.gpu);
    let parts_at = |index: usize| CostParts {
        raw: raw[index],
        markup: markup[index],
        infrastructure_rates: infrastructure_rates[index],
        supplementary_rates: supplementary_rates[index],
        overhead: OverheadParts {
            platform: platform[index],
            worker: worker[index],
            network: network[index],
            storage: storage[index],
            gpu: gpu[index],
        },
    };
    (0..raw.len()).map(parts_at).collect()
}
