//! Pod lines, node capacity, and what is left of it.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::builder::{Context, labels_of};
use super::{
    Capacity, GIB, Labels, Line, PLATFORM_UNALLOCATED, Quantities, Text, Usage, VM_LABEL, WORKER_UNALLOCATED,
};
use crate::base::calendar::Hours;
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::{EffectiveUsage, ReportType};

const REPORT: ReportType = ReportType::PodUsage;

pub(super) struct Pods {
    rule: EffectiveUsage,
    pub hours: Hours,
    /// By namespace, node and the sets of node, namespace and pod labels. Several may merge alike.
    index: HashMap<(Text, Text, [u32; 3]), usize>,
    groups: Vec<Group>,
    nodes: HashMap<Text, NodeFacts>,
    /// Where each pod ran, by namespace and name.
    pub placements: HashMap<(Text, Text), Vec<Placement>>,
}

pub(super) struct Placement {
    pub node: Text,
    pub resource_id: Text,
    pub vm: Option<Text>,
    pub hours: Hours,
}

#[derive(Clone, Default)]
struct Group {
    resource_id: Text,
    cores: f64,
    bytes: f64,
    /// Usage, request, effective and limit seconds, of CPU and of memory.
    seconds: [[Total; 4]; 2],
}

#[derive(Default)]
struct NodeFacts {
    /// The greatest core-seconds and byte-seconds of each hour.
    capacity: [[f64; 2]; 24],
    role: Text,
    runs_api_server: bool,
}

impl Pods {
    pub fn new(rule: EffectiveUsage) -> Self {
        let (hours, index, groups, nodes, placements) = Default::default();
        Self {
            rule,
            hours,
            index,
            groups,
            nodes,
            placements,
        }
    }

    pub fn add(&mut self, batch: &Batch, context: &mut Context) {
        let at = |name: &str| REPORT.position(name);
        let [node, namespace, pod, resource_id, role, labels] = [
            "node",
            "namespace",
            "pod",
            "resource_id",
            "node_role",
            "pod_labels",
        ]
        .map(at);
        let sizes = [
            "cpu_cores",
            "memory_bytes",
            "cpu_core_seconds",
            "memory_byte_seconds",
        ]
        .map(|name| at(&format!("node_capacity_{name}")));
        let measures: [usize; 6] = std::array::from_fn(|index| {
            at(&format!(
                "pod_{}_{}",
                ["usage", "request", "limit"][index % 3],
                ["cpu_core_seconds", "memory_byte_seconds"][index / 3]
            ))
        });
        for run in batch.runs().filter(|run| !run.text(node).is_empty()) {
            let [node, namespace, pod, resource_id] =
                [node, namespace, pod, resource_id].map(|column| context.pool.text(run.text(column)));
            let [cores, bytes, core_seconds, byte_seconds] = sizes.map(|column| run.size(column));
            let own_labels = context.pool.set(run.text(labels));
            let (of_node, of_namespace) = (
                labels_of(&context.nodes, &node).sets,
                labels_of(&context.namespaces, &namespace).sets,
            );
            let facts = self.nodes.entry(node.clone()).or_default();
            facts.runs_api_server |= &*namespace == "openshift-kube-apiserver";
            if *run.text(role) > *facts.role {
                facts.role = run.text(role).into();
            }
            let (mut hours, mut current) = (Hours::default(), None);
            for (hour, seconds) in run.rows(measures) {
                hours.insert(hour);
                facts.capacity[hour] = [
                    facts.capacity[hour][0].max(core_seconds),
                    facts.capacity[hour][1].max(byte_seconds),
                ];
                let sets = [of_node[hour], of_namespace[hour], own_labels];
                let group = match current {
                    Some((known, group)) if known == sets => group,
                    _ => {
                        let next = self.groups.len();
                        let group = *self
                            .index
                            .entry((namespace.clone(), node.clone(), sets))
                            .or_insert(next);
                        self.groups.resize_with(next.max(group + 1), Group::default);
                        self.groups[group].widen(&resource_id, cores, bytes);
                        current.insert((sets, group)).1
                    }
                };
                for (totals, &[usage, request, limit]) in
                    self.groups[group].seconds.iter_mut().zip(seconds.as_chunks().0)
                {
                    totals
                        .iter_mut()
                        .zip([usage, request, self.rule.of(usage, request), limit])
                        .for_each(|(total, term)| total.add(term));
                }
            }
            self.hours = self.hours.union(hours);
            let placements = self.placements.entry((namespace, pod)).or_default();
            match placements
                .iter_mut()
                .find(|known| known.node == node && known.resource_id == resource_id)
            {
                Some(known) => known.hours = known.hours.union(hours),
                None => placements.push(Placement {
                    node,
                    resource_id,
                    vm: context.pool.value(own_labels, VM_LABEL).cloned(),
                    hours,
                }),
            }
        }
    }

