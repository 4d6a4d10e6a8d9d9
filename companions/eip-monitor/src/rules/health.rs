//! Health and completion.

use super::{AzureTotal, Sample};
use crate::snapshot::EGRESS_LABEL;

/// The numbers are those of monitoring plugins, and serve as exit codes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Healthy = 0,
    Warning = 1,
    Critical = 2,
    Unknown = 3,
}

impl Health {
    pub fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Warning => "warning",
            Self::Critical => "critical",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub accept_overcommit: bool,
}

#[derive(Debug)]
pub struct Verdict {
    pub health: Health,
    /// Everything that stands between this sample and healthy, worst first.
    pub reasons: Vec<String>,
    /// Every address that can be assigned is. That does not imply healthy.
    pub complete: bool,
}

impl Verdict {
    pub fn of(sample: &Sample, policy: Policy) -> Self {
        let counted = |count: usize, what: &str| (count > 0).then(|| format!("{what}: {count}"));
        let confirmed = sample.cpics.success;
        let on_nodes = sample.assigned_on_nodes();
        let has_nowhere_to_go = sample.nodes.is_empty() && sample.configured() > 0;
        let azure_objection = azure_objection(sample);

        let expected = sample.expected_assignable();
        let complete = sample.assigned() == expected
            && confirmed == expected
            && azure_objection.is_none()
            && !has_nowhere_to_go;

        let critical = [
            counted(sample.critical(), "EgressIP objects with no sound placement"),
            counted(sample.cpics.error, "CPICs that the cloud refused"),
        ];
        let warnings = [
            counted(sample.malfunctioning(), "EgressIP objects with a mismatch"),
            counted(sample.surplus(), "addresses beyond one for each node")
                .filter(|_| !policy.accept_overcommit),
            (confirmed != on_nodes)
                .then(|| format!("successful CPICs: {confirmed}, but addresses on egress nodes: {on_nodes}")),
            azure_objection,
        ];
        let health = if critical.iter().any(Option::is_some) {
            Health::Critical
        } else if warnings.iter().any(Option::is_some) {
            Health::Warning
        } else {
            Health::Healthy
        };

        let mut reasons: Vec<_> = critical.into_iter().chain(warnings).flatten().collect();
        if has_nowhere_to_go && health != Health::Healthy {
            reasons.push(format!("no node has the label {EGRESS_LABEL}"));
        }
        Self {
            health,
            reasons,
            complete,
        }
    }
}

fn azure_objection(sample: &Sample) -> Option<String> {
    let confirmed = sample.cpics.success;
    match &sample.azure {
        AzureTotal::Off => None,
        AzureTotal::Known(total) if *total == 0 || *total == confirmed => None,
        AzureTotal::Known(total) => Some(format!(
            "successful CPICs: {confirmed}, but addresses on Azure NICs: {total}"
        )),
        AzureTotal::Unknown(cause) => Some(format!("Azure is unknown: {cause}")),
    }
}
