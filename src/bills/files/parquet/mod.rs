//! Parquet exports. One thread decodes the columns that are needed into Arrow batches, and the caller's sums.
//!
//! Numbers and times keep their types. Text stays in the file's dictionaries, and a row's item is found by
//! its keys into those, so that the text is looked at once for each item of a row group.

mod column;
mod row_keys;
mod schema;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use self::column::Column;
use self::row_keys::{RowKeys, RowNumbering};
use super::file_sums::{FileSums, Place, SumsTarget, unreadable};
use super::read_ahead::read_ahead;
use crate::base::error::{Error, Result};
use crate::bills::formats::{Cell, Cells, Layout};

const BATCH_ROWS: usize = 4096;

pub(super) fn sum_rows(file: File, target: SumsTarget<'_>) -> Result<FileSums<'_>> {
    let (layout, mut decoder) = Decoder::open(file)?;
    let mut sums = FileSums::new(layout, target);
    std::thread::scope(|scope| {
        for batch in read_ahead(scope, move || decoder.next_batch()) {
            let batch = batch?;
            if batch.row_keys.starts_again {
                sums.forget_keys();
            }
            for (row, &key) in batch.row_keys.keys.iter().enumerate() {
                let cells = ParquetRow {
                    columns: &batch.columns,
                    row,
                };
                sums.add(&cells, Some(key), Place::Row(sums.rows() + 1))?;
            }
        }
        Ok(sums)
    })
}

struct Decoder {
    reader: ParquetRecordBatchReader,
    width: usize,
    /// The positions in the layout of the columns that are decoded.
    used: Vec<usize>,
    descriptive: Vec<usize>,
    numbering: RowNumbering,
}

impl Decoder {
    fn open(file: File) -> Result<(Layout, Self)> {
        let metadata = schema::load_metadata(&file).map_err(unreadable)?;
        let columns = schema::flat_columns(metadata.schema().fields());
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        let Some(layout) = Layout::detect(&names).map_err(Error::rejected)? else {
            return Err(Error::rejected(Layout::unknown_format(&names)));
        };
        let used: Vec<usize> = (0..columns.len()).filter(|&column| layout.uses(column)).collect();
        let leaves = used.iter().flat_map(|&column| columns[column].leaves.clone());
        let projection = ProjectionMask::leaves(metadata.parquet_schema(), leaves);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata)
            .with_projection(projection)
            .with_batch_size(BATCH_ROWS)
            .build()
            .map_err(unreadable)?;
        let decoder = Self {
            reader,
            width: columns.len(),
            used,
            descriptive: layout.descriptive_columns().to_vec(),
            numbering: RowNumbering::default(),
        };
        Ok((layout, decoder))
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        // The decoders panic on some damage.
        let decoded =
            catch_unwind(AssertUnwindSafe(|| self.reader.next())).map_err(|_| unreadable("it is damaged"))?;
        let Some(batch) = decoded.transpose().map_err(unreadable)? else {
            return Ok(None);
        };
        let mut decoded = Vec::new();
        for (field, array) in batch.schema().fields().iter().zip(batch.columns()) {
            column::flatten(field.name(), array, &mut decoded)?;
        }
        let mut columns = vec![Column::Empty; self.width];
        for (&position, named) in self.used.iter().zip(decoded) {
            columns[position] = named.column;
        }
        let descriptive: Vec<&Column> = self.descriptive.iter().map(|&column| &columns[column]).collect();
        let row_keys = self.numbering.number(&descriptive, batch.num_rows());
        Ok(Some(Batch { columns, row_keys }))
    }
}

struct Batch {
    /// One for each column of the layout. Those that it does not use are empty.
    columns: Vec<Column>,
    row_keys: RowKeys,
}

struct ParquetRow<'a> {
    columns: &'a [Column],
    row: usize,
}

impl Cells for ParquetRow<'_> {
    #[inline]
    fn cell(&self, column: usize) -> Cell<'_> {
        self.columns[column].cell(self.row)
    }
}
