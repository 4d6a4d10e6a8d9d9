//! The GPU report, summed for each pod, GPU and label set. Pricing makes the lines.

use std::collections::BTreeMap;

use super::day::{GpuSlices, GpuUse};
use super::label_sets::{DayLabels, Interner};
use super::labels::Text;
use super::line::SECONDS_PER_HOUR;
use super::merged_labels::Labels;
use super::mig_profile::MigProfile;
use super::pods::{NamespacedName, Pods};
use crate::base::calendar::Hours;
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;
use crate::usage::reports::gpu::hardware_model;

#[derive(Default)]
pub struct Gpus(BTreeMap<GpuKey, ReportedGpu>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GpuKey {
    node: Text,
    namespace: Text,
    pod: Text,
    uuid: Text,
    mig_instance: Text,
    mig_profile: Text,
}

/// A GPU as its first row describes it, and the uptime of each hour. A number that is not known is 0.
struct ReportedGpu {
    vendor: Text,
    model: Text,
    memory_mib: f64,
    max_slices: f64,
    mig_strategy: Text,
    mig_slices: f64,
    mig_memory_mib: f64,
    /// The hours that have a row.
    hours: Hours,
    seconds: [f64; 24],
}

/// What several pods can use at once.
#[derive(Clone, Copy)]
enum Device {
    MigInstance,
    WholeGpu,
}

impl Device {
    /// Names the device that a pod used. `None` if the report does not tell it from others.
    fn name(self, key: &GpuKey) -> Option<[&str; 3]> {
        match self {
            _ if key.uuid.is_empty() => None,
            Self::MigInstance if key.mig_instance.is_empty() => None,
            Self::MigInstance => Some([&key.node, &key.uuid, &key.mig_instance]),
            Self::WholeGpu => Some([&key.node, &key.uuid, ""]),
        }
    }

    /// The part of the device that a pod takes while it runs.
    fn part_taken(self, gpu: &ReportedGpu) -> f64 {
        match self {
            Self::MigInstance => 1.0,
            Self::WholeGpu => gpu.slices().used / gpu.slices().total,
        }
    }
}

impl Gpus {
    pub fn add(&mut self, batch: &Batch, interner: &mut Interner, pods: &mut Pods) {
        let at = |name| ReportType::GpuUsage.position(name);
        for run in batch.runs() {
            let mut text = |name| interner.text(run.text(at(name)));
            let key = GpuKey {
                node: text("node"),
                namespace: text("namespace"),
                pod: text("pod"),
                uuid: text("gpu_uuid"),
                mig_instance: text("mig_instance_id"),
                mig_profile: text("mig_profile"),
            };
            pods.follow(&key.namespace, &key.pod);
            // The hourly columns for its size are empty if the profile has a suffix.
            let profile = MigProfile::parse(&key.mig_profile);
            let gpu = self.0.entry(key).or_insert_with(|| ReportedGpu {
                vendor: text("gpu_vendor_name"),
                model: hardware_model(&text("gpu_model_name")).into(),
                memory_mib: run.size(at("gpu_memory_capacity_mib")),
                max_slices: run.size(at("gpu_max_slices")),
                mig_strategy: text("mig_strategy"),
                mig_slices: profile.as_ref().map_or(0.0, |profile| f64::from(profile.slices)),
                mig_memory_mib: profile.as_ref().map_or(0.0, MigProfile::mebibytes),
                hours: Hours::default(),
                seconds: [0.0; 24],
            });
            for (hour, [seconds]) in run.rows([at("gpu_pod_uptime")]) {
                gpu.hours.insert(hour);
                gpu.seconds[hour] += seconds;
            }
        }
    }

    /// About how much memory it takes, with the labels and lines that come of it.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_USE: usize = 3 * 1024;
        self.0.len() * BYTES_PER_USE
    }

    pub fn finish(mut self, labels: &DayLabels, pods: &Pods) -> Vec<GpuUse> {
        self.split_shared_time(Device::MigInstance);
        self.split_shared_time(Device::WholeGpu);
        let mut uses = Vec::new();
        for (key, gpu) in &self.0 {
            let attributes = gpu.attributes(key);
            for (pod_labels, seconds) in gpu.seconds_by_labels(key, labels, pods) {
                let pairs = pod_labels.pairs().iter().chain(attributes.pairs());
                uses.push(GpuUse {
                    labels: Labels::of(pairs.cloned()),
                    slices: gpu.slices(),
                    seconds: seconds.value(),
                    node: key.node.clone(),
                    namespace: key.namespace.clone(),
                    uuid: key.uuid.clone(),
                    vendor: gpu.vendor.clone(),
                    model: gpu.model.clone(),
                });
            }
        }
        uses
    }

    /// Where pods report more than an hour of one device in an hour, splits that hour among them by uptime.
    fn split_shared_time(&mut self, device: Device) {
        let mut users_by_device: BTreeMap<[&str; 3], Vec<&mut ReportedGpu>> = BTreeMap::new();
        for (key, gpu) in &mut self.0 {
            if let Some(name) = device.name(key) {
                users_by_device.entry(name).or_default().push(gpu);
            }
        }
        for users in users_by_device.values_mut() {
            for hour in 0..24 {
                let taken = Total::of(users.iter().map(|gpu| gpu.seconds[hour] * device.part_taken(gpu)));
                if taken > SECONDS_PER_HOUR {
                    for gpu in users.iter_mut() {
                        gpu.seconds[hour] = gpu.seconds[hour] * SECONDS_PER_HOUR / taken;
                    }
                }
            }
        }
    }
}

