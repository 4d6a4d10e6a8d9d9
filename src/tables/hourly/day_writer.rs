//! Writes one report type's day: the hourly file as rows arrive, the daily one at the end.
//!
//! Memory holds one [`Part`] of the day's workloads. Those that do not fit are set aside on the scratch disk,
//! and are written after it, part by part.

use std::path::{Path, PathBuf};

use super::batch::Batch;
use super::overflow::Overflow;
use super::part::{Part, PartSize};
use crate::base::error::{Error, Result};
use crate::base::memory::Meter;
use crate::tables::footer::RULE_KEY;
use crate::tables::pages::TableFile;
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};
use crate::tables::seal::add_seal;

/// The two files of one report type and day, on the scratch disk.
#[derive(Debug, Clone)]
pub struct DayFiles {
    stem: PathBuf,
}

impl DayFiles {
    pub fn new(stem: PathBuf) -> Self {
        Self { stem }
    }

    pub fn path(&self, grain: Grain) -> PathBuf {
        self.stem.with_added_extension(match grain {
            Grain::Hourly => "hourly",
            Grain::Daily => "daily",
        })
    }
}

pub struct DayWriter<'a> {
    output: Output<'a>,
    pass: Pass,
}

/// What all the passes over a day share.
struct Output<'a> {
    report: ReportType,
    rule: EffectiveUsage,
    files: DayFiles,
    hourly: TableFile,
    daily: TableFile,
    /// The hourly rows are copied from these files, so those that are pushed are only rolled up.
    originals: Vec<PathBuf>,
    part_size: PartSize,
    meter: &'a Meter,
    callers_bytes: usize,
}

/// One reading of the day's rows, or of some that were set aside.
struct Pass {
    /// How often its rows have been set aside.
    depth: u64,
    part: Part,
    /// There from when the part is full.
    overflow: Option<Overflow>,
}

impl<'a> DayWriter<'a> {
    pub fn create(
        files: &DayFiles,
        report: ReportType,
        rule: EffectiveUsage,
        meter: &'a Meter,
    ) -> Result<Self> {
        let create = |grain| {
            let footer = vec![(RULE_KEY, rule.to_string())];
            TableFile::create(&files.path(grain), &report.schema(grain), footer).map_err(Error::scratch)
        };
        let output = Output {
            report,
            rule,
            files: files.clone(),
            hourly: create(Grain::Hourly)?,
            daily: create(Grain::Daily)?,
            originals: Vec::new(),
            part_size: PartSize::DEFAULT,
            meter,
            callers_bytes: 0,
        };
        Ok(Self {
            pass: Pass::new(&output, 0),
            output,
        })
    }

    #[cfg(test)]
    pub(super) fn set_part_size(&mut self, size: PartSize) {
        self.output.part_size = size;
    }

    /// Takes the hourly rows from these files as they are encoded there.
    ///
    /// For when exactly the rows of these files will be pushed, and they were written under our rule.
    pub fn copy_hourly_rows_from(&mut self, originals: Vec<PathBuf>) {
        self.output.originals = originals;
    }

    /// Says how much memory the caller holds, which the meter has to count beside the writer's own.
    pub fn set_callers_bytes(&mut self, bytes: usize) {
        self.output.callers_bytes = bytes;
    }

    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        self.pass.push(batch, &mut self.output)
    }

    /// Writes what is left, and closes both files.
    pub fn finish(self) -> Result<()> {
        let Self { mut output, pass } = self;
        pass.finish(&mut output)?;
        output.close().map_err(Error::scratch)
    }
}

impl Output<'_> {
    fn close(mut self) -> parquet::errors::Result<()> {
        for original in &self.originals {
            self.hourly.copy_rows_of(original)?;
        }
        self.hourly.close()?;
        add_seal(&self.files.path(Grain::Hourly))?;
        self.daily.close()
    }

    fn folder(&self) -> &Path {
        self.files.stem.parent().unwrap_or(Path::new("."))
    }
}

impl Pass {
    fn new(output: &Output, depth: u64) -> Self {
        Self {
            depth,
            part: Part::new(output.report, output.rule),
            overflow: None,
        }
    }

    fn push(&mut self, batch: &Batch, output: &mut Output) -> Result<()> {
        if self.overflow.is_none() && self.part.has_reached(output.part_size) {
            let series = self.part.series_count();
            let overflow = Overflow::create(output.folder(), output.report, self.depth, series);
            self.overflow = Some(overflow.map_err(Error::scratch)?);
        }
        let hourly = output.originals.is_empty().then_some(&mut output.hourly);
        let pushed = match &mut self.overflow {
            None => self.part.push(batch, hourly),
            Some(overflow) => {
                let kept = overflow.split(batch, |series| self.part.has_workload_of(batch, series));
                self.part.push(&kept.map_err(Error::scratch)?, hourly)
            }
        };
        pushed.map_err(Error::scratch)?;
        let overflow_bytes = self.overflow.as_ref().map_or(0, Overflow::bytes);
        output
            .meter
            .reach(output.callers_bytes + self.part.bytes() + overflow_bytes)
    }

    fn finish(self, output: &mut Output) -> Result<()> {
        let hourly = output.originals.is_empty().then_some(&mut output.hourly);
        self.part
            .finish(hourly, &mut output.daily)
            .map_err(Error::scratch)?;
        let Some(overflow) = self.overflow else {
            return Ok(());
        };
        for mut set_aside in overflow.finish().map_err(Error::scratch)? {
            let mut pass = Self::new(output, self.depth + 1);
            while let Some(batch) = set_aside.next_batch().map_err(Error::scratch)? {
                pass.push(&batch, output)?;
            }
            drop(set_aside);
            pass.finish(output)?;
        }
        Ok(())
    }
}
