//! Logging in, and finding Nova and Neutron in the catalog.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Cloud, Credentials, EndpointChoice, OpenstackError};
use crate::http::{self, BaseUrl, HttpError};
use crate::text::Secret;

const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// A token that looks expired on arrival means that a clock is wrong. The cloud's 401 then decides.
const LIFETIME_IF_CLOCKS_DISAGREE: Duration = Duration::from_secs(600);

pub struct Token {
    pub secret: Secret,
    pub nova: BaseUrl,
    pub neutron: BaseUrl,
    issued: Instant,
    usable_for: Duration,
}

impl Token {
    pub fn is_fresh(&self) -> bool {
        self.issued.elapsed() < self.usable_for
    }
}

#[derive(Deserialize)]
struct Reply {
    token: TokenBody,
}

#[derive(Deserialize)]
struct TokenBody {
    expires_at: Timestamp,
    #[serde(default)]
    catalog: Vec<Service>,
}

#[derive(Deserialize)]
struct Service {
    r#type: String,
    #[serde(default)]
    endpoints: Vec<Endpoint>,
}

#[derive(Deserialize)]
struct Endpoint {
    interface: String,
    region_id: Option<String>,
    region: Option<String>,
    url: String,
}

pub async fn log_in(client: &reqwest::Client, cloud: &Cloud) -> Result<Token, OpenstackError> {
    let (secret, body) = request_token(client, cloud)
        .await
        .map_err(OpenstackError::Login)?;
    let choice = &cloud.endpoints;
    let locate = |fixed: &Option<BaseUrl>, kind| match fixed {
        Some(url) => Ok(url.clone()),
        None => find_endpoint(&body.catalog, kind, choice).map_err(OpenstackError::Catalog),
    };
    Ok(Token {
        secret,
        nova: locate(&choice.nova, "compute")?,
        neutron: locate(&choice.neutron, "network")?.ending_in("v2.0"),
        issued: Instant::now(),
        usable_for: usable_for(Timestamp::now(), body.expires_at),
    })
}

async fn request_token(client: &reqwest::Client, cloud: &Cloud) -> Result<(Secret, TokenBody), HttpError> {
    let url = cloud.auth_url.clone().ending_in("v3").join(&["auth", "tokens"]);
    let response = client.post(url).json(&login_request(cloud)).send().await?;
    let header = response
        .headers()
        .get("x-subject-token")
        .and_then(|value| value.to_str().ok());
    let secret = header.map(Secret::new).filter(Secret::fits_in_header);
    let reply: Reply = http::json(response).await?;
    Ok((
        secret.ok_or_else(|| HttpError::Malformed("no X-Subject-Token header".to_owned()))?,
        reply.token,
    ))
}

fn login_request(cloud: &Cloud) -> Value {
    match &cloud.credentials {
        Credentials::Password {
            user,
            domain,
            password,
        } => json!({"auth": {
            "identity": {
                "methods": ["password"],
                "password": {"user": {"name": user, "domain": {"name": domain}, "password": password.expose()}},
            },
            "scope": {"project": {"id": cloud.project_id}},
        }}),
        // An application credential has a project of its own, and Keystone refuses a scope with it.
        Credentials::Application { id, secret } => json!({"auth": {"identity": {
            "methods": ["application_credential"],
            "application_credential": {"id": id, "secret": secret.expose()},
        }}}),
    }
}

fn usable_for(now: Timestamp, expires_at: Timestamp) -> Duration {
    let lifetime = Duration::try_from(now.duration_until(expires_at)).unwrap_or(LIFETIME_IF_CLOCKS_DISAGREE);
    lifetime - RENEWAL_MARGIN.min(lifetime / 2)
}

/// Without a region, takes the first by name: the catalog's own order could pair two regions.
fn find_endpoint(catalog: &[Service], kind: &str, choice: &EndpointChoice) -> Result<BaseUrl, String> {
    let in_region = |endpoint: &Endpoint| {
        choice.region.is_none() || endpoint.region_id == choice.region || endpoint.region == choice.region
    };
    let endpoints = catalog
        .iter()
        .filter(|service| service.r#type == kind)
        .flat_map(|service| &service.endpoints);
    let endpoint = endpoints
        .filter(|endpoint| endpoint.interface == choice.interface && in_region(endpoint))
        .min_by_key(|endpoint| endpoint.region_id.as_ref().or(endpoint.region.as_ref()))
        .ok_or_else(|| {
            let region = choice
                .region
                .as_ref()
                .map_or("any region".to_owned(), |name| format!("region {name:?}"));
            format!(
                "the catalog has no {} {kind} endpoint in {region}",
                choice.interface
            )
        })?;
    BaseUrl::parse(&endpoint.url).map_err(|problem| format!("the catalog's {kind} endpoint {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(interface: &str, region: Option<&str>) -> Result<BaseUrl, String> {
        let catalog: Vec<Service> = http::decode(json!([
            {"type": "image", "endpoints": [{"interface": "public", "region_id": "a", "url": "https://image"}]},
            {"type": "compute", "endpoints": [
                {"interface": "public", "region": "b", "url": "https://public-b"},
                {"interface": "internal", "region_id": "a", "url": "https://internal-a"},
                {"interface": "public", "region_id": "a", "url": "https://public-a"},
            ]},
        ]))
        .unwrap();
        let region = region.map(str::to_owned);
        let choice = EndpointChoice {
            interface: interface.into(),
            region,
            nova: None,
            neutron: None,
        };
        find_endpoint(&catalog, "compute", &choice)
    }

    #[test]
    fn endpoint_is_chosen_by_type_interface_and_region() {
        assert_eq!(find("public", None), BaseUrl::parse("https://public-a"));
        assert_eq!(find("public", Some("b")), BaseUrl::parse("https://public-b"));
        assert_eq!(find("internal", None), BaseUrl::parse("https://internal-a"));
        let error = find("internal", Some("b")).unwrap_err();
        assert_eq!(
            error,
            "the catalog has no internal compute endpoint in region \"b\""
        );
    }

    #[test]
    fn token_is_renewed_before_it_expires() {
        let at = |second| Timestamp::from_second(second).unwrap();
        assert_eq!(usable_for(at(0), at(3600)), Duration::from_secs(3300));
        assert_eq!(usable_for(at(0), at(60)), Duration::from_secs(30));
        assert_eq!(usable_for(at(60), at(0)), Duration::from_secs(300));
    }
}
