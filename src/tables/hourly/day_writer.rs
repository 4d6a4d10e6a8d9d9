//! Writes one report type's day: the hourly file as rows arrive, the daily one at the end.

use std::path::PathBuf;

use super::table_file::TableFile;
use crate::base::error::{Error, Result};
use crate::tables::footer::RULE_KEY;
use crate::tables::hourly::{Batch, Cell, NULL, RollUp, Texts};
use crate::tables::reports::{EffectiveUsage, Grain, Origin, Pace, ReportType};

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
        for (_, cells) in report
            .columns()
            .iter()
            .zip(&mut held.columns)
            .filter(|(column, _)| column.pace == Pace::Row)
        {
            cells.reserve_exact(ROW_GROUP_ROWS);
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
            self.held.columns.iter_mut().for_each(Vec::clear);
            self.group_of_series.clear();
        }
        let first_period = self.held.periods() as u32;
        self.held
            .period_of_row
            .extend(batch.period_of_row.iter().map(|period| first_period + period));
        self.held.series_of_row.extend_from_slice(&batch.series_of_row);

        let mut series_count = 0;
        for ((column, held), new) in self
            .report
            .columns()
            .iter()
            .zip(&mut self.held.columns)
            .zip(&batch.columns)
        {
            if let Origin::Effective { usage, request } = column.origin {
                let numbers = |name| {
                    batch.columns[self.report.position(name)]
                        .iter()
                        .copied()
                        .map(f64::from_bits)
                };
                held.extend(
                    numbers(usage)
                        .zip(numbers(request))
                        .map(|(used, asked)| self.rule.of(used, asked).to_bits()),
                );
            } else if column.kind.is_text() {
                let mut intern = |text| Cell::from(self.texts.intern(text));
                held.extend(
                    new.iter()
                        .map(|&cell| batch.text_of(cell).map_or(NULL, &mut intern)),
                );
            } else {
                held.extend_from_slice(new);
            }
            if column.pace == Pace::Series {
                series_count = held.len();
            }
        }
        let new = self.group_of_series.len()..series_count;
        self.group_of_series.extend(
            new.clone()
                .map(|series| self.roll_up.group(|column| self.held.columns[column][series])),
        );
        for (index, _) in self
            .report
            .columns()
            .iter()
            .enumerate()
            .filter(|(_, column)| column.rolls_up_by_series())
        {
            self.roll_up.add(
                index,
                &self.held.columns[index][new.clone()],
                &self.group_of_series[new.clone()],
                &self.texts,
            );
        }
        if self.originals.is_empty() {
            Ok(())
        } else {
            self.flush()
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
            let by_row = report
                .columns()
                .iter()
                .enumerate()
                .filter(|(_, column)| !column.rolls_up_by_series());
            by_row.for_each(|(index, _)| fill(index, &mut Vec::new(), texts));
        }
        held.period_of_row.clear();
        held.series_of_row.clear();
        Ok(())
    }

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
            originals
                .iter()
                .try_for_each(|original| hourly.copy_rows_of(original))?;
            hourly.close()?;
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
    let columns = report
        .columns_of(grain)
        .map(|(_, column)| (column.name, column.kind.stored_as()));
    TableFile::create(
        &files.path(grain),
        columns.collect(),
        vec![(RULE_KEY, rule.to_string())],
    )
}

fn gather<'a, T: Copy>(values: &'a [T], indices: &'a [u32]) -> impl Iterator<Item = T> + 'a {
    indices.iter().map(|&index| values[index as usize])
}

/// A stable counting sort of the row numbers.
fn sorted_by_series(series_of_row: &[u32], series_count: usize) -> Vec<u32> {
    let mut next_place = vec![0u32; series_count + 1];
    series_of_row
        .iter()
        .for_each(|&series| next_place[series as usize + 1] += 1);
    (1..series_count).for_each(|series| next_place[series] += next_place[series - 1]);
    let mut rows = vec![0; series_of_row.len()];
    for (row, &series) in series_of_row.iter().enumerate() {
        let place = &mut next_place[series as usize];
        rows[*place as usize] = row as u32;
        *place += 1;
    }
    rows
}
