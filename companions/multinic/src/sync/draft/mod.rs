//! Decides, from what was read, what each node's spec should be. No I/O.

mod progress;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use reqwest::StatusCode;

use super::{Ownership, slots};
use crate::config::{NodeResult, NodeStatus, Selection, Slot};
use crate::http::HttpError;
use crate::node::{
    ErrorCode, Interface, NodeError, NodeSpec, NodeState, Outcome, Progress, SLOTS, Stored, ValidSpec,
    Workload, interface_name, is_label_value,
};
use crate::openstack::{Inventory, Port, Server, Subnet};
use crate::text::printable;

/// The status through which a port passes while Neutron binds it anew, as in a live migration.
const BUILDING: &str = "BUILD";

pub struct Facts<'a> {
    pub selection: &'a Selection,
    pub inventory: &'a Inventory,
    /// The status left by the last pass.
    pub previous: &'a [NodeStatus],
    /// `None` where the workload cluster cannot be read.
    pub workload: Option<&'a Workload>,
    pub ownership: &'a Ownership<'a>,
}

pub struct Draft {
    instance_id: String,
    node_name: Option<String>,
    slots: Vec<Slot>,
    /// `Ok(None)` if the node has no selected port.
    spec: Result<Option<ValidSpec>, NodeError>,
    progress: Option<Progress>,
}

struct SelectedPort<'a> {
    port: &'a Port,
    subnet_rank: usize,
    subnet: &'a Subnet,
    address: &'a str,
}

impl Facts<'_> {
    pub fn drafts(&self) -> Vec<Draft> {
        let ids = self.selection.server_ids.iter().chain(&self.inventory.discovered);
        let previous: HashMap<_, _> = self
            .previous
            .iter()
            .map(|node| (&node.instance_id, node))
            .collect();
        let mut drafts: Vec<Draft> = ids.map(|id| self.draft(id, previous.get(id).copied())).collect();
        fail_shared_names(&mut drafts);
        drafts
    }

    /// A node that is not sent keeps what was known about it, so a passing fault renames nothing.
    fn draft(&self, id: &str, previous: Option<&NodeStatus>) -> Draft {
        let mut draft = Draft {
            instance_id: id.to_owned(),
            node_name: previous.and_then(|node| node.node_name.clone()),
            slots: previous.map(|node| node.slots.clone()).unwrap_or_default(),
            spec: Ok(None),
            progress: None,
        };
        draft.spec = self.fill_in(&mut draft);
        draft
    }

    /// Records what is learnt on the way in `draft`, and returns its spec.
    fn fill_in(&self, draft: &mut Draft) -> Result<Option<ValidSpec>, NodeError> {
        let id = &draft.instance_id;
        self.ownership.check_server(id)?;
        let server = self.server(id)?;
        let name = node_name(self.selection, server);
        draft.node_name = Some(printable(name));
        self.check_project(id, server)?;

        if let Some(mismatch) = self
            .workload
            .and_then(|workload| progress::mismatch(workload, name, id))
        {
            draft.progress = Some(Progress::new(NodeState::NodeMismatch, &mismatch));
            return Err(NodeError::new(ErrorCode::ClaimedElsewhere, &mismatch));
        }
        let claim = self.ownership.claim(name, id, self.workload)?;
        let Some(spec) = self.build(id, name, &mut draft.slots)? else {
            return Ok(None);
        };
        draft.progress = Some(progress::of(self.workload, &spec));
        Ok(Some(spec.with_claim(claim)?))
    }

    /// Nova may show another project's server, while Neutron lists none of its ports.
    fn check_project(&self, id: &str, server: &Server) -> Result<(), NodeError> {
        let configured = &self.inventory.project_id;
        match &server.tenant_id {
            Some(actual) if actual != configured && !self.inventory.ports.contains_key(id) => {
                let message = format!("it is in project {actual}, but credentials.projectID is {configured}");
                Err(NodeError::new(ErrorCode::ServerNotFound, &message))
            }
            _ => Ok(()),
        }
    }

    fn server(&self, id: &str) -> Result<&Server, NodeError> {
        let (code, message) = match self.inventory.servers.get(id) {
            Some(Ok(server)) => return Ok(server),
            Some(Err(HttpError::Status(StatusCode::NOT_FOUND))) => {
                (ErrorCode::ServerNotFound, "Nova has no such server".to_owned())
            }
            Some(Err(error)) => (ErrorCode::ServerUnreadable, format!("Nova answered {error}")),
            None => (
                ErrorCode::ValidationError,
                format!("vmNames: {id:?} is not a server UUID"),
            ),
        };
        Err(NodeError::new(code, &message))
    }

    fn build(&self, id: &str, name: &str, slots: &mut Vec<Slot>) -> Result<Option<ValidSpec>, NodeError> {
        let attached = self.inventory.ports.get(id).map_or(&[][..], Vec::as_slice);
        let object: Option<&Stored> = self.workload.and_then(|workload| workload.objects.get(name));
        let mut claims = object
            .map(|object| slots::of_spec(&object.spec))
            .unwrap_or_default();

        let delivered = if self.workload.is_some() { &claims } else { &*slots };
        let allowed = attached.iter().filter(|port| self.allows_status(port, delivered));
        let mut selected: Vec<SelectedPort> = allowed.filter_map(|port| self.select(port)).collect();
        selected.sort_by_key(|one| (one.subnet_rank, &one.port.mac_address, &one.port.id));
        if selected.is_empty() {
            // Slots that remain mark the node as stale, so they go when its object is seen to be gone.
            if slots.is_empty() || (self.workload.is_some() && object.is_none()) {
                *slots = claims;
            }
            return Ok(None);
        }
        claims.extend(slots.iter().cloned());
        let wanted: Vec<&Port> = selected.iter().map(|one| one.port).collect();
        let assigned = slots::assign(&claims, &wanted, attached).map_err(|port| {
            let message = format!("port {} has no slot: attached ports hold all {SLOTS}", port.id);
            NodeError::new(ErrorCode::NoFreeSlot, &message)
        })?;

        let interfaces = assigned.iter().filter_map(|(slot, port)| {
            selected
                .iter()
                .find(|one| one.port.id == port.id)
                .map(|one| one.interface(*slot))
        });
        let spec = ValidSpec::new(NodeSpec {
            node_name: name.to_owned(),
            instance_id: Some(id.to_owned()),
            interfaces: interfaces.collect(),
        })?;
        *slots = assigned
            .into_iter()
            .map(|(id, port)| Slot {
                id,
                port_id: Some(port.id.clone()),
                mac_address: port.mac_address.clone(),
            })
            .collect();
        Ok(Some(spec))
    }

    /// A port that is being rebuilt stays on its node: taking it off and on again would cost two Jobs.
    fn allows_status(&self, port: &Port, delivered: &[Slot]) -> bool {
        let allows = |status: &String| status == "*" || status.eq_ignore_ascii_case(&port.status);
        let is_this_port =
            |slot: &Slot| slot.mac_address == port.mac_address || slot.port_id.as_ref() == Some(&port.id);
        self.selection.port_statuses.iter().any(allows)
            || (port.status == BUILDING && delivered.iter().any(is_this_port))
    }

    fn select<'a>(&'a self, port: &'a Port) -> Option<SelectedPort<'a>> {
        self.inventory
            .subnets
            .iter()
            .enumerate()
            .find_map(|(subnet_rank, subnet)| {
                // Neutron promises no order, and an address that flapped would start a Job each time.
                let in_subnet = port.fixed_ips.iter().filter(|ip| ip.subnet_id == subnet.id);
                let lowest = in_subnet.min_by_key(|ip| ip.ip_address.parse::<std::net::IpAddr>().ok())?;
                Some(SelectedPort {
                    port,
                    subnet_rank,
                    subnet,
                    address: &lowest.ip_address,
                })
            })
    }
}

