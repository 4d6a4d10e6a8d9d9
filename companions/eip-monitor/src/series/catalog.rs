//! The one list of series, from which logs, JSON, Prometheus and charts all draw.

use crate::rules::{AzureTotal, FaultKind, FindingKind, NodeFigures, Sample};
use crate::snapshot::NodeName;

pub const EVENTS: &str = "status_event";

pub struct Series<Of> {
    pub name: &'static str,
    pub title: &'static str,
    /// `None` is unknown.
    pub value: fn(&Of) -> Option<f64>,
}

const fn series<Of>(name: &'static str, title: &'static str, value: fn(&Of) -> Option<f64>) -> Series<Of> {
    Series { name, title, value }
}

fn count(count: usize) -> Option<f64> {
    Some(count as f64)
}

const ALWAYS_LOGGED: &[Series<Sample>] = &[
    series("ocp_eips_configured", "Configured addresses", |sample| {
        count(sample.configured())
    }),
    series("ocp_eips_assigned", "Placed addresses", |sample| {
        count(sample.assigned())
    }),
    series("ocp_eips_unassigned", "Unplaced addresses", |sample| {
        Some(sample.configured() as f64 - sample.assigned() as f64)
    }),
    series("ocp_cpic_success", "Successful CPICs", |sample| {
        count(sample.cpics.success)
    }),
    series("ocp_cpic_pending", "Pending CPICs", |sample| {
        count(sample.cpics.pending)
    }),
    series("ocp_cpic_error", "Failed CPICs", |sample| {
        count(sample.cpics.error)
    }),
    series(
        "malfunctioning_eip_objects_count",
        "Objects with a mismatch",
        |sample| count(sample.malfunctioning()),
    ),
    series("overcommitted_eip_objects_count", "Surplus addresses", |sample| {
        count(sample.surplus())
    }),
    series("critical_eip_objects_count", "Critical objects", |sample| {
        count(sample.critical())
    }),
    series(
        "cluster_summary_total_primary_eips",
        "Primary addresses",
        |sample| count(sample.over_nodes(|node| node.primary)),
    ),
    series(
        "cluster_summary_total_secondary_eips",
        "Secondary addresses",
        |sample| count(sample.over_nodes(NodeFigures::secondary)),
    ),
    series(
        "cluster_summary_total_assigned_eips",
        "Addresses on nodes",
        |sample| count(sample.assigned_on_nodes()),
    ),
    series(
        "cluster_summary_total_azure_eips",
        "Addresses on Azure NICs",
        |sample| match sample.azure {
            AzureTotal::Known(total) => count(total),
            AzureTotal::Off | AzureTotal::Unknown(_) => None,
        },
    ),
    series("cluster_summary_node_count", "Egress nodes", |sample| {
        count(sample.nodes.len())
    }),
    series(
        "cluster_summary_avg_eips_per_node",
        "Average addresses per node",
        |sample| Some(sample.average_per_node()),
    ),
    series("eip_faults_unplaced", FaultKind::Unplaced.title(), |sample| {
        count(sample.fault_count(FaultKind::Unplaced)?)
    }),
    series("eip_faults_not_in_spec", FaultKind::NotInSpec.title(), |sample| {
        count(sample.fault_count(FaultKind::NotInSpec)?)
    }),
    series(
        "eip_faults_unconfirmed",
        FaultKind::Unconfirmed.title(),
        |sample| count(sample.fault_count(FaultKind::Unconfirmed)?),
    ),
    series(
        "eip_faults_attached_elsewhere",
        FaultKind::AttachedElsewhere.title(),
        |sample| count(sample.fault_count(FaultKind::AttachedElsewhere)?),
    ),
    series(
        "eip_faults_node_not_ready",
        FaultKind::NodeNotReady.title(),
        |sample| count(sample.fault_count(FaultKind::NodeNotReady)?),
    ),
    series(
        "eip_faults_missing_on_nic",
        FaultKind::MissingOnNic.title(),
        |sample| count(sample.fault_count(FaultKind::MissingOnNic)?),
    ),
    series(
        "eip_faults_unexpected_on_nic",
        FaultKind::UnexpectedOnNic.title(),
        |sample| count(sample.fault_count(FaultKind::UnexpectedOnNic)?),
    ),
    series(
        "eip_faults_no_working_address",
        FaultKind::NoWorkingAddress.title(),
        |sample| count(sample.fault_count(FaultKind::NoWorkingAddress)?),
    ),
    series(
        "eip_faults_settling",
        "Faults that do not count against health yet",
        |sample| count(sample.settling_count()),
    ),
];

