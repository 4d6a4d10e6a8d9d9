//! One Parquet file of a table's fixed schema.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::chunk::ChunkEncoder;
use super::footer::RULE_KEY;
use crate::reports::{Cell, EffectiveUsage, Grain, Kind, ReportType, Texts};

pub struct TableFile {
    report: ReportType,
    grain: Grain,
    writer: SerializedFileWriter<File>,
    encoder: ChunkEncoder,
    cells: Vec<Cell>,
}

impl TableFile {
    pub fn create(path: &Path, report: ReportType, grain: Grain, rule: EffectiveUsage) -> Result<Self> {
        let fields = report.columns_of(grain).map(|(_, column)| {
            let (physical, logical) = match column.kind {
                // Not adjusted to UTC, as in Koku's files, so that engines read a plain `timestamp`.
                Kind::Timestamp => (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MILLIS))),
                Kind::Number => (Physical::DOUBLE, None),
                Kind::Text | Kind::Labels => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            };
            let field =
                Type::primitive_type_builder(column.name, physical).with_repetition(Repetition::OPTIONAL);
            field.with_logical_type(logical).build().map(Arc::new)
        });
        let schema =
            Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?).build()?;
        let properties = WriterProperties::builder()
            .set_key_value_metadata(Some(vec![KeyValue::new(RULE_KEY.to_owned(), rule.to_string())]))
            .build();
        let writer = SerializedFileWriter::new(File::create(path)?, Arc::new(schema), Arc::new(properties))?;
        Ok(Self { report, grain, writer, encoder: ChunkEncoder::default(), cells: Vec::new() })
    }

    /// `fill` appends the cells of the column that has the given position in the hourly table.
    pub fn write_row_group(
        &mut self,
        texts: &Texts,
        mut fill: impl FnMut(usize, &mut Vec<Cell>),
    ) -> Result<()> {
        let descriptors = self.writer.schema_descr().columns().to_vec();
        let mut row_group = self.writer.next_row_group()?;
        for ((position, column), descriptor) in self.report.columns_of(self.grain).zip(descriptors) {
            self.cells.clear();
            fill(position, &mut self.cells);
            let (bytes, close) = self.encoder.encode(descriptor, column.kind, &self.cells, texts)?;
            row_group.append_column(&bytes, close)?;
        }
        row_group.close().map(drop)
    }

    pub fn close(self) -> Result<()> {
        self.writer.close().map(drop)
    }
}
