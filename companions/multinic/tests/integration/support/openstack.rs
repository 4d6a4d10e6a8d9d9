//! A stand-in for Keystone, Nova and Neutron, with the reply shapes of their API references.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{mac, serve};

pub const PROJECT: &str = "7d1c0a5e9b3f4c2d8e6a4b2c0d9f8e7a";
pub const PASSWORD: &str = "correct \"horse\" päss";
pub const APPLICATION_SECRET: &str = "application-secret";
pub const TOKEN_PREFIX: &str = "gAAAAA-keystone-";
const PAGE_SIZE: usize = 2;
/// Subnet N is 10.0.N.0/24. Subnet 0 holds each server's primary port.
const SUBNET_NAMES: [&str; 6] = ["primary", "storage & more", "backup", "twin", "twin", "twin"];

pub fn server_id(number: u8) -> String {
    format!("5e000000-0000-4000-8000-{number:012x}")
}

pub fn subnet_id(number: usize) -> String {
    format!("5b000000-0000-4000-8000-{number:012x}")
}

pub fn port_id(number: u8) -> String {
    format!("90000000-0000-4000-8000-{number:012x}")
}

#[derive(Default)]
pub struct Cloud {
    url: String,
    servers: BTreeMap<String, Value>,
    ports: BTreeMap<String, Value>,
    valid_token: Option<String>,
    pub logins: u32,
    pub refusals: u32,
    /// What `expires_at` announces. Only `expire_token_on_later_page` really ends a token.
    pub token_seconds: i64,
    pub expire_token_on_later_page: bool,
    /// Replaces every page of ports but the first.
    pub later_pages: Option<(StatusCode, &'static str)>,
    /// Makes each page link to itself.
    pub endless_pages: bool,
    /// Requests whose path contains this get a 503. A server with this id is also left out of lists.
    pub outage: Option<String>,
    pub port_lists: u32,
}

impl Cloud {
    pub fn add_server(&mut self, number: u8, name: &str) {
        let id = server_id(number);
        let server =
            json!({"id": id, "name": name, "status": "ACTIVE", "tenant_id": PROJECT, "metadata": {}});
        self.servers.insert(id, server);
        self.attach_in(0, number, 255 - number);
    }

    pub fn delete_server(&mut self, number: u8) {
        self.servers.remove(&server_id(number));
    }

    pub fn set_metadata(&mut self, server: u8, metadata: Value) {
        self.servers.get_mut(&server_id(server)).unwrap()["metadata"] = metadata;
    }

    pub fn set_port_status(&mut self, port: u8, status: &str) {
        self.ports.get_mut(&port_id(port)).unwrap()["status"] = json!(status);
    }

