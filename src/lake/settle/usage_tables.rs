//! The hourly and daily tables, which follow the chosen pieces.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::converge::{Derived, Look, Plan};
use super::task::{Rewrite, Task};
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::choice::Choice;
use crate::lake::keys;
use crate::lake::objects::{CONCURRENT_REQUESTS, concurrently};
use crate::lake::read::intact::require_intact;
use crate::lake::read::pieces::{FreshPieces, PieceSupply};
use crate::lake::read::snapshot::{Snapshot, snapshot};
use crate::lake::receipt::Slot;
use crate::lake::written::Written;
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

pub struct UsageTables<'a> {
    pub work: &'a SourceWork<'a>,
    pub slots: &'a BTreeSet<Slot>,
}

pub struct SlotInputs {
    slot: Slot,
    choice: Choice,
    snapshot: Arc<Snapshot>,
}

#[async_trait]
impl Derived for UsageTables<'_> {
    type Seen = Arc<Snapshot>;
    type Inputs = SlotInputs;

    fn concurrency(&self) -> usize {
        CONCURRENT_REQUESTS
    }

    async fn look(&self) -> Result<Look<Arc<Snapshot>, SlotInputs>> {
        let SourceWork {
            task,
            source,
            manifest,
            ..
        } = self.work;
        let seen = Arc::new(snapshot(&task.lake.reader, source, self.slots, *manifest).await?);
        let mut plans = Vec::new();
        for &slot in self.slots {
            let choice = seen.view.choose(slot);
            plans.push(Plan {
                unit: format!("{} {}", slot.day, slot.report),
                fingerprint: choice.fingerprint(),
                inputs: SlotInputs {
                    slot,
                    choice,
                    snapshot: seen.clone(),
                },
            });
        }
        Ok(Look { seen, plans })
    }

    async fn apply(&self, plan: &Plan<SlotInputs>) -> Result<Vec<Written>> {
        let SourceWork {
            task,
            source,
            fresh,
            rewrite,
            building,
            ..
        } = self.work;
        let SlotInputs {
            slot,
            choice,
            snapshot,
        } = &plan.inputs;
        let lake = &task.lake.reader;
        let mut stale = Vec::new();
        for grain in Grain::ALL {
            let key = keys::table_object(source, &slot.report.table(grain), slot.day);
            let footer = lake.tables.footer(&key).await?;
            if rewrite.must_change(footer.as_ref(), plan.fingerprint) {
                require_intact(lake, source, snapshot, &[*slot], footer.as_ref()).await?;
                stale.push((grain, key));
            }
        }
        if stale.is_empty() {
            return Ok(Vec::new());
        }
        let Some(fingerprint) = plan.fingerprint else {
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
                fingerprint,
                choice.piece_names().collect(),
            )
        });
        concurrently(replacements).await
    }
}
