//! Health and completion.

use super::{AzureTotal, FaultKind, Sample};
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

        let mut critical = Vec::new();
        critical.extend(counted(
            sample.critical(),
            "EgressIP objects with no sound placement",
        ));
        critical.extend(counted(sample.cpics.error, "CPICs that the cloud refused"));

        let mut warnings = Vec::new();
        warnings.extend(counted(
            sample.malfunctioning(),
            "EgressIP objects with a mismatch",
        ));
        if !policy.accept_overcommit {
            warnings.extend(counted(sample.surplus(), "addresses beyond one for each node"));
        }
        if confirmed != on_nodes {
            warnings.push(format!(
                "successful CPICs: {confirmed}, but addresses on egress nodes: {on_nodes}"
            ));
        }
        warnings.extend(azure_objection);

        for kind in FaultKind::ALL {
            let lasting = sample
                .faults
                .iter()
                .filter(|fault| fault.kind == kind && !fault.settling);
            let reasons = if kind == FaultKind::NoWorkingAddress {
                &mut critical
            } else {
                &mut warnings
            };
            reasons.extend(counted(lasting.count(), &format!("{} faults", kind.name())));
        }

        let health = if !critical.is_empty() {
            Health::Critical
        } else if !warnings.is_empty() {
            Health::Warning
        } else {
            Health::Healthy
        };
        let mut reasons = [critical, warnings].concat();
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
