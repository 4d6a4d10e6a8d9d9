//! Parquet files of record batches, on the scratch disk.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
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
    pub fn read(&self, columns: &[&str]) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        self.read_masked(ProjectionMask::columns(
            self.metadata.parquet_schema(),
            columns.iter().copied(),
        ))
    }

    fn read_masked(&self, mask: ProjectionMask) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let file = self.file.try_clone().map_err(Error::scratch)?;
        Ok(read_row_groups(file, self.metadata.clone(), mask))
    }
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
