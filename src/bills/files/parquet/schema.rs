//! The columns of a Parquet export, and the Arrow types that they are read as.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as PhysicalType;
use parquet::errors::Result;
use parquet::schema::types::ColumnDescPtr;

/// Reads the footer, and asks for all text as dictionaries.
pub(super) fn load_metadata(file: &File) -> Result<ArrowReaderMetadata> {
    // Whatever Arrow types the writer had, the Parquet types alone decide.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let stored = ArrowReaderMetadata::load(file, options.clone())?;
    let mut leaves = stored.parquet_schema().columns().iter();
    let fields: Fields = stored
        .schema()
        .fields()
        .iter()
        .map(|field| as_read(field, &mut leaves))
        .collect();
    ArrowReaderMetadata::try_new(
        stored.metadata().clone(),
        options.with_schema(Arc::new(Schema::new(fields))),
    )
}

/// A field with the type that it is to be read as. It takes its own leaves from `leaves`.
fn as_read(field: &FieldRef, leaves: &mut std::slice::Iter<ColumnDescPtr>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| as_read(member, leaves)).collect())
        }
        DataType::List(entry) => DataType::List(as_read(entry, leaves)),
        DataType::Map(entry, is_sorted) => DataType::Map(as_read(entry, leaves), *is_sorted),
        plain => match (plain, leaves.next().map(|leaf| leaf.physical_type())) {
            (DataType::Utf8 | DataType::Binary, _) => {
                DataType::Dictionary(Box::new(DataType::Int32), Box::new(plain.clone()))
            }
            // As nanoseconds, the times after the year 2262 would wrap around.
            (DataType::Timestamp(..), Some(PhysicalType::INT96)) => {
                DataType::Timestamp(TimeUnit::Millisecond, None)
            }
            _ => plain.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// What would be one column of the same export as CSV.
pub(super) struct FlatColumn {
    pub name: String,
    /// Its columns in the file. A list or a map can have several.
    pub leaves: Range<usize>,
}

/// The columns with their structs opened: BigQuery nests what its CSV spells `project.id`.
pub(super) fn flat_columns(fields: &Fields) -> Vec<FlatColumn> {
    let mut columns = Vec::new();
    add_columns(fields, "", &mut columns);
    columns
}

fn add_columns(fields: &Fields, prefix: &str, columns: &mut Vec<FlatColumn>) {
    for field in fields {
        let name = format!("{prefix}{}", field.name());
        if let DataType::Struct(members) = field.data_type() {
            add_columns(members, &format!("{name}."), columns);
        } else {
            let first = columns.last().map_or(0, |last| last.leaves.end);
            columns.push(FlatColumn {
                name,
                leaves: first..first + count_leaves(field),
            });
        }
    }
}

fn count_leaves(field: &FieldRef) -> usize {
    match field.data_type() {
        DataType::Struct(members) => members.iter().map(count_leaves).sum(),
        DataType::List(entry) | DataType::Map(entry, _) => count_leaves(entry),
        _ => 1,
    }
}
