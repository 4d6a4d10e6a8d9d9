//! Reads one day's pieces into its summary, and prices and writes that, within the memory budget.

use std::path::{Path, PathBuf};

use super::pieces::{FreshPieces, PieceSupply, check_rows};
use super::summary_inputs::{CALCULATION_VERSION, SummaryInputs};
use crate::base::calendar::Hours;
use crate::base::error::{Code, Error, Result};
use crate::base::json;
use crate::base::memory::Meter;
use crate::costing::pricing::{Pricing, price_in_parts, pricing_bytes};
use crate::costing::summary::{DaySummary, Owner, SummaryBuilder, SummaryEncoder};
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::tables::hourly::{self, Times};
use crate::tables::pages::TableFile;
use crate::tables::summary::{DISTRIBUTION_KEY, HOURS_KEY, NO_MODEL, PRICED, PRICING_KEY, USAGE_KEY};
use crate::tables::{self, CALCULATION_KEY, RULE_KEY, TextStore};

/// A day's label sets beyond this go to the scratch disk.
const LABEL_BYTES_IN_MEMORY: usize = 8 << 20;

const EXPECTED_BYTES_PER_ROW: u64 = 1024;
const USUAL_MOST_BYTES: u64 = 96 << 20;

/// The row groups that are being encoded, and their pages.
const ENCODING_BYTES_PER_LINE: usize = 4 * 1024;
const MOST_ENCODING_BYTES: usize = 24 << 20;

/// A day's chosen pieces, on the scratch disk.
pub struct DayPieces {
    inputs: SummaryInputs,
    /// In the order of [`SummaryBuilder::ORDER`].
    files: Vec<Vec<(PathBuf, Hours)>>,
    folder: PathBuf,
}

impl DayPieces {
    pub async fn fetch(
        lake: &LakeReader,
        inputs: &SummaryInputs,
        fresh: &FreshPieces,
        folder: &Path,
    ) -> Result<Self> {
        let supply = PieceSupply::new(lake, inputs.source(), fresh);
        Ok(Self {
            inputs: inputs.clone(),
            files: concurrently(inputs.choices.iter().map(|choice| supply.fetch(choice, folder))).await?,
            folder: folder.to_owned(),
        })
    }

    /// The day's usage, before any cost. It is all in memory, and no longer counts against the budget.
    pub async fn into_usage(self, lake: &LakeReader) -> Result<DaySummary> {
        self.within_budget(lake, |pieces, meter| {
            pieces.summarize(TextStore::in_memory(), meter)
        })
        .await
    }

    /// Writes the priced summary of a day that no bill charges.
    pub async fn into_file(self, lake: &LakeReader, path: PathBuf) -> Result<Pricing> {
        self.within_budget(lake, move |pieces, meter| {
            let label_texts = TextStore::new(&pieces.folder, LABEL_BYTES_IN_MEMORY);
            price_and_write(&path, &pieces.inputs, pieces.summarize(label_texts, meter)?)
        })
        .await
    }

    async fn within_budget<T: Send + 'static>(
        self,
        lake: &LakeReader,
        work: impl Fn(&Self, &Meter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pieces = self.inputs.choices.iter().flat_map(|choice| &choice.pieces);
        let rows: u64 = pieces.map(|chosen| chosen.rows).sum();
        let expected = (rows * EXPECTED_BYTES_PER_ROW).min(USUAL_MOST_BYTES);
        let what = name_of(&self.inputs);
        lake.memory()
            .run(&what, expected, move |meter| work(&self, meter))
            .await
    }

    fn summarize(&self, label_texts: TextStore, meter: &Meter) -> Result<DaySummary> {
        let inputs = &self.inputs;
        let mut builder = SummaryBuilder::new(inputs.rule, &inputs.settings.labels, label_texts);
        for report in SummaryBuilder::READING_ORDER {
            let index = SummaryBuilder::ORDER
                .iter()
                .take_while(|&&other| other != report)
                .count();
            let files = &self.files[index];
            if files.is_empty() {
                continue;
            }
            let reading_bytes = hourly::reading_bytes(files);
            let counts = hourly::read_ahead(files, report, Times::StartOnly, |batch| {
                builder.add(report, &batch);
                meter.reach(builder.bytes() + reading_bytes.max(writing_bytes(builder.expected_lines(), 0)))
            })?;
            check_rows(inputs.source(), &inputs.choices[index], counts)?;
        }
        let held_bytes = builder.bytes();
        let summary = builder
            .finish(inputs.day, &inputs.settings.categories)
            .map_err(|error| naming_the_day(error, inputs))?;
        let most_on_a_node = summary.nodes.iter().map(|node| node.lines.len()).max();
        meter.reach(held_bytes + writing_bytes(summary.lines.len(), most_on_a_node.unwrap_or_default()))?;
        Ok(summary)
    }
}

fn writing_bytes(lines: usize, most_lines_on_a_node: usize) -> usize {
    pricing_bytes(lines, most_lines_on_a_node) + (lines * ENCODING_BYTES_PER_LINE).min(MOST_ENCODING_BYTES)
}

fn name_of(inputs: &SummaryInputs) -> String {
    format!(
        "the summary of cluster {} on {}",
        inputs.registered.cluster_id, inputs.day
    )
}

fn naming_the_day(error: Error, inputs: &SummaryInputs) -> Error {
    match error.code() {
        Code::LabelsTooLong => error.within(name_of(inputs)),
        _ => error,
    }
}

pub fn price_and_write(path: &Path, inputs: &SummaryInputs, mut summary: DaySummary) -> Result<Pricing> {
    let model = inputs.settings.model.as_ref();
    let (mut encoder, mut file) = begin_file(path, inputs, &summary)?;
    let pricing = price_in_parts(&mut summary, model, |lines| encoder.write(lines, &mut file))
        .map_err(|error| naming_the_day(error, inputs))?;
    let outcome = match &pricing.error {
        Some(error) => {
            // Before the path is used again, since it may still have bytes to write.
            drop(file);
            (encoder, file) = begin_file(path, inputs, &summary)?;
            encoder.write(&summary.lines, &mut file)?;
            error.as_str()
        }
        None if pricing.has_model => PRICED,
        None => NO_MODEL,
    };
    summary.check_labels()?;
    file.note(PRICING_KEY, outcome.to_owned());
    file.close().map_err(Error::scratch)?;
    Ok(pricing)
}

fn begin_file(
    path: &Path,
    inputs: &SummaryInputs,
    summary: &DaySummary,
) -> Result<(SummaryEncoder, TableFile)> {
    let model = inputs.settings.model.as_ref();
    let distribution = model
        .map(|model| model.distribution.distribution_type)
        .unwrap_or_default();
    let footer = vec![
        (RULE_KEY, inputs.rule.to_string()),
        (DISTRIBUTION_KEY, json::name_of(&distribution)),
        (HOURS_KEY, summary.hours.count().to_string()),
        (USAGE_KEY, serde_json::json!(inputs.fingerprints).to_string()),
        (CALCULATION_KEY, CALCULATION_VERSION.to_string()),
    ];
    let owner = Owner {
        source_uuid: inputs.source().source_uuid.to_string(),
        cluster_id: inputs.registered.cluster_id.to_string(),
        cluster_alias: inputs.registered.alias_or_id(),
    };
    let file = TableFile::create(path, &tables::summary::schema(), footer).map_err(Error::scratch)?;
    Ok((SummaryEncoder::new(owner, summary), file))
}
