//! The hourly and daily tables, which follow the chosen pieces.

use std::sync::Arc;

use tokio::sync::Mutex;
use uuid::Uuid;

use super::task::{Rewrite, Task};
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::choice::Choice;
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::read::intact::require_intact;
use crate::lake::read::pieces::{FreshPieces, PieceSupply};
use crate::lake::read::snapshot::Snapshot;
use crate::lake::receipt::Slot;
use crate::lake::written::Written;
use crate::tables::Origin;
use crate::tables::reports::Grain;

/// The part of a task that concerns one source.
pub struct SourceWork<'a> {
    pub task: &'a Task<'a>,
    pub source: &'a Source,
    /// The manifest that is being delivered or forgotten.
    pub manifest: Option<Uuid>,
    pub fresh: FreshPieces,
    pub rewrite: Rewrite,
    /// Days take turns at being built, so that memory holds one.
    pub building: Mutex<()>,
}

impl<'a> SourceWork<'a> {
    pub fn new(task: &'a Task<'a>, source: &'a Source) -> Self {
        Self {
            task,
            source,
            manifest: None,
            fresh: FreshPieces::default(),
            rewrite: Rewrite::Stale,
            building: Mutex::new(()),
        }
    }
}

pub struct SlotInputs {
    pub slot: Slot,
    pub choice: Choice,
    pub snapshot: Arc<Snapshot>,
}

/// Makes the slot's two tables match its choice, and leaves alone one that does.
pub async fn apply_tables(work: &SourceWork<'_>, inputs: &SlotInputs) -> Result<Vec<Written>> {
    let SourceWork {
        task,
        source,
        fresh,
        rewrite,
        building,
        ..
    } = work;
    let SlotInputs {
        slot,
        choice,
        snapshot,
    } = inputs;
    let lake = &task.lake.reader;
    let keys = Grain::ALL.map(|grain| keys::table_object(source, &slot.report.table(grain), slot.day));
    let footers = concurrently(keys.iter().map(|key| lake.tables.footer(key))).await?;
    let mut stale = Vec::new();
    for ((grain, key), footer) in Grain::ALL.into_iter().zip(keys).zip(footers) {
        if rewrite.must_change(footer.as_ref(), choice.fingerprint()) {
            require_intact(lake, source, snapshot, &[*slot], footer.as_ref()).await?;
            stale.push((grain, key));
        }
    }
    if stale.is_empty() {
        return Ok(Vec::new());
    }
    let Some(fingerprint) = choice.fingerprint() else {
        return concurrently(stale.into_iter().map(|(_, key)| task.remove(key))).await;
    };

    let workspace = lake.scratch().workspace()?;
    let files = match fresh.as_whole_day(choice) {
        Some(files) => files.clone(),
        None => {
            let _turn = building.lock().await;
            PieceSupply::new(lake, source, fresh)
                .merge(slot.report, choice, workspace.path())
                .await?
        }
    };
    let replacements = stale.into_iter().map(|(grain, key)| {
        task.stamp_and_replace(
            key,
            files.path(grain),
            Origin {
                fingerprint,
                pieces: choice.piece_names().collect(),
                sharing: None,
            },
        )
    });
    concurrently(replacements).await
}
