//! The workloads of a day that are in memory together: their roll-up, and their rows of the open row group.

use parquet::errors::Result;

use super::batch::Batch;
use super::rollup::RollUp;
use crate::tables::pages::{Cell, NULL, TableFile, Texts};
use crate::tables::reports::{EffectiveUsage, Grain, Origin, Pace, ReportType};

const ROW_GROUP_ROWS: usize = 256 * 1024;

/// When a part takes no more workloads.
#[derive(Clone, Copy)]
pub struct PartSize {
    pub workloads: usize,
    pub text_bytes: usize,
}

impl PartSize {
    /// The text is what one page may have to hold, and so what every reader of the file has to.
    pub const DEFAULT: Self = Self {
        workloads: 56 * 1024,
        text_bytes: 7 << 20,
    };
}

pub struct Part {
    report: ReportType,
    rule: EffectiveUsage,
    texts: Texts,
    roll_up: RollUp,
    /// The rows of the open row group, and every series that they or later rows can belong to. Text cells are
    /// numbers in `texts`.
    held: Batch,
    group_of_series: Vec<u32>,
    /// The place in `held` of the series that batches number 0. Those before it get no more rows.
    first_series: usize,
}

impl Part {
    pub fn new(report: ReportType, rule: EffectiveUsage) -> Self {
        // Growing by steps would leave holes in the heap, day after day.
        let mut held = Batch::new(report);
        for (index, _) in report.columns_at(Pace::Row) {
            held.columns[index].reserve_exact(ROW_GROUP_ROWS);
        }
        Self {
            report,
            rule,
            texts: Texts::default(),
            roll_up: RollUp::new(report),
            held,
            group_of_series: Vec::new(),
            first_series: 0,
        }
    }

    pub fn has_reached(&self, size: PartSize) -> bool {
        self.roll_up.groups() >= size.workloads || self.texts.text_bytes() >= size.text_bytes
    }

    /// About how much memory it takes, with what encoding its rows will.
    pub fn bytes(&self) -> usize {
        /// The row's place, series, period and group, and one cell on its way into a page.
        const ENCODING_BYTES_PER_ROW: usize = 64;
        let pages = 2 * self.texts.text_bytes() + ENCODING_BYTES_PER_ROW * self.held.rows();
        self.texts.bytes() + self.roll_up.bytes() + self.held.bytes() + pages
    }

    /// How many series have come since they were last numbered from 0.
    pub fn series_count(&self) -> usize {
        self.held.new_series() - self.first_series
    }

    /// Whether one of the batch's new series belongs to a workload that is here already.
    pub fn has_workload_of(&self, batch: &Batch, series: usize) -> bool {
        // No text has this number, so no workload has it as a key.
        const UNKNOWN: Cell = NULL - 1;
        self.roll_up
            .has_group(|column| match batch.text_of(batch.columns[column][series]) {
                Some(text) => self.texts.find(text).map_or(UNKNOWN, Cell::from),
                None => NULL,
            })
    }

    /// Takes a batch. Without an hourly file its rows are only rolled up.
    pub fn push(&mut self, batch: &Batch, hourly: Option<&mut TableFile>) -> Result<()> {
        if batch.restarts_series {
            self.first_series = self.held.new_series();
        }
        let encodes = hourly.is_some();
        if !encodes || self.held.rows() + batch.rows() > ROW_GROUP_ROWS {
            self.flush(hourly)?;
        }
        self.hold(batch);
        self.roll_up_new_series();
        Ok(())
    }

    /// Appends a batch to the open row group, numbering its text and working out effective usage.
    fn hold(&mut self, batch: &Batch) {
        let first_period = self.held.periods() as u32;
        let periods = batch.period_of_row.iter().map(|period| first_period + period);
        self.held.period_of_row.extend(periods);
        let first_series = self.first_series as u32;
        let series = batch.series_of_row.iter().map(|series| first_series + series);
        self.held.series_of_row.extend(series);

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

    /// Rolls up the held rows and writes them, and forgets the series that get no more.
    fn flush(&mut self, hourly: Option<&mut TableFile>) -> Result<()> {
        if self.held.rows() > 0 {
            match hourly {
                Some(hourly) => self.roll_up_and_write(hourly)?,
                None => self.roll_up_only(),
            }
        }
        for (cells, column) in self.held.columns.iter_mut().zip(self.report.columns()) {
            match column.pace {
                Pace::Series => drop(cells.drain(..self.first_series)),
                Pace::Period | Pace::Row => cells.clear(),
            }
        }
        self.group_of_series.drain(..self.first_series);
        self.first_series = 0;
        self.held.period_of_row.clear();
        self.held.series_of_row.clear();
        Ok(())
    }

    /// Writes the rows workload by workload, so that names and labels become runs.
    fn roll_up_and_write(&mut self, hourly: &mut TableFile) -> Result<()> {
        let held = &self.held;
        let rows = sorted_by_series(&held.series_of_row, self.group_of_series.len());
        let series = gather(&held.series_of_row, &rows).collect::<Vec<_>>();
        let periods = gather(&held.period_of_row, &rows).collect::<Vec<_>>();
        let groups = gather(&self.group_of_series, &series).collect::<Vec<_>>();
        hourly.write_row_group(&mut self.texts, |index, cells, texts| {
            let column = &self.report.columns()[index];
            let indices = match column.pace {
                Pace::Period => &periods,
                Pace::Series => &series,
                Pace::Row => &rows,
            };
            cells.extend(gather(&held.columns[index], indices));
            if !column.rolls_up_by_series() {
                self.roll_up.add(index, cells, &groups, texts);
            }
        })
    }

    fn roll_up_only(&mut self) {
        let held = &self.held;
        let groups = gather(&self.group_of_series, &held.series_of_row).collect::<Vec<_>>();
        let mut gathered = Vec::new();
        for (index, column) in self.report.columns_of(Grain::Daily) {
            if column.rolls_up_by_series() {
                continue;
            }
            let cells = &held.columns[index];
            gathered.clear();
            match column.pace {
                Pace::Period => gathered.extend(gather(cells, &held.period_of_row)),
                Pace::Series => gathered.extend(gather(cells, &held.series_of_row)),
                Pace::Row => gathered.extend_from_slice(cells),
            }
            self.roll_up.add(index, &gathered, &groups, &self.texts);
        }
    }

    /// Writes the last hourly rows, and the daily ones.
    pub fn finish(mut self, hourly: Option<&mut TableFile>, daily: &mut TableFile) -> Result<()> {
        self.flush(hourly)?;
        let columns = self.report.columns_of(Grain::Daily);
        let positions: Vec<usize> = columns.map(|(position, _)| position).collect();
        let roll_up = &self.roll_up;
        for groups in roll_up.order(&self.texts).chunks(ROW_GROUP_ROWS) {
            daily.write_row_group(&mut self.texts, |column, cells, _| {
                cells.extend(groups.iter().map(|&group| roll_up.cell(positions[column], group)));
            })?;
        }
        Ok(())
    }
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
