//! Carries out what a marker names.

use std::collections::BTreeSet;

use super::bill_tables::settle_bill;
use super::cleanup::{remove_retracted, remove_retracted_rejects};
use super::converge::{Settled, converge};
use super::summaries::{DAYS_AT_ONCE, settle_org, settle_source_days};
use super::task::{Rewrite, Task};
use super::usage_tables::{SourceWork, UsageTables};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::choice::View;
use crate::lake::keys;
use crate::lake::receipt::{Slot, days_of, every_report_of, slots_of};
use crate::lake::scope::DayRange;
use crate::lake::state::markers::Work;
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
            let work = SourceWork {
                manifest: Some(*manifest),
                ..SourceWork::new(task, source)
            };
            Ok(settle_slots(&work, &every_report_of(days)).await?.written)
        }
        Work::Scope(stored) => {
            let scope = stored.to_scope();
            let mut written = Vec::new();
            for registered in lake.sources.list(&scope).await? {
                let work = SourceWork {
                    rewrite,
                    ..SourceWork::new(task, &registered.source)
                };
                written.extend(settle_source(&work, scope.days).await?);
            }
            Ok(written)
        }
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

async fn settle_source(work: &SourceWork<'_>, range: DayRange) -> Result<Vec<Written>> {
    let lake = work.task.lake;
    let mut days = days_held_anywhere(lake, work.source).await?;
    days.retain(|&day| range.contains(day));
    let mut written = Vec::new();
    for days in days.chunks(DAYS_AT_ONCE) {
        written.extend(
            settle_slots(work, &every_report_of(days.iter().copied()))
                .await?
                .written,
        );
    }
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

/// Settles the hourly and daily tables of the slots, and then the summaries of their days.
pub async fn settle_slots(work: &SourceWork<'_>, slots: &BTreeSet<Slot>) -> Result<Settled<View>> {
    let lake = work.task.lake;
    let Settled { seen, mut written } = converge(&UsageTables { work, slots }).await?;
    remove_retracted(work, slots, &seen).await?;
    if lake.summarizes {
        written.extend(settle_source_days(work, &days_of(slots)).await?);
    } else if !written.is_empty() {
        lake.reader.objects.mark(&keys::unsummarized(work.source)).await?;
    }
    Ok(Settled {
        seen: seen.view,
        written,
    })
}
