//! Virtual machines and GPUs. They add no usage lines, and are read for their prices.

use std::collections::BTreeMap;

use super::labels::Pool;
use super::pods::Pods;
use super::{DataSource, GpuUse, Labels, Line, Text, Vm};
use crate::base::calendar::Hours;
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;

#[derive(Default)]
pub(super) struct Machines {
    /// By namespace and name.
    vms: BTreeMap<(Text, Text), ReportedVm>,
    /// By namespace and claim.
    vm_of_claim: BTreeMap<(Text, Text), Text>,
    /// By node, namespace, pod, GPU, MIG instance and MIG profile.
    gpus: BTreeMap<[Text; 6], (GpuUse, Total)>,
}

#[derive(Default)]
struct ReportedVm {
    /// The greatest of each hour, since the report repeats a machine for each of its disks.
    uptime: [f64; 24],
    cores: f64,
    last_seen: (usize, Text),
}

impl Machines {
    pub fn add_vms(&mut self, batch: &Batch, pool: &mut Pool) {
        let at = |name| ReportType::VmUsage.position(name);
        let names = ["namespace", "vm_name", "node", "vm_persistentvolumeclaim_name"].map(at);
        let (cores, uptime) = (at("vm_cpu_request_cores"), at("vm_uptime_total_seconds"));
        for run in batch.runs().filter(|run| !run.text(names[1]).is_empty()) {
            let [namespace, name, node, claim] = names.map(|column| pool.text(run.text(column)));
            if !claim.is_empty() {
                self.vm_of_claim.insert((namespace.clone(), claim), name.clone());
            }
            let vm = self.vms.entry((namespace, name)).or_default();
            vm.cores = vm.cores.max(run.size(cores));
            for (hour, [seconds]) in run.rows([uptime]) {
                vm.uptime[hour] = vm.uptime[hour].max(seconds);
                vm.last_seen = (hour, node.clone()).max(vm.last_seen.clone());
            }
        }
    }

    pub fn add_gpus(&mut self, batch: &Batch, pool: &mut Pool) {
        let at = |name| ReportType::GpuUsage.position(name);
        let identity = [
            "node",
            "namespace",
            "pod",
            "gpu_uuid",
            "mig_instance_id",
            "mig_profile",
        ]
        .map(at);
        let uptime = at("gpu_pod_uptime");
        for run in batch.runs() {
            let key = identity.map(|column| pool.text(run.text(column)));
            let (_, seconds) = self.gpus.entry(key.clone()).or_insert_with(|| {
                let [node, namespace, _, uuid, instance, profile] = key;
                let (text, size) = (|name| run.text(at(name)), |name| run.size(at(name)));
                let number = |name| {
                    Some(size(name))
                        .filter(|&size| size > 0.0)
                        .map_or(String::new(), |size| size.to_string())
                };
                let slices = Some((size("mig_slice_count"), size("gpu_max_slices")))
                    .filter(|&(used, all)| used > 0.0 && all > 0.0);
                let attributes = [
                    ("gpu-model", text("gpu_model_name").to_owned()),
                    ("gpu-vendor", text("gpu_vendor_name").to_owned()),
                    ("gpu-memory-mib", number("gpu_memory_capacity_mib")),
                    (
                        "gpu-mode",
                        if profile.is_empty() { "dedicated" } else { "MIG" }.to_owned(),
                    ),
                    ("gpu-uuid", uuid.to_string()),
                    ("gpu-max-slices", number("gpu_max_slices")),
                    ("mig-profile", profile.to_string()),
                    ("mig-slice-count", number("mig_slice_count")),
                    ("mig-strategy", text("mig_strategy").to_owned()),
                    ("mig-memory-mib", number("mig_memory_capacity_mib")),
                    ("mig-instance-id", instance.to_string()),
                ];
                let attributes = Labels::of(attributes.into_iter().filter(|(_, value)| !value.is_empty()));
                let (vendor, model) = (text("gpu_vendor_name").into(), text("gpu_model_name").into());
                (
                    GpuUse {
                        node,
                        namespace,
                        uuid,
                        vendor,
                        model,
                        seconds: 0.0,
                        slices: slices.unwrap_or((1.0, 1.0)),
                        attributes,
                    },
                    Total::default(),
                )
            });
            run.rows([uptime]).for_each(|(_, [term])| seconds.add(term));
        }
    }

    pub fn vm_of_claim(&self, namespace: &Text, claim: &Text) -> Option<Text> {
        self.vm_of_claim.get(&(namespace.clone(), claim.clone())).cloned()
    }

    /// One for each namespace and name, however many lines it has.
    pub fn vms(&self, lines: &[Line], pods: &Pods) -> Vec<Vm> {
        let mut found: BTreeMap<(Text, Text), (Vec<usize>, Hours)> = self
            .vms
            .keys()
            .map(|key| (key.clone(), Default::default()))
            .collect();
        for (index, line) in lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.data_source == DataSource::Pod)
        {
            if let Some(name) = &line.vm {
                found
                    .entry((line.namespace.clone(), name.clone()))
                    .or_default()
                    .0
                    .push(index);
            }
        }
        for ((namespace, _), placement) in pods
            .placements
            .iter()
            .flat_map(|(pod, all)| all.iter().map(move |each| (pod, each)))
        {
            if let Some((_, hours)) = placement
                .vm
                .as_ref()
                .and_then(|name| found.get_mut(&(namespace.clone(), name.clone())))
            {
                *hours = hours.union(placement.hours);
            }
        }
        let vms = found.into_iter().map(|(key, (lines, pod_hours))| {
            let reported = self.vms.get(&key);
            let hours = reported.map_or(pod_hours.count().into(), |vm| Total::of(vm.uptime) / 3600.0);
            Vm {
                namespace: key.0,
                name: key.1,
                lines,
                hours,
                reported: reported.map(|vm| (vm.cores, vm.last_seen.1.clone())),
            }
        });
        vms.collect()
    }

    pub fn gpus(self) -> Vec<GpuUse> {
        self.gpus
            .into_values()
            .map(|(gpu, seconds)| GpuUse {
                seconds: seconds.value(),
                ..gpu
            })
            .collect()
    }
}
