//! Reads columns as cells, for `Rows`.

use std::fs::File;
use std::path::Path;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::reader::SerializedFileReader;

use crate::base::error::{Error, Result};
use crate::tables::hourly::{Batch, Cell, NULL};

pub const ROWS_AT_ONCE: usize = 8192;

pub fn open(path: &Path) -> Result<SerializedFileReader<File>> {
    SerializedFileReader::new(File::open(path).map_err(Error::scratch)?).map_err(damaged)
}

pub fn damaged(cause: ParquetError) -> Error {
    Error::unreadable(cause.to_string())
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
