//! The six types that a table's column can have.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};

use crate::base::money::Money;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Timestamp,
    Date,
    Integer,
    Double,
    Money,
    Text,
}

impl ColumnType {
    const ALL: [Self; 6] = [
        Self::Timestamp,
        Self::Date,
        Self::Integer,
        Self::Double,
        Self::Money,
        Self::Text,
    ];

    /// The type of a field of one of our own schemas.
    pub fn of(field: &Field) -> Self {
        let known = Self::ALL
            .into_iter()
            .find(|kind| kind.data_type() == *field.data_type());
        known.expect("our schemas are made of these types")
    }

    pub fn data_type(self) -> DataType {
        match self {
            // Without a zone, as in Koku's files, so that engines read a plain `timestamp`.
            Self::Timestamp => DataType::Timestamp(TimeUnit::Millisecond, None),
            Self::Date => DataType::Date32,
            Self::Integer => DataType::Int32,
            Self::Double => DataType::Float64,
            Self::Money => DataType::Decimal128(Money::PRECISION as u8, Money::SCALE as i8),
            Self::Text => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
        }
    }

    /// The name in Trino, Hive and DuckDB.
    pub fn sql_type(self) -> &'static str {
        match self {
            Self::Timestamp => "timestamp",
            Self::Date => "date",
            Self::Integer => "integer",
            Self::Double => "double",
            Self::Money => "decimal(33,15)",
            Self::Text => "varchar",
        }
    }
}

/// A schema in which every column may be null.
pub fn schema_of<'a>(columns: impl IntoIterator<Item = (&'a str, ColumnType)>) -> SchemaRef {
    let fields = columns
        .into_iter()
        .map(|(name, kind)| Field::new(name, kind.data_type(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}
