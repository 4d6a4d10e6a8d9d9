use std::net::IpAddr;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Resource, or_default, parse_address};

/// An Azure network interface.
#[derive(Debug)]
pub struct Nic {
    /// IP configurations beyond the node's own.
    pub egress_count: usize,
    /// Non-primary configurations that are in a load balancer's backend pool.
    pub pooled_count: usize,
    /// The non-primary addresses, unless a configuration lacks one.
    pub addresses: Option<Vec<IpAddr>>,
}

/// The REST API nests fields under `properties`; `az` prints them flat.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(super) struct Json {
    name: String,
    properties: Option<Properties>,
    ip_configurations: Option<Vec<Configuration>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    ip_configurations: Option<Vec<Configuration>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    properties: Option<Box<Configuration>>,
    // Older releases of `az` use the second spelling.
    #[serde(rename = "privateIPAddress", alias = "privateIpAddress")]
    address: Option<String>,
    primary: Option<bool>,
    #[serde(default, deserialize_with = "or_default")]
    load_balancer_backend_address_pools: Vec<IgnoredAny>,
}

impl Resource for Nic {
    const KIND: &'static str = "NIC";
    type Key = String;
    type Json = Json;

    fn from_json(json: Json, _: &mut Vec<String>) -> Result<Option<(String, Self)>, String> {
        let listed = json
            .properties
            .and_then(|nested| nested.ip_configurations)
            .or(json.ip_configurations);
        let listed = listed.ok_or("it has no ipConfigurations")?;
        let all: Vec<_> = listed
            .iter()
            .map(|flat| flat.properties.as_deref().unwrap_or(flat))
            .collect();

        let mut others: Vec<_> = all.iter().filter(|config| config.primary != Some(true)).collect();
        let none_is_flagged = !all.is_empty() && others.len() == all.len();
        if none_is_flagged {
            others.remove(0);
        }
        let pooled = others
            .iter()
            .filter(|config| !config.load_balancer_backend_address_pools.is_empty());
        let nic = Self {
            egress_count: all.len().saturating_sub(1),
            pooled_count: pooled.count(),
            addresses: others
                .iter()
                .map(|config| parse_address(config.address.as_deref()?))
                .collect(),
        };
        Ok(Some((json.name.to_ascii_lowercase(), nic)))
    }
}
