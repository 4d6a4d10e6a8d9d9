//! A day's summary: its lines, and what pricing must know of its nodes, virtual machines and GPUs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::categories::Categories;
use super::label_store::LabelStore;
use super::labels::Text;
use super::line::{Capacity, NodeRole, SECONDS_PER_HOUR, SummaryLine};
use super::merged_labels::Labels;
use crate::base::calendar::{Day, Hours};
use crate::base::error::Result;

pub struct DaySummary {
    pub day: Day,
    /// The hours that have pod rows.
    pub hours: Hours,
    pub cluster_capacity: Capacity,
    /// In the table's order. Lines are only ever appended, so a position names a line for good.
    pub lines: Vec<SummaryLine>,
    /// Sorted by name.
    pub nodes: Vec<SummaryNode>,
    /// Each namespace of the label report, with its own labels in its last hour.
    pub namespaces: BTreeMap<Text, Labels>,
    /// Sorted by namespace and name.
    pub vms: Vec<VirtualMachine>,
    /// Sorted by node, namespace and pod.
    pub gpus: Vec<GpuUse>,
    pub categories: Categories,
    pub(super) label_sets: Arc<LabelStore>,
}

impl DaySummary {
    /// Appends a line in its namespace's category, and returns its position.
    pub fn add_line(&mut self, mut line: SummaryLine) -> usize {
        line.category = self.categories.of(&line.namespace);
        self.lines.push(line);
        self.lines.len() - 1
    }

    /// Fails if labels that were set aside could not be read back. It must follow the last use of any.
    pub fn check_labels(&self) -> Result<()> {
        self.label_sets.check()
    }

    pub fn node(&self, name: &str) -> Option<&SummaryNode> {
        let position = self.nodes.binary_search_by(|node| (*node.name).cmp(name)).ok()?;
        Some(&self.nodes[position])
    }

    /// `None` for a node that ran no pod.
    pub fn role_of(&self, node: &str) -> Option<NodeRole> {
        let unallocated = &self.lines[*self.node(node)?.lines.last()?];
        Some(unallocated.machine.as_ref()?.role)
    }
}

#[derive(Debug, Clone)]
pub struct SummaryNode {
    pub name: Text,
    pub capacity: Capacity,
    /// Its own labels in its last hour, whether they are kept or not.
    pub labels: Labels,
    /// The hours that have a row in the label report.
    pub labelled_hours: Hours,
    /// The positions of its pod lines, with the unallocated one last. Empty if it ran no pod.
    pub lines: Vec<usize>,
}

#[derive(Debug)]
pub struct VirtualMachine {
    pub namespace: Text,
    pub name: Text,
    /// The positions of its pod lines. Empty if only the VM report knows it.
    pub lines: Vec<usize>,
    pub hours: f64,
    /// The most cores that it requested. 0 without the VM report.
    pub cores: f64,
    /// The last node that it ran on. `None` without the VM report.
    pub last_node: Option<Text>,
    /// Its labels in its last hour, over those of its node and namespace. `None` without the VM report.
    pub last_labels: Option<Labels>,
}

/// One pod's use of one GPU, or of one slice of it.
#[derive(Debug)]
pub struct GpuUse {
    pub node: Text,
    pub namespace: Text,
    pub uuid: Text,
    pub vendor: Text,
    pub model: Text,
    /// The pod's uptime, or its part of the time that it shared with other pods.
    pub seconds: f64,
    pub slices: GpuSlices,
    /// The pod's, with what is known of the GPU.
    pub labels: Labels,
}

impl GpuUse {
    /// The time used, in hours of a whole GPU.
    pub fn gpu_hours(&self) -> f64 {
        self.seconds / SECONDS_PER_HOUR * self.slices.used / self.slices.total
    }
}

/// The part of a GPU that a MIG profile takes.
#[derive(Debug, Clone, Copy)]
pub struct GpuSlices {
    pub used: f64,
    pub total: f64,
}

impl GpuSlices {
    pub const WHOLE: Self = Self {
        used: 1.0,
        total: 1.0,
    };
}
