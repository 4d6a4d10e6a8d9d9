//! What a breakdown asks of the summaries beyond what a report does.

use serde::Serialize;

use super::key::Key;
use crate::base::calendar::Day;

/// Which rows count, and which of their costs and quantities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Hash)]
pub enum Subject {
    /// Every row, with all of its cost.
    Cost,
    /// The workloads' pods, without what is idle.
    Cpu,
    Memory,
    Volumes,
    /// The nodes' data transfer on a cloud bill.
    Network,
    /// The GPU time that projects used.
    Gpus,
    /// The pods and disks of virtual machines, with their share of their projects' overhead.
    Vms,
    /// The label values of pods and volumes.
    Labels,
}

/// How long a time one group covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resolution {
    Daily,
    Monthly,
}

impl Resolution {
    /// The first day of the day's bucket.
    pub fn bucket_of(self, day: Day) -> Day {
        match self {
            Self::Daily => day,
            Self::Monthly => day.month().first_day(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Detail {
    pub subject: Subject,
    pub resolution: Resolution,
    /// The keys whose distinct values each group lists.
    pub listed: Vec<Key>,
    /// Only costs in this currency are added up. With `None`, no costs are.
    pub currency: Option<String>,
}
