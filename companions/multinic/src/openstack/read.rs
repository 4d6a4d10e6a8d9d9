//! The requests that make up an inventory.

use std::collections::{HashMap, HashSet};

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use reqwest::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{
    Inventory, MAX_SERVERS, OpenstackError, Port, SavedCloud, Server, ServerSelector, Session, Subject,
    Subnet, SubnetSelector,
};
use crate::http::HttpError;

const CONCURRENT_READS: usize = 8;
/// Keeps a URL well below the 8 KiB that proxies commonly allow.
const SERVERS_PER_PORT_QUERY: usize = 50;

#[derive(Deserialize)]
struct NeutronSubnet {
    id: String,
    cidr: String,
    network_id: String,
}

#[derive(Deserialize)]
struct Network {
    mtu: i64,
}

#[derive(Deserialize)]
struct ListedServer {
    id: String,
    #[serde(flatten)]
    server: Server,
}

type Servers = HashMap<String, Result<Server, HttpError>>;

pub struct Query<'a> {
    pub project_id: &'a str,
    pub subnets: &'a SubnetSelector,
    /// UUIDs in lower case, as are those of `seen_before`.
    pub listed: Vec<&'a str>,
    pub selector: Option<&'a ServerSelector>,
    /// The servers of the last pass.
    pub seen_before: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Live(&'a Session),
    Saved(&'a SavedCloud),
}

impl Source<'_> {
    async fn get<T: DeserializeOwned>(self, what: Subject, id: &str) -> Result<T, OpenstackError> {
        match self {
            Self::Live(session) => session.get(what, id).await,
            Self::Saved(saved) => saved.get(what, id).map_err(|error| what.failed(error)),
        }
    }

    async fn list<T: DeserializeOwned>(
        self,
        what: Subject,
        filters: &[(&str, &str)],
    ) -> Result<Vec<T>, OpenstackError> {
        match self {
            Self::Live(session) => session.list(what, filters).await,
            Self::Saved(saved) => saved.list(what, filters).map_err(|error| what.failed(error)),
        }
    }
}

pub async fn read_inventory(source: Source<'_>, query: &Query<'_>) -> Result<Inventory, OpenstackError> {
    let subnets = read_subnets(source, query).await?;
    let mut servers = match query.selector {
        Some(selector) => discover(source, selector, query).await?,
        None => Servers::new(),
    };
    let mut discovered: Vec<String> = servers.keys().cloned().collect();
    discovered.sort();

    let mut ids = query.listed.clone();
    ids.extend(discovered.iter().map(String::as_str));
    if ids.len() > MAX_SERVERS {
        return Err(OpenstackError::TooManyServers(ids.len()));
    }
    servers.extend(read_servers(source, &query.listed).await?);
    let ports = read_ports(source, query.project_id, &ids).await?;
    Ok(Inventory {
        project_id: query.project_id.to_owned(),
        discovered,
        subnets,
        servers,
        ports,
    })
}

/// The servers that the selector adds to the listed ones.
///
/// Nova cannot filter by metadata, and its name filter follows its database's dialect, so both are done here.
async fn discover(
    source: Source<'_>,
    selector: &ServerSelector,
    query: &Query<'_>,
) -> Result<Servers, OpenstackError> {
    let mut servers = Servers::new();
    for ListedServer { id, server } in source.list(Subject::Servers, &[]).await? {
        servers.insert(id.to_ascii_lowercase(), Ok(server));
    }
    // The list silently leaves out the servers of a cell that is down, so only a 404 proves that one is gone.
    let mut absent = query.seen_before.clone();
    absent.retain(|id| !servers.contains_key(*id));
    servers.extend(read_servers(source, &absent).await?);

    let listed: HashSet<&str> = query.listed.iter().copied().collect();
    servers.retain(|id, server| {
        let is_selected = match server {
            Ok(server) => selector.matches(server),
            Err(error) => !matches!(error, HttpError::Status(StatusCode::NOT_FOUND)),
        };
        is_selected && !listed.contains(id.as_str())
    });
    Ok(servers)
}

async fn read_subnets(source: Source<'_>, query: &Query<'_>) -> Result<Vec<Subnet>, OpenstackError> {
    let mut selected = Vec::new();
    match query.subnets {
        SubnetSelector::Name(name) => selected.push(subnet_named(source, query.project_id, name).await?),
        SubnetSelector::Ids(ids) => {
            for id in ids {
                selected.push(subnet_with_id(source, id).await?);
            }
        }
    }
    let mut subnets = Vec::new();
    for NeutronSubnet { id, cidr, network_id } in selected {
        let Network { mtu } = source.get(Subject::Networks, &network_id).await?;
        subnets.push(Subnet { id, cidr, mtu });
    }
    Ok(subnets)
}

async fn subnet_with_id(source: Source<'_>, id: &str) -> Result<NeutronSubnet, OpenstackError> {
    source
        .get(Subject::Subnets, id)
        .await
        .map_err(|error| match error {
            OpenstackError::Read {
                error: HttpError::Status(StatusCode::NOT_FOUND),
                ..
            } => OpenstackError::SubnetNotFound(id.to_owned()),
            other => other,
        })
}

async fn subnet_named(
    source: Source<'_>,
    project_id: &str,
    name: &str,
) -> Result<NeutronSubnet, OpenstackError> {
    let filters = [("name", name), ("project_id", project_id)];
    let mut found = source.list(Subject::Subnets, &filters).await?;
    if found.len() > 1 {
        return Err(OpenstackError::SubnetNotUnique {
            name: name.to_owned(),
            count: found.len(),
        });
    }
    found
        .pop()
        .ok_or_else(|| OpenstackError::SubnetNotFound(name.to_owned()))
}

async fn read_servers(source: Source<'_>, ids: &[&str]) -> Result<Servers, OpenstackError> {
    let reads: Vec<_> = ids.iter().map(|id| read_server(source, id).boxed()).collect();
    stream::iter(reads)
        .buffer_unordered(CONCURRENT_READS)
        .try_collect()
        .await
}

async fn read_server(
    source: Source<'_>,
    id: &str,
) -> Result<(String, Result<Server, HttpError>), OpenstackError> {
    let server = match source.get(Subject::Servers, id).await {
        Ok(server) => Ok(server),
        // Nova answers these about one server, for instance when its cell is down.
        Err(OpenstackError::Read {
            error: HttpError::Status(status),
            ..
        }) if status == StatusCode::NOT_FOUND || status.is_server_error() => Err(HttpError::Status(status)),
        Err(error) => return Err(error),
    };
    Ok((id.to_owned(), server))
}

async fn read_ports(
    source: Source<'_>,
    project_id: &str,
    ids: &[&str],
) -> Result<HashMap<String, Vec<Port>>, OpenstackError> {
    let mut by_server = HashMap::<String, Vec<Port>>::new();
    for servers in ids.chunks(SERVERS_PER_PORT_QUERY) {
        let mut filters = vec![("project_id", project_id)];
        filters.extend(servers.iter().map(|&id| ("device_id", id)));
        for mut port in source.list::<Port>(Subject::Ports, &filters).await? {
            port.mac_address.make_ascii_lowercase();
            let ports = by_server.entry(port.device_id.to_ascii_lowercase()).or_default();
            // Pages can overlap when ports change during the listing.
            ports.retain(|earlier| earlier.id != port.id);
            ports.push(port);
        }
    }
    Ok(by_server)
}
