//! Failures that stop a whole pass, classified once: what the status says, and whether to retry soon.

use crate::cluster::KubeError;
use crate::http::HttpError;
use crate::openstack::{OpenstackError, Subject};

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    #[error("{0}")]
    Config(String),
    #[error("management cluster: {0}")]
    Management(KubeError),
    #[error(transparent)]
    Openstack(#[from] OpenstackError),
    #[error("workload cluster: {0}")]
    Workload(KubeError),
    #[error("middle API: {0}{hint}", hint = hint(.0))]
    MiddleApi(HttpError),
}

impl SyncError {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Config(_) => "ConfigError",
            Self::Management(_) => "ManagementClusterError",
            Self::Openstack(error) => match error {
                OpenstackError::Login(_) | OpenstackError::Catalog(_) => "KeystoneError",
                OpenstackError::Read {
                    what: Subject::Servers,
                    ..
                } => "NovaError",
                OpenstackError::Read {
                    what: Subject::Ports, ..
                } => "NeutronPortError",
                OpenstackError::Read {
                    what: Subject::Subnets | Subject::Networks,
                    ..
                } => "NeutronSubnetError",
                OpenstackError::SubnetNotFound(_) => "SubnetNotFound",
                OpenstackError::SubnetNotUnique { .. } => "SubnetNotUnique",
                OpenstackError::TooManyServers(_) => "ConfigError",
            },
            Self::Workload(_) => "WorkloadClusterError",
            Self::MiddleApi(_) => "ViolaPostError",
        }
    }

    pub fn is_transient(&self) -> bool {
        match self {
            Self::Management(error) | Self::Workload(error) => error.code().is_transient(),
            Self::MiddleApi(error)
            | Self::Openstack(OpenstackError::Login(error) | OpenstackError::Read { error, .. }) => {
                error.is_transient()
            }
            Self::Config(_)
            | Self::Openstack(
                OpenstackError::Catalog(_)
                | OpenstackError::SubnetNotFound(_)
                | OpenstackError::SubnetNotUnique { .. }
                | OpenstackError::TooManyServers(_),
            ) => false,
        }
    }
}

fn hint(error: &HttpError) -> &'static str {
    let HttpError::Status(status) = error else {
        return "";
    };
    match status.as_u16() {
        401 => " (the token is unknown)",
        403 => " (the token is not bound to this k8sProviderID)",
        404 => " (the k8sProviderID or the route is unknown)",
        _ => "",
    }
}
