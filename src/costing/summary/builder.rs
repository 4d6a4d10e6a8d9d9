//! Takes a day's hourly rows, report by report, and ends in its summary.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::labels::{HourlyLabels, Pool};
use super::machines::Machines;
use super::pods::Pods;
use super::storage::Volumes;
use super::{Capacity, Categories, LabelRules, Node, Summary, Text};
use crate::base::calendar::Day;
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::{EffectiveUsage, ReportType};

/// What the usage reports look up.
pub(super) struct Context<'a> {
    pub pool: Pool<'a>,
    pub nodes: HashMap<Text, HourlyLabels>,
    pub namespaces: HashMap<Text, HourlyLabels>,
}

pub(super) fn labels_of(labelled: &HashMap<Text, HourlyLabels>, name: &str) -> HourlyLabels {
    labelled.get(name).copied().unwrap_or_default()
}

pub struct Builder<'a> {
    context: Context<'a>,
    pods: Pods,
    volumes: Volumes,
    machines: Machines,
}

impl<'a> Builder<'a> {
    /// Later reports look things up in earlier ones.
    pub const ORDER: [ReportType; 6] = [
        ReportType::NodeLabels,
        ReportType::NamespaceLabels,
        ReportType::PodUsage,
        ReportType::StorageUsage,
        ReportType::VmUsage,
        ReportType::GpuUsage,
    ];

    pub fn new(rule: EffectiveUsage, labels: &'a LabelRules) -> Self {
        let context = Context {
            pool: Pool::new(labels),
            nodes: HashMap::default(),
            namespaces: HashMap::default(),
        };
        Self {
            context,
            pods: Pods::new(rule),
            volumes: Volumes::default(),
            machines: Machines::default(),
        }
    }

    pub fn add(&mut self, report: ReportType, batch: &Batch) {
        let Context {
            pool,
            nodes,
            namespaces,
        } = &mut self.context;
        let (labelled, name) = match report {
            ReportType::NodeLabels => (nodes, "node"),
            ReportType::NamespaceLabels => (namespaces, "namespace"),
            ReportType::PodUsage => return self.pods.add(batch, &mut self.context),
            ReportType::StorageUsage => return self.volumes.add(batch, pool),
            ReportType::VmUsage => return self.machines.add_vms(batch, pool),
            ReportType::GpuUsage => return self.machines.add_gpus(batch, pool),
        };
        for run in batch.runs() {
            let hourly = labelled
                .entry(pool.text(run.text(report.position(name))))
                .or_default();
            let set = pool.set(run.text(report.position(report.distinguishing_column())));
            run.rows([]).for_each(|(hour, [])| hourly.report(hour, set));
        }
    }

    pub fn finish(self, day: Day, categories: &Categories) -> Summary {
        let Self {
            context,
            pods,
            volumes,
            machines,
        } = self;
        let mut lines = pods.lines(&context);
        lines.extend(volumes.lines(day, &context, &pods, &machines));
        let mut category_of = BTreeMap::new();
        for line in &mut lines {
            line.category = *category_of
                .entry(line.namespace.clone())
                .or_insert_with(|| categories.of(&line.namespace));
        }

        let names: BTreeSet<&Text> = context
            .nodes
            .keys()
            .chain(lines.iter().filter_map(|line| line.node.as_ref()))
            .collect();
        let node = |name: &Text| {
            let labels = labels_of(&context.nodes, name);
            let (labels, labelled_hours) = (context.pool.merge(&labels.sets[23..], true), labels.reported);
            Node {
                name: name.clone(),
                capacity: Capacity::default(),
                labels,
                labelled_hours,
                lines: Vec::new(),
            }
        };
        let mut nodes: BTreeMap<Text, Node> =
            names.into_iter().map(|name| (name.clone(), node(name))).collect();
        for (index, line) in lines.iter().enumerate() {
            if let (Some(node), Some(capacity)) = (
                line.node.as_ref().and_then(|name| nodes.get_mut(name)),
                line.capacity,
            ) {
                // The unallocated line comes last, and has the node's greatest size.
                node.capacity = capacity;
                node.lines.push(index);
            }
        }
        let total = |of: fn(&Capacity) -> f64| Total::of(nodes.values().map(|node| of(&node.capacity)));
        let cluster_capacity = Capacity {
            cores: total(|capacity| capacity.cores),
            core_hours: total(|capacity| capacity.core_hours),
            gibibytes: total(|capacity| capacity.gibibytes),
            gibibyte_hours: total(|capacity| capacity.gibibyte_hours),
        };
        let namespaces = context
            .namespaces
            .iter()
            .map(|(name, labels)| (name.clone(), context.pool.merge(&labels.sets[23..], true)));
        Summary {
            day,
            hours: pods.hours,
            cluster_capacity,
            nodes: nodes.into_values().collect(),
            namespaces: namespaces.collect(),
            vms: machines.vms(&lines, &pods),
            gpus: machines.gpus(),
            categories: categories.clone(),
            lines,
        }
    }
}
