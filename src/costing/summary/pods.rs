//! Pod lines: the pod report summed by node, namespace and labels.

use foldhash::HashMap;

use super::instances::Instances;
use super::label_sets::{DayLabels, Interner, TextId};
use super::label_store::SetId;
use super::labels::{Text, VM_LABEL};
use super::line::SummaryLine;
use super::nodes::NodeFacts;
use super::pod_groups::{GroupKey, Groups};
use super::pod_lines::pod_lines;
use crate::base::calendar::Hours;
use crate::base::error::Result;
use crate::tables::hourly::Batch;
use crate::tables::reports::{EffectiveUsage, ReportType};

pub struct Pods {
    rule: EffectiveUsage,
    /// The hours that have rows.
    pub hours: Hours,
    groups: Groups,
    nodes: HashMap<TextId, NodeFacts>,
    instances: Instances,
    /// Where the virtual machines' pods ran, and those that are followed.
    pub placements: HashMap<NamespacedName, Vec<Placement>>,
}

/// Names a pod, a claim or a virtual machine.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamespacedName {
    pub namespace: Text,
    pub name: Text,
}

impl NamespacedName {
    pub fn new(namespace: &Text, name: &Text) -> Self {
        Self {
            namespace: namespace.clone(),
            name: name.clone(),
        }
    }
}

/// A pod's time on one machine, with one set of its own labels.
pub struct Placement {
    pub node: Text,
    pub resource_id: Text,
    pub vm: Option<Text>,
    labels: SetId,
    pub hours: Hours,
}

/// The positions of the report's columns.
struct PodColumns {
    node: usize,
    namespace: usize,
    pod: usize,
    resource_id: usize,
    node_role: usize,
    labels: usize,
    cores: usize,
    bytes: usize,
    core_seconds: usize,
    byte_seconds: usize,
    measures: [usize; 6],
}

impl PodColumns {
    fn find() -> Self {
        let at = |name| ReportType::PodUsage.position(name);
        Self {
            node: at("node"),
            namespace: at("namespace"),
            pod: at("pod"),
            resource_id: at("resource_id"),
            node_role: at("node_role"),
            labels: at("pod_labels"),
            cores: at("node_capacity_cpu_cores"),
            bytes: at("node_capacity_memory_bytes"),
            core_seconds: at("node_capacity_cpu_core_seconds"),
            byte_seconds: at("node_capacity_memory_byte_seconds"),
            measures: [
                at("pod_usage_cpu_core_seconds"),
                at("pod_request_cpu_core_seconds"),
                at("pod_limit_cpu_core_seconds"),
                at("pod_usage_memory_byte_seconds"),
                at("pod_request_memory_byte_seconds"),
                at("pod_limit_memory_byte_seconds"),
            ],
        }
    }
}

impl Pods {
    pub fn new(rule: EffectiveUsage) -> Self {
        Self {
            rule,
            hours: Hours::default(),
            groups: Groups::default(),
            nodes: HashMap::default(),
            instances: Instances::default(),
            placements: HashMap::default(),
        }
    }

    /// Asks to remember where a pod runs. It must come before the pod's rows.
    pub fn follow(&mut self, namespace: &Text, name: &Text) {
        self.placements
            .entry(NamespacedName::new(namespace, name))
            .or_default();
    }

    /// How many pod lines the day has at most.
    pub fn most_lines(&self) -> usize {
        self.groups.list.len() + self.nodes.len()
    }

    /// About how much memory it takes, apart from the groups that become lines.
    pub fn bytes(&self) -> usize {
        /// Mostly the hourly capacities of the node and of its machines.
        const BYTES_PER_NODE: usize = 6 * 1024;
        const BYTES_PER_PLACED_POD: usize = 192;
        self.nodes.len() * BYTES_PER_NODE + self.placements.len() * BYTES_PER_PLACED_POD
    }

