//! One writer's piece of work, with the marker that covers its writes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chrono::TimeDelta;
use tokio::sync::Mutex;

use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::threads::{blocking, locked};
use crate::lake::failures::Failures;
use crate::lake::keys;
use crate::lake::state::markers::{Marker, Work};
use crate::lake::state::outbox::ChangedDay;
use crate::lake::writer::Lake;
use crate::lake::written::Written;
use crate::tables::{self, Footer, Origin};

/// A writer starts no write under a marker older than this.
const LEASE: TimeDelta = TimeDelta::minutes(10);

/// Which of the objects that should exist are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rewrite {
    /// Those whose footer lacks the right fingerprint.
    Stale,
    All,
}

impl Rewrite {
    /// Whether an object with this footer must be written, or removed if no fingerprint is wanted.
    pub fn must_change(self, footer: Option<&Footer>, wanted: Option<Digest>) -> bool {
        match (footer, wanted) {
            (None, None) => false,
            (Some(footer), Some(_)) => self == Self::All || footer.fingerprint() != wanted,
            (None, Some(_)) | (Some(_), None) => true,
        }
    }
}

pub struct Task<'a> {
    pub lake: &'a Lake,
    pub work: Work,
    marker: Mutex<Option<Marker>>,
    /// The days of which the outbox has a note.
    noted: Mutex<BTreeSet<ChangedDay>>,
    /// What could not be done. The rest goes on, and the marker stays.
    failures: std::sync::Mutex<Failures>,
}

impl<'a> Task<'a> {
    /// Stores no marker until there is something to write.
    pub fn new(lake: &'a Lake, work: Work) -> Self {
        Self {
            lake,
            work,
            marker: Mutex::new(None),
            noted: Mutex::default(),
            failures: Default::default(),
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

    pub fn fail(&self, failure: Error) {
        locked(&self.failures).add(failure);
    }

    /// Keeps a lasting failure for the end and gives `None`, so that the rest of the work goes on.
    pub fn set_aside<T>(&self, result: Result<T>) -> Result<Option<T>> {
        locked(&self.failures).set_aside(result)
    }

    /// Deletes the marker, or else returns the failures. Only for work that met no outage: a write that
    /// failed may still land.
    pub async fn release(self) -> Result<()> {
        let failures = std::mem::take(&mut *locked(&self.failures));
        failures.into_result()?;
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

    /// Replaces a table's object with a copy of `file` that is stamped with what it was made from.
    pub async fn stamp_and_replace(&self, key: String, file: PathBuf, origin: Origin) -> Result<Written> {
        let workspace = self.lake.reader.scratch().workspace()?;
        let stamped = workspace.path().join("stamped");
        let output = stamped.clone();
        blocking(move || tables::restamp(&file, &output, &origin)).await?;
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
