//! Markers of work in progress.
//!
//! A writer can stop between a stale write and its second look. It therefore leaves a marker before it
//! writes, and others recheck the marker's days until that writer must be gone.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use uuid::Uuid;

use super::receipt::slots_of;
use super::settle::{Settling, Written, every_report_of};
use super::{ChangedDay, Lake, Selection, keys};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::bills::Account;

/// A writer starts no write under a marker older than this.
const LEASE: TimeDelta = TimeDelta::minutes(10);
/// Far longer than a lease, a request and any likely difference between clocks.
pub(super) const WRITER_IS_GONE: TimeDelta = TimeDelta::hours(6);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "work", rename_all = "snake_case")]
pub(super) enum Work {
    /// These days, and any others that the manifest turns out to have.
    Manifest {
        source: Source,
        manifest: Uuid,
        days: BTreeSet<Day>,
    },
    Selection(Selection),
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

pub(super) struct Pending<'a> {
    lake: &'a Lake,
    work: Work,
    marker: Mutex<Option<(String, DateTime<Utc>)>>,
    noted: Mutex<BTreeSet<ChangedDay>>,
}

impl<'a> Pending<'a> {
    pub fn new(lake: &'a Lake, work: Work) -> Self {
        Self {
            lake,
            work,
            marker: Mutex::new(None),
            noted: Mutex::default(),
        }
    }

    /// Comes before every write.
    pub async fn cover(&self) -> Result<()> {
        let mut marker = self.marker.lock().await;
        let ambient = &self.lake.ambient;
        while marker
            .as_ref()
            .is_none_or(|(_, written)| ambient.now() - *written >= LEASE)
        {
            let (now, digest) = (ambient.now(), Digest::of(json::to_bytes(&self.work)));
            // A new name each time, since someone may be about to drop the old marker.
            let key = format!(
                "{}{digest}.{}.{}.json",
                keys::pending(),
                now.timestamp(),
                ambient.unique_name()
            );
            self.lake.put_json(&key, &self.work).await?;
            if let Some((old, _)) = marker.replace((key, now)) {
                self.lake.store.delete(&old).await?;
            }
        }
        Ok(())
    }

    /// Hands over the marker's key, for someone else to finish the work and delete it.
    pub fn leave(self) -> Option<String> {
        self.marker.into_inner().map(|(key, _)| key)
    }

    /// Comes before a table's object is written, since a later attempt would find nothing left to change.
    pub async fn note_change(&self, key: &str) -> Result<()> {
        let Some((source, table, day)) = keys::owner_of_table_object(key) else {
            return Ok(());
        };
        let (change, mut noted) = (ChangedDay { source, day }, self.noted.lock().await);
        if !noted.contains(&change) {
            self.cover().await?;
            self.lake
                .note_change(&change, table, Digest::of(json::to_bytes(&self.work)))
                .await?;
            noted.insert(change);
        }
        Ok(())
    }

    /// Only for work that ended without an error: a write that failed may still land.
    pub async fn release(self) -> Result<()> {
        match self.marker.into_inner() {
            Some((key, _)) => self
                .lake
                .store
                .delete(&key)
                .await
                .map(|()| self.lake.outbox.ring()),
            None => Ok(()),
        }
    }

    /// Makes the tables of the work match what the lake holds.
    pub async fn carry_out(&self, rewrites_all: bool) -> Result<Vec<Written>> {
        let lake = self.lake;
        let mut written = Vec::new();
        match &self.work {
            &Work::Manifest {
                ref source,
                manifest,
                ref days,
            } => {
                let state = lake.read_manifest(source, manifest, None).await?;
                let days = slots_of(state.files())
                    .into_iter()
                    .map(|(day, _)| day)
                    .chain(days.iter().copied());
                let settling = Settling {
                    manifest: Some(manifest),
                    ..Settling::new(source, self)
                };
                written = lake.settle(&settling, &every_report_of(days)).await?.1;
            }
            Work::Summaries { org_id, from, to } => {
                written = lake.settle_org(self, org_id, (*from, *to)).await?;
            }
            Work::Bill {
                org_id,
                account,
                month,
            } => {
                written = lake.settle_bill(self, org_id, account, *month).await?;
            }
            Work::Selection(selection) => {
                for registered in lake.sources(selection).await? {
                    let settling = Settling {
                        rewrites_all,
                        ..Settling::new(&registered.source, self)
                    };
                    let mut days = lake.stored_days(&registered.source).await?.0;
                    if let Some(mirror) = &lake.mirror {
                        days.extend(mirror.days(&registered.source).await?);
                    }
                    let days: Vec<Day> = days.into_iter().filter(|&day| selection.has_day(day)).collect();
                    for days in days.chunks(32) {
                        written.extend(
                            lake.settle(&settling, &every_report_of(days.iter().copied()))
                                .await?
                                .1,
                        );
                    }
                    lake.remove_retracted_rejects(&registered.source).await?;
                }
            }
        }
        Ok(written)
    }
}

/// The markers of one piece of work.
#[derive(Debug)]
pub struct Leftover {
    pub id: String,
    /// The age of the youngest marker.
    pub age: TimeDelta,
    markers: Vec<(String, TimeDelta)>,
}

impl Lake {
    /// Work that is under way, or whose writer stopped.
    pub async fn leftovers(&self) -> Result<Vec<Leftover>> {
        let now = self.ambient.now();
        let mut by_work: BTreeMap<String, Vec<(String, TimeDelta)>> = BTreeMap::new();
        for key in self.store.list(&keys::pending()).await? {
            let mut parts = keys::name(&key).split('.');
            let (id, seconds) = (parts.next().unwrap_or_default().to_owned(), parts.next());
            if let Some(written) =
                seconds.and_then(|seconds| DateTime::from_timestamp(seconds.parse().ok()?, 0))
            {
                by_work.entry(id).or_default().push((key, now - written));
            }
        }
        let youngest =
            |markers: &[(String, TimeDelta)]| markers.iter().map(|&(_, age)| age).min().unwrap_or_default();
        Ok(by_work
            .into_iter()
            .map(|(id, markers)| Leftover {
                id,
                age: youngest(&markers),
                markers,
            })
            .collect())
    }

    /// Finishes or corrects the work, and drops those of its markers whose writer must be gone.
    pub async fn recheck(&self, leftover: &Leftover) -> Result<Vec<Written>> {
        let mut work = None;
        for (key, _) in &leftover.markers {
            if work.is_none() {
                work = self.get_json(key).await?;
            }
        }
        let Some(work) = work else { return Ok(Vec::new()) };
        let written = self.perform(work).await;
        // Work that is refused, and not just put off, would be refused for ever.
        if written.as_ref().is_err_and(Error::is_transient) {
            return written;
        }
        let expired = leftover.markers.iter().filter(|(_, age)| *age >= WRITER_IS_GONE);
        self.delete_all(expired.map(|(key, _)| key.clone()).collect())
            .await?;
        written
    }

    /// Rechecks every leftover. One that fails may be another organisation's, so it only brings a warning.
    pub async fn recheck_all(&self) -> Result<()> {
        for leftover in self.leftovers().await? {
            if let Err(error) = self.recheck(&leftover).await {
                tracing::warn!("cannot finish the work of a writer that stopped: {error}");
            }
        }
        Ok(())
    }

    pub(super) async fn perform(&self, work: Work) -> Result<Vec<Written>> {
        let pending = Pending::new(self, work);
        let written = pending.carry_out(false).await?;
        pending.release().await.map(|()| written)
    }
}
