//! Turns the groups of the pod report into lines, in the table's order.

use foldhash::HashMap;

use super::instances::Instances;
use super::label_sets::{DayLabels, TextId};
use super::label_store::Layers;
use super::labels::{Text, VM_LABEL};
use super::line::{BYTES_PER_GIB, Capacity, InstanceUsage, SummaryLine};
use super::merged_labels::LongLabels;
use super::nodes::NodeFacts;
use super::pod_groups::{Group, PodSums};
use crate::base::error::Result;

/// The memory of this many groups is given back at once.
const GROUPS_FREED_TOGETHER: usize = 8 * 1024;

/// The lines, node by node. Each node's end with its unallocated line.
pub fn pod_lines(
    mut groups: Vec<Group>,
    nodes: &HashMap<TextId, NodeFacts>,
    instances: &Instances,
    labels: &DayLabels,
) -> Result<Vec<SummaryLine>> {
    let interner = &labels.interner;
    // Backwards, so that the list can shrink from its end while the lines grow.
    let rank = interner.ranking();
    groups.sort_unstable_by_key(|group| std::cmp::Reverse((rank(group.key.node), rank(group.key.namespace))));
    let mut long_labels = LongLabels::default();
    for Group { key, .. } in &groups {
        let bytes = interner.sets().kept_bytes(Layers::of(&key.label_sets));
        long_labels.count(bytes, interner.text_of(key.namespace))?;
    }

    let mut lines = Vec::with_capacity(groups.len() + nodes.len());
    while let Some(node) = groups.last().map(|group| group.key.node) {
        let first = groups.partition_point(|group| group.key.node != node);
        let facts = &nodes[&node];
        let on_node = OnNode {
            name: interner.text_of(node),
            facts,
            core_hours: facts.core_hours(),
            gibibyte_hours: facts.gibibyte_hours(),
            instances,
            labels,
        };
        on_node.add_lines(&Vec::from_iter(groups[first..].iter().rev()), &mut lines)?;
        groups.truncate(first);
        if groups.capacity() - groups.len() >= GROUPS_FREED_TOGETHER {
            groups.shrink_to_fit();
        }
    }
    Ok(lines)
}

struct OnNode<'a> {
    name: &'a Text,
    facts: &'a NodeFacts,
    core_hours: f64,
    gibibyte_hours: f64,
    instances: &'a Instances,
    labels: &'a DayLabels,
}

impl OnNode<'_> {
    /// Takes the node's groups, sorted by namespace.
    fn add_lines(&self, groups: &[&Group], lines: &mut Vec<SummaryLine>) -> Result<()> {
        for in_namespace in groups.chunk_by(|left, right| left.key.namespace == right.key.namespace) {
            if in_namespace.len() == 1 {
                lines.push(self.line_of(in_namespace));
                continue;
            }
            for alike in self.by_merged_labels(in_namespace)? {
                lines.push(self.line_of(&alike));
            }
        }
        lines.push(SummaryLine {
            instances: self.instances.left_over(self.name, self.by_instance(groups)),
            ..self
                .facts
                .unallocated_line(self.name, self.sum_of(groups), self.labels)
        });
        Ok(())
    }

    /// Sorts groups by the JSON of their labels. Different sets can merge into the same, and are then one line.
    fn by_merged_labels<'g>(&self, groups: &[&'g Group]) -> Result<Vec<Vec<&'g Group>>> {
        let interner = &self.labels.interner;
        let mut texts = interner.sets().scratch_texts();
        let mut sorted = Vec::new();
        for &group in groups {
            sorted.push((texts.add(&interner.merge(&group.key.label_sets).json()), group));
        }
        sorted.sort_by(|&(left, _), &(right, _)| texts.get(left).cmp(&texts.get(right)));
        let mut by_labels = Vec::new();
        for alike in sorted.chunk_by(|&(left, _), &(right, _)| texts.get(left) == texts.get(right)) {
            by_labels.push(alike.iter().map(|&(_, group)| group).collect());
        }
        texts.check()?;
        Ok(by_labels)
    }

    fn line_of(&self, alike: &[&Group]) -> SummaryLine {
        let interner = &self.labels.interner;
        let labels = interner.merge(&alike[0].key.label_sets);
        SummaryLine {
            namespace: interner.text_of(alike[0].key.namespace).clone(),
            vm: labels.get(VM_LABEL),
            labels: Some(labels),
            instances: self.by_instance(alike),
            ..self.sum_of(alike)
        }
    }

    fn by_instance(&self, groups: &[&Group]) -> Vec<InstanceUsage> {
        self.instances.usage(self.name, |resource_id| {
            let mut on_it = groups.to_vec();
            on_it.retain(|group| self.resource_id_of(group) == resource_id);
            self.sum_of(&on_it)
        })
    }

    /// A line without a namespace. It has the greatest resource id and node size among the groups.
    fn sum_of(&self, groups: &[&Group]) -> SummaryLine {
        let sums = PodSums::of(groups.iter().copied());
        SummaryLine {
            node: Some(self.name.clone()),
            resource_id: groups
                .iter()
                .map(|group| self.resource_id_of(group))
                .max()
                .cloned(),
            capacity: Some(Capacity {
                cores: sums.cores,
                core_hours: self.core_hours,
                gibibytes: sums.bytes / BYTES_PER_GIB,
                gibibyte_hours: self.gibibyte_hours,
            }),
            usage: Some(sums.usage()),
            ..SummaryLine::default()
        }
    }

    fn resource_id_of(&self, group: &Group) -> &Text {
        self.labels.interner.text_of(group.key.resource_id)
    }
}
