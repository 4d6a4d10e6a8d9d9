//! The libraries that the hand-written tokenizer and page encoder are measured against.

use std::fs::File;
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, ArrowPrimitiveType, DictionaryArray, PrimitiveArray, StringArray,
    types::{Float64Type, Int32Type, TimestampMillisecondType},
};
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::ColumnPath;

use crate::tables::ColumnType;
use crate::tables::pages::{Cell, NULL, Texts};

/// Counts records with the `csv` crate: as bytes, into one reused record.
pub fn split_with_csv_crate(csv: &[u8]) -> usize {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 * 1024)
        .from_reader(csv);
    let mut record = csv::ByteRecord::new();
    let mut records = 0;
    while let Ok(true) = reader.read_byte_record(&mut record) {
        black_box(&record);
        records += 1;
    }
    records
}

/// Does the work of `TableFile` with `ArrowWriter`, a column at a time, and with the same statistics.
pub struct ArrowFile {
    schema: SchemaRef,
    writer: SerializedFileWriter<File>,
    factory: ArrowRowGroupWriterFactory,
}

impl ArrowFile {
    pub fn create(path: &Path, schema: SchemaRef) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(8192)
            .set_dictionary_page_size_limit(1 << 30);
        for field in schema.fields() {
            let column = ColumnPath::from(field.name().as_str());
            properties = match ColumnType::of(field) {
                ColumnType::Text => properties.set_column_statistics_enabled(column, EnabledStatistics::None),
                // Gives up early on numbers that rarely repeat, as ours does.
                _ => properties.set_column_dictionary_page_size_limit(column, 16 * 1024),
            };
        }
        let options = ArrowWriterOptions::new()
            .with_properties(properties.build())
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(File::create(path)?, schema.clone(), options)?;
        let (writer, factory) = writer.into_serialized_writer()?;
        Ok(Self {
            schema,
            writer,
            factory,
        })
    }

    pub fn write_row_group(
        &mut self,
        texts: &mut Texts,
        mut fill: impl FnMut(usize, &mut Vec<Cell>, &mut Texts),
    ) -> Result<()> {
        let dictionary = texts.iter().map(|text| str::from_utf8(text).unwrap_or_default());
        let dictionary: ArrayRef = Arc::new(StringArray::from_iter_values(dictionary));
        let writers = self
            .factory
            .create_column_writers(self.writer.flushed_row_groups().len())?;
        let mut row_group = self.writer.next_row_group()?;
        let mut cells = Vec::new();
        for (index, mut writer) in writers.into_iter().enumerate() {
            cells.clear();
            fill(index, &mut cells, texts);
            let field = self.schema.field(index);
            let array: ArrayRef = match ColumnType::of(field) {
                ColumnType::Text => {
                    let keys = array_of::<Int32Type>(&cells, |cell| cell as i32);
                    Arc::new(DictionaryArray::try_new(keys, dictionary.clone())?)
                }
                ColumnType::Timestamp => {
                    Arc::new(array_of::<TimestampMillisecondType>(&cells, u64::cast_signed))
                }
                _ => Arc::new(array_of::<Float64Type>(&cells, f64::from_bits)),
            };
            for leaf in compute_leaves(field, &array)? {
                writer.write(&leaf)?;
            }
            writer.close()?.append_to_row_group(&mut row_group)?;
        }
        row_group.close()?;
        Ok(())
    }

    pub fn close(self) -> Result<()> {
        self.writer.close()?;
        Ok(())
    }
}

fn array_of<T: ArrowPrimitiveType>(
    cells: &[Cell],
    value_of: impl Fn(Cell) -> T::Native,
) -> PrimitiveArray<T> {
    let values: Vec<T::Native> = cells.iter().map(|&cell| value_of(cell)).collect();
    let validity = cells
        .contains(&NULL)
        .then(|| cells.iter().map(|&cell| cell != NULL).collect());
    PrimitiveArray::new(values.into(), validity)
}
