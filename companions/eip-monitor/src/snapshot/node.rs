use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;

use ipnet::Ipv4Net;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Resource, expect_kind, or_default, parse_address, without_position};

/// Its presence counts, whatever its value.
pub const EGRESS_LABEL: &str = "k8s.ovn.org/egress-assignable";
const IP_CONFIG_ANNOTATION: &str = "cloud.network.openshift.io/egress-ipconfig";

/// Only `parse` builds one, so it is safe in a file name, a log header and a Prometheus label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct NodeName(String);

impl NodeName {
    pub fn parse(text: &str) -> Option<Self> {
        let valid = text.len() <= 253
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'.');
        valid.then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for NodeName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum NodeState {
    Ready,
    NotReady,
    SchedulingDisabled,
}

impl NodeState {
    pub const ALL: [Self; 3] = [Self::Ready, Self::NotReady, Self::SchedulingDisabled];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "Ready",
            Self::NotReady => "NotReady",
            Self::SchedulingDisabled => "SchedulingDisabled",
        }
    }
}

#[derive(Debug)]
pub struct Node {
    pub state: NodeState,
    /// Unlike `state`, this is not hidden by a cordon.
    pub is_ready: bool,
    /// Those of `status.addresses` that are IP addresses.
    pub addresses: Vec<IpAddr>,
    pub subnet_size: Option<u64>,
    /// How many egress addresses the annotation allows this node.
    pub cloud_limit: Option<u32>,
    /// The NIC's name, according to the annotation.
    pub interface: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(super) struct Json {
    kind: Option<String>,
    metadata: Metadata,
    #[serde(default, deserialize_with = "or_default")]
    spec: Spec,
    #[serde(default, deserialize_with = "or_default")]
    status: Status,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    #[serde(default, deserialize_with = "or_default")]
    labels: HashMap<String, IgnoredAny>,
    #[serde(default, deserialize_with = "or_default")]
    annotations: HashMap<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
struct Spec {
    unschedulable: Option<bool>,
}

#[derive(Default, Deserialize)]
struct Status {
    #[serde(default, deserialize_with = "or_default")]
    conditions: Vec<Condition>,
    #[serde(default, deserialize_with = "or_default")]
    addresses: Vec<Address>,
}

#[derive(Deserialize)]
struct Address {
    address: Option<String>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct IpConfig {
    interface: Option<String>,
    #[serde(deserialize_with = "or_default")]
    ifaddr: Subnets,
    #[serde(deserialize_with = "or_default")]
    capacity: Capacity,
}

#[derive(Default, Deserialize)]
struct Subnets {
    #[serde(default, deserialize_with = "or_default")]
    ipv4: String,
}

#[derive(Default, Deserialize)]
struct Capacity {
    ip: Option<u32>,
    ipv4: Option<u32>,
}

impl Resource for Node {
    const KIND: &'static str = "Node";
    type Key = NodeName;
    type Json = Json;

    fn from_json(json: Json, problems: &mut Vec<String>) -> Result<Option<(NodeName, Self)>, String> {
        expect_kind::<Self>(json.kind.as_deref())?;
        if !json.metadata.labels.contains_key(EGRESS_LABEL) {
            return Ok(None);
        }
        let name = NodeName::parse(&json.metadata.name).ok_or("its name is not a valid node name")?;
        let mut node = Self {
            state: json.state(),
            is_ready: json.is_ready(),
            addresses: json.addresses(),
            subnet_size: None,
            cloud_limit: None,
            interface: None,
        };
        if let Some(annotation) = json.metadata.annotations.get(IP_CONFIG_ANNOTATION)
            && let Err(cause) = node.read_annotation(annotation)
        {
            problems.push(format!(
                "skipped annotation {IP_CONFIG_ANNOTATION} of Node {name}: {cause}"
            ));
        }
        Ok(Some((name, node)))
    }
}

impl Json {
    fn addresses(&self) -> Vec<IpAddr> {
        let listed = self.status.addresses.iter();
        listed
            .filter_map(|entry| parse_address(entry.address.as_deref()?))
            .collect()
    }

    fn is_ready(&self) -> bool {
        let mut conditions = self.status.conditions.iter();
        conditions.any(|condition| condition.r#type == "Ready" && condition.status == "True")
    }

    fn state(&self) -> NodeState {
        if self.spec.unschedulable == Some(true) {
            NodeState::SchedulingDisabled
        } else if self.is_ready() {
            NodeState::Ready
        } else {
            NodeState::NotReady
        }
    }
}

impl Node {
    fn read_annotation(&mut self, annotation: &serde_json::Value) -> Result<(), String> {
        let text = annotation.as_str().ok_or("it is not a string")?;
        let configs: Vec<IpConfig> = serde_json::from_str(text).map_err(|error| without_position(&error))?;
        let with_ipv4 = configs.iter().find(|config| !config.ifaddr.ipv4.is_empty());
        if let Some(cidr) = with_ipv4.map(|config| &config.ifaddr.ipv4) {
            let subnet: Ipv4Net = cidr
                .parse()
                .map_err(|_| format!("{cidr:?} is not an IPv4 subnet"))?;
            self.subnet_size = Some(1 << (32 - subnet.prefix_len()));
        }
        if let Some(config) = with_ipv4.or(configs.first()) {
            self.cloud_limit = config.capacity.ip.or(config.capacity.ipv4);
            self.interface.clone_from(&config.interface);
        }
        Ok(())
    }
}
