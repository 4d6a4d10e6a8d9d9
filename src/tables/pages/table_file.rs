//! One Parquet file of a table's fixed schema.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, TypePtr};

use super::Cell;
use super::chunk::{Chunk, ChunkEncoder, PageType, closed};
use super::texts::Texts;
use crate::tables::schema::ColumnType;

/// Writes a file row group by row group, with our own page encoder.
pub struct TableFile {
    types: Vec<PageType>,
    writer: SerializedFileWriter<File>,
    encoder: ChunkEncoder,
    cells: Vec<Cell>,
}

impl TableFile {
    pub fn create(path: &Path, schema: &Schema, footer: Vec<(&str, String)>) -> Result<Self> {
        let footer = footer
            .into_iter()
            .map(|(key, value)| KeyValue::new(key.to_owned(), value))
            .collect();
        let properties = WriterProperties::builder()
            .set_key_value_metadata(Some(footer))
            .build();
        let writer =
            SerializedFileWriter::new(File::create(path)?, parquet_schema(schema)?, Arc::new(properties))?;
        let types = schema.fields().iter().map(|field| page_type(field)).collect();
        Ok(Self {
            types,
            writer,
            encoder: ChunkEncoder::default(),
            cells: Vec::new(),
        })
    }

    /// Writes one row group. `fill` appends the cells of one column.
    /// Cells of text are numbers in `texts`.
    pub fn write_row_group(
        &mut self,
        texts: &mut Texts,
        mut fill: impl FnMut(usize, &mut Vec<Cell>, &mut Texts),
    ) -> Result<()> {
        let descriptors = self.descriptors();
        let mut row_group = self.writer.next_row_group()?;
        for (column, descriptor) in descriptors.into_iter().enumerate() {
            self.cells.clear();
            fill(column, &mut self.cells, texts);
            let (bytes, close) = self
                .encoder
                .encode(descriptor, self.types[column], &self.cells, texts)?;
            row_group.append_column(&bytes, close)?;
        }
        row_group.close()?;
        Ok(())
    }

    pub(super) fn descriptors(&self) -> Vec<ColumnDescPtr> {
        self.writer.schema_descr().columns().to_vec()
    }

    pub(super) fn append_row_group(&mut self, chunks: Vec<Chunk>) -> Result<()> {
        let mut row_group = self.writer.next_row_group()?;
        for (bytes, close) in chunks {
            row_group.append_column(&bytes, close)?;
        }
        row_group.close()?;
        Ok(())
    }

    /// Appends the row groups of a file with the same schema, as they are.
    pub fn copy_rows_of(&mut self, path: &Path) -> Result<()> {
        let file = File::open(path)?;
        for original in ParquetMetaDataReader::new().parse_and_finish(&file)?.row_groups() {
            let mut row_group = self.writer.next_row_group()?;
            for chunk in original.columns() {
                row_group.append_column(&file, closed(chunk.clone()))?;
            }
            row_group.close()?;
        }
        Ok(())
    }

    /// Adds a pair to the footer.
    pub fn note(&mut self, key: &str, value: String) {
        self.writer
            .append_key_value_metadata(KeyValue::new(key.to_owned(), value));
    }

    pub fn close(self) -> Result<()> {
        self.writer.close()?;
        Ok(())
    }
}

fn page_type(field: &Field) -> PageType {
    match ColumnType::of(field) {
        ColumnType::Timestamp => PageType::Timestamp,
        ColumnType::Date | ColumnType::Integer => PageType::Integer,
        ColumnType::Double => PageType::Double,
        ColumnType::Money => PageType::Amount,
        ColumnType::Text => PageType::Text,
    }
}

fn parquet_schema(schema: &Schema) -> Result<TypePtr> {
    let converted = ArrowSchemaConverter::new()
        .schema_root("schema")
        .convert(schema)?;
    Ok(converted.root_schema_ptr())
}