    /// Adds rows of the pod report. A pod that is on no node uses nothing, and is left out.
    pub fn add(&mut self, batch: &Batch, labels: &mut DayLabels) {
        let columns = PodColumns::find();
        for run in batch.runs() {
            let node_name = run.text(columns.node);
            if node_name.is_empty() {
                continue;
            }
            let namespace_name = run.text(columns.namespace);
            let interner = &mut labels.interner;
            let node = interner.text_id(node_name);
            let namespace = interner.text_id(namespace_name);
            let resource_id = interner.text_id(run.text(columns.resource_id));
            let own_labels = interner.set(run.text(columns.labels));
            let node_labels = labels.nodes.of(node_name);
            let namespace_labels = labels.namespaces.of(namespace_name);
            let core_seconds = run.size(columns.core_seconds);
            let byte_seconds = run.size(columns.byte_seconds);
            let facts = self.nodes.entry(node).or_default();
            facts.record_pod(namespace_name, run.text(columns.node_role));

            let mut hours = Hours::default();
            // Labels seldom change within a day, so the group is looked up only when they do.
            let mut current_sets = None;
            let mut group = 0;
            for (hour, measures) in run.rows(columns.measures) {
                hours.insert(hour);
                facts.record_capacity(hour, core_seconds, byte_seconds);
                let label_sets = [node_labels.at(hour), namespace_labels.at(hour), own_labels];
                if current_sets != Some(label_sets) {
                    current_sets = Some(label_sets);
                    group = self.groups.position(GroupKey {
                        node,
                        resource_id,
                        namespace,
                        label_sets,
                    });
                    let sums = &mut self.groups.list[group].sums;
                    sums.record_size(run.size(columns.cores), run.size(columns.bytes));
                }
                self.groups.list[group].sums.add_row(self.rule, measures);
            }
            self.hours = self.hours.union(hours);
            let node = interner.text_of(node);
            let resource_id = interner.text_of(resource_id);
            self.instances
                .record(node, resource_id, hours, core_seconds, byte_seconds);

            let name = run.text(columns.pod);
            let vm = interner.sets().reported_value(own_labels, VM_LABEL);
            if vm.is_some() || self.is_followed(interner.text_of(namespace), name, interner) {
                let placement = Placement {
                    node: node.clone(),
                    resource_id: resource_id.clone(),
                    vm,
                    labels: own_labels,
                    hours,
                };
                let name = interner.text(name);
                self.place(NamespacedName::new(interner.text_of(namespace), &name), placement);
            }
        }
    }

    fn is_followed(&self, namespace: &Text, name: &str, interner: &Interner) -> bool {
        let name = interner.known_text(name);
        name.is_some_and(|name| {
            self.placements
                .contains_key(&NamespacedName::new(namespace, name))
        })
    }

    fn place(&mut self, pod: NamespacedName, new: Placement) {
        let placements = self.placements.entry(pod).or_default();
        let alike = placements.iter_mut().find(|known| {
            known.node == new.node && known.resource_id == new.resource_id && known.labels == new.labels
        });
        match alike {
            Some(known) => known.hours = known.hours.union(new.hours),
            None => {
                // Most pods have one, and a vector would make room for four.
                placements.reserve_exact(1);
                placements.push(new);
            }
        }
    }

    /// A pod's own labels in an hour, or in the nearest one that it has a row for.
    pub fn own_labels(&self, pod: &NamespacedName, hour: usize, interner: &Interner) -> SetId {
        let placements = self.placements.get(pod).into_iter().flatten();
        let nearest = placements.min_by_key(|placement| {
            let distance = placement.hours.iter().map(|other| other.abs_diff(hour)).min();
            // The labels decide a tie, because the order of the rows must not.
            (distance, interner.sets().reported_pairs(placement.labels))
        });
        nearest.map(|placement| placement.labels).unwrap_or_default()
    }

