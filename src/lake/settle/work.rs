//! Carries out what a marker names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;

use super::bill_tables::{settle_bill, settle_bills_of_org};
use super::billed::{
    DAYS_AT_ONCE, DaysBySource, settle_billed_scope, settle_billed_source, settle_org, withdraw_entries,
};
use super::cleanup::{remove_retracted, remove_retracted_rejects};
use super::converge::{Settled, converge};
use super::roll_ups::{settle_other_roll_ups, settle_roll_ups};
use super::source_days::{SeenDays, SourceDays};
use super::summaries::update_sink;
use super::task::{Rewrite, Task};
use super::usage_tables::SourceWork;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{OrgId, Source};
use crate::lake::keys;
use crate::lake::read::snapshot::Snapshot;
use crate::lake::receipt::{Slot, days_of, every_report_of, slots_of};
use crate::lake::scope::{DayRange, Scope};
use crate::lake::state::markers::Work;
use crate::lake::store::Body;
use crate::lake::writer::Lake;
use crate::lake::written::Written;

/// Stores a decision and settles what it affects. The marker comes first, so no crash parts the two.
pub async fn record_and_settle(
    lake: &Lake,
    work: Work,
    record: impl Future<Output = Result<()>>,
    rewrite: Rewrite,
) -> Result<Vec<Written>> {
    let task = Task::new(lake, work);
    task.cover().await?;
    record.await?;
    let written = carry_out(&task, rewrite).await?;
    task.release().await?;
    Ok(written)
}

/// Brings the work's tables up to date, and stores no marker if they are.
pub async fn perform(lake: &Lake, work: Work) -> Result<Vec<Written>> {
    let task = Task::new(lake, work);
    let written = carry_out(&task, Rewrite::Stale).await?;
    task.release().await?;
    Ok(written)
}

/// Makes the tables of the task's work match what the lake holds.
pub async fn carry_out(task: &Task<'_>, rewrite: Rewrite) -> Result<Vec<Written>> {
    let lake = &task.lake.reader;
    match &task.work {
        Work::Manifest {
            source,
            manifest,
            days,
        } => {
            let state = lake.receipts.manifest(source, *manifest).await?;
            let mut days = days.clone();
            days.extend(days_of(&slots_of(state.files())));
            if state.damage.is_some() {
                // The receipt that is gone may have had other days.
                let pieces = lake.receipts.pieces_under(&keys::pieces(source)).await?;
                days.extend(
                    pieces
                        .iter()
                        .filter(|piece| piece.manifest == *manifest)
                        .map(|piece| piece.day),
                );
            }

            let work = SourceWork {
                manifest: Some(*manifest),
                ..SourceWork::new(task, source)
            };
            Ok(settle_slots(&work, &every_report_of(days)).await?.written)
        }
        Work::Scope(stored) => settle_scope(task, &stored.to_scope(), rewrite).await,
        Work::Summaries { org_id, from, to } => {
            settle_org(task, org_id, DayRange { from: *from, to: *to }).await
        }
        Work::Bill {
            org_id,
            account,
            month,
        } => settle_bill(task, org_id, account, *month).await,
    }
}

async fn settle_scope(task: &Task<'_>, scope: &Scope, rewrite: Rewrite) -> Result<Vec<Written>> {
    let lake = &task.lake.reader;
    let mut written = Vec::new();
    let sources = lake.sources.list(scope).await?;
    for damage in sources.damaged {
        task.fail(damage);
    }
    // Billed days wait for all the usage tables, so that each is matched once and not once for each cluster.
    let mut billed: BTreeMap<OrgId, DaysBySource> = BTreeMap::new();
    for registered in sources.sound {
        let work = SourceWork {
            rewrite,
            ..SourceWork::new(task, &registered.source)
        };
        let mut billed_days = BTreeSet::new();
        let result = settle_source(&work, scope.days, &mut billed_days).await;
        written.extend(task.set_aside(result)?.unwrap_or_default());
        if !billed_days.is_empty() {
            let of_org = billed.entry(registered.source.org_id.clone()).or_default();
            of_org.insert(registered.source, billed_days);
        }
    }
    for (org, asked) in &billed {
        let result = Box::pin(settle_billed_scope(task, org, asked, rewrite)).await;
        written.extend(task.set_aside(result)?.unwrap_or_default());
    }
    // A bill's lines belong to no cluster.
    if scope.cluster.is_none() {
        for org in lake.bills.billed_orgs(&scope.orgs).await? {
            let result = settle_bills_of_org(task, &org, scope.days, rewrite).await;
            written.extend(task.set_aside(result)?.unwrap_or_default());
        }
    }
    Ok(written)
}

