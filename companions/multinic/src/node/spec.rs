//! The spec of a `MultiNicNodeConfig`, and its normal form.

use serde::{Deserialize, Serialize};

use crate::text::is_uuid;

/// The agent manages `multinic0` to `multinic9`.
pub const SLOTS: u8 = 10;
const NAME_PREFIX: &str = "multinic";

/// Unknown fields are dropped: other senders add some, and the cluster would not store them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct NodeSpec {
    pub node_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    pub interfaces: Vec<Interface>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct Interface {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port_id: Option<String>,
    pub mac_address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cidr: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mtu: Option<i64>,
}

pub fn interface_name(slot: u8) -> String {
    format!("{NAME_PREFIX}{slot}")
}

impl NodeSpec {
    /// Specs that mean the same are equal in this form.
    pub fn normalized(mut self) -> Self {
        normalize_id(&mut self.instance_id);
        for interface in &mut self.interfaces {
            interface.mac_address.make_ascii_lowercase();
            normalize_id(&mut interface.port_id);
            for text in [&mut interface.name, &mut interface.address, &mut interface.cidr] {
                text.take_if(|text| text.is_empty());
            }
            // Senders written in Go leave out an id of 0.
            interface.id = interface.id.or(interface.slot_in_name().map(i64::from));
        }
        self
    }
}

fn normalize_id(id: &mut Option<String>) {
    id.take_if(|id| id.is_empty());
    if let Some(uuid) = id.as_mut().filter(|id| is_uuid(id)) {
        uuid.make_ascii_lowercase();
    }
}

impl Interface {
    pub(super) fn slot_in_name(&self) -> Option<u8> {
        let digits = self.name.as_deref()?.strip_prefix(NAME_PREFIX)?;
        if digits.len() == 1 {
            digits.parse().ok()
        } else {
            None
        }
    }

    /// The agent prefers the name to the id.
    pub fn slot(&self) -> Option<u8> {
        self.slot_in_name().or_else(|| u8::try_from(self.id?).ok())
    }
}
