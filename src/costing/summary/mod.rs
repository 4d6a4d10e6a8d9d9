//! One cluster's day, summarised by namespace, node and labels. Plain functions over data.

mod billed;
mod builder;
mod categories;
mod labels;
mod machines;
mod pods;
mod storage;
pub mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use billed::Billed;
pub use builder::Builder;
pub use categories::{Categories, PLATFORM};
pub use labels::{LabelRules, Labels, VM_LABEL};

use crate::base::calendar::{Day, Hours};
use crate::base::money::Money;
pub use crate::costing::matching::{NETWORK_UNATTRIBUTED, STORAGE_UNATTRIBUTED, WORKER_UNALLOCATED};

pub const PLATFORM_UNALLOCATED: &str = "Platform unallocated";
pub const GPU_UNALLOCATED: &str = "GPU unallocated";

const GIB: f64 = (1u64 << 30) as f64;

pub type Text = Arc<str>;

#[derive(Debug)]
pub struct Summary {
    pub day: Day,
    /// The hours that have pod rows.
    pub hours: Hours,
    pub cluster_capacity: Capacity,
    pub lines: Vec<Line>,
    /// Sorted by name, like all that follows.
    pub nodes: Vec<Node>,
    /// Each namespace of the label report, with its own labels whether they are kept or not.
    pub namespaces: BTreeMap<Text, Labels>,
    pub vms: Vec<Vm>,
    pub gpus: Vec<GpuUse>,
    pub categories: Categories,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DataSource {
    #[default]
    Pod,
    Storage,
    Gpu,
}

/// Something that uses resources or bears cost. It becomes one row for its usage and one for each charge.
#[derive(Debug, Clone, Default)]
pub struct Line {
    pub data_source: DataSource,
    pub namespace: Text,
    pub category: Option<i32>,
    pub node: Option<Text>,
    pub resource_id: Option<Text>,
    pub volume: Option<Volume>,
    pub labels: Option<Labels>,
    /// The virtual machine that runs in these pods, or that mounts this claim.
    pub vm: Option<Text>,
    pub capacity: Option<Capacity>,
    /// The node's role and architecture, on its unallocated line.
    pub machine: Option<(&'static str, Option<Text>)>,
    pub usage: Option<Usage>,
    pub charges: Vec<Charge>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Volume {
    /// Empty for a volume without a claim.
    pub claim: Text,
    pub name: Text,
    pub storage_class: Text,
    pub csi_handle: Option<Text>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Capacity {
    pub cores: f64,
    pub core_hours: f64,
    pub gibibytes: f64,
    pub gibibyte_hours: f64,
}

#[derive(Debug, Clone, Copy)]
pub enum Usage {
    Pod {
        cpu: Quantities,
        memory: Quantities,
    },
    Storage(StorageUsage),
    /// A GPU that no rate prices, so that it is still listed.
    Gpu,
}

/// In core-hours or GiB-hours.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Quantities {
    pub usage: f64,
    pub request: f64,
    pub effective: f64,
    pub limit: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct StorageUsage {
    pub gibibytes: f64,
    pub capacity_months: f64,
    pub request_months: f64,
    pub usage_months: f64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Charge {
    /// `cost_model_rate_type`; `None` for cloud cost.
    pub rate_type: Option<&'static str>,
    pub monthly_type: Option<&'static str>,
    pub currency: Text,
    pub cpu: Money,
    pub memory: Money,
    pub volume: Money,
    pub gpu: Money,
    pub distributed: Money,
    pub cloud: Option<Box<CloudCost>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CloudCost {
    pub raw: Money,
    pub markup: Money,
    pub gigabytes_in: Option<f64>,
    pub gigabytes_out: Option<f64>,
    pub billed: Option<Billed>,
}

#[derive(Debug)]
pub struct Node {
    pub name: Text,
    pub capacity: Capacity,
    /// Its own labels in its last hour, whether they are kept or not.
    pub labels: Labels,
    /// The hours that have a row in the label report.
    pub labelled_hours: Hours,
    /// Its Pod lines, with the unallocated one last. Empty if it ran no pod.
    pub lines: Vec<usize>,
}

#[derive(Debug)]
pub struct Vm {
    pub namespace: Text,
    pub name: Text,
    pub lines: Vec<usize>,
    pub hours: f64,
    /// What only the VM report knows: the cores requested, and the last node.
    pub reported: Option<(f64, Text)>,
}

#[derive(Debug)]
pub struct GpuUse {
    pub node: Text,
    pub namespace: Text,
    pub uuid: Text,
    pub vendor: Text,
    pub model: Text,
    pub seconds: f64,
    /// The slices used, of how many. A dedicated GPU is 1 of 1.
    pub slices: (f64, f64),
    pub attributes: Labels,
}

impl Line {
    pub fn cpu(&self) -> Quantities {
        if let Some(Usage::Pod { cpu, .. }) = self.usage {
            cpu
        } else {
            Quantities::default()
        }
    }

    pub fn memory(&self) -> Quantities {
        if let Some(Usage::Pod { memory, .. }) = self.usage {
            memory
        } else {
            Quantities::default()
        }
    }

    pub fn storage(&self) -> StorageUsage {
        if let Some(Usage::Storage(storage)) = self.usage {
            storage
        } else {
            StorageUsage::default()
        }
    }
}

impl Charge {
    /// Everything but what distribution moves.
    pub fn total(&self) -> Money {
        let cloud = self
            .cloud
            .as_ref()
            .map_or(Money::ZERO, |cloud| cloud.raw + cloud.markup);
        cloud + self.cpu + self.memory + self.volume + self.gpu
    }
}

impl Summary {
    /// Adds a line that only bears cost, and returns its position.
    pub fn add_line(&mut self, line: Line) -> usize {
        self.lines.push(Line {
            category: self.categories.of(&line.namespace),
            ..line
        });
        self.lines.len() - 1
    }
}
