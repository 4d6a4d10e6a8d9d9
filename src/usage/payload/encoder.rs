//! The thread that turns batches into Parquet, one day at a time.

use std::fs;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use super::stages::Stopwatch;
use crate::base::error::{Error, Result};
use crate::base::memory::Meter;
use crate::tables::hourly::{Batch, DayFiles, DayWriter, Times, read_batches};
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};

/// Enough to keep the parser busy while a row group is written.
pub(super) const QUEUED_TASKS: usize = 24;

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
pub(super) fn run(tasks: Receiver<EncoderTask>, rule: EffectiveUsage, meter: &Meter) -> Result<Duration> {
    let mut working = Stopwatch::default();
    let mut encoder = Encoder {
        rule,
        meter,
        open: None,
        upstream: Upstream::default(),
    };
    for task in tasks {
        working.time(|| encoder.perform(task))?;
    }
    Ok(working.0)
}

struct Encoder<'a> {
    rule: EffectiveUsage,
    meter: &'a Meter,
    open: Option<DayWriter<'a>>,
    upstream: Upstream,
}

impl<'a> Encoder<'a> {
    fn perform(&mut self, task: EncoderTask) -> Result<()> {
        match task {
            EncoderTask::Open(report, files) => self.open = Some(self.resume(report, &files)?),
            EncoderTask::Rows(batch) => {
                self.upstream.note(&batch);
                if let Some(writer) = &mut self.open {
                    writer.set_callers_bytes(self.upstream.bytes());
                    writer.push(&batch)?;
                }
            }
            EncoderTask::Close => {
                if let Some(writer) = self.open.take() {
                    writer.finish()?;
                }
            }
        }
        Ok(())
    }

    /// Opens a day. If it was open before, its rows so far are written again first.
    fn resume(&self, report: ReportType, files: &DayFiles) -> Result<DayWriter<'a>> {
        let hourly = files.path(Grain::Hourly);
        if !hourly.exists() {
            return DayWriter::create(files, report, self.rule, self.meter);
        }
        let earlier = hourly.with_added_extension("earlier");
        fs::rename(&hourly, &earlier).map_err(Error::scratch)?;
        let mut writer = DayWriter::create(files, report, self.rule, self.meter)?;
        read_batches(&earlier, report, (0..24).collect(), Times::All, |batch| {
            writer.push(&batch)
        })?;
        fs::remove_file(earlier).map_err(Error::scratch)?;
        Ok(writer)
    }
}

/// What the threads before this one hold, as far as their batches show.
#[derive(Default)]
struct Upstream {
    batches: usize,
    largest_batch: usize,
    series: usize,
    most_series: usize,
}

impl Upstream {
    fn note(&mut self, batch: &Batch) {
        self.batches += 1;
        self.largest_batch = self.largest_batch.max(batch.bytes());
        if batch.restarts_series {
            self.series = 0;
        }
        self.series += batch.new_series();
        self.most_series = self.most_series.max(self.series);
    }

    fn bytes(&self) -> usize {
        /// An entry in the parser's table of known series, when that has just doubled.
        const BYTES_PER_SERIES: usize = 56;
        const INFLATED_BYTES_PER_BATCH: usize = 512 * 1024;
        let queued = self.batches.min(QUEUED_TASKS) * (self.largest_batch + INFLATED_BYTES_PER_BATCH);
        queued + self.most_series * BYTES_PER_SERIES
    }
}
