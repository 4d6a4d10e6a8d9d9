//! Writes one report type's day: the hourly file as rows arrive, the daily one at the end.

use std::path::PathBuf;

use super::table_file::TableFile;
use crate::base::error::{Error, Result};
use crate::tables::footer::RULE_KEY;
use crate::tables::hourly::{Batch, Cell, NULL, RollUp, Texts};
use crate::tables::reports::{EffectiveUsage, Grain, Origin, Pace, ReportType};
use crate::tables::seal::add_seal;

const ROW_GROUP_ROWS: usize = 256 * 1024;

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

pub struct DayWriter {
    report: ReportType,
    rule: EffectiveUsage,
    files: DayFiles,
    hourly: TableFile,
    texts: Texts,
    roll_up: RollUp,
    /// The rows of the open row group, and every series so far. Text cells are numbers in `texts`.
    held: Batch,
    group_of_series: Vec<u32>,
    /// The hourly rows are copied from these files, so those that are pushed are only rolled up.
    originals: Vec<PathBuf>,
}

impl DayWriter {
    pub fn create(files: &DayFiles, report: ReportType, rule: EffectiveUsage) -> Result<Self> {
        let hourly = create_file(files, report, Grain::Hourly, rule);
        // Growing by steps would leave holes in the heap, day after day.
        let mut held = Batch::new(report);
        for (index, _) in report.columns_at(Pace::Row) {
            held.columns[index].reserve_exact(ROW_GROUP_ROWS);
        }
        Ok(Self {
            report,
            rule,
            files: files.clone(),
            hourly: hourly.map_err(Error::scratch)?,
            texts: Texts::default(),
            roll_up: RollUp::new(report),
            held,
            group_of_series: Vec::new(),
            originals: Vec::new(),
        })
    }

    /// Takes the hourly rows from these files as they are encoded there.
    ///
    /// For when exactly the rows of these files will be pushed, and they were written under our rule.
    pub fn copy_hourly_rows_from(&mut self, originals: Vec<PathBuf>) {
        self.originals = originals;
    }

    pub fn push(&mut self, batch: &Batch) -> Result<()> {
        if self.held.rows() + batch.rows() > ROW_GROUP_ROWS {
            self.flush()?;
        }
        if batch.restarts_series {
            self.flush()?;
            for cells in &mut self.held.columns {
                cells.clear();
            }
            self.group_of_series.clear();
        }
        self.hold(batch);
        self.roll_up_new_series();
        if !self.originals.is_empty() {
            self.flush()?;
        }
        Ok(())
    }

    /// Appends a batch to the open row group, numbering its text and working out effective usage.
    fn hold(&mut self, batch: &Batch) {
        let first_period = self.held.periods() as u32;
        let periods = batch.period_of_row.iter().map(|period| first_period + period);
        self.held.period_of_row.extend(periods);
        self.held.series_of_row.extend_from_slice(&batch.series_of_row);

        for (index, column) in self.report.columns().iter().enumerate() {
            let held = &mut self.held.columns[index];
            if let Origin::Effective { usage, request } = column.origin {
                let usage = &batch.columns[self.report.position(usage)];
                let request = &batch.columns[self.report.position(request)];
                held.extend(usage.iter().zip(request).map(|(&used, &requested)| {
                    self.rule
                        .of(f64::from_bits(used), f64::from_bits(requested))
                        .to_bits()
                }));
            } else if column.kind.is_text() {
                for &cell in &batch.columns[index] {
                    held.push(
                        batch
                            .text_of(cell)
                            .map_or(NULL, |text| self.texts.intern(text).into()),
                    );
                }
            } else {
                held.extend_from_slice(&batch.columns[index]);
            }
        }
    }

