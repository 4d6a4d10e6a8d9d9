//! Takes a day's hourly rows, report by report, and makes its summary.

use std::collections::{BTreeMap, BTreeSet};

use super::categories::Categories;
use super::day::{DaySummary, SummaryNode};
use super::gpus::Gpus;
use super::label_sets::DayLabels;
use super::label_store::LabelStore;
use super::labels::{LabelRules, Text};
use super::line::{Capacity, SummaryLine};
use super::merged_labels::Labels;
use super::pods::Pods;
use super::storage::Volumes;
use super::vms::Vms;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::total::Total;
use crate::tables::TextStore;
use crate::tables::hourly::Batch;
use crate::tables::reports::{EffectiveUsage, ReportType};

pub struct SummaryBuilder {
    labels: DayLabels,
    pods: Pods,
    volumes: Volumes,
    vms: Vms,
    gpus: Gpus,
}

impl SummaryBuilder {
    /// The order in which a summary's inputs name the reports. Its fingerprint depends on it.
    pub const ORDER: [ReportType; 6] = [
        ReportType::NodeLabels,
        ReportType::NamespaceLabels,
        ReportType::PodUsage,
        ReportType::StorageUsage,
        ReportType::VmUsage,
        ReportType::GpuUsage,
    ];

    /// The order in which to add the reports. Pods come last: they look up the labels, and only the places
    /// of those that another report names are kept.
    pub const READING_ORDER: [ReportType; 6] = [
        ReportType::NodeLabels,
        ReportType::NamespaceLabels,
        ReportType::StorageUsage,
        ReportType::VmUsage,
        ReportType::GpuUsage,
        ReportType::PodUsage,
    ];

    /// `label_texts` is where the summary keeps its label sets.
    pub fn new(rule: EffectiveUsage, label_rules: &LabelRules, label_texts: TextStore) -> Self {
        Self {
            labels: DayLabels::new(LabelStore::new(label_rules.clone(), label_texts)),
            pods: Pods::new(rule),
            volumes: Volumes::default(),
            vms: Vms::default(),
            gpus: Gpus::default(),
        }
    }

    pub fn add(&mut self, report: ReportType, batch: &Batch) {
        match report {
            ReportType::NodeLabels => self.labels.add_nodes(batch),
            ReportType::NamespaceLabels => self.labels.add_namespaces(batch),
            ReportType::PodUsage => self.pods.add(batch, &mut self.labels),
            ReportType::StorageUsage => self.volumes.add(batch, &mut self.labels.interner, &mut self.pods),
            ReportType::VmUsage => self.vms.add(batch, &mut self.labels.interner),
            ReportType::GpuUsage => self.gpus.add(batch, &mut self.labels.interner, &mut self.pods),
        }
    }

    /// How many lines of usage the rows so far will give, roughly.
    pub fn expected_lines(&self) -> usize {
        self.pods.most_lines() + self.volumes.count()
    }

    /// About how much memory the rows so far take at most, here or as lines without charges.
    pub fn bytes(&self) -> usize {
        let reports = self.pods.bytes() + self.volumes.bytes() + self.vms.bytes() + self.gpus.bytes();
        self.expected_lines() * size_of::<SummaryLine>() + reports + self.labels.bytes()
    }

    /// The day's usage, before any cost.
    pub fn finish(mut self, day: Day, categories: &Categories) -> Result<DaySummary> {
        let mut lines = self.pods.take_lines(&self.labels)?;
        lines.reserve_exact(self.volumes.count());
        self.volumes
            .add_lines(day, &self.labels, &self.pods, &self.vms, &mut lines);
        assign_categories(&mut lines, categories);
        let nodes = nodes_of(&lines, &self.labels);
        let summary = DaySummary {
            day,
            hours: self.pods.hours,
            cluster_capacity: total_capacity(&nodes),
            nodes,
            namespaces: namespaces_of(&self.labels),
            vms: self.vms.finish(&lines, &self.labels, &self.pods),
            gpus: self.gpus.finish(&self.labels, &self.pods),
            categories: categories.clone(),
            label_sets: self.labels.interner.sets().clone(),
            lines,
        };
        summary.check_labels()?;
        Ok(summary)
    }
}

fn assign_categories(lines: &mut [SummaryLine], categories: &Categories) {
    let mut by_namespace = foldhash::HashMap::default();
    for line in lines {
        line.category = *by_namespace
            .entry(line.namespace.clone())
            .or_insert_with(|| categories.of(&line.namespace));
    }
}

/// Every node that has labels or a line, sorted by name.
fn nodes_of(lines: &[SummaryLine], labels: &DayLabels) -> Vec<SummaryNode> {
    let mut names: BTreeSet<&Text> = labels.nodes.names().collect();
    names.extend(lines.iter().filter_map(|line| line.node.as_ref()));

    let mut nodes = BTreeMap::new();
    for name in names {
        let hourly = labels.nodes.of(name);
        let node = SummaryNode {
            name: name.clone(),
            capacity: Capacity::default(),
            labels: labels.interner.with_all_keys(hourly.last()),
            labelled_hours: hourly.reported,
            lines: Vec::new(),
        };
        nodes.insert(name, node);
    }
    for (position, line) in lines.iter().enumerate() {
        if let Some(capacity) = line.capacity
            && let Some(name) = &line.node
            && let Some(node) = nodes.get_mut(name)
        {
            // The unallocated line comes last, and has the node's greatest size.
            node.capacity = capacity;
            node.lines.push(position);
        }
    }
    nodes.into_values().collect()
}

fn total_capacity(nodes: &[SummaryNode]) -> Capacity {
    Capacity {
        cores: Total::of(nodes.iter().map(|node| node.capacity.cores)),
        core_hours: Total::of(nodes.iter().map(|node| node.capacity.core_hours)),
        gibibytes: Total::of(nodes.iter().map(|node| node.capacity.gibibytes)),
        gibibyte_hours: Total::of(nodes.iter().map(|node| node.capacity.gibibyte_hours)),
    }
}

fn namespaces_of(labels: &DayLabels) -> BTreeMap<Text, Labels> {
    let mut namespaces = BTreeMap::new();
    for name in labels.namespaces.names() {
        let last_set = labels.namespaces.of(name).last();
        namespaces.insert(name.clone(), labels.interner.merge(&[last_set]));
    }
    namespaces
}
