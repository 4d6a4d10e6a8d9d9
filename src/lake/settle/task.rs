//! One writer's piece of work, with the marker that covers its writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use tokio::sync::Mutex;

use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::threads::blocking;
use crate::lake::keys;
use crate::lake::state::markers::{Marker, Work};
use crate::lake::state::outbox::ChangedDay;
use crate::lake::writer::Lake;
use crate::lake::written::Written;
use crate::tables::{self, Footer};

/// A writer starts no write under a marker older than this.
const LEASE: TimeDelta = TimeDelta::minutes(10);

/// Which of the objects that should exist are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rewrite {
    /// Those whose footer lacks the right fingerprint.
    Stale,
    All,
}

pub struct Task<'a> {
    pub lake: &'a Lake,
    pub work: Work,
    marker: Mutex<Option<Marker>>,
    /// The days of which the outbox has a note.
    noted: Mutex<BTreeSet<ChangedDay>>,
}

impl<'a> Task<'a> {
    /// Stores no marker until there is something to write.
    pub fn new(lake: &'a Lake, work: Work) -> Self {
        Self {
            lake,
            work,
            marker: Mutex::new(None),
            noted: Mutex::default(),
        }
    }

    /// Makes sure that a marker younger than the lease is stored. Every write comes after this.
    pub async fn cover(&self) -> Result<()> {
        let clock = &self.lake.reader.objects.clock;
        let mut marker = self.marker.lock().await;
        while marker
            .as_ref()
            .is_none_or(|marker| clock.now() - marker.written >= LEASE)
        {
            let new = self.lake.markers.place(&self.work).await?;
            if let Some(old) = marker.replace(new) {
                self.lake.markers.remove(&old).await?;
            }
        }
        Ok(())
    }

    /// Deletes the marker. Only for work that ended without an error: a write that failed may still land.
    pub async fn release(self) -> Result<()> {
        if let Some(marker) = self.marker.into_inner() {
            self.lake.markers.remove(&marker).await?;
            self.lake.outbox.announce_news();
        }
        Ok(())
    }

    /// Hands over the marker, for someone else to finish the work and delete it.
    pub fn into_marker(self) -> Option<Marker> {
        self.marker.into_inner()
    }

    /// Whether a table's object must be written, or removed if no fingerprint is wanted.
    pub async fn must_change(&self, key: &str, wanted: Option<Digest>, rewrite: Rewrite) -> Result<bool> {
        let footer = self.lake.reader.tables.footer(key).await?;
        let is_forced = rewrite == Rewrite::All && wanted.is_some();
        Ok(is_forced || footer != wanted.map(Footer::Stamped))
    }

    /// Replaces a table's object with a copy of `file` that is stamped with the fingerprint.
    pub async fn stamp_and_replace(
        &self,
        key: String,
        file: PathBuf,
        fingerprint: Digest,
    ) -> Result<Written> {
        let workspace = self.lake.reader.scratch().workspace()?;
        let stamped = workspace.path().join("stamped");
        let output = stamped.clone();
        blocking(move || tables::restamp(&file, &output, fingerprint)).await?;
        self.replace(key, &stamped).await
    }

    pub async fn replace(&self, key: String, file: &Path) -> Result<Written> {
        let bytes = file.metadata().map_err(Error::scratch)?.len();
        self.switch(&key, Some(file)).await?;
        Ok(Written {
            key,
            bytes: Some(bytes),
            pricing: None,
        })
    }

    pub async fn remove(&self, key: String) -> Result<Written> {
        self.switch(&key, None).await?;
        Ok(Written {
            key,
            bytes: None,
            pricing: None,
        })
    }

    async fn switch(&self, key: &str, file: Option<&Path>) -> Result<()> {
        // The note comes first, since a later attempt would find nothing left to change.
        self.note_change(key).await?;
        self.cover().await?;
        self.lake.reader.objects.store.switch(key, file).await
    }

    async fn note_change(&self, key: &str) -> Result<()> {
        let Some((source, table, day)) = keys::owner_of_table_object(key) else {
            return Ok(());
        };
        let change = ChangedDay { source, day };
        let mut noted = self.noted.lock().await;
        if !noted.contains(&change) {
            self.cover().await?;
            self.lake
                .outbox
                .note_change(&change, table, self.work.id())
                .await?;
            noted.insert(change);
        }
        Ok(())
    }
}
