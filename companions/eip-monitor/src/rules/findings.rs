//! Where EgressIP objects and CloudPrivateIPConfigs disagree.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use serde::Serialize;

use super::CpicIndex;
use crate::snapshot::{Cpic, Placement, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    NodeMismatch,
    MissingInEip,
    MissingInCpic,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::NodeMismatch => "node_mismatch",
            Self::MissingInEip => "missing_in_eip",
            Self::MissingInCpic => "missing_in_cpic",
        }
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub object: String,
    pub eip_node: Option<String>,
    #[serde(flatten)]
    pub request: Request,
}

/// An address and what its CPIC says, if it has one.
#[derive(Debug, PartialEq, Serialize)]
pub struct Request {
    pub address: IpAddr,
    pub cpic_node: Option<String>,
    pub cpic_status_node: Option<String>,
    pub cpic_reason: Option<String>,
    pub cpic_message: Option<String>,
}

impl Request {
    pub(super) fn new(address: IpAddr, cpic: Option<&Cpic>) -> Self {
        let condition = cpic.and_then(Cpic::condition);
        Self {
            address,
            cpic_node: cpic.and_then(|cpic| cpic.requested_node.clone()),
            cpic_status_node: cpic.and_then(|cpic| cpic.attached_node.clone()),
            cpic_reason: condition.and_then(|condition| condition.reason.clone()),
            cpic_message: condition.and_then(|condition| condition.message.clone()),
        }
    }

    /// For example "asks for w2 (CloudResponsePending, still attached to w1)".
    pub fn describe(&self) -> String {
        let mut details = self
            .cpic_reason
            .clone()
            .unwrap_or_else(|| "no answer yet".to_owned());
        if let Some(attached) = &self.cpic_status_node
            && self.cpic_status_node != self.cpic_node
        {
            details += &format!(", still attached to {attached}");
        }
        format!(
            "asks for {} ({details})",
            self.cpic_node.as_deref().unwrap_or("no node")
        )
    }
}

impl Finding {
    pub fn cause(&self) -> String {
        let placed = self.eip_node.as_deref().unwrap_or_default();
        match self.kind {
            FindingKind::NodeMismatch => {
                format!("placed on {placed}, but its CPIC {}", self.request.describe())
            }
            FindingKind::MissingInCpic => format!("placed on {placed}, but no CPIC asks the cloud for it"),
            FindingKind::MissingInEip => format!("not placed, but its CPIC {}", self.request.describe()),
        }
    }
}

/// Each object's findings, in order of address and with at most one for an address, and the orphans.
pub(super) fn find(snapshot: &Snapshot, index: &CpicIndex) -> (Vec<Vec<Finding>>, Vec<Request>) {
    let mut findings = Vec::with_capacity(snapshot.objects.len());
    let mut placed = HashSet::with_capacity(snapshot.cpics.len());
    let mut owners = HashMap::with_capacity(snapshot.cpics.len());
    let mut reported = HashSet::new();

    for (position, (name, object)) in snapshot.objects.iter().enumerate() {
        for address in object.configured.iter().flatten() {
            owners.entry(address).or_insert((position, name, object));
        }
        findings.push(Vec::new());
        for Placement { address, node } in &object.placements {
            placed.insert(address);
            let cpic = index.get(*address);
            let kind = match cpic.and_then(|cpic| cpic.requested_node.as_ref()) {
                Some(requested) if requested == node => continue,
                Some(_) => FindingKind::NodeMismatch,
                None => FindingKind::MissingInCpic,
            };
            if reported.insert(address) {
                let eip_node = Some(node.clone());
                let request = Request::new(*address, cpic);
                findings[position].push(Finding {
                    kind,
                    object: name.clone(),
                    eip_node,
                    request,
                });
            }
        }
    }

    let mut orphans = Vec::new();
    for (address, cpic) in &snapshot.cpics {
        if cpic.requested_node.is_none() || placed.contains(address) {
            continue;
        }
        let request = Request::new(*address, Some(cpic));
        match owners.get(address) {
            None => orphans.push(request),
            // A node hosts one address of an object, so a full owner has nowhere to place another.
            Some((_, _, owner)) if owner.placements.len() >= snapshot.nodes.len() => {}
            Some(&(position, name, _)) => {
                let kind = FindingKind::MissingInEip;
                findings[position].push(Finding {
                    kind,
                    object: name.clone(),
                    eip_node: None,
                    request,
                });
            }
        }
    }

    for own in &mut findings {
        own.sort_unstable_by_key(|finding| finding.request.address);
    }
    (findings, orphans)
}
