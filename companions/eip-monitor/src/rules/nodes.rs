//! The figures of each labelled node.

use std::collections::BTreeMap;

use super::{CpicCounts, ObjectFigures};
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

pub(super) fn figures(snapshot: &Snapshot, objects: &[ObjectFigures]) -> BTreeMap<NodeName, NodeFigures> {
    let mut nodes = BTreeMap::new();
    for (name, node) in &snapshot.nodes {
        let nic = snapshot.nic_of(name, node);
        let figures = NodeFigures {
            state: node.state,
            cpics: CpicCounts::default(),
            primary: 0,
            azure_eips: nic.map(|nic| nic.egress_count),
            azure_lbs: nic.map(|nic| nic.pooled_count),
            subnet_size: node.subnet_size,
            cloud_limit: node.cloud_limit,
        };
        nodes.insert(name.clone(), figures);
    }
    for cpic in snapshot.cpics.values() {
        if let Some(node) = cpic.requested_node.as_deref().and_then(|name| nodes.get_mut(name)) {
            cpic.outcomes().for_each(|outcome| node.cpics.add(outcome));
        }
    }
    for object in objects {
        if let Some(node) = object.primary_node.as_deref().and_then(|name| nodes.get_mut(name)) {
            node.primary += 1;
        }
    }
    nodes
}
