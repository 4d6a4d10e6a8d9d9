//! One Parquet file of a table's fixed schema.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Field;

use super::chunk::{ChunkEncoder, closed};
use crate::base::money::Money;
use crate::tables::ColumnType;
use crate::tables::hourly::{Cell, Texts};

/// The fewest bytes that hold `Money::PRECISION` digits.
const MONEY_BYTES: usize = 14;

pub fn money_as_bytes(amount: Money) -> [u8; MONEY_BYTES] {
    let [_, _, bytes @ ..] = amount.units().to_be_bytes();
    bytes
}

pub fn money_from_bytes(bytes: &[u8]) -> Option<Money> {
    let mut units = [0; 16];
    units[..MONEY_BYTES].copy_from_slice(bytes.first_chunk::<MONEY_BYTES>()?);
    Some(Money::from_units(
        i128::from_be_bytes(units) >> (8 * (16 - MONEY_BYTES)),
    ))
}

pub struct TableFile {
    types: Vec<ColumnType>,
    writer: SerializedFileWriter<File>,
    encoder: ChunkEncoder,
    cells: Vec<Cell>,
}

impl TableFile {
    pub fn create(
        path: &Path,
        columns: Vec<(&str, ColumnType)>,
        footer: Vec<(&str, String)>,
    ) -> Result<Self> {
        let schema = schema(&columns)?;
        let footer = footer
            .into_iter()
            .map(|(key, value)| KeyValue::new(key.to_owned(), value))
            .collect();
        let properties = WriterProperties::builder()
            .set_key_value_metadata(Some(footer))
            .build();
        let writer = SerializedFileWriter::new(File::create(path)?, Arc::new(schema), Arc::new(properties))?;
        let types = columns.into_iter().map(|(_, kind)| kind).collect();
        Ok(Self {
            types,
            writer,
            encoder: ChunkEncoder::default(),
            cells: Vec::new(),
        })
    }

    /// `fill` appends the cells of one column. Those of text and money are numbers in `texts`.
    pub fn write_row_group(
        &mut self,
        texts: &mut Texts,
        mut fill: impl FnMut(usize, &mut Vec<Cell>, &mut Texts),
    ) -> Result<()> {
        let descriptors = self.writer.schema_descr().columns().to_vec();
        let mut row_group = self.writer.next_row_group()?;
        for (column, descriptor) in descriptors.into_iter().enumerate() {
            self.cells.clear();
            fill(column, &mut self.cells, texts);
            let (bytes, close) = self
                .encoder
                .encode(descriptor, self.types[column], &self.cells, texts)?;
            row_group.append_column(&bytes, close)?;
        }
        row_group.close().map(drop)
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

    pub fn close(self) -> Result<()> {
        self.writer.close().map(drop)
    }
}

pub fn schema(columns: &[(&str, ColumnType)]) -> Result<Field> {
    let fields = columns
        .iter()
        .map(|&(name, kind)| field(name, kind).map(Arc::new));
    Field::group_type_builder("schema")
        .with_fields(fields.collect::<Result<_>>()?)
        .build()
}

fn field(name: &str, kind: ColumnType) -> Result<Field> {
    let of = |physical, logical| Field::primitive_type_builder(name, physical).with_logical_type(logical);
    let (scale, precision) = (Money::SCALE as i32, Money::PRECISION as i32);
    let field = match kind {
        // Not adjusted to UTC, as in Koku's files, so that engines read a plain `timestamp`.
        ColumnType::Timestamp => of(
            Physical::INT64,
            Some(LogicalType::timestamp(false, TimeUnit::MILLIS)),
        ),
        ColumnType::Date => of(Physical::INT32, Some(LogicalType::Date)),
        ColumnType::Integer => of(Physical::INT32, None),
        ColumnType::Double => of(Physical::DOUBLE, None),
        ColumnType::Money => of(
            Physical::FIXED_LEN_BYTE_ARRAY,
            Some(LogicalType::decimal(scale, precision)),
        )
        .with_length(MONEY_BYTES as i32)
        .with_scale(scale)
        .with_precision(precision),
        ColumnType::Text => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    field.with_repetition(Repetition::OPTIONAL).build()
}
