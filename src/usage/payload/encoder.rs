//! The thread that turns batches into Parquet, one day at a time.

use std::fs;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use super::stages::Stopwatch;
use crate::base::error::{Error, Result};
use crate::tables::hourly::{Batch, DayFiles, DayWriter, read_batches};
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};

pub(super) enum Order {
    /// Starts a day, with the rows that its files hold already.
    Open(ReportType, DayFiles),
    Rows(Batch),
    Close,
}

pub(super) struct Orders {
    pub sender: SyncSender<Order>,
    pub waiting: Stopwatch,
}

impl Orders {
    pub fn send(&mut self, order: Order) -> Result<()> {
        self.waiting
            .time(|| self.sender.send(order))
            .map_err(|_| Error::crashed("the encoder stopped".to_owned()))
    }
}

/// Returns the time spent encoding.
pub(super) fn run(orders: Receiver<Order>, rule: EffectiveUsage) -> Result<Duration> {
    let mut working = Stopwatch::default();
    let mut open = None;
    for order in orders {
        working.time(|| match order {
            Order::Open(report, files) => resume(report, &files, rule).map(|writer| open = Some(writer)),
            Order::Rows(batch) => open.as_mut().map_or(Ok(()), |writer| writer.push(&batch)),
            Order::Close => open.take().map_or(Ok(()), DayWriter::finish),
        })?;
    }
    Ok(working.0)
}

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
