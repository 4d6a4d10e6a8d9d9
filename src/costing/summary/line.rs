//! A line of the summary: who used what, and where.

use serde::{Deserialize, Serialize};

use super::charge::LineCharge;
use super::labels::Text;
use super::merged_labels::Labels;

pub const BYTES_PER_GIB: f64 = (1u64 << 30) as f64;
pub const SECONDS_PER_HOUR: f64 = 3600.0;

/// Something that uses resources or bears cost. It becomes one row for its usage and one for each charge.
#[derive(Debug, Clone, Default)]
pub struct SummaryLine {
    pub data_source: DataSource,
    pub namespace: Text,
    pub category: Option<i32>,
    pub node: Option<Text>,
    pub resource_id: Option<Text>,
    pub volume: Option<Box<PersistentVolume>>,
    pub labels: Option<Labels>,
    /// The virtual machine that runs in these pods, or that mounts this claim.
    pub vm: Option<Text>,
    /// The node's capacity.
    pub capacity: Option<Capacity>,
    /// Set on a node's unallocated line, and on no other.
    pub machine: Option<Box<Machine>>,
    pub usage: Option<LineUsage>,
    /// Empty unless several machines held the node's name that day.
    pub instances: Vec<InstanceUsage>,
    pub charges: Vec<LineCharge>,
}

impl SummaryLine {
    pub fn is_unallocated(&self) -> bool {
        self.machine.is_some()
    }

    /// The pods' hours of CPU or of memory. They are 0 on a line without pod usage.
    pub fn hours_of(&self, resource: ComputeResource) -> ResourceHours {
        match (self.usage, resource) {
            (Some(LineUsage::Pod { cpu, .. }), ComputeResource::Cpu) => cpu,
            (Some(LineUsage::Pod { memory, .. }), ComputeResource::Memory) => memory,
            _ => ResourceHours::default(),
        }
    }

    pub fn cpu(&self) -> ResourceHours {
        self.hours_of(ComputeResource::Cpu)
    }

    pub fn memory(&self) -> ResourceHours {
        self.hours_of(ComputeResource::Memory)
    }

    /// The volume's usage. It is 0 on a line without storage usage.
    pub fn storage(&self) -> StorageUsage {
        match self.usage {
            Some(LineUsage::Storage(storage)) => storage,
            _ => StorageUsage::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DataSource {
    #[default]
    Pod,
    Storage,
    Gpu,
}

impl DataSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pod => "Pod",
            Self::Storage => "Storage",
            Self::Gpu => "GPU",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ComputeResource {
    Cpu,
    Memory,
}

#[derive(Debug, Clone)]
pub struct PersistentVolume {
    /// Empty for a volume without a claim.
    pub claim: Text,
    pub name: Text,
    pub storage_class: Text,
    pub csi_handle: Option<Text>,
}

/// The size of a node or a cluster, and that size over the hours that it ran.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Capacity {
    pub cores: f64,
    pub core_hours: f64,
    pub gibibytes: f64,
    pub gibibyte_hours: f64,
}

impl Capacity {
    pub fn hours_of(self, resource: ComputeResource) -> f64 {
        match resource {
            ComputeResource::Cpu => self.core_hours,
            ComputeResource::Memory => self.gibibyte_hours,
        }
    }
}

/// A line's effective usage on one machine.
#[derive(Debug, Clone)]
pub struct InstanceUsage {
    pub resource_id: Text,
    pub core_hours: f64,
    pub gibibyte_hours: f64,
}

impl InstanceUsage {
    pub fn hours_of(&self, resource: ComputeResource) -> f64 {
        match resource {
            ComputeResource::Cpu => self.core_hours,
            ComputeResource::Memory => self.gibibyte_hours,
        }
    }
}

/// What sort of machine a node is.
#[derive(Debug, Clone)]
pub struct Machine {
    pub role: NodeRole,
    pub architecture: Option<Text>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeRole {
    Master,
    Infra,
    Worker,
}

impl NodeRole {
    pub const ALL: [Self; 3] = [Self::Master, Self::Infra, Self::Worker];

    pub fn name(self) -> &'static str {
        match self {
            Self::Master => "master",
            Self::Infra => "infra",
            Self::Worker => "worker",
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum LineUsage {
    Pod {
        cpu: ResourceHours,
        memory: ResourceHours,
    },
    Storage(StorageUsage),
    /// Gives a row to a GPU that no rate prices, so that it is still listed.
    Gpu,
}

/// Core-hours or GiB-hours.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ResourceHours {
    pub usage: f64,
    pub request: f64,
    pub effective: f64,
    /// `None` on an unallocated line.
    pub limit: Option<f64>,
}

/// A volume's size, and its GiB-months.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct StorageUsage {
    pub gibibytes: f64,
    pub capacity_months: f64,
    pub request_months: f64,
    pub usage_months: f64,
}