    /// Turns the sums into lines. What it knows of the pods' places stays.
    pub fn take_lines(&mut self, labels: &DayLabels) -> Result<Vec<SummaryLine>> {
        let groups = std::mem::take(&mut self.groups).list;
        pod_lines(groups, &self.nodes, &self.instances, labels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::costing::fixtures::{namespace_labels, node_labels, pod, summarize, summarize_by, two_nodes};
    use crate::costing::summary::line::{Capacity, ResourceHours};

    fn figures(hours: ResourceHours) -> [f64; 3] {
        [hours.usage, hours.request, hours.effective]
    }

    #[test]
    fn effective_usage_is_taken_hour_by_hour() {
        let rows = [
            pod("shop", "w").during(0..12).cpu(36.0, 12.0),
            pod("shop", "w").during(12..24).cpu(6.0, 24.0),
        ];
        let cpu = |rule| figures(summarize_by(rule, &rows).lines[0].cpu());
        assert_eq!(cpu(EffectiveUsage::Max), [42.0, 36.0, 60.0]);
        assert_eq!(cpu(EffectiveUsage::Min), [42.0, 36.0, 18.0]);
    }

    #[test]
    fn each_node_ends_with_what_its_pods_left_over() {
        let summary = summarize(&two_nodes());
        let lines: Vec<_> = summary
            .lines
            .iter()
            .map(|line| (&*line.namespace, figures(line.cpu()), figures(line.memory())))
            .collect();
        let expected = [
            ("openshift-etcd", [12.0, 24.0, 24.0], [192.0, 96.0, 192.0]),
            ("Platform unallocated", [84.0, 72.0, 72.0], [576.0, 672.0, 576.0]),
            ("batch", [96.0, 24.0, 96.0], [48.0, 288.0, 288.0]),
            ("shop", [24.0, 48.0, 48.0], [96.0, 48.0, 96.0]),
            ("Worker unallocated", [72.0, 120.0, 48.0], [624.0, 432.0, 384.0]),
        ];
        assert_eq!(lines, expected);
    }

    #[test]
    fn an_overcommitted_node_has_a_negative_rest_and_no_limit() {
        let summary = summarize(&[pod("shop", "w").cpu(24.0, 240.0)]);
        assert_eq!(figures(summary.lines[1].cpu()), [168.0, -48.0, -48.0]);
        assert_eq!(summary.lines[1].cpu().limit, None);
    }

    #[test]
    fn capacity_counts_once_for_each_hour_that_has_a_pod() {
        let summary = summarize(&[
            pod("shop", "w").during(0..6),
            pod("batch", "w").during(3..9),
            pod("shop", "small").during(0..2).on_node_of(2.0, 4.0),
            pod("pending", ""),
        ]);
        let expected = Capacity {
            cores: 8.0 + 2.0,
            core_hours: 8.0 * 9.0 + 2.0 * 2.0,
            gibibytes: 32.0 + 4.0,
            gibibyte_hours: 32.0 * 9.0 + 4.0 * 2.0,
        };
        assert_eq!(summary.cluster_capacity, expected);
        assert_eq!(summary.node("w").unwrap().capacity.core_hours, 72.0);
        assert_eq!(summary.hours.count(), 9);
    }

    #[test]
    fn a_row_has_its_own_hours_labels_with_the_pod_over_the_namespace_over_the_node() {
        let summary = summarize(&[
            node_labels("w", r#"{"a": "early", "b": "node"}"#).during(0..6),
            node_labels("w", r#"{"a": "late", "b": "node"}"#).during(6..24),
            namespace_labels("shop", r#"{"b": "namespace", "c": "namespace"}"#),
            pod("shop", "w").labelled(r#"{"c": "pod"}"#).cpu(24.0, 0.0),
        ]);
        let lines: Vec<_> = summary.lines[..2]
            .iter()
            .map(|line| (line.labels.as_ref().unwrap().json(), line.cpu().usage))
            .collect();
        let expected = [
            (r#"{"a": "early", "b": "namespace", "c": "pod"}"#, 6.0),
            (r#"{"a": "late", "b": "namespace", "c": "pod"}"#, 18.0),
        ];
        assert_eq!(lines, expected.map(|(json, usage)| (json.to_owned(), usage)));
    }

    #[test]
    fn sets_that_merge_into_the_same_labels_are_one_line_in_the_order_of_their_json() {
        let summary = summarize(&[
            namespace_labels("shop", r#"{"a": "2"}"#),
            pod("shop", "w").labelled(r#"{"a": "3"}"#).cpu(24.0, 0.0),
            pod("shop", "w").labelled(r#"{"a": "2"}"#).cpu(48.0, 0.0),
            pod("shop", "w").labelled(r#"{"a": "1"}"#).cpu(12.0, 0.0),
            pod("shop", "w").cpu(48.0, 0.0),
        ]);
        let usage: Vec<f64> = summary.lines.iter().map(|line| line.cpu().usage).collect();
        assert_eq!(usage, [12.0, 96.0, 24.0, 60.0]);
    }
}
