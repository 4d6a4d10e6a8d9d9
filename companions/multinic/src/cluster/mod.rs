//! Talking to Kubernetes: connecting, classifying failures, reading nodes, and the one upsert.

mod connect;
mod objects;
mod read;
mod upsert;

use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};

pub use connect::{from_file, from_secret, management};
pub use objects::{NodeConfig, workload_of};
pub use read::Names;
pub use upsert::{Mode, plan_one};

use crate::http::is_transient_status;
use crate::node::{ErrorCode, NodeError};
use crate::text::with_causes;

pub const CRD: &str = include_str!("../../deploy/crds/multinicnodeconfig.yaml");
pub const FIELD_MANAGER: &str = "multinic";
const NAMESPACE: &str = "multinic-system";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// One workload cluster.
#[derive(Clone)]
pub struct Cluster {
    objects: Api<NodeConfig>,
    nodes: Api<Node>,
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self {
            objects: Api::namespaced(client.clone(), NAMESPACE),
            nodes: Api::all(client),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum KubeError {
    /// Someone else wrote first.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Rejected(String),
    #[error("{0}")]
    Unavailable(String),
}

impl KubeError {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Conflict(_) => ErrorCode::Conflict,
            Self::NotFound(_) | Self::Forbidden(_) | Self::Rejected(_) => ErrorCode::ClusterRejected,
            Self::Unavailable(_) => ErrorCode::ClusterUnavailable,
        }
    }
}

impl From<kube::Error> for KubeError {
    fn from(error: kube::Error) -> Self {
        let status = match error {
            kube::Error::Api(status) => status,
            // Its message can quote the output of a credential plugin.
            kube::Error::Auth(_) => {
                return Self::Unavailable("cannot obtain the cluster's credentials".into());
            }
            other => return Self::Unavailable(with_causes(&other)),
        };
        let message = format!("HTTP {}: {}", status.code, status.message);
        match status.code {
            // A missing object or namespace comes with details; an unknown resource type does not.
            404 if status.details.is_none() => Self::Rejected(format!("{message} (is the CRD installed?)")),
            404 => Self::NotFound(message),
            403 => Self::Forbidden(message),
            409 => Self::Conflict(message),
            code if is_transient_status(code) => Self::Unavailable(message),
            _ => Self::Rejected(message),
        }
    }
}

impl From<KubeError> for NodeError {
    fn from(error: KubeError) -> Self {
        Self::new(error.code(), &error.to_string())
    }
}

/// Makes one request. The client itself would wait for a reply forever.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, KubeError> {
    match tokio::time::timeout(REQUEST_TIMEOUT, request).await {
        Ok(reply) => Ok(reply?),
        Err(_) => Err(KubeError::Unavailable(format!(
            "no reply within {REQUEST_TIMEOUT:?}"
        ))),
    }
}
