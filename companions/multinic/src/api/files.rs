//! The API's configuration file, and the files that it names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use axum_server::tls_rustls::RustlsConfig;
use serde::Deserialize;

use super::access::{Access, Caller};
use crate::cli::ApiArgs;
use crate::cluster::{self, Cluster};
use crate::text::Secret;

#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(default)]
    providers: Vec<Provider>,
    #[serde(default)]
    clients: Vec<Client>,
}

/// A workload cluster.
#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    /// The value of `x-provider-id`.
    id: String,
    kubeconfig: PathBuf,
    /// Defaults to the kubeconfig's current context.
    context: Option<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Client {
    /// Appears in the audit log.
    name: String,
    token_file: PathBuf,
    providers: Vec<String>,
}

/// The content of every file, so that a change to any of them makes two values differ.
#[derive(PartialEq)]
pub struct Files {
    path: PathBuf,
    config: Config,
    tokens: Vec<Secret>,
    kubeconfigs: Vec<Secret>,
    certificate_and_key: Option<(String, Secret)>,
}

impl Files {
    pub async fn read(args: &ApiArgs) -> Result<Self, String> {
        let path = args.config.clone();
        let mut config: Config = serde_saphyr::from_str(&read(&path).await?)
            .map_err(|error| format!("{}: {}", path.display(), error.without_snippet()))?;
        let folder = path.parent().unwrap_or(Path::new(""));

        let mut tokens = Vec::new();
        for client in &config.clients {
            // The path is not shown: a token pasted in its place would end up in the log.
            let token = tokio::fs::read_to_string(folder.join(&client.token_file)).await;
            let token =
                token.map_err(|error| format!("cannot read the tokenFile of {:?}: {error}", client.name))?;
            tokens.push(Secret::new(token.trim_start_matches('\u{feff}').trim()));
        }
        let mut kubeconfigs = Vec::new();
        for provider in &mut config.providers {
            provider.kubeconfig = folder.join(&provider.kubeconfig);
            kubeconfigs.push(Secret::new(read(&provider.kubeconfig).await?));
        }
        let certificate_and_key = match (&args.tls_cert, &args.tls_key) {
            (Some(certificate), Some(key)) => Some((read(certificate).await?, Secret::new(read(key).await?))),
            _ => None,
        };
        Ok(Self {
            path,
            config,
            tokens,
            kubeconfigs,
            certificate_and_key,
        })
    }

    pub async fn access(&self) -> Result<Access, String> {
        let in_file = |problem| format!("{}: {problem}", self.path.display());
        let mut clusters = HashMap::new();
        for Provider {
            id,
            kubeconfig,
            context,
        } in &self.config.providers
        {
            let client = cluster::from_file(kubeconfig, context.clone()).await;
            let client = client.map_err(|problem| format!("{}: {problem}", kubeconfig.display()))?;
            if clusters.insert(id.clone(), Cluster::new(client)).is_some() {
                return Err(in_file(format!("provider {id:?} is listed twice")));
            }
        }
        let callers = self
            .config
            .clients
            .iter()
            .zip(&self.tokens)
            .map(|(client, token)| {
                (
                    token,
                    Caller {
                        name: client.name.clone(),
                        providers: client.providers.clone(),
                    },
                )
            });
        Access::new(clusters, callers).map_err(in_file)
    }

    pub async fn tls(&self) -> Result<Option<RustlsConfig>, String> {
        let Some((certificate, key)) = &self.certificate_and_key else {
            return Ok(None);
        };
        let config = RustlsConfig::from_pem(certificate.clone().into(), key.expose().into()).await;
        config
            .map(Some)
            .map_err(|error| format!("cannot use --tls-cert with --tls-key: {error}"))
    }
}

async fn read(path: &Path) -> Result<String, String> {
    tokio::fs::read_to_string(path)
        .await
        .map_err(|error| format!("cannot read {}: {error}", path.display()))
}
