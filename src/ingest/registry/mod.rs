//! Which clusters may send usage, and what they are called.
//!
//! A cluster id is only what a payload claims, so it is always looked up together with the organisation
//! that the sender was authenticated as.

mod entry;
mod file;
mod koku;

pub use self::entry::RegistryEntry;
pub use self::file::SourcesFile;
pub use self::koku::KokuDatabase;

use crate::base::error::{Code, Error, Result};
use crate::base::ids::{ClusterId, OrgId};
use crate::base::json::name_of;
use crate::lake::{LakeReader, SourceState};

pub enum Registry {
    AcceptsAll,
    /// Accepts the clusters that have a source in the lake.
    Lake,
    File(SourcesFile),
    Koku(Box<KokuDatabase>),
}

impl Registry {
    /// Whether sources are added and named somewhere else than in the lake.
    pub fn is_external(&self) -> bool {
        matches!(self, Self::File(_) | Self::Koku(_))
    }

    /// As `look_up`, and an error too for a cluster whose source in the lake is paused or removed.
    pub async fn admit(
        &self,
        lake: &LakeReader,
        org: &OrgId,
        cluster: &ClusterId,
    ) -> Result<Option<RegistryEntry>> {
        if !self.is_external() {
            let settings = lake.settings.current_unless_damaged(org).await?;
            if settings.has_inactive_sources()
                && let Some(registered) = lake.sources.live_of(org, cluster).await?
            {
                let state = settings.state_of(registered.source.source_uuid);
                if state != SourceState::Active {
                    let message = format!("the source of cluster {cluster} is {}", name_of(&state));
                    return Err(Error::new(Code::ClusterNotRegistered, message));
                }
            }
        }
        self.look_up(lake, org, cluster).await
    }

    /// An external registry's entry for the cluster, and an error for a cluster that is not accepted.
    pub async fn look_up(
        &self,
        lake: &LakeReader,
        org: &OrgId,
        cluster: &ClusterId,
    ) -> Result<Option<RegistryEntry>> {
        let entry = match self {
            Self::AcceptsAll => return Ok(None),
            Self::Lake if lake.sources.live_of(org, cluster).await?.is_some() => return Ok(None),
            Self::Lake => None,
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
            Self::Lake => Ok("the clusters that have a source in the lake are accepted".to_owned()),
            Self::File(file) => Ok(file.describe()),
            Self::Koku(database) => database.check().await,
        }
    }
}
