//! A stand-in for Azure's sign-in service and NIC list, in the shapes that their documentation gives.

use std::process::Command;

use axum::response::Response;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::server::{Request, Server, reply};

pub const TOKEN_PATH: &str = "/tenant-1/oauth2/v2.0/token";
pub const NICS_PATH: &str =
    "/subscriptions/sub-1/resourceGroups/group-1/providers/Microsoft.Network/networkInterfaces";
pub const SECRET: &str = "s3cret&=+";
pub const TOKEN: &str = "bearer-1";

pub fn grant(lifetime: u64) -> Response {
    reply(
        200,
        json!({"token_type": "Bearer", "expires_in": lifetime, "access_token": TOKEN}),
    )
}

pub fn refusal(code: u16, message: &str) -> Response {
    reply(code, json!({"error": {"code": "Refused", "message": message}}))
}

/// Serves the example's NICs on two pages.
pub fn answer(request: &Request) -> Response {
    answer_with(&Cluster::example(), request)
}

/// Serves the NICs of `cluster`, which has at least two.
pub fn answer_with(cluster: &Cluster, request: &Request) -> Response {
    if request.path == TOKEN_PATH {
        return grant(3599);
    }
    if request.authorization != Some(format!("Bearer {TOKEN}")) {
        return refusal(401, "the token is invalid");
    }
    if request.path != NICS_PATH || !request.parameters.contains_key("api-version") {
        return refusal(404, "no such resource");
    }
    let nics: Vec<Value> = cluster.nics.iter().flatten().map(nested).collect();
    if request.parameters.contains_key("$skiptoken") {
        return reply(200, json!({"value": nics[2..]}));
    }
    let next = format!(
        "{}{NICS_PATH}?api-version=2025-03-01&$skiptoken=2",
        request.origin
    );
    reply(200, json!({"value": nics[..2], "nextLink": next}))
}

pub fn nested(flat: &Value) -> Value {
    let configurations = flat["ipConfigurations"].as_array().unwrap().iter();
    let configurations = Vec::from_iter(configurations.map(|fields| json!({"properties": fields})));
    json!({"name": flat["name"], "properties": {"ipConfigurations": configurations}})
}

pub fn pointed_at(azure: &Server, method: &str, mut command: Command) -> Command {
    command
        .args(["--azure-auth", method, "--azure-endpoint", &azure.url])
        .envs([
            ("AZ_SUBSCRIPTION", "sub-1"),
            ("AZ_RESOURCE_GROUP", "group-1"),
            ("AZURE_AUTHORITY_HOST", &azure.url),
            ("AZURE_TENANT_ID", "tenant-1"),
            ("AZURE_CLIENT_ID", "client-1"),
            ("AZURE_CLIENT_SECRET", SECRET),
        ]);
    command
}
