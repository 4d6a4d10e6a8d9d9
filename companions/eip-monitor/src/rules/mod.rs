//! Every figure and judgement, as pure functions of snapshots.

mod ending;
mod faults;
mod findings;
mod health;
mod history;
mod index;
mod nic_differences;
mod nic_usage;
mod nodes;
mod settling;

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;

use crate::snapshot::{Azure, Cpic, EgressIp, NodeName, Outcome, Snapshot};
use index::CpicIndex;

pub use ending::{Finish, Standing};
pub use faults::{Fault, FaultKind};
pub use findings::{Finding, FindingKind, Request};
pub use health::{Health, Policy, Verdict};
pub use history::{History, StateChange};
pub use nic_differences::NicDifference;
pub use nodes::NodeFigures;
pub use settling::Settling;

/// Everything that follows from one snapshot.
#[derive(Debug)]
pub struct Sample {
    pub(crate) objects: Vec<ObjectFigures>,
    pub(crate) nodes: BTreeMap<NodeName, NodeFigures>,
    pub(crate) cpics: CpicCounts,
    /// The mismatches between objects and CPICs.
    pub(crate) findings: Vec<Finding>,
    pub(crate) faults: Vec<Fault>,
    /// CPICs whose address is in no object.
    pub(crate) orphans: Vec<Request>,
    pub(crate) failed_requests: Vec<Request>,
    /// CPICs for a node that lacks the egress label, or is gone.
    pub(crate) requests_on_other_nodes: Vec<Request>,
    pub(crate) nic_differences: Vec<NicDifference>,
    pub(crate) azure: AzureTotal,
    pub(crate) problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ObjectFigures {
    pub name: String,
    pub configured: usize,
    pub assigned: usize,
    /// Addresses beyond one for each node, which can never be placed.
    pub surplus: usize,
    pub primary_node: Option<String>,
    pub malfunctioning: bool,
    pub critical: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CpicCounts {
    pub success: usize,
    pub pending: usize,
    pub error: usize,
}

#[derive(Debug, PartialEq)]
pub enum AzureTotal {
    Off,
    Unknown(String),
    Known(usize),
}

impl AzureTotal {
    fn can_judge(&self, kind: FaultKind) -> bool {
        !kind.needs_azure() || matches!(self, Self::Known(_))
    }
}

impl CpicCounts {
    fn of<'a>(cpics: impl Iterator<Item = &'a Cpic>) -> Self {
        let mut counts = Self::default();
        for outcome in cpics.flat_map(Cpic::outcomes) {
            match outcome {
                Outcome::Success => counts.success += 1,
                Outcome::Pending => counts.pending += 1,
                Outcome::Error => counts.error += 1,
            }
        }
        counts
    }
}

impl Sample {
    pub fn of(snapshot: &Snapshot) -> Self {
        let index = CpicIndex::of(snapshot);
        let (findings, orphans) = findings::find(snapshot, &index);
        let judged = snapshot
            .objects
            .iter()
            .zip(&findings)
            .map(|((name, object), findings)| ObjectFigures {
                name: name.clone(),
                configured: object.configured.len(),
                assigned: object.placements.len(),
                surplus: object.configured.len().saturating_sub(snapshot.nodes.len()),
                primary_node: primary_node(object, &index).cloned(),
                malfunctioning: !findings.is_empty(),
                critical: !object
                    .placements
                    .iter()
                    .any(|placement| index.agrees_with(placement)),
            });
        let objects: Vec<_> = judged.collect();
        let nodes = nodes::figures(snapshot, &index, &objects);

        let failed = snapshot
            .cpics
            .iter()
            .filter(|(_, cpic)| cpic.reports(Outcome::Error));
        let other_nodes = index.nodes().filter(|&node| !nodes.contains_key(node));
        let mut elsewhere: Vec<_> = other_nodes.flat_map(|node| index.on_node(node)).collect();
        elsewhere.sort_unstable_by_key(|&(address, _)| address);
        let request = |(address, cpic)| Request::new(address, Some(cpic));
        let nic_differences = nic_differences::find(snapshot, &index);
        Self {
            azure: azure_total(snapshot, &nodes),
            faults: faults::find(snapshot, &index, &nic_differences),
            cpics: CpicCounts::of(snapshot.cpics.values()),
            findings: findings.into_iter().flatten().collect(),
            failed_requests: failed.map(|(&address, cpic)| request((address, cpic))).collect(),
            requests_on_other_nodes: elsewhere.into_iter().map(request).collect(),
            nic_differences,
            problems: snapshot.problems.clone(),
            objects,
            nodes,
            orphans,
        }
    }

