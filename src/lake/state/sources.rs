//! Which cluster is which source. A second source for a cluster would bill its hours twice, and a second
//! cluster in a source would supersede the first one's.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::base::error::{Code, Error, Result};
use crate::base::ids::{ClusterId, OrgId, Source, derived_source};
use crate::base::threads::locked;
use crate::lake::keys;
use crate::lake::objects::{Objects, widely};
use crate::lake::scope::{Orgs, Scope};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    #[serde(flatten)]
    pub source: Source,
    pub cluster_id: ClusterId,
    /// The name that the cluster was given here, or by a registry as of its latest payload.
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

/// The sources of a scope.
#[derive(Default)]
pub struct SourceListing {
    /// Sorted by organisation and cluster.
    pub sound: Vec<Registered>,
    /// One error for each source whose record is lost or unreadable.
    pub damaged: Vec<Error>,
}

/// How a cluster stands with the source that it would get.
enum Claim {
    Held(Registered),
    New(Registered),
    /// The cluster's record names a source that was forgotten, or is damaged.
    Replacing(Registered),
}

pub struct Sources {
    objects: Objects,
    /// A source's cluster never changes, so the search for one cluster reads each other's record only once.
    clusters: Mutex<HashMap<Source, ClusterId>>,
}

impl Sources {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self {
            objects,
            clusters: Mutex::default(),
        }
    }

    pub async fn get(&self, source: &Source) -> Result<Registered> {
        let registered: Registered =
            self.objects
                .require_json(&keys::source(source))
                .await
                .map_err(|error| {
                    if error.is_damage() {
                        error.followed_by("the cluster's next payload, or a replay, writes it again")
                    } else {
                        error
                    }
                })?;
        locked(&self.clusters).insert(source.clone(), registered.cluster_id.clone());
        Ok(registered)
    }

    /// The one organisation, or all that have any state.
    pub async fn orgs(&self, orgs: &Orgs) -> Result<Vec<OrgId>> {
        if let Orgs::One(org) = orgs {
            return Ok(vec![org.clone()]);
        }
        let folders = self.objects.store.folders(&keys::state()).await?;
        Ok(folders
            .iter()
            .filter_map(|name| keys::org_of_folder(name))
            .collect())
    }

    /// The sources that have a folder of pieces or receipts, whatever has become of their records.
    pub(in crate::lake) async fn with_state(&self, orgs: &Orgs) -> Result<BTreeSet<Source>> {
        let orgs = self.orgs(orgs).await?;
        let prefixes: Vec<String> = orgs.iter().map(keys::org_state).collect();
        let listings = widely(prefixes.iter().map(|prefix| self.objects.store.folders(prefix))).await?;
        let mut sources = BTreeSet::new();
        for (org, folders) in orgs.into_iter().zip(listings) {
            sources.extend(
                folders
                    .iter()
                    .filter_map(|name| keys::source_of_folder(&org, name)),
            );
        }
        Ok(sources)
    }

    /// The sources that have a record or any state.
    async fn ids_in(&self, orgs: &Orgs) -> Result<BTreeSet<Source>> {
        let prefix = keys::sources(orgs);
        let (records, mut sources) =
            futures::try_join!(self.objects.store.list(&prefix), self.with_state(orgs))?;
        sources.extend(records.iter().filter_map(|key| keys::source_of_record(key)));
        Ok(sources)
    }

    pub(in crate::lake) async fn ids_of(&self, org: &OrgId) -> Result<BTreeSet<Source>> {
        self.ids_in(&Orgs::One(org.clone())).await
    }

    pub async fn list(&self, scope: &Scope) -> Result<SourceListing> {
        let mut sources = self.ids_in(&scope.orgs).await?;
        if let Some(cluster) = &scope.cluster {
            let clusters = locked(&self.clusters);
            sources.retain(|source| clusters.get(source).is_none_or(|known| known == cluster));
        }
        let reads = widely(
            sources
                .iter()
                .map(|source| async move { Ok(self.get(source).await) }),
        )
        .await?;

        let mut listing = SourceListing::default();
        for (source, read) in sources.iter().zip(reads) {
            match (read, &scope.cluster) {
                (Ok(registered), Some(cluster)) if registered.cluster_id != *cluster => {}
                (Ok(registered), _) => listing.sound.push(registered),
                (Err(error), _) if !error.is_damage() => return Err(error),
                (Err(_), Some(cluster)) if !self.belongs_to(source, cluster).await? => {}
                (Err(damage), _) => listing.damaged.push(damage),
            }
        }
        listing
            .sound
            .sort_by_key(|registered| (registered.source.org_id.clone(), registered.cluster_id.clone()));
        Ok(listing)
    }

    /// The organisation's sources that are sound and not forgotten.
    pub async fn live(&self, org: &OrgId) -> Result<Vec<Registered>> {
        let retractions = keys::retractions(&Orgs::One(org.clone()));
        let tombstones = self.objects.store.list(&retractions).await?;
        let mut sources = self.list(&Scope::of_org(org)).await?.sound;
        sources.retain(|registered| !tombstones.contains(&keys::source_tombstone(&registered.source)));
        Ok(sources)
    }

    /// The cluster's source, unless it has none or that is forgotten.
    pub async fn live_of(&self, org: &OrgId, cluster: &ClusterId) -> Result<Option<Registered>> {
        let key = keys::cluster(org, cluster);
        let Some(known) = self.objects.get_json_if_sound::<Registered>(&key).await? else {
            return Ok(None);
        };
        if self.is_forgotten(&known.source).await? {
            return Ok(None);
        }
        // Only the source's own record has the current name.
        let named = self
            .objects
            .get_json_if_sound(&keys::source(&known.source))
            .await?;
        Ok(Some(named.unwrap_or(known)))
    }

    async fn belongs_to(&self, source: &Source, cluster: &ClusterId) -> Result<bool> {
        let record = self
            .objects
            .get_json_if_sound::<Registered>(&keys::cluster(&source.org_id, cluster))
            .await?;
        Ok(record.is_some_and(|record| record.source == *source))
    }

    /// Every source, from the keys alone, so that a damaged record hides none.
    pub async fn ids(&self) -> Result<Vec<Source>> {
        let listing = self.objects.store.list(&keys::sources(&Orgs::All)).await?;
        Ok(listing
            .iter()
            .filter_map(|key| keys::source_of_record(key))
            .collect())
    }

    /// The source that `register` would give the cluster.
    pub async fn propose(&self, org: &OrgId, cluster: &ClusterId, asked: Option<Uuid>) -> Result<Source> {
        match self.claim(org, cluster, asked).await? {
            Claim::Held(known) => Ok(known.source),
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
            Claim::Held(known) => {
                // The cluster's record is a second copy of the source's.
                match self.get(&known.source).await {
                    Ok(_) => {}
                    Err(damage) if damage.is_damage() => {
                        tracing::warn!("{damage}");
                        self.replace(&known).await?;
                    }
                    Err(other) => return Err(other),
                }
                Ok(known.source)
            }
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
        let record = match self
            .objects
            .get_json::<Registered>(&keys::cluster(org, cluster))
            .await
        {
            Ok(Some(known)) if asked.is_none_or(|asked| asked == known.source.source_uuid) => {
                return Ok(Claim::Held(known));
            }
            Ok(Some(known)) if self.is_forgotten(&known.source).await? => {
                return Ok(Claim::Replacing(wanted));
            }
            Ok(Some(known)) => return Err(taken(&known)),
            Err(error) if !error.is_damage() => return Err(error),
            absent_or_damaged => absent_or_damaged,
        };
        // If the record was lost, a second source would bill the cluster's hours twice.
        let mut wanted = wanted;
        for known in self.list(&Scope::of_cluster(org, cluster)).await?.sound {
            if self.is_forgotten(&known.source).await? {
                continue;
            }
            if asked.is_some_and(|asked| asked != known.source.source_uuid) {
                return Err(taken(&known));
            }
            wanted.source = known.source;
        }
        Ok(if record.is_ok() {
            Claim::New(wanted)
        } else {
            Claim::Replacing(wanted)
        })
    }

    pub(in crate::lake) async fn is_forgotten(&self, source: &Source) -> Result<bool> {
        self.objects.exists(&keys::source_tombstone(source)).await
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
