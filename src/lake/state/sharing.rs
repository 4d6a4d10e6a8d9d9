//! Notes on how each day's bills are shared, which spare a writer the other clusters' usage.
//!
//! They all follow from the pieces, the settings and the bills. A writer that lacks one works it out again.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::Arc;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use uuid::Uuid;

use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::base::threads::blocking;
use crate::costing::matching::Outline;
use crate::lake::keys::{self, sharing as sharing_keys};
use crate::lake::objects::Objects;
use crate::lake::store::Body;

const IDLE: &str = "idle";

/// What a cluster's stored summary of a billed day was made from. It is all in the name of an empty object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    /// The cluster has no usage, or runs on none of the day's accounts.
    Idle,
    Billed {
        /// The fingerprint of its own inputs.
        own: Digest,
        outline: Digest,
        /// How the other clusters bore on it.
        sharing: Digest,
    },
}

impl Entry {
    pub fn key(self, source: &Source, day: Day) -> String {
        let start = format!("{}{}", sharing_keys::day(&source.org_id, day), source.source_uuid);
        match self {
            Self::Idle => format!("{start}.{IDLE}"),
            Self::Billed {
                own,
                outline,
                sharing,
            } => format!("{start}.{own}.{outline}.{sharing}"),
        }
    }

    fn parse(key: &str) -> Option<(Uuid, Self)> {
        let parts: Vec<&str> = keys::name(key).split('.').collect();
        let entry = match parts[1..] {
            [IDLE] => Self::Idle,
            [own, outline, sharing] => Self::Billed {
                own: own.parse().ok()?,
                outline: outline.parse().ok()?,
                sharing: sharing.parse().ok()?,
            },
            _ => return None,
        };
        Some((parts[0].parse().ok()?, entry))
    }
}

/// What is stored for one day.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct DayNotes {
    /// A source has several only if writers overlapped.
    pub entries: BTreeMap<Source, Vec<Entry>>,
    pub has_outlines: bool,
}

impl DayNotes {
    pub fn only_entry(&self, source: &Source) -> Option<Entry> {
        match self.entries.get(source)?[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

/// Each day with the fingerprint of all the clusters' inputs for which its summaries were settled.
pub type SharedDays = BTreeSet<(Day, Digest)>;

/// By their digests.
pub type Outlines = BTreeMap<Digest, Arc<Outline>>;

pub struct SharingNotes {
    objects: Objects,
}

impl SharingNotes {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self { objects }
    }

    /// The days that have notes.
    pub(in crate::lake) async fn days(&self, org: &OrgId) -> Result<BTreeSet<Day>> {
        let folders = self.objects.store.folders(&sharing_keys::days(org)).await?;
        Ok(folders.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub(in crate::lake) async fn of_day(&self, org: &OrgId, day: Day) -> Result<DayNotes> {
        let listing = self.objects.store.list(&sharing_keys::day(org, day)).await?;
        let mut notes = DayNotes {
            has_outlines: listing.contains(&sharing_keys::outlines(org, day)),
            ..DayNotes::default()
        };
        for (source_uuid, entry) in listing.iter().filter_map(|key| Entry::parse(key)) {
            let org_id = org.clone();
            let source = Source { org_id, source_uuid };
            notes.entries.entry(source).or_default().push(entry);
        }
        Ok(notes)
    }

    pub(in crate::lake) async fn shared_days(&self, org: &OrgId) -> Result<SharedDays> {
        let listing = self.objects.store.list(&sharing_keys::settled_days(org)).await?;
        let days = listing.iter().map(|key| sharing_keys::parse_settled_day(key));
        Ok(days.flatten().collect())
    }

    /// Writers overwrite each other's, so some may be missing. All are, if the object is damaged.
    pub(in crate::lake) async fn outlines(&self, org: &OrgId, day: Day) -> Result<Outlines> {
        let Some(bytes) = self.objects.store.get(&sharing_keys::outlines(org, day)).await? else {
            return Ok(Outlines::new());
        };
        blocking(move || {
            let text = std::io::read_to_string(GzDecoder::new(&*bytes)).unwrap_or_default();
            let outlines: Vec<Outline> = serde_json::from_str(&text).unwrap_or_default();
            let by_digest = outlines
                .into_iter()
                .map(|outline| (outline.digest(), Arc::new(outline)));
            Ok(by_digest.collect())
        })
        .await
    }

    pub(in crate::lake) async fn put_outlines(
        &self,
        org: &OrgId,
        day: Day,
        outlines: Outlines,
    ) -> Result<()> {
        let compress = move || {
            let outlines: Vec<&Outline> = outlines.values().map(Arc::as_ref).collect();
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&json::to_bytes(&outlines))?;
            encoder.finish()
        };
        let bytes = blocking(move || compress().map_err(Error::scratch)).await?;
        let key = sharing_keys::outlines(org, day);
        self.objects.store.put(&key, Body::Bytes(bytes.into())).await
    }
}
