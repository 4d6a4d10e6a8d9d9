//! The figures of each labelled node.

use std::collections::{BTreeMap, HashMap};

use super::{CpicCounts, CpicIndex, ObjectFigures};
use crate::snapshot::{NodeName, NodeState, Snapshot};

#[derive(Debug)]
pub struct NodeFigures {
    pub state: NodeState,
    pub cpics: CpicCounts,
    pub primary: usize,
    pub azure_eips: Option<usize>,
    pub azure_lbs: Option<usize>,
    pub subnet_size: Option<u64>,
    pub cloud_limit: Option<u32>,
}

impl NodeFigures {
    pub fn secondary(&self) -> usize {
        self.cpics.success.saturating_sub(self.primary)
    }

    pub fn assigned(&self) -> usize {
        self.primary + self.secondary()
    }

    /// Measured against the cloud's limit: the subnet is shared, so its size says nothing about one node.
    pub fn headroom(&self) -> Option<i64> {
        Some(i64::from(self.cloud_limit?) - self.assigned() as i64)
    }
}

pub(super) fn figures(
    snapshot: &Snapshot,
    index: &CpicIndex,
    objects: &[ObjectFigures],
) -> BTreeMap<NodeName, NodeFigures> {
    let mut primaries = HashMap::<&str, usize>::new();
    for node in objects.iter().filter_map(|object| object.primary_node.as_deref()) {
        *primaries.entry(node).or_default() += 1;
    }
    let nodes = snapshot.nodes.iter().map(|(name, node)| {
        let nic = snapshot.nic_of(name, node);
        let figures = NodeFigures {
            state: node.state,
            cpics: CpicCounts::of(index.on_node(name.as_str()).map(|(_, cpic)| cpic)),
            primary: primaries.get(name.as_str()).copied().unwrap_or_default(),
            azure_eips: nic.map(|nic| nic.egress_count),
            azure_lbs: nic.map(|nic| nic.pooled_count),
            subnet_size: node.subnet_size,
            cloud_limit: node.cloud_limit,
        };
        (name.clone(), figures)
    });
    nodes.collect()
}
