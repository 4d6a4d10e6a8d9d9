//! The summaries of days with a bill, on which a cluster's shares can depend on the others.
//!
//! A writer reads the usage of its *members* alone. Any other cluster is known by its entry and its outline, and
//! becomes a member if one of those is missing, or if its shares are no longer what its entry says.
//!
//! This is "look, apply, look again" with one addition: each look also reads the members' footers and entries,
//! and the writer ends only on a look that finds them right. So the last to write a cluster's summary or entry
//! leaves the two in agreement, and the last to publish an outline finds every entry that it has outdated.

mod changes;
mod contents;
mod look;
mod writer;

use std::collections::BTreeSet;

pub use self::look::DaysBySource;
use self::writer::Writer;
use super::roll_ups::{settle_other_roll_ups, settle_roll_ups};
use super::summaries::update_sink;
use super::task::{Rewrite, Task};
use super::usage_tables::SourceWork;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{OrgId, Source};
use crate::lake::scope::{DayRange, Scope};
use crate::lake::state::markers::Work;
use crate::lake::written::Written;
use crate::tables::summary;

/// A long range is settled this many days at a time, which bounds what one look holds.
pub const DAYS_AT_ONCE: usize = 32;

/// Settles the days of a manifest's source, and those of other clusters whose shares that changes.
pub async fn settle_billed_source(work: &SourceWork<'_>, days: &BTreeSet<Day>) -> Result<Vec<Written>> {
    let org = &work.source.org_id;
    let org_task = task_for_all(work.task, org, days);
    let mut writer = Writer::new(&org_task, org, days, Some(work));
    writer.run().await?;
    for failure in writer.failures() {
        work.task.fail(failure.clone());
        org_task.fail(failure);
    }
    for (source, days) in &writer.changed {
        if source != work.source {
            org_task.set_aside(follow_summaries(&org_task, source, days).await)?;
        }
    }
    let written = writer.written;
    release_or_warn(org_task).await?;
    Ok(written)
}

/// Settles the billed days that work on a scope has met in one organisation, for all of its clusters.
pub async fn settle_billed_scope(
    task: &Task<'_>,
    org: &OrgId,
    asked: &DaysBySource,
    rewrite: Rewrite,
) -> Result<Vec<Written>> {
    let days: BTreeSet<Day> = asked.values().flatten().copied().collect();
    let mut written = Vec::new();
    for days in Vec::from_iter(days).chunks(DAYS_AT_ONCE) {
        let days = days.iter().copied().collect();
        let org_task = task_for_all(task, org, &days);
        let mut writer = Writer::new(&org_task, org, &days, None);
        if rewrite == Rewrite::All {
            writer.forced = asked.clone();
        }
        writer.run().await?;
        for failure in writer.failures() {
            task.fail(failure.clone());
            org_task.fail(failure);
        }
        for source in writer.readable_members() {
            let result = follow_summaries(&org_task, source, &days).await;
            if asked.contains_key(source) {
                task.set_aside(result.clone())?;
            }
            org_task.set_aside(result)?;
        }
        written.extend(writer.written);
        release_or_warn(org_task).await?;
    }
    Ok(written)
}

/// Settles the summaries of all of an organisation's clusters in a range of days.
pub async fn settle_org(task: &Task<'_>, org: &OrgId, range: DayRange) -> Result<Vec<Written>> {
    if !task.lake.summarizes {
        return Ok(Vec::new());
    }
    let lake = &task.lake.reader;
    let mut days = lake.sharing.days(org).await?;
    let sources = lake.sources.list(&Scope::of_org(org)).await?.sound;
    for registered in &sources {
        days.extend(lake.receipts.days_with_rows(&registered.source).await?);
        days.extend(lake.tables.days(&registered.source, summary::NAME).await?);
    }
    let days: Vec<Day> = days.into_iter().filter(|&day| range.contains(day)).collect();
    let mut written = Vec::new();
    for days in days.chunks(DAYS_AT_ONCE) {
        let days = days.iter().copied().collect();
        let mut writer = Writer::new(task, org, &days, None);
        writer.run().await?;
        for failure in writer.failures() {
            task.fail(failure);
        }
        for source in writer.readable_members() {
            task.set_aside(follow_summaries(task, source, &days).await)?;
        }
        written.extend(writer.written);
    }
    for registered in &sources {
        settle_other_roll_ups(task, &registered.source, range, &days).await?;
    }
    Ok(written)
}

/// For a writer that leaves the source's summaries as they are. The next to settle one of the days reads its usage.
pub async fn withdraw_entries(work: &SourceWork<'_>, days: &BTreeSet<Day>) -> Result<()> {
    let lake = &work.task.lake.reader;
    let source = work.source;
    for &day in lake.sharing.days(&source.org_id).await?.intersection(days) {
        let notes = lake.sharing.of_day(&source.org_id, day).await?;
        for entry in notes.entries.get(source).into_iter().flatten() {
            work.task.remove(entry.key(source, day)).await?;
        }
    }
    Ok(())
}

/// The other clusters need a marker that names them too.
fn task_for_all<'a>(task: &Task<'a>, org: &OrgId, days: &BTreeSet<Day>) -> Task<'a> {
    let range = DayRange {
        from: days.first().copied(),
        to: days.last().copied(),
    };
    Task::new(task.lake, Work::of_summaries(org, range))
}

async fn release_or_warn(task: Task<'_>) -> Result<()> {
    match task.release().await {
        // Its marker stays, and the work that led here has been told of what concerns it.
        Err(failure) if !failure.is_transient() => tracing::warn!("{failure}"),
        other => other?,
    }
    Ok(())
}

async fn follow_summaries(task: &Task<'_>, source: &Source, days: &BTreeSet<Day>) -> Result<()> {
    settle_roll_ups(task, source, days, Rewrite::Stale).await?;
    update_sink(task.lake, source, days).await
}
