//! Writes the tables of some days until they match the choice.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::choice::{Choice, Slot, View};
use super::keys::Piece;
use super::pending::Pending;
use super::{Lake, concurrently, keys};
use crate::base::calendar::{Day, Hours};
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::threads::blocking;
use crate::costing::pricing::Pricing;
use crate::tables;
use crate::tables::hourly::{DayFiles, RowCounts};
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};
use crate::tables::{FOOTER_GUESS, Footer};

/// A change to a table.
#[derive(Debug, Clone, Serialize)]
pub struct Written {
    pub key: String,
    /// `None` if the object was removed.
    pub bytes: Option<u64>,
    /// For a summary.
    #[serde(skip)]
    pub pricing: Option<Pricing>,
}

/// Pieces that are still on the scratch disk, with their daily files.
#[derive(Default)]
pub(super) struct Fresh {
    pub rule: EffectiveUsage,
    pub pieces: BTreeMap<Piece, DayFiles>,
}

pub(super) struct Settling<'a> {
    pub source: &'a Source,
    pub pending: &'a Pending<'a>,
    /// The manifest that is being delivered or forgotten.
    pub manifest: Option<Uuid>,
    pub fresh: Fresh,
    /// Do not trust the fingerprints that are there.
    pub rewrites_all: bool,
    /// Merges take turns, so that memory holds one day.
    pub merging: Mutex<()>,
}

impl<'a> Settling<'a> {
    pub fn new(source: &'a Source, pending: &'a Pending<'a>) -> Self {
        Self {
            source,
            pending,
            manifest: None,
            fresh: Fresh::default(),
            rewrites_all: false,
            merging: Mutex::new(()),
        }
    }
}

pub(super) fn every_report_of(days: impl IntoIterator<Item = Day>) -> BTreeSet<Slot> {
    days.into_iter()
        .flat_map(|day| ReportType::ALL.map(|report| (day, report)))
        .collect()
}

impl Lake {
    /// The hourly and daily tables of the slots, and then the summaries of their days.
    pub(super) async fn settle(
        &self,
        settling: &Settling<'_>,
        slots: &BTreeSet<Slot>,
    ) -> Result<(View, Vec<Written>)> {
        let (view, mut written) = self.settle_tables(settling, slots).await?;
        if self.summarizes {
            written.extend(
                self.settle_summaries(settling, slots.iter().map(|&(day, _)| day).collect())
                    .await?,
            );
        } else if !written.is_empty() {
            self.mark(&keys::unsummarized(settling.source)).await?;
        }
        Ok((view, written))
    }

    /// Every writer looks again after its last write, so whichever writes last leaves the right day.
    async fn settle_tables(
        &self,
        settling: &Settling<'_>,
        slots: &BTreeSet<Slot>,
    ) -> Result<(View, Vec<Written>)> {
        let mut applied: BTreeMap<Slot, (Choice, Option<Error>)> = BTreeMap::new();
        let mut written = Vec::new();
        loop {
            let (view, pieces) = self.look(settling.source, slots, settling.manifest).await?;
            let choices = slots.iter().map(|&slot| (slot, view.choose(slot)));
            let changed: Vec<_> = choices
                .filter(|(slot, choice)| applied.get(slot).is_none_or(|(old, _)| old != choice))
                .collect();
            if changed.is_empty() {
                if let Some(damage) = applied.into_values().find_map(|(_, damage)| damage) {
                    return Err(damage);
                }
                self.remove_retracted(settling, &view, slots, pieces).await?;
                return Ok((view, written));
            }
            let results = concurrently(
                changed
                    .iter()
                    .map(|(slot, choice)| or_damage(self.apply(settling, *slot, choice))),
            )
            .await?;
            for ((slot, choice), (objects, damage)) in changed.into_iter().zip(results) {
                written.extend(objects);
                applied.insert(slot, (choice, damage));
            }
        }
    }

    async fn apply(
        &self,
        settling: &Settling<'_>,
        (day, report): Slot,
        choice: &Choice,
    ) -> Result<Vec<Written>> {
        let wanted = choice.fingerprint();
        let mut stale = Vec::new();
        for grain in Grain::ALL {
            let key = keys::table_object(settling.source, &report.table(grain), day);
            if self.read_footer(&key).await? != wanted.map(Footer::Stamped)
                || (settling.rewrites_all && wanted.is_some())
            {
                stale.push((grain, key));
            }
        }
        let Some(fingerprint) = wanted.filter(|_| !stale.is_empty()) else {
            return concurrently(
                stale
                    .into_iter()
                    .map(|(_, key)| self.switch(settling.pending, key, None)),
            )
            .await;
        };
        let workspace = self.scratch.workspace()?;
        let files = match &choice.shares[..] {
            [share] if share.is_whole_piece && settling.fresh.rule == choice.rule => {
                settling.fresh.pieces.get(&share.piece)
            }
            _ => None,
        };
        let files = match files {
            Some(files) => files.clone(),
            None => {
                let _turn = settling.merging.lock().await;
                self.merge(settling.source, report, choice, &settling.fresh, workspace.path())
                    .await?
            }
        };
        let stamped = DayFiles::new(workspace.path().join("stamped"));
        let publish = |(grain, key)| {
            self.publish(
                settling.pending,
                key,
                files.path(grain),
                stamped.path(grain),
                fingerprint,
            )
        };
        concurrently(stale.into_iter().map(publish)).await
    }

