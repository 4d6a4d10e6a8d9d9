//! Moves overhead onto the projects. Each kind sums to zero, in each currency.

use std::collections::BTreeMap;

use super::OutOfRange;
use super::gpus::IdleGpus;
use super::model::{Distribution, DistributionType};
use super::shares::split;
use crate::base::money::Money;
use crate::base::total::Total;
use crate::costing::summary::{
    Capacity, Charge, DataSource, Line, NETWORK_UNATTRIBUTED, PLATFORM, STORAGE_UNATTRIBUTED, Summary, Text,
    WORKER_UNALLOCATED,
};

const STORAGE: &str = "unattributed_storage";

/// A node, a namespace and a data source.
type Party = (Option<Text>, Text, DataSource);

/// The kind of overhead that a line is, with whether it is distributed. `None` for a project's own.
fn pool_of(line: &Line, switches: &Distribution) -> Option<(&'static str, bool)> {
    match &*line.namespace {
        WORKER_UNALLOCATED => Some(("worker_distributed", switches.worker_cost)),
        STORAGE_UNATTRIBUTED => Some((STORAGE, switches.storage_unattributed)),
        NETWORK_UNATTRIBUTED => Some(("unattributed_network", switches.network_unattributed)),
        _ => (line.category == Some(PLATFORM)).then_some(("platform_distributed", switches.platform_cost)),
    }
}

fn party_of(line: &Line) -> Party {
    (line.node.clone(), line.namespace.clone(), line.data_source)
}

pub fn distribute(
    summary: &mut Summary,
    switches: &Distribution,
    idle_gpus: &[IdleGpus],
) -> Result<(), OutOfRange> {
    let mut pools: BTreeMap<(&'static str, Text), BTreeMap<Party, Money>> = BTreeMap::new();
    for line in &summary.lines {
        if let Some((kind, true)) = pool_of(line, switches) {
            for charge in &line.charges {
                *pools
                    .entry((kind, charge.currency.clone()))
                    .or_default()
                    .entry(party_of(line))
                    .or_default() += charge.total() - charge.gpu;
            }
        }
    }
    let mut moves = Moves::default();
    let mut recipients_by = BTreeMap::new();
    for ((kind, currency), sources) in pools {
        let is_by_storage = kind == STORAGE && switches.distribution_type == DistributionType::Pvc;
        let recipients = recipients_by
            .entry(is_by_storage)
            .or_insert_with(|| recipients(summary, switches, is_by_storage));
        moves.add(kind, &currency, sources, recipients)?;
    }
    for idle in idle_gpus.iter().filter(|_| switches.gpu_unallocated) {
        let line = &summary.lines[idle.line];
        let users = idle.users.iter().map(|(namespace, hours)| {
            (
                (line.node.clone(), namespace.clone(), DataSource::Gpu),
                hours.value(),
            )
        });
        if let Some(first) = line.charges.first() {
            let pool = line.charges.iter().map(|charge| charge.gpu).sum();
            moves.add(
                "gpu_distributed",
                &first.currency,
                [(party_of(line), pool)].into(),
                &users.collect::<Vec<_>>(),
            )?;
        }
    }

    let capacities: BTreeMap<Text, Capacity> = summary
        .nodes
        .iter()
        .map(|node| (node.name.clone(), node.capacity))
        .collect();
    for ((node, namespace, data_source), charges) in moves.0 {
        let capacity = node
            .as_ref()
            .and_then(|node| capacities.get(node))
            .copied()
            .filter(|_| data_source == DataSource::Pod);
        summary.add_line(Line {
            data_source,
            namespace,
            node,
            capacity,
            charges,
            ..Line::default()
        });
    }
    Ok(())
}

fn recipients(summary: &Summary, switches: &Distribution, is_by_storage: bool) -> Vec<(Party, f64)> {
    let mut weights: BTreeMap<Party, Total> = BTreeMap::new();
    for line in summary
        .lines
        .iter()
        .filter(|line| pool_of(line, switches).is_none() && line.machine.is_none())
    {
        let weight = match switches.distribution_type {
            _ if is_by_storage => line.storage().request_months,
            DistributionType::Memory => line.memory().effective,
            DistributionType::Cpu | DistributionType::Pvc => line.cpu().effective,
        };
        if weight > 0.0 {
            weights.entry(party_of(line)).or_default().add(weight);
        }
    }
    weights
        .into_iter()
        .map(|(party, weight)| (party, weight.value()))
        .collect()
}

#[derive(Default)]
struct Moves(BTreeMap<Party, Vec<Charge>>);

impl Moves {
    /// A pool that nobody can receive stays where it is.
    fn add(
        &mut self,
        kind: &'static str,
        currency: &Text,
        sources: BTreeMap<Party, Money>,
        recipients: &[(Party, f64)],
    ) -> Result<(), OutOfRange> {
        let weights: Vec<f64> = recipients.iter().map(|&(_, weight)| weight).collect();
        if !weights.iter().any(|&weight| weight > 0.0) {
            return Ok(());
        }
        let received = recipients
            .iter()
            .map(|(party, _)| party.clone())
            .zip(split(sources.values().copied().sum(), &weights)?);
        let given = sources.into_iter().map(|(party, amount)| (party, -amount));
        for (party, distributed) in given.chain(received).filter(|&(_, amount)| amount != Money::ZERO) {
            self.0.entry(party).or_default().push(Charge {
                rate_type: Some(kind),
                currency: currency.clone(),
                distributed,
                ..Charge::default()
            });
        }
        Ok(())
    }
}
