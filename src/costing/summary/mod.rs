//! One cluster's day, summarised by namespace, node and labels.

mod builder;
mod categories;
mod charge;
mod columns;
mod day;
mod gpus;
mod instances;
mod label_sets;
mod label_store;
mod labels;
mod line;
mod merged_labels;
mod mig_profile;
mod namespaces;
mod nodes;
mod pod_groups;
mod pod_lines;
mod pods;
mod rate_items;
mod row_groups;
mod rows;
mod storage;
mod vms;

pub use builder::SummaryBuilder;
pub use categories::{Categories, PLATFORM, PLATFORM_NAME};
pub use charge::{
    BillOrigin, ChargeKind, CloudCost, CostColumn, CostType, LineCharge, MatchRule, MonthlyType, Overhead,
    RateCost,
};
pub use day::{DaySummary, GpuUse, SummaryNode, VirtualMachine};
pub use labels::{LabelRules, Text, VM_LABEL};
pub use line::{ComputeResource, DataSource, LineUsage, NodeRole, PersistentVolume, SummaryLine};
pub use merged_labels::Labels;
pub use mig_profile::MigProfile;
pub use namespaces::{
    GPU_UNALLOCATED, NETWORK_UNATTRIBUTED, PLATFORM_UNALLOCATED, STORAGE_UNATTRIBUTED, WORKER_UNALLOCATED,
};
#[cfg(test)]
pub use rate_items::rate_items_as_json;
pub use rate_items::{NamedPrice, RateItem, parse_rate_items};
pub use row_groups::SummaryEncoder;
pub use rows::Owner;
