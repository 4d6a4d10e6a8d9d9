//! One paged list of a resource group's network interfaces, from Azure Resource Manager.

mod credential;

use std::collections::HashSet;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use reqwest::{Response, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::cli::{AzureArgs, AzureAuth};
use crate::snapshot::Items;
use crate::text::{shorten, with_causes};
use credential::{Credential, Token};

const API_VERSION: &str = "2025-03-01";
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);

pub struct AzureClient {
    http: reqwest::Client,
    first_page: Url,
    credential: Credential,
    token: Option<Token>,
    throttled_until: Option<Instant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    value: Items,
    next_link: Option<String>,
}

impl AzureClient {
    /// `None` when Azure is switched off.
    pub fn configure(args: &AzureArgs) -> Result<Option<Self>, String> {
        let subscription = given(&args.azure_subscription);
        let group = given(&args.azure_resource_group);
        if args.azure_auth.is_none() && (subscription.is_some() || group.is_some()) {
            return Err(
                "an Azure subscription or resource group is set, so choose a credential: \
                        --azure-auth service-principal, workload-identity or cli, or none to leave Azure out"
                    .to_owned(),
            );
        }
        let Some(credential) = Credential::configure(args.azure_auth.unwrap_or(AzureAuth::None), args)?
        else {
            return Ok(None);
        };
        let subscription = required(
            &args.azure_subscription,
            "--azure-subscription or AZ_SUBSCRIPTION",
        )?;
        let group = required(
            &args.azure_resource_group,
            "--azure-resource-group or AZ_RESOURCE_GROUP",
        )?;

        let scope = ["subscriptions", subscription, "resourceGroups", group];
        let path = [
            scope.as_slice(),
            &["providers", "Microsoft.Network", "networkInterfaces"],
        ]
        .concat();
        let mut first_page = url_below(&args.azure_endpoint, &path)?;
        first_page
            .query_pairs_mut()
            .append_pair("api-version", API_VERSION);

        // A redirect could carry a secret to another host.
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .build();
        let http =
            http.map_err(|error| format!("cannot set up a client for Azure: {}", with_causes(&error)))?;
        Ok(Some(Self {
            http,
            first_page,
            credential,
            token: None,
            throttled_until: None,
        }))
    }

    pub async fn list_nics(&mut self) -> Result<Items, String> {
        if self.throttled_until.is_some_and(|until| Instant::now() < until) {
            return Err("waiting, as Azure asked with HTTP 429".to_owned());
        }
        let token = match self.token.take().filter(Token::is_fresh) {
            Some(token) => token,
            None => self
                .credential
                .token(&self.http)
                .await
                .map_err(|cause| format!("cannot sign in: {cause}"))?,
        };
        let bearer = self.token.insert(token).secret.clone();
        self.read_pages(&bearer)
            .await
            .map_err(|cause| format!("cannot list NICs: {cause}"))
    }

    async fn read_pages(&mut self, bearer: &str) -> Result<Items, String> {
        let mut items = Items::new();
        let mut visited = HashSet::new();
        let mut url = self.first_page.clone();
        while visited.insert(url.clone()) {
            let response = self
                .http
                .get(url)
                .bearer_auth(bearer)
                .send()
                .await
                .map_err(unanswered)?;
            match response.status() {
                StatusCode::UNAUTHORIZED => self.token = None,
                StatusCode::TOO_MANY_REQUESTS => self.throttled_until = retry_after(&response),
                _ => {}
            }
            let mut page: Page = json_of(response).await?;
            items.append(&mut page.value);
            let Some(link) = page.next_link.filter(|link| !link.is_empty()) else {
                return Ok(items);
            };
            url = Url::parse(&link).map_err(|cause| format!("nextLink is not a URL: {cause}"))?;
            if url.origin() != self.first_page.origin() {
                let origin = url.origin().ascii_serialization();
                return Err(format!(
                    "nextLink leads to {origin}, which must not see the token"
                ));
            }
        }
        Err("nextLink leads back to an earlier page".to_owned())
    }
}

fn retry_after(response: &Response) -> Option<Instant> {
    let seconds = response
        .headers()
        .get("retry-after")?
        .to_str()
        .ok()?
        .parse()
        .ok()?;
    Some(Instant::now() + Duration::from_secs(seconds).min(LONGEST_BACKOFF))
}

fn unanswered(error: reqwest::Error) -> String {
    let host = error
        .url()
        .map(|url| url.origin().ascii_serialization())
        .unwrap_or_default();
    format!("{host}: {}", with_causes(&error.without_url()))
}

async fn json_of<T: DeserializeOwned>(response: Response) -> Result<T, String> {
    let status = response.status();
    let body = response.bytes().await.map_err(unanswered)?;
    if status.is_success() {
        return serde_json::from_slice(&body).map_err(|cause| format!("unexpected answer: {cause}"));
    }
    // Resource Manager and the sign-in service each have their own shape of error.
    let error: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let message = error["error"]["message"]
        .as_str()
        .or(error["error_description"].as_str());
    Err(match message.and_then(|message| message.lines().next()) {
        Some(message) => format!("HTTP {}: {}", status.as_u16(), shorten(message, 500)),
        None => format!("HTTP {status}"),
    })
}

/// Refuses an endpoint to which credentials would travel unencrypted.
fn url_below(endpoint: &Url, segments: &[&str]) -> Result<Url, String> {
    let host = endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback =
        host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if endpoint.scheme() != "https" && !(endpoint.scheme() == "http" && is_loopback) {
        return Err(format!(
            "{endpoint} would receive Azure credentials, so it must use https"
        ));
    }
    let mut url = endpoint.clone();
    url.path_segments_mut()
        .map_err(|()| format!("{endpoint} has no path"))?
        .pop_if_empty()
        .extend(segments);
    Ok(url)
}

/// A variable that is exported but empty counts as unset.
fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|value| !value.is_empty())
}

fn required<'a>(setting: &'a Option<String>, name: &str) -> Result<&'a str, String> {
    given(setting).ok_or_else(|| format!("--azure-auth needs {name}"))
}
