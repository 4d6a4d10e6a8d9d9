//! The requests that make up an inventory.

use std::collections::HashMap;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use reqwest::StatusCode;
use serde::Deserialize;

use super::{Inventory, OpenstackError, Port, Server, Session, Subject, Subnet, SubnetSelector};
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

pub async fn read_inventory(
    session: &Session,
    selector: &SubnetSelector,
    server_ids: &[&str],
) -> Result<Inventory, OpenstackError> {
    Ok(Inventory {
        subnets: read_subnets(session, selector).await?,
        servers: read_servers(session, server_ids).await?,
        ports: read_ports(session, server_ids).await?,
    })
}

async fn read_subnets(session: &Session, selector: &SubnetSelector) -> Result<Vec<Subnet>, OpenstackError> {
    let mut selected = Vec::new();
    match selector {
        SubnetSelector::Name(name) => selected.push(subnet_named(session, name).await?),
        SubnetSelector::Ids(ids) => {
            for id in ids {
                selected.push(subnet_with_id(session, id).await?);
            }
        }
    }
    let mut subnets = Vec::new();
    for NeutronSubnet { id, cidr, network_id } in selected {
        let Network { mtu } = session.get(Subject::Networks, &network_id).await?;
        subnets.push(Subnet { id, cidr, mtu });
    }
    Ok(subnets)
}

async fn subnet_with_id(session: &Session, id: &str) -> Result<NeutronSubnet, OpenstackError> {
    session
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

async fn subnet_named(session: &Session, name: &str) -> Result<NeutronSubnet, OpenstackError> {
    let filters = [("name", name), ("project_id", &session.cloud.project_id)];
    let mut found = session.list(Subject::Subnets, &filters).await?;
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

async fn read_servers(
    session: &Session,
    ids: &[&str],
) -> Result<HashMap<String, Result<Server, HttpError>>, OpenstackError> {
    let reads: Vec<_> = ids.iter().map(|id| read_server(session, id).boxed()).collect();
    stream::iter(reads)
        .buffer_unordered(CONCURRENT_READS)
        .try_collect()
        .await
}

async fn read_server(
    session: &Session,
    id: &str,
) -> Result<(String, Result<Server, HttpError>), OpenstackError> {
    let server = match session.get(Subject::Servers, id).await {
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

async fn read_ports(session: &Session, ids: &[&str]) -> Result<HashMap<String, Vec<Port>>, OpenstackError> {
    let mut by_server = HashMap::<String, Vec<Port>>::new();
    for servers in ids.chunks(SERVERS_PER_PORT_QUERY) {
        let mut filters = vec![("project_id", session.cloud.project_id.as_str())];
        filters.extend(servers.iter().map(|&id| ("device_id", id)));
        for mut port in session.list::<Port>(Subject::Ports, &filters).await? {
            port.mac_address.make_ascii_lowercase();
            let ports = by_server.entry(port.device_id.to_ascii_lowercase()).or_default();
            // Pages can overlap when ports change during the listing.
            ports.retain(|earlier| earlier.id != port.id);
            ports.push(port);
        }
    }
    Ok(by_server)
}