    pub(crate) fn over_objects(&self, figure: impl Fn(&ObjectFigures) -> usize) -> usize {
        self.objects.iter().map(figure).sum()
    }

    pub(crate) fn over_nodes(&self, figure: impl Fn(&NodeFigures) -> usize) -> usize {
        self.nodes.values().map(figure).sum()
    }

    pub(crate) fn configured(&self) -> usize {
        self.over_objects(|object| object.configured)
    }

    pub(crate) fn assigned(&self) -> usize {
        self.over_objects(|object| object.assigned)
    }

    pub(crate) fn surplus(&self) -> usize {
        self.over_objects(|object| object.surplus)
    }

    pub(crate) fn malfunctioning(&self) -> usize {
        self.over_objects(|object| object.malfunctioning.into())
    }

    pub(crate) fn critical(&self) -> usize {
        self.over_objects(|object| object.critical.into())
    }

    pub(crate) fn expected_assignable(&self) -> usize {
        self.configured() - self.surplus()
    }

    pub(crate) fn assigned_on_nodes(&self) -> usize {
        self.over_nodes(NodeFigures::assigned)
    }

    pub(crate) fn average_per_node(&self) -> f64 {
        match self.nodes.len() {
            0 => 0.0,
            count => self.assigned_on_nodes() as f64 / count as f64,
        }
    }

    pub(crate) fn mismatches(&self, kind: FindingKind) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.kind == kind)
            .count()
    }

    /// Those that are settling count too. `None` if the sample cannot tell.
    pub(crate) fn fault_count(&self, kind: FaultKind) -> Option<usize> {
        let count = self.faults.iter().filter(|fault| fault.kind == kind).count();
        self.azure.can_judge(kind).then_some(count)
    }

    pub(crate) fn settling_count(&self) -> usize {
        self.faults.iter().filter(|fault| fault.settling).count()
    }

    pub(crate) fn mark_settling(&mut self, settling: &mut Settling, now: Instant) {
        settling.mark(&mut self.faults, |kind| self.azure.can_judge(kind), now);
    }

    /// The nodes share one subnet, so the first that names it speaks for all.
    pub(crate) fn cluster_capacity(&self) -> Option<u64> {
        self.nodes.values().find_map(|node| node.subnet_size)
    }
}

/// Decided once for the object, so that it never counts on two nodes.
fn primary_node<'a>(object: &'a EgressIp, index: &CpicIndex<'a>) -> Option<&'a String> {
    if let Some(first) = object.placements.first() {
        return Some(&first.node);
    }
    let cpic = index.get((*object.configured.first()?)?)?;
    if cpic.reports(Outcome::Success) {
        cpic.requested_node.as_ref()
    } else {
        None
    }
}

fn azure_total(snapshot: &Snapshot, nodes: &BTreeMap<NodeName, NodeFigures>) -> AzureTotal {
    match &snapshot.azure {
        Azure::Off => AzureTotal::Off,
        Azure::Failed(cause) => AzureTotal::Unknown(cause.clone()),
        Azure::Read(_) => {
            let mut without_nic = nodes.iter().filter(|(_, node)| node.azure_eips.is_none());
            let Some((first, _)) = without_nic.next() else {
                return AzureTotal::Known(nodes.values().filter_map(|node| node.azure_eips).sum());
            };
            AzureTotal::Unknown(match without_nic.count() {
                0 => format!("found no NIC named {first}-nic"),
                more => format!("found no NIC named {first}-nic, nor one for {more} more of the nodes"),
            })
        }
    }
}
