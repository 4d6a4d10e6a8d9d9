//! The thread that turns batches into Parquet, one day at a time.

use std::fs;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use super::stages::Stopwatch;
use crate::base::error::{Error, Result};
use crate::tables::hourly::{Batch, DayFiles, DayWriter, read_batches};
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};

pub(super) enum EncoderTask {
    /// Starts a day, with the rows that its files hold already.
    Open(ReportType, DayFiles),
    Rows(Batch),
    Close,
}

pub(super) struct EncoderQueue {
    pub sender: SyncSender<EncoderTask>,
    pub waiting: Stopwatch,
}

impl EncoderQueue {
    pub fn send(&mut self, task: EncoderTask) -> Result<()> {
        self.waiting
            .time(|| self.sender.send(task))
            .map_err(|_| Error::crashed("the encoder stopped".to_owned()))
    }
}

/// Performs tasks until the queue closes, and returns the time spent on them.
pub(super) fn run(tasks: Receiver<EncoderTask>, rule: EffectiveUsage) -> Result<Duration> {
    let mut working = Stopwatch::default();
    let mut open = None;
    for task in tasks {
        working.time(|| perform(task, &mut open, rule))?;
    }
    Ok(working.0)
}

fn perform(task: EncoderTask, open: &mut Option<DayWriter>, rule: EffectiveUsage) -> Result<()> {
    match task {
        EncoderTask::Open(report, files) => *open = Some(resume(report, &files, rule)?),
        EncoderTask::Rows(batch) => {
            if let Some(writer) = open {
                writer.push(&batch)?;
            }
        }
        EncoderTask::Close => {
            if let Some(writer) = open.take() {
                writer.finish()?;
            }
        }
    }
    Ok(())
}

/// Opens a day. If it was open before, its rows so far are written again first.
fn resume(report: ReportType, files: &DayFiles, rule: EffectiveUsage) -> Result<DayWriter> {
    let hourly = files.path(Grain::Hourly);
    if !hourly.exists() {
        return DayWriter::create(files, report, rule);
    }
    let earlier = hourly.with_added_extension("earlier");
    fs::rename(&hourly, &earlier).map_err(Error::scratch)?;
    let mut writer = DayWriter::create(files, report, rule)?;
    read_batches(&earlier, report, (0..24).collect(), |batch| writer.push(&batch))?;
    fs::remove_file(earlier).map_err(Error::scratch)?;
    Ok(writer)
}