impl SelectedPort<'_> {
    fn interface(&self, slot: u8) -> Interface {
        Interface {
            id: Some(slot.into()),
            name: Some(interface_name(slot)),
            port_id: Some(self.port.id.clone()),
            mac_address: self.port.mac_address.clone(),
            address: Some(self.address.to_owned()),
            cidr: Some(self.subnet.cidr.clone()),
            mtu: Some(self.subnet.mtu),
        }
    }
}

impl Draft {
    pub fn spec(&self) -> Option<&ValidSpec> {
        self.spec.as_ref().ok()?.as_ref()
    }

    pub fn status(&self, delivery: Option<Outcome>) -> NodeStatus {
        let (result, code, message) = match (&self.spec, &delivery) {
            (Err(error), _) | (_, Some(Err(error))) => {
                (NodeResult::Failed, Some(error.code), &*error.message)
            }
            (_, Some(Ok(applied))) => (applied.status.into(), None, &*applied.message),
            (Ok(Some(_)), None) => (NodeResult::Pending, None, "not delivered yet"),
            (Ok(None), None) if self.slots.is_empty() => (NodeResult::Skipped, None, "no selected port"),
            (Ok(None), None) => (
                NodeResult::Stale,
                None,
                "no selected port is left; its object was not changed",
            ),
        };
        let progress = self.progress.as_ref().filter(|progress| {
            // A spec that was not delivered makes no progress, but a mismatch is why it was not.
            result != NodeResult::Failed || progress.state == NodeState::NodeMismatch
        });
        NodeStatus {
            instance_id: self.instance_id.clone(),
            node_name: self.node_name.clone(),
            result,
            code,
            message: printable(message),
            state: progress.map(|progress| progress.state),
            state_message: progress
                .and_then(|progress| progress.message.as_deref())
                .map(printable),
            slots: self.slots.clone(),
        }
    }

    /// A deleted server gives up its name to a replacement. One that is merely unreadable does not.
    fn name_in_use(&self) -> Option<&String> {
        let is_gone = matches!(&self.spec, Err(error) if error.code == ErrorCode::ServerNotFound);
        if is_gone { None } else { self.node_name.as_ref() }
    }
}

fn fail_shared_names(drafts: &mut [Draft]) {
    let mut servers = HashMap::<String, Vec<String>>::new();
    for draft in drafts.iter() {
        if let Some(name) = draft.name_in_use() {
            servers
                .entry(name.clone())
                .or_default()
                .push(draft.instance_id.clone());
        }
    }
    for draft in drafts.iter_mut().filter(|draft| draft.spec.is_ok()) {
        if let Some(ids) = draft
            .name_in_use()
            .and_then(|name| servers.get(name))
            .filter(|ids| ids.len() > 1)
        {
            let message = format!("servers {} have the same node name", ids.join(" and "));
            draft.spec = Err(NodeError::new(ErrorCode::DuplicateNodeName, &message));
        }
    }
}

fn node_name<'a>(selection: &Selection, server: &'a Server) -> &'a str {
    let from_metadata = selection
        .node_name_key
        .as_ref()
        .and_then(|key| server.metadata.get(key));
    from_metadata
        .filter(|name| !name.is_empty())
        .unwrap_or(&server.name)
}

/// The names that are safe to look up in a cluster.
pub fn node_names<'a>(selection: &Selection, inventory: &'a Inventory) -> Vec<&'a str> {
    let names = inventory
        .servers
        .values()
        .flatten()
        .map(|server| node_name(selection, server));
    names.filter(|name| is_label_value(name)).collect()
}
