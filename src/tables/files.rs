//! Parquet files of record batches, on the scratch disk.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::summary::RATES_COLUMN;
use crate::base::error::{Error, Result};

const ROW_GROUP_ROWS: usize = 32 * 1024;
const BATCH_ROWS: usize = 8 * 1024;

/// Writes one file, with statistics for every column.
pub struct TableWriter(ArrowWriter<File>);

impl TableWriter {
    pub fn create(path: &Path, schema: SchemaRef, footer: Vec<(&str, String)>) -> Result<Self> {
        let footer = footer
            .into_iter()
            .map(|(key, value)| KeyValue::new(key.to_owned(), value));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
            // No page indexes: `restamp` rewrites the footer, and engines skip by row group.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(Some(footer.collect()))
            .build();
        // With our Arrow schema in the footer, other readers would take text for categories.
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_skip_arrow_metadata(true)
            .with_schema_root("schema".to_owned());
        let file = File::create(path).map_err(Error::scratch)?;
        let writer = ArrowWriter::try_new_with_options(file, schema, options).map_err(Error::scratch)?;
        Ok(Self(writer))
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.0.write(batch).map_err(Error::scratch)
    }

    pub fn close(self) -> Result<()> {
        self.0.close().map_err(Error::scratch)?;
        Ok(())
    }
}

/// Reads one file of a known table. A file with other columns is damaged, but an old summary may lack its last.
pub struct TableReader {
    file: File,
    metadata: ArrowReaderMetadata,
}

impl TableReader {
    pub fn open(path: &Path, schema: &Schema) -> Result<Self> {
        let file = File::open(path).map_err(Error::scratch)?;
        let footer = ParquetMetaDataReader::new()
            .parse_and_finish(&file)
            .map_err(Error::unreadable)?;
        let mut fields = schema.fields().to_vec();
        if footer.file_metadata().schema_descr().num_columns() < fields.len() {
            fields.pop_if(|last| last.name() == RATES_COLUMN);
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
        let metadata = ArrowReaderMetadata::try_new(Arc::new(footer), options).map_err(Error::unreadable)?;
        Ok(Self { file, metadata })
    }

    pub fn footer(&self, key: &str) -> Option<&str> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
    }

    /// Every row, with all columns.
    pub fn read_all(&self) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        self.read_masked(ProjectionMask::all())
    }

    /// Every row, with the named columns alone.
    ///
    /// Most of a summary's columns are all null, and decoding those would take a third of the time.
    pub fn read(&self, columns: &[&str]) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let fields = self.metadata.schema().fields();
        let mut wanted = Vec::from_iter(0..fields.len());
        wanted.retain(|&column| columns.contains(&fields[column].name().as_str()));
        let schema = Arc::new(
            self.metadata
                .schema()
                .project(&wanted)
                .map_err(Error::unreadable)?,
        );

        wanted.retain(|&column| !self.is_all_null(column));
        let batches = self.read_masked(ProjectionMask::roots(self.metadata.parquet_schema(), wanted))?;
        Ok(batches.map(move |batch| with_null_columns(&batch?, &schema)))
    }

    fn is_all_null(&self, column: usize) -> bool {
        self.metadata.metadata().row_groups().iter().all(|group| {
            let statistics = group.columns().get(column).and_then(|chunk| chunk.statistics());
            statistics.is_some_and(|statistics| {
                statistics.null_count_opt() == Some(group.num_rows() as u64)
                    && statistics.min_bytes_opt().is_none()
            })
        })
    }

    fn read_masked(&self, mask: ProjectionMask) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let file = self.file.try_clone().map_err(Error::scratch)?;
        Ok(read_row_groups(file, self.metadata.clone(), mask))
    }
}

/// Fills each column of `schema` that the batch lacks with nulls.
fn with_null_columns(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = schema
        .fields()
        .iter()
        .map(|field| match batch.column_by_name(field.name()) {
            Some(column) => column.clone(),
            None => new_null_array(field.data_type(), batch.num_rows()),
        });
    RecordBatch::try_new(schema.clone(), columns.collect()).map_err(Error::unreadable)
}

/// Reads batches that each lie within one row group. One that spanned two dictionaries would copy the text of
/// every row, which for long labels takes gigabytes.
pub(super) fn read_row_groups(
    file: File,
    metadata: ArrowReaderMetadata,
    mask: ProjectionMask,
) -> impl Iterator<Item = Result<RecordBatch>> {
    let mut row_groups = 0..metadata.metadata().num_row_groups();
    let open = move |row_group| {
        let file = file.try_clone().map_err(Error::scratch)?;
        ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.clone())
            .with_row_groups(vec![row_group])
            .with_projection(mask.clone())
            .with_batch_size(BATCH_ROWS)
            .build()
            .map_err(Error::unreadable)
    };
    let mut reader: Option<ParquetRecordBatchReader> = None;
    std::iter::from_fn(move || {
        loop {
            if let Some(batch) = reader.as_mut().and_then(Iterator::next) {
                return Some(batch.map_err(Error::unreadable));
            }
            match open(row_groups.next()?) {
                Ok(next) => reader = Some(next),
                Err(error) => return Some(Err(error)),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::arrays::{Columns, integer_array, text_array};

    #[test]
    fn a_column_is_read_as_null_only_if_every_row_group_has_nothing_in_it() {
        let rows = ROW_GROUP_ROWS + 1;
        let last_only = (1..=rows).map(|row| (row == rows).then_some(7));
        let batch = RecordBatch::try_from_iter_with_nullable([
            ("empty", text_array(vec![None::<&str>; rows]), true),
            ("late", integer_array(last_only), true),
        ])
        .unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = TableWriter::create(file.path(), batch.schema(), Vec::new()).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();

        let reader = TableReader::open(file.path(), &batch.schema()).unwrap();
        let read = |columns| Vec::from_iter(reader.read(columns).unwrap().map(Result::unwrap));
        let last = read(&["late", "empty"]).pop().unwrap();
        assert_eq!(
            (last.texts("empty").get(0), last.integers("late").value(0)),
            (None, 7)
        );
        assert_eq!(
            read(&["empty"]).iter().map(RecordBatch::num_rows).sum::<usize>(),
            rows
        );
    }
}
