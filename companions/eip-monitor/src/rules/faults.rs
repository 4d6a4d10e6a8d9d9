//! What is wrong with an address although its EgressIP object and its CPIC do not contradict each other.

use std::collections::HashSet;
use std::net::IpAddr;

use serde::{Serialize, Serializer};

use super::CpicIndex;
use super::nic_differences::{self, NicDifference};
use crate::snapshot::{EgressIp, Outcome, Placement, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    Unplaced,
    NotInSpec,
    Unconfirmed,
    AttachedElsewhere,
    NodeNotReady,
    MissingOnNic,
    UnexpectedOnNic,
    NoWorkingAddress,
}

impl FaultKind {
    pub const ALL: [Self; 8] = [
        Self::NoWorkingAddress,
        Self::Unplaced,
        Self::NotInSpec,
        Self::Unconfirmed,
        Self::AttachedElsewhere,
        Self::NodeNotReady,
        Self::MissingOnNic,
        Self::UnexpectedOnNic,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unplaced => "unplaced",
            Self::NotInSpec => "not_in_spec",
            Self::Unconfirmed => "unconfirmed",
            Self::AttachedElsewhere => "attached_elsewhere",
            Self::NodeNotReady => "node_not_ready",
            Self::MissingOnNic => "missing_on_nic",
            Self::UnexpectedOnNic => "unexpected_on_nic",
            Self::NoWorkingAddress => "no_working_address",
        }
    }

    /// What a count of this kind counts.
    pub const fn title(self) -> &'static str {
        match self {
            Self::Unplaced => "Addresses neither placed nor requested",
            Self::NotInSpec => "Addresses placed but no longer configured",
            Self::Unconfirmed => "Addresses that the cloud has not confirmed",
            Self::AttachedElsewhere => "Addresses attached to another node than requested",
            Self::NodeNotReady => "Addresses on a node that is not ready",
            Self::MissingOnNic => "Addresses missing on their NIC",
            Self::UnexpectedOnNic => "Addresses unexpected on a NIC",
            Self::NoWorkingAddress => "EgressIP objects with no working address",
        }
    }

    pub fn needs_azure(self) -> bool {
        matches!(self, Self::MissingOnNic | Self::UnexpectedOnNic)
    }

    /// Whether the address certainly carries no traffic.
    fn stops_traffic(self) -> bool {
        matches!(
            self,
            Self::AttachedElsewhere | Self::NodeNotReady | Self::MissingOnNic
        )
    }
}

impl Serialize for FaultKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Debug, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub object: Option<String>,
    pub address: Option<IpAddr>,
    pub node: Option<String>,
    pub cause: String,
    /// Still so new that it may be a step of a rollout. It does not count against health yet.
    pub settling: bool,
}

impl Fault {
    pub(super) fn new(kind: FaultKind, object: Option<&str>, address: Option<IpAddr>, cause: String) -> Self {
        Self {
            kind,
            object: object.map(str::to_owned),
            address,
            node: None,
            cause,
            settling: false,
        }
    }

    fn on(self, node: &str) -> Self {
        Self {
            node: Some(node.to_owned()),
            ..self
        }
    }
}

/// In order of object and address, with those of no object first.
pub(super) fn find(snapshot: &Snapshot, index: &CpicIndex, on_nics: &[NicDifference]) -> Vec<Fault> {
    let mut faults: Vec<Fault> = on_nics
        .iter()
        .map(|difference| of_nic(difference, index))
        .collect();
    for (name, object) in &snapshot.objects {
        faults.extend(unplaced(name, object, snapshot, index));
        for placement in &object.placements {
            faults.extend(of_placement(name, object, placement, snapshot, index));
        }
    }

    let stopped = faults.iter().filter(|fault| fault.kind.stops_traffic());
    let stopped: HashSet<IpAddr> = stopped.filter_map(|fault| fault.address).collect();
    for (name, object) in &snapshot.objects {
        let mut sound = object
            .placements
            .iter()
            .filter(|placement| index.agrees_with(placement))
            .peekable();
        // An object without any sound placement is critical already.
        if sound.peek().is_some() && sound.all(|placement| stopped.contains(&placement.address)) {
            let cause = "none of its placed addresses can carry traffic".to_owned();
            faults.push(Fault::new(FaultKind::NoWorkingAddress, Some(name), None, cause));
        }
    }
    faults.sort_by(|one, other| (&one.object, one.address).cmp(&(&other.object, other.address)));
    faults
}

fn of_nic(difference: &NicDifference, index: &CpicIndex) -> Fault {
    let kind = match difference.kind {
        nic_differences::Kind::MissingOnNic => FaultKind::MissingOnNic,
        nic_differences::Kind::UnexpectedOnNic => FaultKind::UnexpectedOnNic,
    };
    let object = index
        .holder_of(difference.address)
        .or(index.object_of(difference.address));
    Fault::new(kind, object, Some(difference.address), difference.cause()).on(difference.node.as_str())
}

fn unplaced(name: &str, object: &EgressIp, snapshot: &Snapshot, index: &CpicIndex) -> Vec<Fault> {
    let placed: HashSet<IpAddr> = object
        .placements
        .iter()
        .map(|placement| placement.address)
        .collect();
    let placed_as_asked = object
        .configured
        .iter()
        .flatten()
        .filter(|address| placed.contains(address));
    let free_nodes = snapshot.nodes.len().saturating_sub(placed_as_asked.count());
    let mut faults = Vec::new();
    // A node hosts one address of an object, so what is left over is surplus.
    if free_nodes == 0 {
        return faults;
    }
    for &entry in &object.configured {
        let cause = match entry {
            None => "an entry of spec.egressIPs is not an IP address".to_owned(),
            Some(address) if placed.contains(&address) => continue,
            Some(address) => match index.holder_of(address) {
                Some(holder) => format!("not placed, as EgressIP {holder} has it"),
                // That is the mismatch `missing_in_eip`.
                None if index.requested_node(address).is_some() => continue,
                None => format!("not placed; egress nodes without an address of this object: {free_nodes}"),
            },
        };
        faults.push(Fault::new(FaultKind::Unplaced, Some(name), entry, cause));
    }
    faults
}

fn of_placement(
    name: &str,
    object: &EgressIp,
    placement: &Placement,
    snapshot: &Snapshot,
    index: &CpicIndex,
) -> Vec<Fault> {
    let Placement { address, node } = placement;
    let mut faults = Vec::new();
    let mut report = |kind, cause| faults.push(Fault::new(kind, Some(name), Some(*address), cause).on(node));

    // The index answers at once, unless several objects list the address.
    let is_listed = index.object_of(*address) == Some(name) || object.configured.contains(&Some(*address));
    if !is_listed {
        report(
            FaultKind::NotInSpec,
            format!("placed on {node}, but spec.egressIPs does not list it"),
        );
    }
    if snapshot
        .nodes
        .get(node.as_str())
        .is_some_and(|host| !host.is_ready)
    {
        report(
            FaultKind::NodeNotReady,
            format!("placed on {node}, which is not ready"),
        );
    }
    if index.agrees_with(placement)
        && let Some(cpic) = index.get(*address)
    {
        if let Some(attached) = cpic.attached_node.as_ref().filter(|attached| *attached != node) {
            report(
                FaultKind::AttachedElsewhere,
                format!("its CPIC asks for {node}, but the cloud attached it to {attached}"),
            );
        } else if !cpic.reports(Outcome::Success) && !cpic.reports(Outcome::Error) {
            report(
                FaultKind::Unconfirmed,
                format!("placed on {node}, but its CPIC has no answer yet"),
            );
        }
    }
    faults
}
