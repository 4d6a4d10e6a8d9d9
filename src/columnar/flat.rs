//! Parquet files of records whose columns are declared once, each with a way to get and to set it.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::reader::{ColumnReader, get_typed_column_reader};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, FixedLenByteArrayType, Int32Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::calendar::{DAY_MILLIS, Day};
use crate::money::Money;
use crate::values;

const ROW_GROUP: usize = 32 * 1024;

pub enum Access<R> {
    /// Empty text is stored as null. Setting fails for text that the field cannot hold.
    Text(fn(&R) -> Cow<'_, str>, fn(&mut R, &str) -> Option<()>),
    Decimal(fn(&R) -> Money, fn(&mut R, Money)),
    Date(fn(&R) -> Day, fn(&mut R, Day)),
    /// 0 is stored as null.
    Count(fn(&R) -> u32, fn(&mut R, u32)),
}

pub trait Record: Sized {
    fn columns() -> Vec<(&'static str, Access<Self>)>;

    /// What a row is before its columns are set.
    fn blank() -> Self;
}

/// Each column's name, and its type in Trino and DuckDB.
pub fn sql_columns<R: Record>() -> Vec<(&'static str, &'static str)> {
    let kind = |access| match access {
        Access::Text(..) => values::Type::Text,
        Access::Decimal(..) => values::Type::Money,
        Access::Date(..) => values::Type::Date,
        Access::Count(..) => values::Type::Integer,
    };
    R::columns().into_iter().map(|(name, access)| (name, kind(access).sql_type())).collect()
}

fn schema<R: Record>() -> Result<Type> {
    let fields = R::columns().into_iter().map(|(name, access)| {
        let of = |physical, logical| Type::primitive_type_builder(name, physical).with_logical_type(logical);
        let (scale, precision) = (Money::SCALE as i32, Money::PRECISION as i32);
        let field = match access {
            Access::Text(..) => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Access::Date(..) => of(Physical::INT32, Some(LogicalType::Date)),
            Access::Count(..) => of(Physical::INT32, None),
            Access::Decimal(..) => {
                of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)))
                    .with_length(16)
                    .with_precision(precision)
                    .with_scale(scale)
            }
        };
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    });
    Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?).build()
}

pub fn write<R: Record>(path: &Path, records: &[R]) -> Result<()> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    let (schema, properties) = (Arc::new(schema::<R>()?), Arc::new(properties.build()));
    let mut writer = SerializedFileWriter::new(File::create(path)?, schema, properties)?;
    for records in records.chunks(ROW_GROUP) {
        let mut group = writer.next_row_group()?;
        for (_, access) in R::columns() {
            let Some(column) = group.next_column()? else { break };
            match access {
                Access::Text(get, _) => {
                    let mut last = ByteArray::from("");
                    put::<ByteArrayType, _>(column, records, |record| {
                        let text = Some(get(record)).filter(|text| !text.is_empty())?;
                        if last.data() != text.as_bytes() {
                            last = text.into_owned().into_bytes().into();
                        }
                        Some(last.clone())
                    })
                }
                Access::Decimal(get, _) => {
                    let bytes = records.iter().flat_map(|record| get(record).units().to_be_bytes());
                    let (all, mut starts) = (ByteArray::from(bytes.collect::<Vec<u8>>()), (0..).step_by(16));
                    put::<FixedLenByteArrayType, _>(column, records, |_| {
                        Some(all.slice(starts.next()?, 16).into())
                    })
                }
                Access::Date(get, _) => put::<Int32Type, _>(column, records, |record| {
                    Some((get(record).start_millis() / DAY_MILLIS) as i32)
                }),
                Access::Count(get, _) => put::<Int32Type, _>(column, records, |record| {
                    i32::try_from(get(record)).ok().filter(|&count| count > 0)
                }),
            }?;
        }
        group.close()?;
    }
    writer.close().map(drop)
}

fn put<T: DataType, R>(
    mut column: SerializedColumnWriter,
    records: &[R],
    mut value_of: impl FnMut(&R) -> Option<T::T>,
) -> Result<()> {
    let (mut values, mut levels) = (Vec::with_capacity(records.len()), Vec::with_capacity(records.len()));
    for record in records {
        let value = value_of(record);
        levels.push(i16::from(value.is_some()));
        values.extend(value);
    }
    column.typed::<T>().write_batch(&values, Some(&levels), None)?;
    column.close()
}

pub fn read<R: Record>(path: &Path) -> Result<Vec<R>> {
    let reader = SerializedFileReader::new(File::open(path)?)?;
    if *reader.metadata().file_metadata().schema() != schema::<R>()? {
        return Err(ParquetError::General("its columns are not the table's".to_owned()));
    }
    let mut all = Vec::new();
    for index in 0..reader.num_row_groups() {
        let (group, start) = (reader.get_row_group(index)?, all.len());
        all.resize_with(start + (group.metadata().num_rows() as usize).min(ROW_GROUP), R::blank);
        let records = &mut all[start..];
        for (position, (name, access)) in R::columns().into_iter().enumerate() {
            let column = group.get_column_reader(position)?;
            let is_whole = match access {
                Access::Text(_, set) => take::<ByteArrayType, _>(column, records, |record, text| {
                    set(record, text.as_utf8().ok()?)
                }),
                Access::Decimal(_, set) => {
                    take::<FixedLenByteArrayType, _>(column, records, |record, bytes| {
                        let units = bytes.data().try_into().map(i128::from_be_bytes);
                        units.ok().map(|units| set(record, Money::from_units(units)))
                    })
                }
                Access::Date(_, set) => take::<Int32Type, _>(column, records, |record, &days| {
                    set(record, Day::containing(i64::from(days) * DAY_MILLIS));
                    Some(())
                }),
                Access::Count(_, set) => take::<Int32Type, _>(column, records, |record, &count| {
                    count.try_into().ok().map(|count| set(record, count))
                }),
            }?;
            if !is_whole {
                return Err(ParquetError::General(format!("its column {name} has a missing or wrong value")));
            }
        }
    }
    Ok(all)
}

fn take<T: DataType, R>(
    column: ColumnReader,
    records: &mut [R],
    set: impl Fn(&mut R, &T::T) -> Option<()>,
) -> Result<bool> {
    let (mut values, mut levels) = (Vec::new(), Vec::new());
    get_typed_column_reader::<T>(column).read_records(records.len(), Some(&mut levels), None, &mut values)?;
    let is_complete = levels.len() == records.len();
    let present = records.iter_mut().zip(levels).filter(|&(_, level)| level > 0);
    Ok(is_complete && present.zip(&values).all(|((record, _), value)| set(record, value).is_some()))
}
