//! Builds a day from the chosen hours of several hourly files.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use super::batch::Batch;
use super::day_writer::{DayFiles, DayWriter};
use super::read::{Times, read_batches};
use crate::base::calendar::Hours;
use crate::base::error::{Error, Result};
use crate::base::memory::Meter;
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};
use crate::tables::{RULE_KEY, TableReader};

/// The number of rows that each input gave, or why it cannot be read.
pub type RowCounts = Vec<Result<u64>>;

/// Writes the hourly and the daily file of `output`, unless an input cannot be read.
///
/// With `are_whole`, the hours are all that the inputs have. Their rows then need no new encoding.
pub fn merge(
    inputs: &[(PathBuf, Hours)],
    are_whole: bool,
    report: ReportType,
    rule: EffectiveUsage,
    output: &DayFiles,
    meter: &Meter,
) -> Result<RowCounts> {
    let mut writer = DayWriter::create(output, report, rule, meter)?;
    writer.set_callers_bytes(reading_bytes(inputs));
    let has_rule = |path: &PathBuf| {
        TableReader::open(path, &report.schema(Grain::Hourly))
            .is_ok_and(|file| file.footer(RULE_KEY) == Some(&rule.to_string()))
    };
    if are_whole && inputs.iter().all(|(path, _)| has_rule(path)) {
        writer.copy_hourly_rows_from(inputs.iter().map(|(path, _)| path.clone()).collect());
    }
    let counts = read_ahead(inputs, report, Times::All, |batch| writer.push(&batch))?;
    if counts.iter().all(Result::is_ok) {
        writer.finish()?;
    }
    Ok(counts)
}

/// About how much memory [`read_ahead`] takes: the decoded pages of one row group, and the batches that queue.
pub fn reading_bytes(inputs: &[(PathBuf, Hours)]) -> usize {
    const MOST_BYTES: u64 = 32 << 20;
    const DECODED_PER_STORED_BYTE: u64 = 20;
    let sizes = inputs.iter().filter_map(|(path, _)| path.metadata().ok());
    let largest = sizes.map(|file| file.len()).max().unwrap_or_default();
    (largest * DECODED_PER_STORED_BYTE).min(MOST_BYTES) as usize
}

/// Hands `each` the chosen hours of every input, decoding on another thread while it works.
pub fn read_ahead(
    inputs: &[(PathBuf, Hours)],
    report: ReportType,
    times: Times,
    mut each: impl FnMut(Batch) -> Result<()>,
) -> Result<RowCounts> {
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(8);
        let reader = scope.spawn(move || {
            let send = |batch| {
                sender
                    .send(batch)
                    .map_err(|_| Error::crashed("the writer stopped".to_owned()))
            };
            inputs
                .iter()
                .map(|(path, hours)| read_batches(path, report, *hours, times, send))
                .collect()
        });
        for batch in batches {
            each(batch)?;
        }
        reader
            .join()
            .map_err(|_| Error::unreadable("a stored piece cannot be decoded".to_owned()))
    })
}
