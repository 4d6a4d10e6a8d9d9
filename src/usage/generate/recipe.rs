//! The shape and size of a generated payload.

use crate::base::ids::ClusterId;
use crate::tables::reports::ReportType;

/// What to generate. One seed is one cluster: payloads that overlap repeat their rows, as the operator's do.
#[derive(Debug, Clone)]
pub struct Recipe {
    pub nodes: u32,
    /// Pods in the whole cluster at any one time.
    pub pods: u32,
    /// The first hour, counted from the epoch.
    pub start: i64,
    pub hours: u32,
    pub seed: u64,
    /// `None` for a UUID made from the seed.
    pub cluster_id: Option<ClusterId>,
    /// Empty for all six.
    pub reports: Vec<ReportType>,
    /// Cuts the pod report into this many parts, and writes one payload for each CSV.
    pub split: Option<u32>,
    /// Writes as operators before 1.2 did.
    pub legacy: bool,
}

impl Recipe {
    /// A day of all reports, from an hour counted since the epoch.
    pub fn new(seed: u64, nodes: u32, pods: u32, start: i64) -> Self {
        Self {
            nodes,
            pods,
            start,
            hours: 24,
            seed,
            cluster_id: None,
            reports: Vec::new(),
            split: None,
            legacy: false,
        }
    }

    pub(super) fn has(&self, report: ReportType) -> bool {
        let is_recent = matches!(report, ReportType::VmUsage | ReportType::GpuUsage);
        (self.reports.is_empty() || self.reports.contains(&report)) && !(self.legacy && is_recent)
    }
}
