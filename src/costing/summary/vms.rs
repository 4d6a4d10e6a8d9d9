//! Virtual machines. They add no lines, since they run in pods, and are read for their prices.

use std::collections::BTreeMap;

use super::day::VirtualMachine;
use super::label_sets::{DayLabels, Interner};
use super::label_store::SetId;
use super::labels::{Text, VM_LABEL};
use super::line::{DataSource, SECONDS_PER_HOUR, SummaryLine};
use super::merged_labels::Labels;
use super::pods::{NamespacedName, Pods};
use crate::base::calendar::Hours;
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;

#[derive(Default)]
pub struct Vms {
    reported: BTreeMap<NamespacedName, ReportedVm>,
    owners_of_claims: BTreeMap<NamespacedName, Text>,
}

/// What the VM report says about a machine.
#[derive(Default)]
struct ReportedVm {
    /// The greatest of each hour, since the report repeats a machine for each of its disks.
    uptime_seconds: [f64; 24],
    cores: f64,
    last_hour: usize,
    last_node: Text,
    last_labels: SetId,
}

impl ReportedVm {
    fn labels(&self, key: &NamespacedName, labels: &DayLabels) -> Labels {
        let merged = labels.interner.merge(&[
            labels.nodes.of(&self.last_node).at(self.last_hour),
            labels.namespaces.of(&key.namespace).at(self.last_hour),
            self.last_labels,
        ]);
        let name = (Text::from(VM_LABEL), key.name.clone());
        Labels::of(merged.pairs().iter().cloned().chain([name]))
    }
}

/// What the pod report says about a machine.
#[derive(Default)]
struct VmPods {
    lines: Vec<usize>,
    hours: Hours,
}

impl Vms {
    pub fn add(&mut self, batch: &Batch, interner: &mut Interner) {
        let at = |name| ReportType::VmUsage.position(name);
        let namespace = at("namespace");
        let name = at("vm_name");
        let node = at("node");
        let claim = at("vm_persistentvolumeclaim_name");
        let labels = at("vm_labels");
        let cores = at("vm_cpu_request_cores");
        let uptime = at("vm_uptime_total_seconds");
        for run in batch.runs() {
            let name = interner.text(run.text(name));
            if name.is_empty() {
                continue;
            }
            let namespace = interner.text(run.text(namespace));
            let node = interner.text(run.text(node));
            let claim = interner.text(run.text(claim));
            let labels = interner.set(run.text(labels));
            if !claim.is_empty() {
                self.owners_of_claims
                    .insert(NamespacedName::new(&namespace, &claim), name.clone());
            }
            let vm = self
                .reported
                .entry(NamespacedName { namespace, name })
                .or_default();
            let sets = interner.sets();
            vm.cores = vm.cores.max(run.size(cores));
            for (hour, [seconds]) in run.rows([uptime]) {
                vm.uptime_seconds[hour] = vm.uptime_seconds[hour].max(seconds);
                let known = (vm.last_hour, &vm.last_node, sets.reported_pairs(vm.last_labels));
                if (hour, &node, sets.reported_pairs(labels)) > known {
                    vm.last_hour = hour;
                    vm.last_node = node.clone();
                    vm.last_labels = labels;
                }
            }
        }
    }

    /// About how much memory it takes, with the labels that come of it.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_MACHINE: usize = 2 * 1024;
        self.reported.len() * BYTES_PER_MACHINE
    }

    /// The machine that has the claim as a disk.
    pub fn owner_of_claim(&self, namespace: &Text, claim: &Text) -> Option<Text> {
        self.owners_of_claims
            .get(&NamespacedName::new(namespace, claim))
            .cloned()
    }

    /// The machines of both reports, once for each namespace and name however many lines they have.
    pub fn finish(self, lines: &[SummaryLine], labels: &DayLabels, pods: &Pods) -> Vec<VirtualMachine> {
        let mut machines = Vec::new();
        for (key, its_pods) in self.pods_by_machine(lines, pods) {
            let reported = self.reported.get(&key);
            let hours = match reported {
                Some(vm) => Total::of(vm.uptime_seconds) / SECONDS_PER_HOUR,
                None => f64::from(its_pods.hours.count()),
            };
            machines.push(VirtualMachine {
                last_labels: reported.map(|vm| vm.labels(&key, labels)),
                namespace: key.namespace,
                name: key.name,
                lines: its_pods.lines,
                hours,
                cores: reported.map_or(0.0, |vm| vm.cores),
                last_node: reported.map(|vm| vm.last_node.clone()),
            });
        }
        machines
    }

    fn pods_by_machine(&self, lines: &[SummaryLine], pods: &Pods) -> BTreeMap<NamespacedName, VmPods> {
        let mut machines = BTreeMap::new();
        for key in self.reported.keys() {
            machines.insert(key.clone(), VmPods::default());
        }
        for (position, line) in lines.iter().enumerate() {
            if line.data_source == DataSource::Pod
                && let Some(name) = &line.vm
            {
                let key = NamespacedName::new(&line.namespace, name);
                machines.entry(key).or_default().lines.push(position);
            }
        }
        for (pod, placements) in &pods.placements {
            for placement in placements {
                if let Some(name) = &placement.vm
                    && let Some(machine) = machines.get_mut(&NamespacedName::new(&pod.namespace, name))
                {
                    machine.hours = machine.hours.union(placement.hours);
                }
            }
        }
        machines
    }
}
