//! Reads an hourly file back into batches.

use std::ops::Range;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, TimestampMillisecondType};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch, StringArray};

use super::batch::Batch;
use crate::base::calendar::{Hours, hour_of_day};
use crate::base::error::Result;
use crate::tables::files::TableReader;
use crate::tables::pages::{Cell, NULL};
use crate::tables::reports::{CellType, Grain, Origin, Pace, ReportType};

/// Which of a row's timestamps are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Times {
    All,
    StartOnly,
}

/// Hands `each` the file's rows in `hours`, and returns how many there were.
///
/// Effective usage is not read, as it depends on the reader's rule.
pub fn read_batches(
    path: &Path,
    report: ReportType,
    hours: Hours,
    times: Times,
    mut each: impl FnMut(Batch) -> Result<()>,
) -> Result<u64> {
    let mut names = Vec::new();
    for (index, column) in report.columns().iter().enumerate() {
        let is_other_time = column.pace == Pace::Period && index != ReportType::INTERVAL_START;
        let is_skipped = is_other_time && times == Times::StartOnly;
        if !is_skipped && !matches!(column.origin, Origin::Effective { .. }) {
            names.push(column.name);
        }
    }
    let mut total = 0;
    for records in TableReader::open(path, &report.schema(Grain::Hourly))?.read(&names)? {
        let records = records?;
        let rows = DecodedRows::of(&records, report, hours);
        let mut batch = Batch::new(report);
        let mut first_row = 0;
        for run in rows.runs() {
            rows.add_series(run.start, &mut batch);
            let series = batch.new_series() as u32 - 1;
            batch.series_of_row.resize(run.end - first_row, series);
            // Many series can share one long text in the file, and here each has its own copy.
            if batch.is_full() || run.end == rows.count() {
                rows.add_rows(first_row..run.end, &mut batch);
                batch.restarts_series = true;
                each(std::mem::replace(&mut batch, Batch::new(report)))?;
                first_row = run.end;
            }
        }
        total += rows.count() as u64;
    }
    Ok(total)
}

/// Some rows with a cell in every column that was read. A cell of text is a key of its column's dictionary.
struct DecodedRows<'a> {
    report: ReportType,
    columns: Vec<Vec<Cell>>,
    dictionaries: Vec<Option<&'a StringArray>>,
}

impl<'a> DecodedRows<'a> {
    /// Those of the records that are in `hours`.
    fn of(records: &'a RecordBatch, report: ReportType, hours: Hours) -> Self {
        let mut columns = Vec::new();
        let mut dictionaries = Vec::new();
        for column in report.columns() {
            let array = records.column_by_name(column.name);
            columns.push(array.map_or_else(Vec::new, |array| cells_of(array, column.kind)));
            let dictionary = array.and_then(|array| array.as_dictionary_opt::<Int32Type>());
            dictionaries.push(dictionary.map(|dictionary| dictionary.values().as_string()));
        }
        let starts = columns[ReportType::INTERVAL_START].iter();
        let is_kept: Vec<bool> = starts
            .map(|&start| hours.contains(hour_of_day(start as i64)))
            .collect();
        if is_kept.contains(&false) {
            for cells in &mut columns {
                let mut answers = is_kept.iter();
                cells.retain(|_| answers.next() == Some(&true));
            }
        }
        Self {
            report,
            columns,
            dictionaries,
        }
    }

    fn count(&self) -> usize {
        self.columns[ReportType::INTERVAL_START].len()
    }

    /// The rows of each series. A workload's rows are adjacent, so a series ends where any of its cells changes.
    fn runs(&self) -> Vec<Range<usize>> {
        let mut change_after = vec![0; self.count()];
        for (index, _) in self.report.columns_at(Pace::Series) {
            let cells = &self.columns[index];
            let next_cells = cells.get(1..).unwrap_or_default();
            for ((change, cell), next) in change_after.iter_mut().zip(cells).zip(next_cells) {
                *change |= cell ^ next;
            }
        }
        let mut runs = Vec::new();
        let mut start = 0;
        for run in change_after.split_inclusive(|&change| change != 0) {
            runs.push(start..start + run.len());
            start += run.len();
        }
        runs
    }

    fn add_series(&self, row: usize, batch: &mut Batch) {
        for (index, _) in self.report.columns_at(Pace::Series) {
            let mut cell = self.columns[index][row];
            if let Some(dictionary) = self.dictionaries[index]
                && cell != NULL
            {
                cell = batch.add_text(dictionary.value(cell as usize).as_bytes());
            }
            batch.columns[index].push(cell);
        }
    }

    /// Adds the cells that change from row to row. Each row is a period of its own.
    fn add_rows(&self, rows: Range<usize>, batch: &mut Batch) {
        batch.period_of_row.extend(0..rows.len() as u32);
        for (index, column) in self.report.columns().iter().enumerate() {
            let cells = &self.columns[index];
            if column.pace != Pace::Series && !cells.is_empty() {
                batch.columns[index].extend_from_slice(&cells[rows.clone()]);
            }
        }
    }
}

/// One cell for each row of an array. For text it is the row's key in the array's dictionary.
pub fn cells_of(array: &dyn Array, kind: CellType) -> Vec<Cell> {
    match kind {
        CellType::Timestamp => primitive_cells::<TimestampMillisecondType>(array, i64::cast_unsigned),
        CellType::Number => primitive_cells::<Float64Type>(array, f64::to_bits),
        CellType::Text | CellType::Labels => {
            let keys = array.as_dictionary::<Int32Type>().keys();
            primitive_cells::<Int32Type>(keys, |key| key.cast_unsigned().into())
        }
    }
}

fn primitive_cells<T: ArrowPrimitiveType>(
    array: &dyn Array,
    to_cell: impl Fn(T::Native) -> Cell,
) -> Vec<Cell> {
    let array = array.as_primitive::<T>();
    if array.null_count() == 0 {
        return array.values().iter().copied().map(to_cell).collect();
    }
    array.iter().map(|value| value.map_or(NULL, &to_cell)).collect()
}