/// Leaves the summaries of billed days as they are, and adds those days to `billed`.
async fn settle_source(
    work: &SourceWork<'_>,
    range: DayRange,
    billed: &mut BTreeSet<Day>,
) -> Result<Vec<Written>> {
    let lake = work.task.lake;
    let mut days = days_held_anywhere(lake, work.source).await?;
    days.retain(|&day| range.contains(day));
    let mut written = Vec::new();
    for days in days.chunks(DAYS_AT_ONCE) {
        let slots = every_report_of(days.iter().copied());
        let (settled, billed_days) = settle_unbilled(work, &slots).await?;
        written.extend(settled.written);
        billed.extend(billed_days);
        finish_days(work, &days_of(&slots)).await?;
    }
    settle_other_roll_ups(work.task, work.source, range, &days).await?;
    remove_retracted_rejects(&lake.reader, work.source).await?;
    Ok(written)
}

/// The days that have a piece, a table object or rows in the sink, in order.
async fn days_held_anywhere(lake: &Lake, source: &Source) -> Result<Vec<Day>> {
    let mut days = lake.reader.receipts.days_with_rows(source).await?;
    days.extend(lake.reader.tables.list_all(source).await?.days);
    if let Some(sink) = &lake.sink {
        days.extend(sink.days(source).await?);
    }
    Ok(days.into_iter().collect())
}

/// What [`settle_slots`] saw at its last look, and what it changed.
pub struct SettledSlots {
    pub snapshot: Arc<Snapshot>,
    pub written: Vec<Written>,
}

/// Settles the hourly and daily tables of the slots, and then the summaries and roll-ups of their days.
pub async fn settle_slots(work: &SourceWork<'_>, slots: &BTreeSet<Slot>) -> Result<SettledSlots> {
    let (mut settled, billed) = settle_unbilled(work, slots).await?;
    if !billed.is_empty() {
        let result = Box::pin(settle_billed_source(work, &billed)).await;
        if let Some(written) = work.task.set_aside(result)? {
            settled.written.extend(written);
            work.task
                .set_aside(update_sink(work.task.lake, work.source, &billed).await)?;
        }
    }
    finish_days(work, &days_of(slots)).await?;
    Ok(settled)
}

/// Settles the tables, and the summaries that depend on no other cluster. Also returns the other days.
async fn settle_unbilled(
    work: &SourceWork<'_>,
    slots: &BTreeSet<Slot>,
) -> Result<(SettledSlots, BTreeSet<Day>)> {
    let task = work.task;
    let Settled {
        seen: SeenDays { snapshot, billed },
        written,
        failed,
    } = converge(&SourceDays { work, slots }).await?;
    for (_, failure) in failed {
        task.fail(failure);
    }
    remove_retracted(work, slots, &snapshot).await?;
    let days = days_of(slots);
    let billed = task.set_aside(billed)?;
    if !task.lake.summarizes {
        withdraw_entries(work, &days).await?;
        if !written.is_empty() {
            task.lake
                .reader
                .objects
                .mark(&keys::unsummarized(work.source))
                .await?;
        }
    } else if let Some(billed) = &billed {
        task.set_aside(update_sink(task.lake, work.source, &(&days - billed)).await)?;
    }
    Ok((SettledSlots { snapshot, written }, billed.unwrap_or_default()))
}

/// Settles the days' roll-ups, and shows readers that the source has changed.
async fn finish_days(work: &SourceWork<'_>, days: &BTreeSet<Day>) -> Result<()> {
    let lake = work.task.lake;
    let roll_ups = async {
        if lake.summarizes {
            settle_roll_ups(work.task, work.source, days, work.rewrite).await?;
        }
        Ok(())
    };
    let notice = async {
        if work.manifest.is_some() || !lake.summarizes {
            let key = keys::last_settled(work.source);
            lake.reader
                .objects
                .store
                .put(&key, Body::Bytes(Bytes::new()))
                .await?;
        }
        Ok(())
    };
    futures::future::try_join(roll_ups, notice).await.map(drop)
}
