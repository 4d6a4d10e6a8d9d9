//! Reads an hourly file back into batches.

use std::fs::File;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, TimestampMillisecondType};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use super::{Batch, Cell, NULL};
use crate::base::calendar::{Hours, hour_of_day};
use crate::base::error::{Error, Result};
use crate::tables::reports::{CellType, Grain, Origin, Pace, ReportType};

const BATCH_ROWS: usize = 8192;

/// Hands `each` the file's rows in `hours`, and returns how many there were.
///
/// Effective usage is not read, as it depends on the reader's rule.
pub fn read_batches(
    path: &Path,
    report: ReportType,
    hours: Hours,
    mut each: impl FnMut(Batch) -> Result<()>,
) -> Result<u64> {
    let file = File::open(path).map_err(Error::scratch)?;
    let options = ArrowReaderOptions::new().with_schema(report.schema(Grain::Hourly));
    let metadata = ArrowReaderMetadata::load(&file, options).map_err(Error::unreadable)?;
    let wanted = (0..report.columns().len())
        .filter(|&index| !matches!(report.columns()[index].origin, Origin::Effective { .. }));
    let projection = ProjectionMask::roots(metadata.parquet_schema(), wanted);

    let mut total = 0;
    for row_group in 0..metadata.metadata().num_row_groups() {
        let file = file.try_clone().map_err(Error::scratch)?;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
            .with_row_groups(vec![row_group])
            .with_projection(projection.clone())
            .with_batch_size(BATCH_ROWS)
            .build()
            .map_err(Error::unreadable)?;
        let mut series_count = 0;
        for (index, records) in reader.enumerate() {
            let records = records.map_err(Error::unreadable)?;
            let mut batch = to_batch(&records, report, hours, &mut series_count);
            batch.restarts_series = index == 0;
            total += batch.rows() as u64;
            each(batch)?;
        }
    }
    Ok(total)
}

/// Converts the rows in `hours`, and numbers their series from `series_count` on.
fn to_batch(records: &RecordBatch, report: ReportType, hours: Hours, series_count: &mut u32) -> Batch {
    let mut batch = Batch::new(report);
    let mut columns = Vec::new();
    for column in report.columns() {
        columns.push(match records.column_by_name(column.name) {
            Some(array) => cells_of(array, column.kind, &mut batch),
            None => Vec::new(),
        });
    }
    let starts = &columns[ReportType::INTERVAL_START];
    let kept: Vec<usize> = (0..records.num_rows())
        .filter(|&row| hours.contains(hour_of_day(starts[row] as i64)))
        .collect();

    // A workload's rows are adjacent, so a series ends where any of its cells changes.
    let mut begins_series: Vec<bool> = (0..kept.len()).map(|place| place == 0).collect();
    for (index, _) in report.columns_at(Pace::Series) {
        let cells = &columns[index];
        for (begins, pair) in begins_series.iter_mut().skip(1).zip(kept.windows(2)) {
            *begins |= cells[pair[0]] != cells[pair[1]];
        }
    }
    let mut first_rows = Vec::new();
    for (&row, &begins) in kept.iter().zip(&begins_series) {
        if begins {
            first_rows.push(row);
            *series_count += 1;
        }
        batch.series_of_row.push(*series_count - 1);
    }

    batch.period_of_row.extend(0..kept.len() as u32);
    for (index, cells) in columns.iter().enumerate() {
        if cells.is_empty() {
            continue;
        }
        let rows = match report.columns()[index].pace {
            Pace::Series => &first_rows,
            Pace::Period | Pace::Row => &kept,
        };
        batch.columns[index].extend(rows.iter().map(|&row| cells[row]));
    }
    batch
}

/// One cell for each row of an array. Text goes into `batch`.
pub fn cells_of(array: &dyn Array, kind: CellType, batch: &mut Batch) -> Vec<Cell> {
    match kind {
        CellType::Timestamp => primitive_cells::<TimestampMillisecondType>(array, i64::cast_unsigned),
        CellType::Number => primitive_cells::<Float64Type>(array, f64::to_bits),
        CellType::Text | CellType::Labels => {
            let dictionary = array.as_dictionary::<Int32Type>();
            let texts = dictionary.values().as_string::<i32>();
            let mut last_key = None;
            let mut last_cell = NULL;
            primitive_cells::<Int32Type>(dictionary.keys(), |key| {
                if last_key != Some(key) {
                    last_key = Some(key);
                    last_cell = batch.add_text(texts.value(key as usize).as_bytes());
                }
                last_cell
            })
        }
    }
}

fn primitive_cells<T: ArrowPrimitiveType>(
    array: &dyn Array,
    mut to_cell: impl FnMut(T::Native) -> Cell,
) -> Vec<Cell> {
    let array = array.as_primitive::<T>();
    if array.null_count() == 0 {
        return array.values().iter().copied().map(to_cell).collect();
    }
    array
        .iter()
        .map(|value| value.map_or(NULL, &mut to_cell))
        .collect()
}
