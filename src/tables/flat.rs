//! Parquet files of records whose columns are declared once, each with a way to get and to set it.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use parquet::column::reader::{ColumnReader, get_typed_column_reader};
use parquet::data_type::{ByteArrayType, DataType, FixedLenByteArrayType, Int32Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::hourly::table_file::{TableFile, money_as_bytes, money_from_bytes, schema};
use crate::base::calendar::{DAY_MILLIS, Day};
use crate::base::money::Money;
use crate::tables::ColumnType;
use crate::tables::hourly::{Cell, NULL, Texts};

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

fn typed_columns<R: Record>() -> Vec<(&'static str, ColumnType)> {
    let kind = |access| match access {
        Access::Text(..) => ColumnType::Text,
        Access::Decimal(..) => ColumnType::Money,
        Access::Date(..) => ColumnType::Date,
        Access::Count(..) => ColumnType::Integer,
    };
    R::columns()
        .into_iter()
        .map(|(name, access)| (name, kind(access)))
        .collect()
}

/// Each column's name, and its type in Trino and DuckDB.
pub fn sql_columns<R: Record>() -> Vec<(&'static str, &'static str)> {
    typed_columns::<R>()
        .into_iter()
        .map(|(name, kind)| (name, kind.sql_type()))
        .collect()
}

/// Holds one row group, and none of the records.
pub struct Writer<R> {
    file: TableFile,
    columns: Vec<(Access<R>, Vec<Cell>)>,
    texts: Texts,
}

impl<R: Record> Writer<R> {
    pub fn create(path: &Path) -> Result<Self> {
        let file = TableFile::create(path, typed_columns::<R>(), Vec::new())?;
        let columns = R::columns()
            .into_iter()
            .map(|(_, access)| (access, Vec::new()))
            .collect();
        Ok(Self {
            file,
            columns,
            texts: Texts::default(),
        })
    }

    pub fn push(&mut self, record: &R) -> Result<()> {
        for (access, cells) in &mut self.columns {
            let mut cell_of = |bytes: &[u8]| match cells.last() {
                _ if bytes.is_empty() => NULL,
                Some(&last) if self.texts.of_cell(last) == Some(bytes) => last,
                _ => self.texts.intern(bytes).into(),
            };
            let cell = match access {
                Access::Text(get, _) => cell_of(get(record).as_bytes()),
                Access::Decimal(get, _) => cell_of(&money_as_bytes(get(record))),
                Access::Date(get, _) => Cell::from(get(record).since_epoch() as u32),
                Access::Count(get, _) => Some(get(record))
                    .filter(|count| count.cast_signed() > 0)
                    .map_or(NULL, Cell::from),
            };
            cells.push(cell);
        }
        if self.held_rows() == ROW_GROUP {
            self.write_row_group()
        } else {
            Ok(())
        }
    }

    fn held_rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.len())
    }

    fn write_row_group(&mut self) -> Result<()> {
        self.file
            .write_row_group(&mut std::mem::take(&mut self.texts), |column, cells, _| {
                cells.append(&mut self.columns[column].1);
            })
    }

    pub fn close(mut self) -> Result<()> {
        if self.held_rows() > 0 {
            self.write_row_group()?;
        }
        self.file.close()
    }
}

pub fn write<R: Record>(path: &Path, records: &[R]) -> Result<()> {
    let mut writer = Writer::create(path)?;
    records.iter().try_for_each(|record| writer.push(record))?;
    writer.close()
}

pub fn read<R: Record>(path: &Path) -> Result<Vec<R>> {
    let reader = SerializedFileReader::new(File::open(path)?)?;
    if *reader.metadata().file_metadata().schema() != schema(&typed_columns::<R>())? {
        return Err(ParquetError::General(
            "its columns are not the table's".to_owned(),
        ));
    }
    let mut all = Vec::new();
    for index in 0..reader.num_row_groups() {
        let (group, start) = (reader.get_row_group(index)?, all.len());
        all.resize_with(
            start + (group.metadata().num_rows() as usize).min(ROW_GROUP),
            R::blank,
        );
        let records = &mut all[start..];
        for (position, (name, access)) in R::columns().into_iter().enumerate() {
            let column = group.get_column_reader(position)?;
            let is_whole = match access {
                Access::Text(_, set) => take::<ByteArrayType, _>(column, records, |record, text| {
                    set(record, text.as_utf8().ok()?)
                }),
                Access::Decimal(_, set) => {
                    take::<FixedLenByteArrayType, _>(column, records, |record, bytes| {
                        money_from_bytes(bytes.data()).map(|amount| set(record, amount))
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
                return Err(ParquetError::General(format!(
                    "its column {name} has a missing or wrong value"
                )));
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
    Ok(is_complete
        && present
            .zip(&values)
            .all(|((record, _), value)| set(record, value).is_some()))
}
