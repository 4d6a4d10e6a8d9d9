//! Which clusters may send usage, and what they are called.
//!
//! A cluster id is only what a payload claims, so it is always looked up together with the organisation
//! that the ingress service authenticated.

mod entry;
mod file;
mod koku;

pub use self::entry::RegistryEntry;
pub use self::file::SourcesFile;
pub use self::koku::KokuDatabase;

use crate::base::error::{Code, Error, Result};
use crate::base::ids::{ClusterId, OrgId};

pub enum Registry {
    AcceptsAll,
    File(SourcesFile),
    Koku(Box<KokuDatabase>),
}

impl Registry {
    /// The cluster's entry: `None` if all clusters are accepted, and an error for a cluster that is not.
    pub async fn look_up(&self, org: &OrgId, cluster: &ClusterId) -> Result<Option<RegistryEntry>> {
        let entry = match self {
            Self::AcceptsAll => return Ok(None),
            Self::File(file) => file.look_up(org, cluster).await,
            Self::Koku(database) => database.look_up(org, cluster).await?,
        };
        if entry.is_none() {
            let message = format!("organisation {org} has no source for cluster {cluster}");
            return Err(Error::new(Code::ClusterNotRegistered, message).about(cluster.to_string()));
        }
        Ok(entry)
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