    /// Finds the group of each series that has none yet, and adds the columns that count once a series.
    fn roll_up_new_series(&mut self) {
        let columns = &self.held.columns;
        let first_new = self.group_of_series.len();
        for series in first_new..self.held.new_series() {
            self.group_of_series
                .push(self.roll_up.group(|column| self.held.columns[column][series]));
        }
        let groups = &self.group_of_series[first_new..];
        for (index, column) in self.report.columns().iter().enumerate() {
            if column.rolls_up_by_series() {
                self.roll_up
                    .add(index, &columns[index][first_new..], groups, &self.texts);
            }
        }
    }

    /// Writes the held rows workload by workload, so that names and labels become runs.
    fn flush(&mut self) -> Result<()> {
        let Self {
            report,
            hourly,
            texts,
            roll_up,
            held,
            group_of_series,
            originals,
            ..
        } = self;
        if held.rows() == 0 {
            return Ok(());
        }
        let encodes = originals.is_empty();
        let rows = if encodes {
            sorted_by_series(&held.series_of_row, group_of_series.len())
        } else {
            (0..held.rows() as u32).collect()
        };
        let series = gather(&held.series_of_row, &rows).collect::<Vec<_>>();
        let periods = gather(&held.period_of_row, &rows).collect::<Vec<_>>();
        let groups = gather(group_of_series, &series).collect::<Vec<_>>();
        let mut fill = |index: usize, cells: &mut Vec<Cell>, texts: &mut Texts| {
            let column = &report.columns()[index];
            let indices = match column.pace {
                Pace::Period => &periods,
                Pace::Series => &series,
                Pace::Row => &rows,
            };
            cells.extend(gather(&held.columns[index], indices));
            if !column.rolls_up_by_series() {
                roll_up.add(index, cells, &groups, texts);
            }
            if column.pace != Pace::Series {
                held.columns[index].clear();
            }
        };
        if encodes {
            hourly.write_row_group(texts, fill).map_err(Error::scratch)?;
        } else {
            for (index, column) in report.columns().iter().enumerate() {
                if !column.rolls_up_by_series() {
                    fill(index, &mut Vec::new(), texts);
                }
            }
        }
        held.period_of_row.clear();
        held.series_of_row.clear();
        Ok(())
    }

    /// Closes the hourly file and writes the daily one.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let Self {
            report,
            rule,
            files,
            mut hourly,
            mut texts,
            roll_up,
            originals,
            ..
        } = self;
        let write = || {
            for original in &originals {
                hourly.copy_rows_of(original)?;
            }
            hourly.close()?;
            add_seal(&files.path(Grain::Hourly))?;
            let mut daily = create_file(&files, report, Grain::Daily, rule)?;
            let positions: Vec<usize> = report
                .columns_of(Grain::Daily)
                .map(|(position, _)| position)
                .collect();
            for groups in roll_up.order(&texts).chunks(ROW_GROUP_ROWS) {
                daily.write_row_group(&mut texts, |column, cells, _| {
                    cells.extend(groups.iter().map(|&group| roll_up.cell(positions[column], group)));
                })?;
            }
            daily.close()
        };
        write().map_err(Error::scratch)
    }
}

fn create_file(
    files: &DayFiles,
    report: ReportType,
    grain: Grain,
    rule: EffectiveUsage,
) -> parquet::errors::Result<TableFile> {
    let footer = vec![(RULE_KEY, rule.to_string())];
    TableFile::create(&files.path(grain), &report.schema(grain), footer)
}

fn gather<'a, T: Copy>(values: &'a [T], indices: &'a [u32]) -> impl Iterator<Item = T> + 'a {
    indices.iter().map(|&index| values[index as usize])
}

/// A stable counting sort of the row numbers.
fn sorted_by_series(series_of_row: &[u32], series_count: usize) -> Vec<u32> {
    let mut next_place = vec![0u32; series_count + 1];
    for &series in series_of_row {
        next_place[series as usize + 1] += 1;
    }
    for series in 1..series_count {
        next_place[series] += next_place[series - 1];
    }
    let mut rows = vec![0; series_of_row.len()];
    for (row, &series) in series_of_row.iter().enumerate() {
        let place = &mut next_place[series as usize];
        rows[*place as usize] = row as u32;
        *place += 1;
    }
    rows
}