    /// Node by node, each ending with its unallocated line.
    pub fn lines(&self, context: &Context) -> Vec<Line> {
        let mut by_node: BTreeMap<&Text, Vec<(&Text, Labels, &Group)>> = BTreeMap::new();
        for ((namespace, node, sets), &group) in &self.index {
            by_node.entry(node).or_default().push((
                namespace,
                context.pool.merge(sets, false),
                &self.groups[group],
            ));
        }
        let mut lines = Vec::with_capacity(self.groups.len() + by_node.len());
        for (node, mut groups) in by_node {
            groups.sort_unstable_by(|left, right| (left.0, left.1.json()).cmp(&(right.0, right.1.json())));
            let facts = &self.nodes[node];
            let capacity_hours =
                [0, 1].map(|resource| Total::of(facts.capacity.map(|hour| hour[resource])) / UNITS[resource]);
            for alike in groups.chunk_by(|left, right| left.0 == right.0 && left.1.json() == right.1.json()) {
                let (namespace, labels, _) = &alike[0];
                let line = Group::sum(alike.iter().map(|group| group.2)).line(node, capacity_hours);
                lines.push(Line {
                    namespace: Text::clone(namespace),
                    vm: labels.get(VM_LABEL).cloned(),
                    labels: Some(labels.clone()),
                    ..line
                });
            }
            lines.push(unallocated(
                Group::sum(groups.iter().map(|group| group.2)).line(node, capacity_hours),
                node,
                facts,
                context,
            ));
        }
        lines
    }
}

/// Seconds in an hour, and byte-seconds in a GiB-hour.
const UNITS: [f64; 2] = [3600.0, 3600.0 * GIB];

impl Group {
    fn widen(&mut self, resource_id: &Text, cores: f64, bytes: f64) {
        if *resource_id > self.resource_id {
            self.resource_id = resource_id.clone();
        }
        (self.cores, self.bytes) = (self.cores.max(cores), self.bytes.max(bytes));
    }

    fn sum<'a>(groups: impl Iterator<Item = &'a Self>) -> Self {
        groups.fold(Self::default(), |mut sum, group| {
            sum.widen(&group.resource_id, group.cores, group.bytes);
            let totals = sum.seconds.as_flattened_mut().iter_mut();
            totals
                .zip(group.seconds.as_flattened())
                .for_each(|(total, part)| total.absorb(*part));
            sum
        })
    }

    fn line(self, node: &Text, [core_hours, gibibyte_hours]: [f64; 2]) -> Line {
        let [cpu, memory] = [0, 1].map(|resource| {
            let [usage, request, effective, limit] =
                self.seconds[resource].map(|total| total.value() / UNITS[resource]);
            Quantities {
                usage,
                request,
                effective,
                limit: Some(limit),
            }
        });
        Line {
            node: Some(node.clone()),
            resource_id: Some(self.resource_id),
            capacity: Some(Capacity {
                cores: self.cores,
                core_hours,
                gibibytes: self.bytes / GIB,
                gibibyte_hours,
            }),
            usage: Some(Usage::Pod { cpu, memory }),
            ..Line::default()
        }
    }
}

/// Capacity less all that the node's pods took, which can be negative.
fn unallocated(taken: Line, node: &str, facts: &NodeFacts, context: &Context) -> Line {
    let label = |key| context.pool.value(labels_of(&context.nodes, node).sets[23], key);
    let role = match &*facts.role {
        "master" => "master",
        "infra" => "infra",
        "" if facts.runs_api_server => "master",
        "" if label("node_role_kubernetes_io").is_some_and(|role| &**role == "infra") => "infra",
        _ => "worker",
    };
    let left = |taken: Quantities, capacity: f64| Quantities {
        usage: capacity - taken.usage,
        request: capacity - taken.request,
        effective: capacity - taken.effective,
        limit: None,
    };
    let capacity = taken.capacity.unwrap_or_default();
    Line {
        namespace: if role == "worker" {
            WORKER_UNALLOCATED
        } else {
            PLATFORM_UNALLOCATED
        }
        .into(),
        machine: Some((role, label("kubernetes_io_arch").cloned())),
        usage: Some(Usage::Pod {
            cpu: left(taken.cpu(), capacity.core_hours),
            memory: left(taken.memory(), capacity.gibibyte_hours),
        }),
        ..taken
    }
}
