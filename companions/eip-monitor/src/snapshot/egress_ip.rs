use std::net::IpAddr;

use serde::Deserialize;

use super::{Named, Resource, expect_kind, non_empty, or_default, parse_address};

/// What the user asked for, and where OVN-Kubernetes placed it.
#[derive(Debug)]
pub struct EgressIp {
    /// `None` is an entry that is no address: still asked for, but never to be placed.
    pub configured: Vec<Option<IpAddr>>,
    pub placements: Vec<Placement>,
}

#[derive(Debug)]
pub struct Placement {
    pub address: IpAddr,
    pub node: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Json {
    kind: Option<String>,
    metadata: Named,
    spec: Spec,
    #[serde(default, deserialize_with = "or_default")]
    status: Status,
}

#[derive(Deserialize)]
struct Spec {
    #[serde(rename = "egressIPs", deserialize_with = "or_default")]
    egress_ips: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Status {
    #[serde(default, deserialize_with = "or_default")]
    items: Vec<StatusItem>,
}

#[derive(Deserialize)]
struct StatusItem {
    #[serde(rename = "egressIP")]
    egress_ip: Option<String>,
    ip: Option<String>,
    node: Option<String>,
}

impl Resource for EgressIp {
    const KIND: &'static str = "EgressIP";
    type Key = String;
    type Json = Json;

    fn from_json(json: Json, problems: &mut Vec<String>) -> Result<Option<(String, Self)>, String> {
        expect_kind::<Self>(json.kind.as_deref())?;
        let name = json.metadata.name;
        // Dropping the object for one typo would hide the faults of its other addresses.
        let mut address_in = |field: &str, text: &str| {
            let address = parse_address(text);
            if address.is_none() {
                problems.push(format!(
                    "EgressIP {name}: {text:?} in {field} is not an IP address"
                ));
            }
            address
        };
        let configured = json
            .spec
            .egress_ips
            .iter()
            .map(|text| address_in("spec.egressIPs", text))
            .collect();
        let placements = json.status.items.into_iter().filter_map(|item| {
            let node = non_empty(item.node)?;
            let address = address_in("status.items", &item.egress_ip.or(item.ip).unwrap_or_default())?;
            Some(Placement { address, node })
        });
        let object = Self {
            configured,
            placements: placements.collect(),
        };
        Ok(Some((name, object)))
    }
}
