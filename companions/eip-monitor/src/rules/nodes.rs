//! The figures of each labelled node.

use std::collections::{BTreeMap, HashMap};

use super::{CpicCounts, CpicIndex, ObjectFigures, nic_usage};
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
    /// How many more addresses the NIC takes.
    pub nic_room: Option<i64>,
}

impl NodeFigures {
    pub fn secondary(&self) -> usize {
        self.cpics.success.saturating_sub(self.primary)
    }

    pub fn assigned(&self) -> usize {
        self.primary + self.secondary()
    }

    /// How many more addresses the cloud takes.
    ///
    /// The NIC knows best. An older cloud-network-config-controller lowered the annotation's limit by the
    /// egress addresses that the NIC had at the time, and subtracting them again would count them twice.
    pub fn headroom(&self) -> Option<i64> {
        let by_annotation = self.headroom_by_annotation()?;
        Some(self.nic_room.unwrap_or(by_annotation))
    }

    /// How many more addresses OVN-Kubernetes places, as it goes by the annotation alone.
    pub fn headroom_by_annotation(&self) -> Option<i64> {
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
        let egress = nic.map(|nic| nic_usage::egress_configurations(nic, node, index));
        let figures = NodeFigures {
            state: node.state,
            cpics: CpicCounts::of(index.on_node(name.as_str()).map(|(_, cpic)| cpic)),
            primary: primaries.get(name.as_str()).copied().unwrap_or_default(),
            azure_eips: egress.as_ref().map(Vec::len),
            azure_lbs: egress.map(|egress| egress.iter().filter(|config| config.is_pooled).count()),
            nic_room: nic.map(nic_usage::room),
            subnet_size: node.subnet_size,
            cloud_limit: node.cloud_limit,
        };
        (name.clone(), figures)
    });
    nodes.collect()
}
