//! Clients from kubeconfigs, with errors that never quote one.

use std::path::Path;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::{Client, Config};

use crate::Fatal;
use crate::cli::ManagementArgs;
use crate::node::is_label_value;
use crate::text::Secret;

/// A client whose default namespace is the one that holds the `OpenstackConfig` objects.
pub async fn management(args: &ManagementArgs) -> Result<Client, Fatal> {
    let config = match &args.kubeconfig {
        Some(path) => load(path, None).await,
        None => match Config::from_kubeconfig(&KubeConfigOptions::default()).await {
            Ok(config) => Ok(config),
            Err(error) => {
                Config::incluster().map_err(|_| format!("{}, and this is not a pod", describe(error)))
            }
        },
    };
    let in_namespace = |mut config: Config| {
        if let Some(namespace) = &args.namespace {
            config.default_namespace.clone_from(namespace);
        }
        if !is_label_value(&config.default_namespace) {
            return Err(format!("{:?} is not a namespace name", config.default_namespace));
        }
        client(config)
    };
    config
        .and_then(in_namespace)
        .map_err(|problem| Fatal(format!("cannot connect to the management cluster: {problem}")))
}

pub async fn from_file(path: &Path, context: Option<String>) -> Result<Client, String> {
    client(load(path, context).await?)
}

/// Whoever writes the Secret must not get to run programs in this pod or read its files.
pub async fn from_secret(yaml: &Secret) -> Result<Client, String> {
    let kubeconfig = Kubeconfig::from_yaml(yaml.expose()).map_err(describe)?;
    if let Some(field) = local_reference(&kubeconfig) {
        return Err(format!(
            "{field} is not allowed: embed the token, certificate or key instead"
        ));
    }
    client(select(kubeconfig, None).await?)
}

fn local_reference(kubeconfig: &Kubeconfig) -> Option<&'static str> {
    let users = kubeconfig
        .auth_infos
        .iter()
        .filter_map(|named| named.auth_info.as_ref())
        .flat_map(|user| {
            [
                ("exec", user.exec.is_some()),
                ("auth-provider", user.auth_provider.is_some()),
                ("tokenFile", user.token_file.is_some()),
                ("client-certificate", user.client_certificate.is_some()),
                ("client-key", user.client_key.is_some()),
            ]
        });
    let clusters = kubeconfig
        .clusters
        .iter()
        .filter_map(|named| named.cluster.as_ref());
    let clusters = clusters.map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()));
    users
        .chain(clusters)
        .find(|(_, present)| *present)
        .map(|(field, _)| field)
}

async fn load(path: &Path, context: Option<String>) -> Result<Config, String> {
    select(Kubeconfig::read_from(path).map_err(describe)?, context).await
}

async fn select(kubeconfig: Kubeconfig, context: Option<String>) -> Result<Config, String> {
    let options = KubeConfigOptions {
        context,
        ..KubeConfigOptions::default()
    };
    Config::from_custom_kubeconfig(kubeconfig, &options)
        .await
        .map_err(describe)
}

fn client(mut config: Config) -> Result<Client, String> {
    // Callers retry on a schedule of their own, and report each failure meanwhile.
    config.default_retry = false;
    Client::try_from(config).map_err(|error| super::KubeError::from(error).to_string())
}

fn describe(error: KubeconfigError) -> String {
    match error {
        // The parser's message shows the surrounding lines, tokens included.
        KubeconfigError::Parse(error) => match error.location() {
            Some(location) => format!("not a valid kubeconfig (line {})", location.line()),
            None => "not a valid kubeconfig".to_owned(),
        },
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn refusal(yaml: &str) -> String {
        from_secret(&Secret::new(yaml))
            .await
            .err()
            .expect("the kubeconfig was accepted")
    }

    #[tokio::test]
    async fn kubeconfig_in_a_secret_cannot_name_a_program_or_a_file() {
        for (field, value) in [
            ("exec", "{command: 'true'}"),
            ("auth-provider", "{name: gcp}"),
            ("tokenFile", "token"),
            ("client-certificate", "tls.crt"),
            ("client-key", "tls.key"),
        ] {
            let error = refusal(&format!("users: [{{name: u, user: {{{field}: {value}}}}}]")).await;
            assert!(error.starts_with(&format!("{field} is not allowed")), "{error}");
        }
        let error = refusal("clusters: [{name: c, cluster: {certificate-authority: ca.crt}}]").await;
        assert!(
            error.starts_with("certificate-authority is not allowed"),
            "{error}"
        );
    }

    #[tokio::test]
    async fn broken_kubeconfig_is_not_quoted() {
        assert_eq!(
            refusal("kind: Config\nusers: hunter2\n").await,
            "not a valid kubeconfig (line 2)"
        );
    }
}
