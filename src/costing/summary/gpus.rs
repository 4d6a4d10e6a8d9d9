//! The GPU report, summed for each pod and GPU. Pricing makes the lines.

use std::collections::BTreeMap;

use super::day::{GpuSlices, GpuUse};
use super::label_sets::Interner;
use super::labels::{Labels, Text};
use crate::base::total::Total;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;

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

/// A GPU as its first row describes it, and the uptime of all its rows. A number that is not known is 0.
struct ReportedGpu {
    vendor: Text,
    model: Text,
    memory_mib: f64,
    max_slices: f64,
    mig_strategy: Text,
    mig_slices: f64,
    mig_memory_mib: f64,
    seconds: Total,
}

impl Gpus {
    pub fn add(&mut self, batch: &Batch, interner: &mut Interner) {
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
            let gpu = self.0.entry(key).or_insert_with(|| ReportedGpu {
                vendor: text("gpu_vendor_name"),
                model: text("gpu_model_name"),
                memory_mib: run.size(at("gpu_memory_capacity_mib")),
                max_slices: run.size(at("gpu_max_slices")),
                mig_strategy: text("mig_strategy"),
                mig_slices: run.size(at("mig_slice_count")),
                mig_memory_mib: run.size(at("mig_memory_capacity_mib")),
                seconds: Total::default(),
            });
            for (_, [seconds]) in run.rows([at("gpu_pod_uptime")]) {
                gpu.seconds.add(seconds);
            }
        }
    }

    pub fn finish(self) -> Vec<GpuUse> {
        let mut uses = Vec::new();
        for (key, gpu) in self.0 {
            uses.push(GpuUse {
                attributes: gpu.attributes(&key),
                slices: gpu.slices(),
                seconds: gpu.seconds.value(),
                node: key.node,
                namespace: key.namespace,
                uuid: key.uuid,
                vendor: gpu.vendor,
                model: gpu.model,
            });
        }
        uses
    }
}

impl ReportedGpu {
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

    /// What is known of the GPU, as the labels of its line.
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
