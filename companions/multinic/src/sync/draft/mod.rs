//! Decides, from what was read, what each node's spec should be. No I/O.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use kube::ResourceExt;
use reqwest::StatusCode;

use super::slots;
use crate::config::{NodeResult, NodeStatus, OpenstackConfig, Selection, Slot};
use crate::http::HttpError;
use crate::node::{
    ErrorCode, Interface, NodeError, NodeSpec, Outcome, SLOTS, Stored, ValidSpec, interface_name,
    is_label_value,
};
use crate::openstack::{Inventory, Port, Server, Subnet};
use crate::text::printable;

pub struct Facts<'a> {
    pub selection: &'a Selection,
    pub inventory: &'a Inventory,
    /// The status left by the last pass.
    pub previous: &'a [NodeStatus],
    /// The workload cluster's objects by name, where they can be read.
    pub stored: Option<&'a HashMap<String, Stored>>,
    /// Servers that belong to another config, with its name.
    pub claimed: &'a HashMap<String, String>,
}

pub struct Draft {
    instance_id: String,
    node_name: Option<String>,
    slots: Vec<Slot>,
    /// `Ok(None)` if the node has no selected port.
    spec: Result<Option<ValidSpec>, NodeError>,
}

struct SelectedPort<'a> {
    port: &'a Port,
    subnet_rank: usize,
    subnet: &'a Subnet,
    address: &'a str,
}

impl Facts<'_> {
    pub fn drafts(&self) -> Vec<Draft> {
        let ids = &self.selection.server_ids;
        let previous: HashMap<_, _> = self
            .previous
            .iter()
            .map(|node| (&node.instance_id, node))
            .collect();
        let mut drafts: Vec<Draft> = ids
            .iter()
            .map(|id| self.draft(id, previous.get(id).copied()))
            .collect();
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
        };
        draft.spec = self.server(id).and_then(|server| {
            let name = node_name(self.selection, server);
            draft.node_name = Some(printable(name));
            self.build(id, name, &mut draft.slots)
        });
        draft
    }

    fn server(&self, id: &str) -> Result<&Server, NodeError> {
        let (code, message) = match (self.claimed.get(id), self.inventory.servers.get(id)) {
            (Some(owner), _) => (
                ErrorCode::ClaimedElsewhere,
                format!("OpenstackConfig {owner} listed it first"),
            ),
            (None, Some(Ok(server))) => return Ok(server),
            (None, Some(Err(HttpError::Status(StatusCode::NOT_FOUND)))) => {
                (ErrorCode::ServerNotFound, "Nova has no such server".to_owned())
            }
            (None, Some(Err(error))) => (ErrorCode::ServerUnreadable, format!("Nova answered {error}")),
            (None, None) => (
                ErrorCode::ValidationError,
                format!("vmNames: {id:?} is not a server UUID"),
            ),
        };
        Err(NodeError::new(code, &message))
    }

    fn build(&self, id: &str, name: &str, slots: &mut Vec<Slot>) -> Result<Option<ValidSpec>, NodeError> {
        let attached = self.inventory.ports.get(id).map_or(&[][..], Vec::as_slice);
        let mut selected: Vec<SelectedPort> = attached.iter().filter_map(|port| self.select(port)).collect();
        selected.sort_by_key(|one| (one.subnet_rank, &one.port.mac_address, &one.port.id));

        let object = self.stored.and_then(|objects| objects.get(name));
        let mut claims = object
            .map(|object| slots::of_spec(&object.spec))
            .unwrap_or_default();
        if selected.is_empty() {
            // Slots that remain mark the node as stale, so they go when its object is seen to be gone.
            if slots.is_empty() || (self.stored.is_some() && object.is_none()) {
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

    fn select<'a>(&'a self, port: &'a Port) -> Option<SelectedPort<'a>> {
        let allows = |status: &String| status == "*" || status.eq_ignore_ascii_case(&port.status);
        if !self.selection.port_statuses.iter().any(allows) {
            return None;
        }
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
        NodeStatus {
            instance_id: self.instance_id.clone(),
            node_name: self.node_name.clone(),
            result,
            code,
            message: printable(message),
            slots: self.slots.clone(),
        }
    }

    /// A deleted server gives up its name to a replacement. One that is merely unreadable does not.
    fn name_in_use(&self) -> Option<&String> {
        let is_gone = matches!(&self.spec, Err(error) if error.code == ErrorCode::ServerNotFound);
        self.node_name.as_ref().filter(|_| !is_gone)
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

/// Two configs that listed one server would overwrite each other at every poll, so the older one has it.
pub fn claimed_by_older<'a>(
    config: &OpenstackConfig,
    all: impl IntoIterator<Item = &'a OpenstackConfig>,
) -> HashMap<String, String> {
    // One that has not been created yet is the youngest.
    let age = |config: &OpenstackConfig| {
        let created = config.creation_timestamp();
        (created.is_none(), created, config.name_any())
    };
    let mut older: Vec<_> = all
        .into_iter()
        .filter(|other| other.metadata.name != config.metadata.name && age(other) < age(config))
        .collect();
    older.sort_by_key(|other| std::cmp::Reverse(age(other)));
    older
        .iter()
        .flat_map(|other| {
            other
                .spec
                .server_ids()
                .into_iter()
                .map(|id| (id, other.name_any()))
        })
        .collect()
}
