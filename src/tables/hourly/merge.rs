//! Builds a day from the chosen hours of several hourly files.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use super::{DayFiles, DayWriter, read_batches};
use crate::base::calendar::Hours;
use crate::base::error::{Error, Result};
use crate::tables::hourly::Batch;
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
) -> Result<RowCounts> {
    let mut writer = DayWriter::create(output, report, rule)?;
    let has_rule = |path: &PathBuf| {
        TableReader::open(path, &report.schema(Grain::Hourly))
            .is_ok_and(|file| file.footer(RULE_KEY) == Some(&rule.to_string()))
    };
    if are_whole && inputs.iter().all(|(path, _)| has_rule(path)) {
        writer.copy_hourly_rows_from(inputs.iter().map(|(path, _)| path.clone()).collect());
    }
    let counts = read_ahead(inputs, report, |batch| writer.push(&batch))?;
    if counts.iter().all(Result::is_ok) {
        writer.finish()?;
    }
    Ok(counts)
}

/// Hands `each` the chosen hours of every input, decoding on another thread while it works.
pub fn read_ahead(
    inputs: &[(PathBuf, Hours)],
    report: ReportType,
    mut each: impl FnMut(Batch) -> Result<()>,
) -> Result<RowCounts> {
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(16);
        let reader = scope.spawn(move || {
            let send = |batch| {
                sender
                    .send(batch)
                    .map_err(|_| Error::crashed("the writer stopped".to_owned()))
            };
            inputs
                .iter()
                .map(|(path, hours)| read_batches(path, report, *hours, send))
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
