//! Which clusters may send usage, and what they are called.
//!
//! A cluster id is only what a payload claims, so it is always looked up together with the organisation
//! that the ingress service authenticated.

mod file;
mod koku;

use uuid::Uuid;

pub use self::file::SourcesFile;
pub use self::koku::KokuDatabase;

use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, OrgId};

/// What a registry knows of one cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub source_uuid: Uuid,
    pub alias: Option<String>,
    /// Koku's name for the tenant. This and the rest are for resource optimisation alone.
    pub schema: Option<String>,
    pub source_id: Option<String>,
    pub account: Option<String>,
}

pub enum Registry {
    AcceptsAll,
    File(SourcesFile),
    Koku(Box<KokuDatabase>),
}

impl Registry {
    /// `None` if all clusters are accepted, and an error for a cluster that is not.
    pub async fn look_up(&self, org: &OrgId, cluster: &ClusterId) -> Result<Option<Entry>> {
        let entry = match self {
            Self::AcceptsAll => return Ok(None),
            Self::File(file) => file.look_up(org, cluster).await,
            Self::Koku(database) => database.look_up(org, cluster).await?,
        };
        let unknown = || {
            let advice = "register it, then run `ocp-usage retry`";
            Error::new(
                crate::base::error::Code::ClusterNotRegistered,
                format!("organisation {org} has no source for cluster {cluster}; {advice}"),
            )
        };
        entry.map(Some).ok_or_else(unknown)
    }

    /// Says what the registry holds.
    pub async fn check(&self) -> Result<String> {
        match self {
            Self::AcceptsAll => Ok("every cluster is accepted".to_owned()),
            Self::File(file) => Ok(file.describe()),
            Self::Koku(database) => database.check().await,
        }
    }
}
