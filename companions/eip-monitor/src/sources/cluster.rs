//! Three paged lists from the Kubernetes API. Nothing else is ever requested.

use std::path::PathBuf;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::ListParams;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde::Deserialize;

use crate::snapshot::{ClusterLists, EGRESS_LABEL, Items};
use crate::text::{shorten, with_causes};

const PAGE_SIZE: u32 = 500;
const MOST_RESTARTS: u32 = 3;

pub struct Cluster {
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
    /// Where the first connection went.
    server: String,
    client: Option<Client>,
}

#[derive(Deserialize)]
struct Page {
    metadata: ListMeta,
    // Required, so that some proxy's reply cannot pass for an empty list.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Items>,
}

impl Cluster {
    pub async fn open(kubeconfig: Option<PathBuf>, context: Option<String>) -> Result<Self, String> {
        let mut cluster = Self {
            kubeconfig,
            context,
            server: String::new(),
            client: None,
        };
        (cluster.client, cluster.server) =
            cluster.connect().await.map(|(client, url)| (Some(client), url))?;
        Ok(cluster)
    }

    /// After a failure the kubeconfig is read again, so that a new `oc login` ends the gap.
    pub async fn read(&mut self) -> Result<ClusterLists, String> {
        let client = match self.client.take() {
            Some(client) => client,
            None => match self.connect().await? {
                (client, server) if server == self.server => client,
                (_, server) => return Err(format!("the kubeconfig now names {server}, not {}", self.server)),
            },
        };
        let all = ListParams::default().limit(PAGE_SIZE);
        let (egress_ips, cpics, nodes) = tokio::join!(
            list(&client, "/apis/k8s.ovn.org/v1", "egressips", all.clone()),
            list(
                &client,
                "/apis/cloud.network.openshift.io/v1",
                "cloudprivateipconfigs",
                all.clone()
            ),
            list(&client, "/api/v1", "nodes", all.labels(EGRESS_LABEL)),
        );
        let lists = ClusterLists {
            egress_ips: egress_ips?,
            cpics: cpics?,
            nodes: nodes?,
        };
        self.client = Some(client);
        Ok(lists)
    }

    async fn connect(&self) -> Result<(Client, String), String> {
        let options = KubeConfigOptions {
            context: self.context.clone(),
            ..Default::default()
        };
        let config = match (&self.kubeconfig, &self.context) {
            (Some(path), _) => match Kubeconfig::read_from(path) {
                Ok(file) => Config::from_custom_kubeconfig(file, &options).await,
                Err(error) => Err(error),
            }
            .map_err(|error| with_causes(&error)),
            (None, Some(_)) => Config::from_kubeconfig(&options)
                .await
                .map_err(|error| with_causes(&error)),
            (None, None) => Config::infer().await.map_err(|error| with_causes(&error)),
        };
        let mut config = config.map_err(|cause| format!("cannot load the cluster's settings: {cause}"))?;
        // The next sample is the retry; waiting here would turn the server's answer into a timeout.
        config.default_retry = false;
        let server = config.cluster_url.to_string();
        let client = Client::try_from(config)
            .map_err(|error| format!("cannot set up a client for {server}: {}", with_causes(&error)))?;
        Ok((client, server))
    }
}

async fn list(client: &Client, api: &str, resource: &str, mut params: ListParams) -> Result<Items, String> {
    let failed = |cause: String| format!("cannot list {resource}: {cause}");
    let endpoint = kube::core::Request::new(format!("{api}/{resource}"));
    let mut items = Items::new();
    let mut restarts = 0;
    loop {
        let request = endpoint
            .list(&params)
            .map_err(|error| failed(with_causes(&error)))?;
        match client.request::<Page>(request).await {
            Ok(page) => {
                items.extend(page.items.into_iter().flatten());
                params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
                if params.continue_token.is_none() {
                    return Ok(items);
                }
            }
            // The version being paged through has expired, and pages of two versions must not be mixed.
            Err(kube::Error::Api(status)) if status.code == 410 && restarts < MOST_RESTARTS => {
                restarts += 1;
                items.clear();
                params.continue_token = None;
            }
            Err(error) => return Err(failed(explain(&error))),
        }
    }
}

fn explain(error: &kube::Error) -> String {
    let kube::Error::Api(status) = error else {
        return with_causes(error);
    };
    let hint = match status.code {
        401 => "; log in again",
        403 => "; the role in deploy/rbac.yaml grants what is needed",
        404 => "; is this OpenShift with OVN-Kubernetes on a cloud?",
        _ => "",
    };
    format!("HTTP {}: {}{hint}", status.code, shorten(&status.message, 300))
}
