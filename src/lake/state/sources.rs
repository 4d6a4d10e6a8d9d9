//! Which cluster is which source. A second source for a cluster would bill its hours twice, and a second
//! cluster in a source would supersede the first one's.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::base::error::{Code, Error, Result};
use crate::base::ids::{ClusterId, OrgId, Source, derived_source};
use crate::lake::keys;
use crate::lake::objects::Objects;
use crate::lake::scope::Scope;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registered {
    #[serde(flatten)]
    pub source: Source,
    pub cluster_id: ClusterId,
    /// The registry's name for the cluster, as of its latest payload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
}

impl Registered {
    pub fn alias_or_id(&self) -> String {
        self.alias.clone().unwrap_or_else(|| self.cluster_id.to_string())
    }

    pub fn scope(&self) -> Scope {
        Scope::of_cluster(&self.source.org_id, &self.cluster_id)
    }
}

/// How a cluster stands with the source that it would get.
enum Claim {
    Held(Source),
    New(Registered),
    /// The cluster had another source, which was forgotten.
    Replacing(Registered),
}

pub struct Sources {
    objects: Objects,
}

impl Sources {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self { objects }
    }

    pub async fn get(&self, source: &Source) -> Result<Registered> {
        let key = keys::source(source);
        let registered = self.objects.get_json(&key).await?;
        registered.ok_or_else(|| Error::damaged(&key, "it is missing"))
    }

    /// Sorted by organisation and cluster.
    pub async fn list(&self, scope: &Scope) -> Result<Vec<Registered>> {
        let mut keys = self.objects.store.list(&keys::sources(&scope.orgs)).await?;
        keys.retain(|key| key.ends_with(".json"));
        let mut sources: Vec<Registered> = self.objects.get_all_json(&keys).await?;
        if let Some(cluster) = &scope.cluster {
            sources.retain(|registered| registered.cluster_id == *cluster);
        }
        sources.sort_by_key(|registered| (registered.source.org_id.clone(), registered.cluster_id.clone()));
        Ok(sources)
    }

    /// The source that `register` would give the cluster.
    pub async fn propose(&self, org: &OrgId, cluster: &ClusterId, asked: Option<Uuid>) -> Result<Source> {
        match self.claim(org, cluster, asked).await? {
            Claim::Held(source) => Ok(source),
            Claim::New(wanted) | Claim::Replacing(wanted) => {
                if let Some(stored) = self.objects.get_json(&keys::source(&wanted.source)).await? {
                    require_same_pair(&stored, &wanted)?;
                }
                Ok(wanted.source)
            }
        }
    }

    /// Gives the cluster its source: the one remembered, else the one asked for, else a derived one.
    pub(in crate::lake) async fn register(
        &self,
        org: &OrgId,
        cluster: &ClusterId,
        asked: Option<Uuid>,
    ) -> Result<Source> {
        let cluster_key = keys::cluster(org, cluster);
        match self.claim(org, cluster, asked).await? {
            Claim::Held(source) => Ok(source),
            Claim::New(wanted) => {
                self.record_pair(&keys::source(&wanted.source), &wanted).await?;
                self.record_pair(&cluster_key, &wanted).await?;
                Ok(wanted.source)
            }
            Claim::Replacing(wanted) => {
                self.record_pair(&keys::source(&wanted.source), &wanted).await?;
                self.objects.put_json(&cluster_key, &wanted).await?;
                Ok(wanted.source)
            }
        }
    }

    pub(in crate::lake) async fn replace(&self, registered: &Registered) -> Result<()> {
        self.objects
            .put_json(&keys::source(&registered.source), registered)
            .await
    }

    async fn claim(&self, org: &OrgId, cluster: &ClusterId, asked: Option<Uuid>) -> Result<Claim> {
        let source_uuid = asked.unwrap_or_else(|| derived_source(org, cluster));
        let wanted = Registered {
            source: Source {
                org_id: org.clone(),
                source_uuid,
            },
            cluster_id: cluster.clone(),
            alias: None,
        };
        let Some(known) = self
            .objects
            .get_json::<Registered>(&keys::cluster(org, cluster))
            .await?
        else {
            return Ok(Claim::New(wanted));
        };
        if asked.is_none_or(|asked| asked == known.source.source_uuid) {
            return Ok(Claim::Held(known.source));
        }
        if self
            .objects
            .exists(&keys::source_tombstone(&known.source))
            .await?
        {
            return Ok(Claim::Replacing(wanted));
        }
        Err(taken(&known))
    }

    async fn record_pair(&self, key: &str, wanted: &Registered) -> Result<()> {
        let stored = self.objects.get_or_create(key, wanted).await?;
        require_same_pair(&stored, wanted)
    }
}

fn require_same_pair(stored: &Registered, wanted: &Registered) -> Result<()> {
    if stored.source == wanted.source && stored.cluster_id == wanted.cluster_id {
        return Ok(());
    }
    Err(taken(stored))
}

fn taken(by: &Registered) -> Error {
    let message = format!(
        "cluster {} is source {} in this lake, and a cluster and its source belong to each other alone",
        by.cluster_id, by.source.source_uuid
    );
    Error::new(Code::SourceTaken, message)
}
