//! Works out a day's summary, as a file on the scratch disk.
//!
//! It is built from the chosen pieces and not from the hourly tables. Pieces never change, so the
//! fingerprint covers exactly what was read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pieces::FreshPieces;
use super::sharing::{billed_cluster, sharings_of, stamp_of};
use super::summary_file::{DayPieces, price_and_write};
use super::summary_inputs::{BilledDay, SummaryInputs, inputs_of_day};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::threads::{blocking, locked};
use crate::bills::BillLine;
use crate::costing::matching::{BilledTags, NodeCount};
use crate::costing::pricing::{Model, Pricing};
use crate::costing::sharing::{BilledCluster, outline_of, share_bills};
use crate::costing::summary::DaySummary;
use crate::lake::reader::LakeReader;
use crate::lake::state::bills::StoredBill;

const FILE_NAME: &str = "summary";

pub struct SummaryFile {
    pub path: PathBuf,
    pub pricing: Pricing,
}

/// The day's summary as `model` would price it, as a file in `folder`. `None` if the day has no rows.
pub async fn preview_summary(
    lake: &LakeReader,
    source: &Source,
    day: Day,
    model: &Model,
    folder: &Path,
) -> Result<Option<PathBuf>> {
    let inputs = inputs_of_day(lake, source, day, Some(model)).await?;
    inputs
        .require_intact(lake, lake.tables.footer(&inputs.key()).await?.as_ref())
        .await?;
    if inputs.fingerprint().is_none() {
        return Ok(None);
    }
    let file = build_summary(lake, &inputs, &FreshPieces::default(), folder).await?;
    Ok(Some(file.path))
}

/// Summarises, shares and prices the day, and writes its file in `folder`.
pub async fn build_summary(
    lake: &LakeReader,
    inputs: &SummaryInputs,
    fresh: &FreshPieces,
    folder: &Path,
) -> Result<SummaryFile> {
    let Some(billed_day) = &inputs.billed_day else {
        let path = folder.join(FILE_NAME);
        let pieces = DayPieces::fetch(lake, inputs, fresh, folder).await?;
        let pricing = pieces.into_file(lake, path.clone()).await?;
        return Ok(SummaryFile { path, pricing });
    };
    let (summary, nodes) = summarize_with_bills(lake, inputs.source(), billed_day).await?;
    price_summary(inputs, summary, nodes, folder).await
}

/// Prices a day's usage with any shares that it has, and writes its file in `folder`.
pub async fn price_summary(
    inputs: &SummaryInputs,
    summary: DaySummary,
    nodes: NodeCount,
    folder: &Path,
) -> Result<SummaryFile> {
    let inputs = inputs.clone();
    let path = folder.join(FILE_NAME);
    blocking(move || {
        let pricing = Pricing {
            nodes,
            ..price_and_write(&path, &inputs, summary)?
        };
        Ok(SummaryFile { path, pricing })
    })
    .await
}

/// The day's usage, before any cost.
pub async fn summarize_usage(
    lake: &LakeReader,
    inputs: &SummaryInputs,
    fresh: &FreshPieces,
    folder: &Path,
) -> Result<DaySummary> {
    let pieces = DayPieces::fetch(lake, inputs, fresh, folder).await?;
    pieces.into_usage(lake).await
}

/// The cluster's usage with its shares of the bills.
async fn summarize_with_bills(
    lake: &LakeReader,
    source: &Source,
    day: &Arc<BilledDay>,
) -> Result<(DaySummary, NodeCount)> {
    if let Some(own) = locked(&day.unclaimed).remove(source) {
        return Ok(own);
    }
    match_whole_day(lake, day).await?;
    let own = locked(&day.unclaimed).remove(source);
    own.ok_or_else(|| left_out(source))
}

/// What the summary should be stamped with. On a billed day that takes the usage of all the clusters.
pub async fn expected_fingerprint(lake: &LakeReader, inputs: &SummaryInputs) -> Result<Option<Digest>> {
    let (Some(own), Some(day)) = (inputs.fingerprint(), &inputs.billed_day) else {
        return Ok(inputs.fingerprint());
    };
    if locked(&day.sharings).is_empty() {
        match_whole_day(lake, day).await?;
    }
    let sharing = locked(&day.sharings).get(inputs.source()).copied();
    Ok(Some(stamp_of(
        own,
        sharing.ok_or_else(|| left_out(inputs.source()))?,
    )))
}

async fn match_whole_day(lake: &LakeReader, day: &Arc<BilledDay>) -> Result<()> {
    let contents = DayContents::read(lake, day).await?;
    let day = day.clone();
    blocking(move || {
        let clusters = billed_clusters(&day, contents.summaries);
        *locked(&day.sharings) = sharings_among(&day, &contents.lines, &clusters);
        let parts = share_bills(&day.org, &contents.lines, &day.bills.markups, clusters);
        let sources = day.clusters.iter().map(|inputs| inputs.source().clone());
        *locked(&day.unclaimed) = sources.zip(parts).collect();
        Ok(())
    })
    .await
}

fn sharings_among(
    day: &BilledDay,
    lines: &[BillLine],
    clusters: &[BilledCluster],
) -> BTreeMap<Source, Digest> {
    let tags = BilledTags::of(lines);
    let mut outlines = BTreeMap::new();
    let mut own = BTreeMap::new();
    for (inputs, cluster) in day.clusters.iter().zip(clusters) {
        outlines.insert(inputs.source().clone(), Arc::new(outline_of(cluster, &tags)));
        own.extend(
            inputs
                .fingerprint()
                .map(|fingerprint| (inputs.source(), fingerprint)),
        );
    }
    let terms = day.bills.fingerprint_on(day.day);
    let sharings = sharings_of(lines, terms, &outlines, |source| own[source]).into_iter();
    sharings
        .map(|(source, sharing)| (source, sharing.digest))
        .collect()
}

fn left_out(source: &Source) -> Error {
    Error::crashed(format!(
        "source {} was left out of its own matching",
        source.source_uuid
    ))
}

/// The lines and the usage of a [`BilledDay`], in memory.
pub struct DayContents {
    pub lines: Vec<BillLine>,
    /// In the order of the day's clusters.
    pub summaries: Vec<DaySummary>,
}

impl DayContents {
    pub async fn read(lake: &LakeReader, day: &BilledDay) -> Result<Self> {
        day.require_intact(lake).await?;
        let mut summaries = Vec::new();
        for inputs in &day.clusters {
            let workspace = lake.scratch().workspace()?;
            summaries.push(summarize_usage(lake, inputs, &FreshPieces::default(), workspace.path()).await?);
        }
        let bills: Vec<StoredBill> = day.bills.on(day.day).cloned().collect();
        let lines = lake.bills.read_lines(&day.org, &bills, day.day).await?;
        Ok(Self { lines, summaries })
    }
}

pub fn billed_clusters(day: &BilledDay, summaries: Vec<DaySummary>) -> Vec<BilledCluster<'_>> {
    let clusters = day.clusters.iter().zip(summaries);
    clusters
        .map(|(inputs, summary)| billed_cluster(inputs, &day.bills, summary))
        .collect()
}