    async fn publish(
        &self,
        pending: &Pending<'_>,
        key: String,
        file: PathBuf,
        stamped: PathBuf,
        fingerprint: Digest,
    ) -> Result<Written> {
        let stamped =
            blocking(move || tables::restamp(&file, &stamped, fingerprint).map(|()| stamped)).await?;
        self.switch(pending, key, Some(&stamped)).await
    }

    pub(super) async fn switch(
        &self,
        pending: &Pending<'_>,
        key: String,
        file: Option<&Path>,
    ) -> Result<Written> {
        let bytes = file
            .map(|file| file.metadata().map(|metadata| metadata.len()))
            .transpose()
            .map_err(Error::scratch)?;
        pending.note_change(&key).await?;
        pending.cover().await?;
        self.store.switch(&key, file).await?;
        Ok(Written {
            key,
            bytes,
            pricing: None,
        })
    }

    /// Builds the files of a choice in `folder`.
    pub(super) async fn merge(
        &self,
        source: &Source,
        report: ReportType,
        choice: &Choice,
        fresh: &Fresh,
        folder: &Path,
    ) -> Result<DayFiles> {
        let inputs = self.fetch_pieces(source, choice, fresh, folder).await?;
        let (files, rule) = (DayFiles::new(folder.join("merged")), choice.rule);
        let (output, are_whole) = (
            files.clone(),
            choice.shares.iter().all(|share| share.is_whole_piece),
        );
        check_rows(
            source,
            choice,
            blocking(move || tables::hourly::merge(&inputs, are_whole, report, rule, &output)).await?,
        )?;
        Ok(files)
    }

    /// Each share's file on the scratch disk, with its hours.
    pub(super) async fn fetch_pieces(
        &self,
        source: &Source,
        choice: &Choice,
        fresh: &Fresh,
        folder: &Path,
    ) -> Result<Vec<(PathBuf, Hours)>> {
        concurrently(choice.shares.iter().map(|share| async move {
            if let Some(files) = fresh.pieces.get(&share.piece) {
                return Ok((files.path(Grain::Hourly), share.hours));
            }
            let key = share.piece.key(source);
            let path = folder.join(keys::name(&key));
            match self.store.fetch(&key, &path).await? {
                true => Ok((path, share.hours)),
                false => Err(lost_piece(&key, "it is missing")),
            }
        }))
        .await
    }

    /// `None` if there is no such object.
    pub(super) async fn read_footer(&self, key: &str) -> Result<Option<Footer>> {
        let read = async |length| {
            Ok::<_, Error>(
                self.store
                    .tail(key, length)
                    .await?
                    .map(|tail| Footer::read(&tail)),
            )
        };
        match read(FOOTER_GUESS).await? {
            Some(Footer::Longer(length)) => read(length).await,
            footer => Ok(footer),
        }
    }
}

/// Holds back an error about a piece, which is also missing when it was forgotten just now.
/// The next look shows which it is.
pub(super) async fn or_damage(
    applying: impl Future<Output = Result<Vec<Written>>>,
) -> Result<(Vec<Written>, Option<Error>)> {
    match applying.await {
        Err(damage) if damage.is_damage() => Ok((Vec::new(), Some(damage))),
        result => result.map(|written| (written, None)),
    }
}

pub(super) fn check_rows(source: &Source, choice: &Choice, counts: RowCounts) -> Result<()> {
    for (share, rows) in choice.shares.iter().zip(counts) {
        let cause = match rows {
            Ok(rows) if rows == share.rows => continue,
            Ok(rows) => format!("it has {rows} rows where its receipt has {}", share.rows),
            Err(cause) if cause.is_damage() => cause.to_string(),
            Err(other) => return Err(other),
        };
        return Err(lost_piece(&share.piece.key(source), &cause));
    }
    Ok(())
}

fn lost_piece(key: &str, cause: &str) -> Error {
    Error::damaged(key, format!("{cause}; replay its payload or forget its manifest"))
}