impl ReportedGpu {
    /// The uptime, divided by the labels that the pod had in each hour.
    fn seconds_by_labels(&self, key: &GpuKey, labels: &DayLabels, pods: &Pods) -> Vec<(Labels, Total)> {
        let pod = NamespacedName::new(&key.namespace, &key.pod);
        let mut parts: BTreeMap<String, (Labels, Total)> = BTreeMap::new();
        for hour in self.hours.iter() {
            let merged = labels.interner.merge(&[
                labels.nodes.of(&key.node).at(hour),
                labels.namespaces.of(&key.namespace).at(hour),
                pods.own_labels(&pod, hour, &labels.interner),
            ]);
            let (_, seconds) = parts.entry(merged.json()).or_insert((merged, Total::default()));
            seconds.add(self.seconds[hour]);
        }
        parts.into_values().collect()
    }

    fn slices(&self) -> GpuSlices {
        if self.mig_slices > 0.0 && self.max_slices > 0.0 {
            GpuSlices {
                used: self.mig_slices,
                total: self.max_slices,
            }
        } else {
            GpuSlices::WHOLE
        }
    }

    /// What is known of the GPU, as labels.
    fn attributes(&self, key: &GpuKey) -> Labels {
        let mode = if key.mig_profile.is_empty() {
            "dedicated"
        } else {
            "MIG"
        };
        let attributes = [
            ("gpu-model", self.model.clone()),
            ("gpu-vendor", self.vendor.clone()),
            ("gpu-memory-mib", number_or_empty(self.memory_mib)),
            ("gpu-mode", mode.into()),
            ("gpu-uuid", key.uuid.clone()),
            ("gpu-max-slices", number_or_empty(self.max_slices)),
            ("mig-profile", key.mig_profile.clone()),
            ("mig-slice-count", number_or_empty(self.mig_slices)),
            ("mig-strategy", self.mig_strategy.clone()),
            ("mig-memory-mib", number_or_empty(self.mig_memory_mib)),
            ("mig-instance-id", key.mig_instance.clone()),
        ];
        Labels::of(attributes.into_iter().filter(|(_, value)| !value.is_empty()))
    }
}

fn number_or_empty(number: f64) -> Text {
    if number > 0.0 {
        number.to_string().into()
    } else {
        Text::default()
    }
}
