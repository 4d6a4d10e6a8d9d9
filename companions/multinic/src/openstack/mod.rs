//! Reading servers, ports and subnets from OpenStack: completely, or not at all.

mod keystone;
mod read;
mod saved;
mod session;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use regex::Regex;
use serde::Deserialize;

pub use read::{Query, Source, read_inventory};
pub use saved::SavedCloud;
pub use session::Session;

use crate::http::{BaseUrl, HttpError, Trust};
use crate::text::Secret;

/// More would not fit into the status of one object.
const MAX_SERVERS: usize = 1000;

/// Everything needed to reach a cloud. A session lasts for as long as this stays equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Cloud {
    pub auth_url: BaseUrl,
    pub credentials: Credentials,
    pub project_id: String,
    pub trust: Trust,
    pub endpoints: EndpointChoice,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Credentials {
    Password {
        user: String,
        domain: String,
        password: Secret,
    },
    Application {
        id: String,
        secret: Secret,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct EndpointChoice {
    pub interface: String,
    pub region: Option<String>,
    /// These two override the catalog.
    pub nova: Option<BaseUrl>,
    pub neutron: Option<BaseUrl>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SubnetSelector {
    Ids(Vec<String>),
    Name(String),
}

/// Selects the servers that meet every condition.
#[derive(Debug)]
pub struct ServerSelector {
    pub name: Option<Regex>,
    pub metadata: BTreeMap<String, String>,
}

impl ServerSelector {
    fn matches(&self, server: &Server) -> bool {
        self.name
            .as_ref()
            .is_none_or(|pattern| pattern.is_match(&server.name))
            && self
                .metadata
                .iter()
                .all(|(key, value)| server.metadata.get(key) == Some(value))
    }
}

#[derive(Debug, Default)]
pub struct Inventory {
    /// The project whose ports were read.
    pub project_id: String,
    /// The servers that only the selector gave, by id and in that order.
    pub discovered: Vec<String>,
    /// In order of preference.
    pub subnets: Vec<Subnet>,
    /// By server id. A server that Nova refuses to show fails only its own node.
    pub servers: HashMap<String, Result<Server, HttpError>>,
    /// By server id, whatever their subnet and status.
    pub ports: HashMap<String, Vec<Port>>,
}

#[derive(Debug)]
pub struct Subnet {
    pub id: String,
    pub cidr: String,
    pub mtu: i64,
}

#[derive(Debug, Deserialize)]
pub struct Server {
    pub name: String,
    pub metadata: HashMap<String, String>,
    /// Nova's word for the project.
    pub tenant_id: Option<String>,
}

/// Every field is required: a port read without its addresses would look detached.
#[derive(Debug, Deserialize)]
pub struct Port {
    pub id: String,
    pub device_id: String,
    pub mac_address: String,
    pub status: String,
    pub fixed_ips: Vec<FixedIp>,
}

#[derive(Debug, Deserialize)]
pub struct FixedIp {
    pub subnet_id: String,
    pub ip_address: String,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenstackError {
    #[error("cannot log in to Keystone: {0}")]
    Login(HttpError),
    #[error("{0}")]
    Catalog(String),
    #[error("cannot read {what}: {error}")]
    Read { what: Subject, error: HttpError },
    #[error("subnet {0:?} was not found")]
    SubnetNotFound(String),
    #[error("{count} subnets are named {name:?}: select one by id")]
    SubnetNotUnique { name: String, count: usize },
    #[error("serverSelector and vmNames select {0} servers, and a config holds at most {MAX_SERVERS}")]
    TooManyServers(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Servers,
    Ports,
    Subnets,
    Networks,
}

impl std::fmt::Display for Subject {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let service = if matches!(self, Self::Servers) {
            "Nova"
        } else {
            "Neutron"
        };
        write!(formatter, "{} from {service}", self.collection())
    }
}

impl Subject {
    pub const ALL: [Self; 4] = [Self::Servers, Self::Ports, Self::Subnets, Self::Networks];

    /// Both the path segment and the key of the list in a reply.
    pub fn collection(self) -> &'static str {
        match self {
            Self::Servers => "servers",
            Self::Ports => "ports",
            Self::Subnets => "subnets",
            Self::Networks => "networks",
        }
    }

    fn failed(self, error: HttpError) -> OpenstackError {
        OpenstackError::Read { what: self, error }
    }
}
