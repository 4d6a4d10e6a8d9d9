use std::net::IpAddr;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Resource, or_default, parse_address};

/// An Azure network interface.
#[derive(Debug)]
pub struct Nic {
    /// All of its IP configurations.
    pub configuration_count: usize,
    /// Those that are not primary.
    pub secondaries: Vec<Secondary>,
}

#[derive(Debug)]
pub struct Secondary {
    pub address: Option<IpAddr>,
    /// Whether it is in a load balancer's backend pool.
    pub is_pooled: bool,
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
        let secondaries = others.iter().map(|config| Secondary {
            address: config.address.as_deref().and_then(parse_address),
            is_pooled: !config.load_balancer_backend_address_pools.is_empty(),
        });
        let nic = Self {
            configuration_count: all.len(),
            secondaries: secondaries.collect(),
        };
        Ok(Some((json.name.to_ascii_lowercase(), nic)))
    }
}
