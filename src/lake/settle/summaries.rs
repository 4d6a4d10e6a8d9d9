//! Writes one daily summary, which follows the chosen pieces, the settings and the bills.

use std::collections::BTreeSet;

use super::task::Task;
use super::usage_tables::SourceWork;
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::lake::read::sharing::stamp_of;
use crate::lake::read::summaries::{SummaryFile, build_summary};
use crate::lake::read::summary_inputs::SummaryInputs;
use crate::lake::writer::Lake;
use crate::lake::written::Written;
use crate::tables::{Footer, Origin};

/// Makes the summary of a day without shares match its inputs.
pub async fn apply_summary(work: &SourceWork<'_>, inputs: &SummaryInputs) -> Result<Vec<Written>> {
    let footer = work.task.lake.reader.tables.footer(&inputs.key()).await?;
    if !work.rewrite.must_change(footer.as_ref(), inputs.fingerprint()) {
        return Ok(Vec::new());
    }
    Ok(vec![write_unbilled(work, inputs, footer.as_ref()).await?])
}

/// Replaces or removes the summary that has this footer.
pub async fn write_unbilled(
    work: &SourceWork<'_>,
    inputs: &SummaryInputs,
    footer: Option<&Footer>,
) -> Result<Written> {
    let task = work.task;
    let lake = &task.lake.reader;
    inputs.require_intact(lake, footer).await?;
    if inputs.fingerprint().is_none() {
        return task.remove(inputs.key()).await;
    }
    let workspace = lake.scratch().workspace()?;
    let file = {
        let _turn = work.building.lock().await;
        build_summary(lake, inputs, &work.fresh, workspace.path()).await?
    };
    replace_summary(task, inputs, &file, None).await
}

/// `sharing` is given for a summary of a billed day.
pub async fn replace_summary(
    task: &Task<'_>,
    inputs: &SummaryInputs,
    file: &SummaryFile,
    sharing: Option<Digest>,
) -> Result<Written> {
    let no_rows = || Error::crashed(format!("{} was built from no rows", inputs.key()));
    let own = inputs.fingerprint().ok_or_else(no_rows)?;
    let origin = Origin {
        fingerprint: sharing.map_or(own, |sharing| stamp_of(own, sharing)),
        pieces: inputs.piece_names(),
        sharing,
    };
    let written = task
        .stamp_and_replace(inputs.key(), file.path.clone(), origin)
        .await?;
    Ok(Written {
        pricing: Some(file.pricing.clone()),
        ..written
    })
}

pub async fn update_sink(lake: &Lake, source: &Source, days: &BTreeSet<Day>) -> Result<()> {
    match &lake.sink {
        Some(sink) if !days.is_empty() => {
            let days = Vec::from_iter(days.iter().copied());
            sink.update(&lake.reader, source, &days).await
        }
        _ => Ok(()),
    }
}
