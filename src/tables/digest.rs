//! Compares Parquet files by their rows.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float64Type, Int32Type, TimestampMillisecondType};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};

use super::arrays::TextColumn;
use super::files::read_row_groups;
use super::schema::ColumnType;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;

/// A digest of a file's column names and values.
///
/// The order of the rows, the row groups, the encodings and the footer's keys make no difference.
pub fn content_digest(path: &Path) -> Result<Digest> {
    let file = File::open(path).map_err(Error::scratch)?;
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let stored = ArrowReaderMetadata::load(&file, options.clone()).map_err(Error::unreadable)?;
    let mut names = Vec::new();
    let mut fields = Vec::new();
    for field in stored.schema().fields() {
        names.push(field.name().as_str());
        // As a dictionary, so that a long text is held once however many rows have it.
        fields.push(match field.data_type() {
            DataType::Utf8 => field
                .as_ref()
                .clone()
                .with_data_type(ColumnType::Text.data_type()),
            _ => field.as_ref().clone(),
        });
    }
    let options = options.with_schema(Arc::new(Schema::new(fields)));
    let metadata =
        ArrowReaderMetadata::try_new(stored.metadata().clone(), options).map_err(Error::unreadable)?;
    let mut sum = Digest::of(names.join(",")).0;
    for batch in read_row_groups(file, metadata, ProjectionMask::all()) {
        let batch = batch?;
        let mut rows = vec![0; batch.num_rows()];
        for column in batch.columns() {
            add_column(&mut rows, column)?;
        }
        sum = rows.into_iter().fold(sum, u128::wrapping_add);
    }
    Ok(Digest(sum))
}

/// Mixes each value of a column into the digest of its row.
fn add_column(rows: &mut [u128], column: &ArrayRef) -> Result<()> {
    match column.data_type() {
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            add_numbers::<TimestampMillisecondType>(rows, column, |millis| millis as u128);
        }
        DataType::Date32 => add_numbers::<Date32Type>(rows, column, |days| days as u128),
        DataType::Int32 => add_numbers::<Int32Type>(rows, column, |number| number as u128),
        DataType::Float64 => add_numbers::<Float64Type>(rows, column, |number| number.to_bits().into()),
        DataType::Decimal128(..) => add_numbers::<Decimal128Type>(rows, column, i128::cast_unsigned),
        DataType::Dictionary(..) => {
            let texts = TextColumn::of(column);
            for (index, row) in rows.iter_mut().enumerate() {
                add_value(row, texts.get(index).map(|text| Digest::of(text).0));
            }
        }
        other => {
            return Err(Error::unreadable(format!(
                "a column has the unexpected type {other}"
            )));
        }
    }
    Ok(())
}

fn add_numbers<T: ArrowPrimitiveType>(
    rows: &mut [u128],
    column: &dyn Array,
    bits: impl Fn(T::Native) -> u128,
) {
    for (row, number) in rows.iter_mut().zip(column.as_primitive::<T>()) {
        add_value(row, number.map(&bits));
    }
}

fn add_value(row: &mut u128, value: Option<u128>) {
    let digest = match value {
        Some(value) => Digest::of([row.to_le_bytes(), value.to_le_bytes()].as_flattened()),
        None => Digest::of(row.to_le_bytes()),
    };
    *row = digest.0;
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{
        ArrayRef, Date32Array, Decimal128Array, DictionaryArray, Float64Array, Int32Array, RecordBatch,
        TimestampMillisecondArray,
    };
    use arrow_schema::SchemaRef;

    use super::*;
    use crate::tables::pages::{Cell, NULL, TableFile, Texts};
    use crate::tables::schema::schema_of;
    use crate::tables::{ColumnType, TableWriter};

    /// Each column's value is made from one small number.
    type Row = [Option<i32>; 6];

    const ROWS: [Row; 3] = [[Some(-7); 6], [None; 6], [Some(0); 6]];

    fn schema() -> SchemaRef {
        schema_of([
            ("time", ColumnType::Timestamp),
            ("date", ColumnType::Date),
            ("integer", ColumnType::Integer),
            ("double", ColumnType::Double),
            ("money", ColumnType::Money),
            ("text", ColumnType::Text),
        ])
    }

    fn digest_with_arrow_writer(rows: &[Row]) -> Digest {
        digest_of_batch(&batch_of(rows))
    }

    fn batch_of(rows: &[Row]) -> RecordBatch {
        let column = |index: usize| rows.iter().map(move |row| row[index]);
        let money = Decimal128Array::from_iter(column(4).map(|value| value.map(i128::from)));
        let texts: Vec<_> = column(5)
            .map(|value| value.map(|value| value.to_string()))
            .collect();
        let columns: Vec<ArrayRef> = vec![
            Arc::new(TimestampMillisecondArray::from_iter(
                column(0).map(|value| value.map(i64::from)),
            )),
            Arc::new(Date32Array::from_iter(column(1))),
            Arc::new(Int32Array::from_iter(column(2))),
            Arc::new(Float64Array::from_iter(
                column(3).map(|value| value.map(f64::from)),
            )),
            Arc::new(money.with_data_type(ColumnType::Money.data_type())),
            Arc::new(DictionaryArray::<Int32Type>::from_iter(
                texts.iter().map(Option::as_deref),
            )),
        ];
        RecordBatch::try_new(schema(), columns).unwrap()
    }

    fn digest_of_batch(batch: &RecordBatch) -> Digest {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = TableWriter::create(file.path(), batch.schema(), Vec::new()).unwrap();
        writer.write(batch).unwrap();
        writer.close().unwrap();
        content_digest(file.path()).unwrap()
    }

    #[test]
    fn both_writers_give_the_same_rows_the_same_digest() {
        let of_usage_tables = [0, 3, 5];
        let file = tempfile::NamedTempFile::new().unwrap();
        let schema = schema().project(&of_usage_tables).unwrap();
        let mut writer = TableFile::create(file.path(), &schema, Vec::new()).unwrap();
        for row in ROWS.iter().rev() {
            let fill = |column: usize, cells: &mut Vec<Cell>, texts: &mut Texts| {
                cells.push(
                    match (row[of_usage_tables[column]], ColumnType::of(schema.field(column))) {
                        (None, _) => NULL,
                        (Some(value), ColumnType::Text) => texts.intern(value.to_string().as_bytes()).into(),
                        (Some(value), ColumnType::Double) => f64::from(value).to_bits(),
                        (Some(value), _) => value as Cell,
                    },
                );
            };
            writer.write_row_group(&mut Texts::default(), fill).unwrap();
        }
        writer.close().unwrap();
        let with_arrow_writer = digest_of_batch(&batch_of(&ROWS).project(&of_usage_tables).unwrap());
        assert_eq!(content_digest(file.path()).unwrap(), with_arrow_writer);
    }

    #[test]
    fn a_changed_value_of_any_type_changes_the_digest() {
        let original = digest_with_arrow_writer(&ROWS);
        for column in 0..6 {
            let mut zero_for_null = ROWS;
            zero_for_null[1][column] = Some(0);
            assert_ne!(digest_with_arrow_writer(&zero_for_null), original);

            let mut swapped = ROWS;
            swapped[0][column] = ROWS[2][column];
            swapped[2][column] = ROWS[0][column];
            assert_ne!(digest_with_arrow_writer(&swapped), original);
        }
    }
}
