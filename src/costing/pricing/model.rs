//! A cost model, as it is stored.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::money::Money;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub name: String,
    pub currency: String,
    pub markup_percent: Money,
    pub distribution: Distribution,
    pub rates: Vec<Rate>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub metric: Metric,
    pub cost_type: CostType,
    pub price: Price,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Price {
    Flat(Money),
    Tag(TagPrice),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TagPrice {
    pub key: String,
    pub values: BTreeMap<String, Money>,
    /// For a value that is not listed.
    pub default: Option<Money>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CostType {
    Infrastructure,
    Supplementary,
}

impl CostType {
    pub const ALL: [Self; 2] = [Self::Infrastructure, Self::Supplementary];

    pub fn name(self) -> &'static str {
        match self {
            Self::Infrastructure => "Infrastructure",
            Self::Supplementary => "Supplementary",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DistributionType {
    #[default]
    Cpu,
    Memory,
    /// Unattributed storage goes by requested GiB-months, and the rest by CPU.
    Pvc,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution {
    pub distribution_type: DistributionType,
    pub platform_cost: bool,
    pub worker_cost: bool,
    pub network_unattributed: bool,
    pub storage_unattributed: bool,
    pub gpu_unallocated: bool,
}

impl Distribution {
    pub const WITHOUT_MODEL: Self = Self {
        distribution_type: DistributionType::Cpu,
        platform_cost: false,
        worker_cost: false,
        network_unattributed: true,
        storage_unattributed: true,
        gpu_unallocated: false,
    };
}

impl Default for Distribution {
    fn default() -> Self {
        Self {
            platform_cost: true,
            worker_cost: true,
            network_unattributed: false,
            storage_unattributed: false,
            ..Self::WITHOUT_MODEL
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    CpuCoreUsagePerHour,
    CpuCoreRequestPerHour,
    CpuCoreEffectiveUsagePerHour,
    MemoryGbUsagePerHour,
    MemoryGbRequestPerHour,
    MemoryGbEffectiveUsagePerHour,
    StorageGbUsagePerMonth,
    StorageGbRequestPerMonth,
    NodeCoreCostPerHour,
    ClusterCoreCostPerHour,
    ClusterCostPerHour,
    NodeCostPerMonth,
    NodeCoreCostPerMonth,
    ClusterCostPerMonth,
    PvcCostPerMonth,
    VmCostPerMonth,
    VmCostPerHour,
    VmCoreCostPerMonth,
    VmCoreCostPerHour,
    ProjectPerMonth,
    GpuCostPerMonth,
}

impl Metric {
    pub fn all() -> impl Iterator<Item = Self> {
        [
            Self::CpuCoreUsagePerHour,
            Self::CpuCoreRequestPerHour,
            Self::CpuCoreEffectiveUsagePerHour,
            Self::MemoryGbUsagePerHour,
            Self::MemoryGbRequestPerHour,
            Self::MemoryGbEffectiveUsagePerHour,
            Self::StorageGbUsagePerMonth,
            Self::StorageGbRequestPerMonth,
            Self::NodeCoreCostPerHour,
            Self::ClusterCoreCostPerHour,
            Self::ClusterCostPerHour,
            Self::NodeCostPerMonth,
            Self::NodeCoreCostPerMonth,
            Self::ClusterCostPerMonth,
            Self::PvcCostPerMonth,
            Self::VmCostPerMonth,
            Self::VmCostPerHour,
            Self::VmCoreCostPerMonth,
            Self::VmCoreCostPerHour,
            Self::ProjectPerMonth,
            Self::GpuCostPerMonth,
        ]
        .into_iter()
    }

    pub fn name(self) -> String {
        crate::base::json::name_of(&self)
    }

    pub fn default_cost_type(self) -> CostType {
        if self <= Self::StorageGbRequestPerMonth {
            CostType::Supplementary
        } else {
            CostType::Infrastructure
        }
    }
}

impl Model {
    /// The label keys that its tag rates read. A GPU rate's key is a vendor, not a label.
    pub fn priced_keys(&self) -> BTreeSet<String> {
        let by_label = self
            .rates
            .iter()
            .filter(|rate| rate.metric != Metric::GpuCostPerMonth);
        by_label
            .filter_map(|rate| {
                if let Price::Tag(tag) = &rate.price {
                    Some(tag.key.clone())
                } else {
                    None
                }
            })
            .collect()
    }
}
