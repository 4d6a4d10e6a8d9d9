//! Builds a day from the chosen hours of several hourly files.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use super::{DayFiles, DayWriter, read_batches};
use crate::calendar::Hours;
use crate::error::{Error, Result};
use crate::reports::{EffectiveUsage, ReportType};

/// Returns the number of rows that each input gave, or why it cannot be read.
pub fn merge(
    inputs: &[(PathBuf, Hours)],
    report: ReportType,
    rule: EffectiveUsage,
    output: &DayFiles,
) -> Result<Vec<Result<u64>>> {
    let mut writer = DayWriter::create(output, report, rule)?;
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(16);
        let reader = scope.spawn(move || {
            let send =
                |batch| sender.send(batch).map_err(|_| Error::Crashed("the writer stopped".to_owned()));
            inputs.iter().map(|(path, hours)| read_batches(path, report, *hours, send)).collect()
        });
        batches.into_iter().try_for_each(|batch| writer.push(&batch))?;
        writer.finish()?;
        reader.join().map_err(|_| Error::Damaged("a stored piece cannot be decoded".to_owned()))
    })
}