    /// Each collection, as a list request gives it.
    pub fn lists(&self) -> [(&'static str, Vec<Value>); 4] {
        let networks = (0..SUBNET_NAMES.len()).map(|number| network_with_id(&format!("network-{number}")));
        [
            ("servers", self.servers.values().cloned().collect()),
            ("ports", self.ports.values().cloned().collect()),
            ("subnets", all_subnets().collect()),
            ("networks", networks.collect()),
        ]
    }

    pub fn attach(&mut self, server: u8, port: u8) {
        self.attach_in(1, server, port);
    }

    pub fn attach_in(&mut self, subnet: usize, server: u8, port: u8) {
        let document = json!({
            "id": port_id(port),
            "device_id": server_id(server),
            "device_owner": "compute:nova",
            "project_id": PROJECT,
            "network_id": format!("network-{subnet}"),
            "mac_address": mac(port),
            "status": "ACTIVE",
            "created_at": "2026-01-06T04:17:44Z",
            "fixed_ips": [{"subnet_id": subnet_id(subnet), "ip_address": format!("10.0.{subnet}.{port}")}],
        });
        self.ports.insert(port_id(port), document);
    }

    pub fn detach(&mut self, port: u8) {
        self.ports.get_mut(&port_id(port)).unwrap()["device_id"] = json!("");
    }
}

type Shared = Arc<Mutex<Cloud>>;
type Filters = Query<Vec<(String, String)>>;

pub struct Openstack {
    pub auth_url: String,
    pub certificate: String,
    cloud: Shared,
}

impl Openstack {
    pub async fn start() -> Self {
        let cloud = Shared::new(Mutex::new(Cloud {
            token_seconds: 3600,
            ..Cloud::default()
        }));
        let routes = Router::new()
            .route("/compute/v2.1/servers/detail", get(servers))
            .route("/compute/v2.1/servers/{id}", get(server))
            .route("/network/v2.0/ports", get(ports))
            .route("/network/v2.0/subnets", get(subnets))
            .route("/network/v2.0/subnets/{id}", get(subnet))
            .route("/network/v2.0/networks/{id}", get(network))
            .route_layer(middleware::from_fn_with_state(cloud.clone(), check_token))
            .route("/identity/v3/auth/tokens", post(log_in))
            .with_state(cloud.clone());
        let (url, certificate) = serve(routes).await;
        let auth_url = format!("{url}/identity");
        cloud.lock().unwrap().url = url;
        Self {
            auth_url,
            certificate,
            cloud,
        }
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }
}

async fn log_in(State(cloud): State<Shared>, Json(request): Json<Value>) -> Response {
    let user = json!({"name": "operator", "domain": {"name": "Default"}, "password": PASSWORD});
    let accepted = [
        json!({"identity": {"methods": ["password"], "password": {"user": user}}, "scope": {"project": {"id": PROJECT}}}),
        json!({"identity": {
            "methods": ["application_credential"],
            "application_credential": {"id": "application", "secret": APPLICATION_SECRET},
        }}),
    ];
    if !accepted.contains(&request["auth"]) {
        // Some gateways quote the request.
        let error = json!({"error": {"code": 401, "title": "Unauthorized", "message": request.to_string()}});
        return (StatusCode::UNAUTHORIZED, Json(error)).into_response();
    }
    let mut cloud = cloud.lock().unwrap();
    cloud.logins += 1;
    let token = cloud
        .valid_token
        .clone()
        .unwrap_or(format!("{TOKEN_PREFIX}{}", cloud.logins));
    cloud.valid_token = Some(token.clone());
    let service = |kind, path| {
        let endpoint = |interface, path| json!({"interface": interface, "region": "One", "region_id": "One", "url": format!("{}{path}", cloud.url)});
        json!({"type": kind, "endpoints": [endpoint("internal", "/unreachable"), endpoint("public", path)]})
    };
    let body = json!({"token": {
        "expires_at": format!("{:.6}", Timestamp::now() + SignedDuration::from_secs(cloud.token_seconds)),
        "catalog": [service("identity", "/identity"), service("compute", "/compute/v2.1"), service("network", "/network/")],
    }});
    (StatusCode::CREATED, [("x-subject-token", token)], Json(body)).into_response()
}

async fn check_token(State(cloud): State<Shared>, request: Request, next: Next) -> Response {
    {
        let mut cloud = cloud.lock().unwrap();
        if cloud
            .outage
            .as_ref()
            .is_some_and(|part| request.uri().path().contains(part))
        {
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if cloud.expire_token_on_later_page && request.uri().to_string().contains("marker=") {
            cloud.expire_token_on_later_page = false;
            cloud.valid_token = None;
        }
        let token = request
            .headers()
            .get("x-auth-token")
            .and_then(|value| value.to_str().ok());
        if token.is_none() || token != cloud.valid_token.as_deref() {
            cloud.refusals += 1;
            return StatusCode::UNAUTHORIZED.into_response();
        }
    }
    next.run(request).await
}

async fn server(State(cloud): State<Shared>, Path(id): Path<String>) -> Result<Json<Value>, StatusCode> {
    let server = cloud
        .lock()
        .unwrap()
        .servers
        .get(&id)
        .cloned()
        .ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(json!({"server": server})))
}

async fn servers(State(cloud): State<Shared>, Query(filters): Filters) -> Json<Value> {
    let cloud = cloud.lock().unwrap();
    let reachable = cloud
        .servers
        .iter()
        .filter(|(id, _)| cloud.outage.as_ref() != Some(id));
    page(
        &cloud,
        "servers",
        reachable.map(|(_, server)| server.clone()),
        &filters,
    )
}

async fn ports(State(cloud): State<Shared>, Query(filters): Filters) -> Response {
    let mut cloud = cloud.lock().unwrap();
    let is_first_page = filters.iter().all(|(key, _)| key != "marker");
    cloud.port_lists += u32::from(is_first_page);
    match cloud.later_pages {
        _ if filters.iter().filter(|(key, _)| key == "device_id").count() > 50 => {
            StatusCode::URI_TOO_LONG.into_response()
        }
        Some(reply) if !is_first_page => reply.into_response(),
        _ => page(&cloud, "ports", cloud.ports.values().cloned(), &filters).into_response(),
    }
}

fn all_subnets() -> impl Iterator<Item = Value> {
    SUBNET_NAMES.iter().enumerate().map(|(number, name)| {
        let cidr = format!("10.0.{number}.0/24");
let network = format!("network-{number}");
        json!({"id": subnet_id(number), "name": name, "cidr": cidr, "network_id": network, "project_id": PROJECT})
    })
}

async fn subnets(State(cloud): State<Shared>, Query(filters): Filters) -> Json<Value> {
    page(&cloud.lock().unwrap(), "subnets", all_subnets(), &filters)
}

async fn subnet(Path(id): Path<String>) -> Result<Json<Value>, StatusCode> {
    let subnet = all_subnets()
        .find(|subnet| subnet["id"] == id)
        .ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(json!({"subnet": subnet})))
}

async fn network(Path(id): Path<String>) -> Json<Value> {
    Json(json!({"network": network_with_id(&id)}))
}

fn network_with_id(id: &str) -> Value {
    json!({"id": id, "mtu": if id == "network-2" { 9000 } else { 1450 }})
}

/// Like Neutron, it links to a next page whenever this one is full, so the last may be empty.
fn page(
    cloud: &Cloud,
    kind: &str,
    all: impl Iterator<Item = Value>,
    filters: &[(String, String)],
) -> Json<Value> {
    let (marker, filters): (Vec<_>, Vec<_>) = filters.iter().partition(|(key, _)| key == "marker");
    let marker = match marker.first() {
        Some((_, id)) if !cloud.endless_pages => id.as_str(),
        _ => "",
    };
    let matches = |item: &Value| {
        filters.iter().all(|(key, _)| {
            filters
                .iter()
                .any(|(other, value)| other == key && item[key] == **value)
        })
    };
    let items: Vec<Value> = all
        .filter(|item| item["id"].as_str().unwrap() > marker && matches(item))
        .take(PAGE_SIZE)
        .collect();
    let mut page = json!({kind: items});
    if let Some(last) = items.get(PAGE_SIZE - 1) {
        // Behind a proxy, Neutron's links often have the wrong base.
        let base = format!("{}/unreachable/v2.0/{kind}", cloud.url);
        let mut next = reqwest::Url::parse_with_params(&base, filters).unwrap();
        next.query_pairs_mut()
            .append_pair("marker", last["id"].as_str().unwrap());
        let links = json!([{"rel": "previous", "href": base}, {"rel": "next", "href": next.as_str()}]);
        page[format!("{kind}_links")] = links;
    }
    Json(page)
}
