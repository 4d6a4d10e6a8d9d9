//! Reads an hourly file back into batches.

use std::fs::File;
use std::path::Path;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

use crate::base::calendar::{Hours, hour_of_day};
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::tables::hourly::{Batch, Cell, NULL};
use crate::tables::reports::{Origin, Pace, ReportType};

pub const ROWS_AT_ONCE: usize = 8192;

/// Hands `each` the file's rows in `hours`, and returns how many there were.
pub fn read_batches(
    path: &Path,
    report: ReportType,
    hours: Hours,
    mut each: impl FnMut(Batch) -> Result<()>,
) -> Result<u64> {
    let file = open(path)?;
    let mut total = 0;
    for index in 0..file.num_row_groups() {
        let row_group = file.get_row_group(index).map_err(damaged)?;
        let mut reader = RowGroup::open(&*row_group, report).map_err(damaged)?;
        let rows = row_group.metadata().num_rows() as usize;
        for first in (0..rows).step_by(ROWS_AT_ONCE) {
            let mut batch = reader
                .read(ROWS_AT_ONCE.min(rows - first), hours)
                .map_err(damaged)?;
            batch.restarts_series = first == 0;
            total += batch.rows() as u64;
            each(batch)?;
        }
    }
    Ok(total)
}

/// A digest of a file's column names and rows that does not depend on the order of the rows.
pub fn content_digest(path: &Path) -> Result<Digest> {
    let file = open(path)?;
    let columns = file.metadata().file_metadata().schema_descr().columns();
    let mut sum = Digest::of(
        columns
            .iter()
            .map(|column| column.name())
            .collect::<Vec<_>>()
            .join(","),
    )
    .0;
    for index in 0..file.num_row_groups() {
        let row_group = file.get_row_group(index).map_err(damaged)?;
        let readers = (0..columns.len()).map(|column| row_group.get_column_reader(column));
        let mut readers = readers.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        let rows = row_group.metadata().num_rows() as usize;
        for first in (0..rows).step_by(ROWS_AT_ONCE) {
            let mut digests = vec![0u128; ROWS_AT_ONCE.min(rows - first)];
            for reader in &mut readers {
                let mut texts = Batch::default();
                let is_text = matches!(
                    reader,
                    ColumnReader::ByteArrayColumnReader(_) | ColumnReader::FixedLenByteArrayColumnReader(_)
                );
                let cells = read_cells(reader, digests.len(), &mut texts).map_err(damaged)?;
                for (digest, cell) in digests.iter_mut().zip(cells) {
                    let text = is_text.then(|| texts.text_of(cell)).flatten();
                    let value = text.map_or(u128::from(cell), |text| Digest::of(text).0);
                    *digest = Digest::of([digest.to_le_bytes(), value.to_le_bytes()].as_flattened()).0;
                }
            }
            sum = digests.into_iter().fold(sum, u128::wrapping_add);
        }
    }
    Ok(Digest(sum))
}

pub fn open(path: &Path) -> Result<SerializedFileReader<File>> {
    SerializedFileReader::new(File::open(path).map_err(Error::scratch)?).map_err(damaged)
}

pub fn damaged(cause: ParquetError) -> Error {
    Error::unreadable(cause.to_string())
}

struct RowGroup {
    report: ReportType,
    /// `None` for a column that the writer works out again.
    readers: Vec<Option<ColumnReader>>,
    series_count: u32,
}

impl RowGroup {
    fn open(row_group: &dyn RowGroupReader, report: ReportType) -> Result<Self, ParquetError> {
        let stored = row_group.metadata().columns();
        let readers = report.columns().iter().map(|column| {
            if matches!(column.origin, Origin::Effective { .. }) {
                return Ok(None);
            }
            let position = stored
                .iter()
                .position(|chunk| chunk.column_descr().name() == column.name);
            let position =
                position.ok_or_else(|| ParquetError::General(format!("no column {}", column.name)))?;
            row_group.get_column_reader(position).map(Some)
        });
        Ok(Self {
            report,
            readers: readers.collect::<Result<_, _>>()?,
            series_count: 0,
        })
    }

    fn read(&mut self, rows: usize, hours: Hours) -> Result<Batch, ParquetError> {
        let mut batch = Batch::new(self.report);
        let mut columns = Vec::new();
        for reader in &mut self.readers {
            columns.push(
                reader
                    .as_mut()
                    .map(|reader| read_cells(reader, rows, &mut batch))
                    .transpose()?,
            );
        }
        let starts = columns[ReportType::INTERVAL_START].as_deref().unwrap_or_default();
        let kept: Vec<usize> = (0..rows)
            .filter(|&row| hours.contains(hour_of_day(starts[row] as i64)))
            .collect();
        let declared = || self.report.columns().iter().zip(&columns).enumerate();
        let read =
            || declared().filter_map(|(index, (column, cells))| Some((index, column.pace, cells.as_ref()?)));

        // A workload's rows are adjacent, so a series ends where any of its cells changes.
        let mut starts_series: Vec<bool> = (0..kept.len()).map(|place| place == 0).collect();
        for (_, _, cells) in read().filter(|&(_, pace, _)| pace == Pace::Series) {
            for (starts, pair) in starts_series.iter_mut().skip(1).zip(kept.windows(2)) {
                *starts |= cells[pair[0]] != cells[pair[1]];
            }
        }
        let mut first_rows = Vec::new();
        for (&row, &starts) in kept.iter().zip(&starts_series) {
            if starts {
                first_rows.push(row);
                self.series_count += 1;
            }
            batch.series_of_row.push(self.series_count - 1);
        }
        batch.period_of_row.extend(0..kept.len() as u32);
        for (index, pace, cells) in read() {
            let rows = if pace == Pace::Series { &first_rows } else { &kept };
            batch.columns[index].extend(rows.iter().map(|&row| cells[row]));
        }
        Ok(batch)
    }
}

pub fn read_cells(
    reader: &mut ColumnReader,
    rows: usize,
    batch: &mut Batch,
) -> Result<Vec<Cell>, ParquetError> {
    match reader {
        ColumnReader::Int64ColumnReader(reader) => read_typed(reader, rows, |millis| millis as Cell),
        ColumnReader::DoubleColumnReader(reader) => read_typed(reader, rows, f64::to_bits),
        ColumnReader::ByteArrayColumnReader(reader) => {
            let mut last: Option<(ByteArray, Cell)> = None;
            read_typed(reader, rows, |text| match &last {
                // Equal values of a dictionary share their memory.
                Some((previous, cell)) if std::ptr::eq(previous.data(), text.data()) => *cell,
                _ => {
                    let cell = batch.add_text(text.data());
                    last = Some((text, cell));
                    cell
                }
            })
        }
        ColumnReader::Int32ColumnReader(reader) => {
            read_typed(reader, rows, |number| Cell::from(number as u32))
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            read_typed(reader, rows, |bytes| batch.add_text(bytes.data()))
        }
        _ => Err(ParquetError::General(
            "a column has an unexpected type".to_owned(),
        )),
    }
}

fn read_typed<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    to_cell: impl FnMut(T::T) -> Cell,
) -> Result<Vec<Cell>, ParquetError> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
        return Err(ParquetError::General("a column ends early".to_owned()));
    }
    let has_nulls = values.len() < rows;
    let mut cells = values.into_iter().map(to_cell);
    if !has_nulls {
        return Ok(cells.collect());
    }
    Ok(levels
        .iter()
        .map(|&level| {
            if level == 0 {
                NULL
            } else {
                cells.next().unwrap_or(NULL)
            }
        })
        .collect())
}
