//! Markers of work in progress.
//!
//! A writer can stop between a stale write and its second look. It therefore leaves a marker before it
//! writes, and others recheck the marker's days until that writer must be gone.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::{ClusterId, Digest, OrgId, Source};
use crate::base::json;
use crate::bills::Account;
use crate::lake::clock::parse_seconds;
use crate::lake::keys;
use crate::lake::objects::Objects;
use crate::lake::scope::{DayRange, Orgs, Scope};

/// Far longer than a lease, a request and any likely difference between clocks.
pub const WRITER_IS_GONE: TimeDelta = TimeDelta::hours(6);

/// What a marker holds. This is the stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "work", rename_all = "snake_case")]
pub enum Work {
    /// These days, and any others that the manifest turns out to have.
    Manifest {
        source: Source,
        manifest: Uuid,
        days: BTreeSet<Day>,
    },
    /// The usage tables and summaries of a part of the lake.
    #[serde(rename = "selection")]
    Scope(StoredScope),
    /// The summaries of all of an organisation's clusters, which a bill ties together.
    Summaries {
        org_id: OrgId,
        from: Option<Day>,
        to: Option<Day>,
    },
    /// All that follows from one account's billing month.
    Bill {
        org_id: OrgId,
        account: Account,
        month: Month,
    },
}

impl Work {
    pub fn of_manifest(source: &Source, manifest: Uuid) -> Self {
        Self::Manifest {
            source: source.clone(),
            manifest,
            days: BTreeSet::new(),
        }
    }

    pub fn of_scope(scope: &Scope) -> Self {
        let org_id = match &scope.orgs {
            Orgs::All => None,
            Orgs::One(org) => Some(org.clone()),
        };
        Self::Scope(StoredScope {
            org_id,
            cluster: scope.cluster.clone(),
            from: scope.days.from,
            to: scope.days.to,
        })
    }

    pub fn of_summaries(org: &OrgId, days: DayRange) -> Self {
        Self::Summaries {
            org_id: org.clone(),
            from: days.from,
            to: days.to,
        }
    }

    pub fn of_bill(org: &OrgId, account: &Account, month: Month) -> Self {
        Self::Bill {
            org_id: org.clone(),
            account: account.clone(),
            month,
        }
    }

    /// The organisation that it concerns, or `None` for work on the whole lake.
    pub fn org(&self) -> Option<&OrgId> {
        match self {
            Self::Manifest { source, .. } => Some(&source.org_id),
            Self::Scope(stored) => stored.org_id.as_ref(),
            Self::Summaries { org_id, .. } | Self::Bill { org_id, .. } => Some(org_id),
        }
    }

    pub fn id(&self) -> Digest {
        Digest::of(json::to_bytes(self))
    }
}

/// A [`Scope`] as markers store it: what is null does not narrow it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredScope {
    org_id: Option<OrgId>,
    cluster: Option<ClusterId>,
    from: Option<Day>,
    to: Option<Day>,
}

impl StoredScope {
    pub fn to_scope(&self) -> Scope {
        Scope {
            orgs: self.org_id.clone().map_or(Orgs::All, Orgs::One),
            cluster: self.cluster.clone(),
            days: DayRange {
                from: self.from,
                to: self.to,
            },
        }
    }
}

#[derive(Debug, Clone)]
pub struct Marker {
    pub key: String,
    pub written: DateTime<Utc>,
}

/// The markers of one piece of work that is under way, or whose writer stopped.
#[derive(Debug)]
pub struct Leftover {
    pub id: String,
    /// The age of the youngest marker.
    pub age: TimeDelta,
    markers: Vec<Marker>,
    listed: DateTime<Utc>,
}

pub struct Markers {
    objects: Objects,
}

impl Markers {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self { objects }
    }

    pub async fn leftovers(&self) -> Result<Vec<Leftover>> {
        let now = self.objects.clock.now();
        let mut by_work: BTreeMap<String, Vec<Marker>> = BTreeMap::new();
        for key in self.objects.store.list(&keys::pending()).await? {
            let mut parts = keys::name(&key).split('.');
            let id = parts.next().unwrap_or_default().to_owned();
            if let Some(written) = parts.next().and_then(parse_seconds) {
                by_work.entry(id).or_default().push(Marker { key, written });
            }
        }
        let mut leftovers = Vec::new();
        for (id, markers) in by_work {
            let age = markers
                .iter()
                .map(|marker| now - marker.written)
                .min()
                .unwrap_or_default();
            leftovers.push(Leftover {
                id,
                age,
                markers,
                listed: now,
            });
        }
        Ok(leftovers)
    }

    /// Stores a marker under a new name, since someone may be about to drop an older one of this work.
    pub(in crate::lake) async fn place(&self, work: &Work) -> Result<Marker> {
        let written = self.objects.clock.now();
        let unique = self.objects.clock.unique_name();
        let key = format!(
            "{}{}.{}.{unique}.json",
            keys::pending(),
            work.id(),
            written.timestamp()
        );
        self.objects.put_json(&key, work).await?;
        Ok(Marker { key, written })
    }

    pub(in crate::lake) async fn remove(&self, marker: &Marker) -> Result<()> {
        self.objects.store.delete(&marker.key).await
    }

    /// What the markers name, or `None` if all of them have gone since they were listed.
    pub(in crate::lake) async fn work_of(&self, leftover: &Leftover) -> Result<Option<Work>> {
        for marker in &leftover.markers {
            match self.objects.get_json(&marker.key).await {
                Ok(None) => {}
                // It could have named anything.
                Err(error) if error.is_damage() => return Ok(Some(Work::of_scope(&Scope::WHOLE_LAKE))),
                result => return result,
            }
        }
        Ok(None)
    }

    /// Drops the markers whose writer must have been gone when they were listed.
    pub(in crate::lake) async fn remove_abandoned(&self, leftover: &Leftover) -> Result<()> {
        let abandoned = leftover
            .markers
            .iter()
            .filter(|marker| leftover.listed - marker.written >= WRITER_IS_GONE);
        self.objects
            .delete_all(abandoned.map(|marker| marker.key.clone()).collect())
            .await
    }
}