/// Mismatches are normal while addresses move, so they are logged only once nothing moves any more.
const MISMATCHES: &[Series<Sample>] = &[
    series("eip_cpic_mismatches_total", "Mismatches", |sample| {
        count(sample.findings.len())
    }),
    series(
        "eip_cpic_mismatches_node_mismatch",
        "Addresses placed and requested on different nodes",
        |sample| count(sample.mismatches(FindingKind::NodeMismatch)),
    ),
    series(
        "eip_cpic_mismatches_missing_in_eip",
        "Addresses requested but not placed",
        |sample| count(sample.mismatches(FindingKind::MissingInEip)),
    ),
    series(
        "eip_cpic_mismatches_missing_in_cpic",
        "Addresses placed but not requested",
        |sample| count(sample.mismatches(FindingKind::MissingInCpic)),
    ),
];

pub const PER_NODE: &[Series<NodeFigures>] = &[
    series("ocp_cpic_success", "Successful CPICs", |node| {
        count(node.cpics.success)
    }),
    series("ocp_cpic_pending", "Pending CPICs", |node| {
        count(node.cpics.pending)
    }),
    series("ocp_cpic_error", "Failed CPICs", |node| count(node.cpics.error)),
    series("ocp_eip_primary", "Primary addresses", |node| count(node.primary)),
    series("ocp_eip_secondary", "Secondary addresses", |node| {
        count(node.secondary())
    }),
    series("ocp_eip_assigned", "Assigned addresses", |node| {
        count(node.assigned())
    }),
    series("azure_eips", "Addresses on the Azure NIC", |node| {
        count(node.azure_eips?)
    }),
    series("azure_lbs", "Addresses in a load balancer pool", |node| {
        count(node.azure_lbs?)
    }),
    series("capacity_capacity", "Subnet size", |node| {
        Some(node.subnet_size? as f64)
    }),
    series("capacity_cloud_limit", "Cloud address limit", |node| {
        Some(node.cloud_limit?.into())
    }),
    series(
        "capacity_free",
        "Further addresses that the cloud takes",
        |node| Some(node.headroom()? as f64),
    ),
    series(
        "capacity_placeable",
        "Further addresses that the annotation allows",
        |node| Some(node.headroom_by_annotation()? as f64),
    ),
];

pub fn cluster() -> impl Iterator<Item = &'static Series<Sample>> {
    ALWAYS_LOGGED.iter().chain(MISMATCHES)
}

/// Whether addresses are on the move.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Moving,
    /// The run has stalled, or is complete with something wrong.
    AtRest,
}

pub fn logged(phase: Phase) -> impl Iterator<Item = &'static Series<Sample>> {
    ALWAYS_LOGGED
        .iter()
        .chain(if phase == Phase::AtRest { MISMATCHES } else { &[] })
}

pub fn cluster_series(name: &str) -> Option<&'static Series<Sample>> {
    cluster().find(|series| series.name == name)
}

pub fn node_series(name: &str) -> Option<&'static Series<NodeFigures>> {
    PER_NODE.iter().find(|series| series.name == name)
}

pub fn file_stem(name: &str, node: Option<&NodeName>) -> String {
    // A file name has 255 bytes. The header inside carries the whole node name.
    node.map_or_else(|| name.to_owned(), |node| format!("{node:.200}_{name}"))
}

/// The series that a file belongs to, and the node if its name has one.
pub fn classify(stem: &str) -> Option<(&'static str, Option<NodeName>)> {
    let with_nodes = |name: &str| match name {
        // The second is how aro-eip-toolkit names a node's events.
        EVENTS | "status_event_event" => Some(EVENTS),
        name => Some(node_series(name)?.name),
    };
    if let Some(name) = cluster_series(stem)
        .map(|series| series.name)
        .or_else(|| with_nodes(stem))
    {
        return Some((name, None));
    }
    let (node, suffix) = stem.split_once('_')?;
    Some((with_nodes(suffix)?, Some(NodeName::parse(node)?)))
}
