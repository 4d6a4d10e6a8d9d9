//! The three ways to get a bearer token. The user names one; none is ever tried as a fallback.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use reqwest::Url;
use serde::Deserialize;

use super::{json_of, required, unanswered, url_below};
use crate::cli::{AzureArgs, AzureAuth};
use crate::text::shorten;

const RENEW_EARLY_BY: Duration = Duration::from_secs(60);
/// What `az` promises of a token, for its older releases that give no usable expiry.
const SHORTEST_CLI_LIFETIME: Duration = Duration::from_secs(300);

// The types that hold secrets have no `Debug`, so that they cannot be printed by accident.
pub enum Credential {
    Application {
        token_url: Url,
        client_id: String,
        scope: String,
        proof: Proof,
    },
    Cli {
        resource: String,
        subscription: String,
    },
}

pub enum Proof {
    Secret(String),
    FederatedTokenFile(PathBuf),
}

pub struct Token {
    pub secret: String,
    received: Instant,
    lifetime: Duration,
}

impl Token {
    fn new(secret: String, lifetime: Duration) -> Self {
        Self {
            secret,
            received: Instant::now(),
            lifetime,
        }
    }

    pub fn is_fresh(&self) -> bool {
        self.received.elapsed() + RENEW_EARLY_BY < self.lifetime
    }
}

impl Credential {
    pub fn configure(method: AzureAuth, args: &AzureArgs) -> Result<Option<Self>, String> {
        let resource = args.azure_endpoint.origin().ascii_serialization();
        let variable = |name: &str| required(&std::env::var(name).ok(), name).map(str::to_owned);
        let proof = match method {
            AzureAuth::None => return Ok(None),
            AzureAuth::Cli => {
                let subscription = args.azure_subscription.clone().unwrap_or_default();
                return Ok(Some(Self::Cli {
                    resource: format!("{resource}/"),
                    subscription,
                }));
            }
            AzureAuth::ServicePrincipal => Proof::Secret(variable("AZURE_CLIENT_SECRET")?),
            AzureAuth::WorkloadIdentity => {
                Proof::FederatedTokenFile(variable("AZURE_FEDERATED_TOKEN_FILE")?.into())
            }
        };
        let tenant = variable("AZURE_TENANT_ID")?;
        Ok(Some(Self::Application {
            token_url: url_below(&args.azure_authority, &[&tenant, "oauth2", "v2.0", "token"])?,
            client_id: variable("AZURE_CLIENT_ID")?,
            scope: format!("{resource}/.default"),
            proof,
        }))
    }

    pub async fn token(&self, http: &reqwest::Client) -> Result<Token, String> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
            expires_in: u64,
        }
        match self {
            Self::Cli {
                resource,
                subscription,
            } => ask_cli(resource, subscription).await,
            Self::Application {
                token_url,
                client_id,
                scope,
                proof,
            } => {
                let mut form = proof.form_fields().await?;
                form.push(("grant_type", "client_credentials".to_owned()));
                form.extend([("client_id", client_id.clone()), ("scope", scope.clone())]);
                let response = http
                    .post(token_url.clone())
                    .form(&form)
                    .send()
                    .await
                    .map_err(unanswered)?;
                let grant: Grant = json_of(response).await?;
                Ok(Token::new(
                    grant.access_token,
                    Duration::from_secs(grant.expires_in),
                ))
            }
        }
    }
}

impl Proof {
    async fn form_fields(&self) -> Result<Vec<(&'static str, String)>, String> {
        match self {
            Self::Secret(secret) => Ok(vec![("client_secret", secret.clone())]),
            // Read each time, because the kubelet replaces the file before its token expires.
            Self::FederatedTokenFile(path) => {
                let assertion = tokio::fs::read_to_string(path).await;
                let assertion =
                    assertion.map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
                Ok(vec![
                    (
                        "client_assertion_type",
                        "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".to_owned(),
                    ),
                    ("client_assertion", assertion.trim().to_owned()),
                ])
            }
        }
    }
}

async fn ask_cli(resource: &str, subscription: &str) -> Result<Token, String> {
    #[derive(Deserialize)]
    struct Answer {
        #[serde(rename = "accessToken")]
        access_token: String,
        expires_on: Option<u64>,
    }
    let output = tokio::process::Command::new(if cfg!(windows) { "az.cmd" } else { "az" })
        .args(["account", "get-access-token", "--output", "json"])
        .args(["--resource", resource, "--subscription", subscription])
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .map_err(|cause| format!("cannot run az: {cause}"))?;
    if !output.status.success() {
        return Err(format!(
            "az failed: {}",
            shorten(String::from_utf8_lossy(&output.stderr).trim(), 500)
        ));
    }
    let answer: Answer = serde_json::from_slice(&output.stdout).map_err(|_| "az printed no access token")?;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let lifetime = answer
        .expires_on
        .map(|expiry| Duration::from_secs(expiry).saturating_sub(now));
    Ok(Token::new(
        answer.access_token,
        lifetime.unwrap_or(SHORTEST_CLI_LIFETIME),
    ))
}
