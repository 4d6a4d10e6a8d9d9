//! The temporary table `staged`, which holds one summary with all of the lake's columns.

use std::io::{self, Write};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Date32Array, Decimal128Array, Float64Array, Int32Array, RecordBatch};
use arrow_schema::{Field, FieldRef};
use bytes::Bytes;
use futures::SinkExt;
use tokio::sync::mpsc;
use tokio_postgres::Client;

use super::failure::PublishFailure;
use super::text::{storable_json, storable_name};
use crate::base::calendar::{DAY_MILLIS, Day};
use crate::base::error::{Error, Result};
use crate::base::money::Money;
use crate::base::threads::blocking;
use crate::tables::arrays::TextColumn;
use crate::tables::{ColumnType, TableReader, summary};

const ANALYZE: &str = "
    ANALYZE staged (data_source, namespace, node, cost_model_rate_type, raw_currency, vm_name, cloud_provider)";

/// Most rows are plain pods. The scripts that want none of them need not read the whole table.
const INDEX_OF_OTHER_ROWS: &str = "
    CREATE INDEX ON staged (data_source)
    WHERE data_source <> 'Pod' OR namespace = 'Network unattributed'
        OR cloud_provider IS NOT NULL OR vm_name IS NOT NULL";

/// Creates the table, empty, in place of any earlier one.
pub async fn create(client: &Client) -> Result<(), PublishFailure> {
    let columns: Vec<String> = staged_fields()
        .iter()
        .map(|field| format!("{} {}", field.name(), postgres_type(field)))
        .collect();
    let columns = columns.join(", ");
    let create = format!(
        "DROP TABLE IF EXISTS pg_temp.staged; CREATE TEMP TABLE staged ({columns}); {INDEX_OF_OTHER_ROWS}"
    );
    Ok(client.batch_execute(&create).await?)
}

/// The summary's columns that Koku's tables are filled from.
fn staged_fields() -> Vec<FieldRef> {
    let mut fields = summary::schema().fields().to_vec();
    fields.retain(|field| field.name() != summary::RATES_COLUMN);
    fields
}

fn postgres_type(field: &Field) -> &'static str {
    match ColumnType::of(field) {
        ColumnType::Text => match field.name().as_str() {
            "uuid" | "source_uuid" | "cloud_source_uuid" => "uuid",
            _ if holds_json(field) => "jsonb",
            _ => "text COLLATE \"C\"",
        },
        ColumnType::Double | ColumnType::Money => "numeric(33,15)",
        ColumnType::Integer => "integer",
        ColumnType::Date => "date",
        ColumnType::Timestamp => "timestamp",
    }
}

fn holds_json(field: &Field) -> bool {
    matches!(
        field.name().as_str(),
        "pod_labels" | "volume_labels" | "all_labels" | "cloud_cost_categories"
    )
}

/// Streams a summary's rows into the table.
pub async fn fill(client: &Client, file: TableReader) -> Result<(), PublishFailure> {
    let (sender, mut chunks) = mpsc::channel(2);
    let encoding = blocking(move || {
        let fields = staged_fields();
        let names: Vec<&str> = fields.iter().map(|field| field.name().as_str()).collect();
        for batch in file.read(&names)? {
            let chunk = encode(&batch?).expect("writing to memory cannot fail");
            if sender.blocking_send(chunk).is_err() {
                return Err(Error::crashed("copying stopped"));
            }
        }
        Ok(())
    });
    let sending = async move {
        let mut sink = std::pin::pin!(client.copy_in("COPY staged FROM STDIN").await?);
        while let Some(chunk) = chunks.recv().await {
            sink.send(chunk).await?;
        }
        sink.finish().await
    };
    let (encoded, sent) = tokio::join!(encoding, sending);
    // A failure to send also stops the encoding, so it is the one to report.
    sent?;
    encoded?;
    Ok(client.batch_execute(ANALYZE).await?)
}

/// The rows in the text format of `COPY`.
fn encode(batch: &RecordBatch) -> io::Result<Bytes> {
    let schema = batch.schema();
    let mut columns = Vec::new();
    for (field, array) in schema.fields().iter().zip(batch.columns()) {
        columns.push(ColumnEncoder {
            column: TypedColumn::of(field, array),
            previous: CopyValue::Null,
            previous_bytes: 0..0,
        });
    }
    let mut out = Vec::new();
    for row in 0..batch.num_rows() {
        for (index, column) in columns.iter_mut().enumerate() {
            if index > 0 {
                out.push(b'\t');
            }
            column.write(row, &mut out)?;
        }
        out.push(b'\n');
    }
    Ok(out.into())
}

/// Writes a column's cells. Most repeat the one above, whose bytes are then copied and not formatted again.
struct ColumnEncoder<'a> {
    column: TypedColumn<'a>,
    previous: CopyValue<'a>,
    previous_bytes: Range<usize>,
}

impl ColumnEncoder<'_> {
    fn write(&mut self, row: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let value = self.column.get(row);
        if row > 0 && value == self.previous {
            out.extend_from_within(self.previous_bytes.clone());
            return Ok(());
        }
        let start = out.len();
        value.write(out)?;
        self.previous = value;
        self.previous_bytes = start..out.len();
        Ok(())
    }
}

enum TypedColumn<'a> {
    Text(TextColumn<'a>),
    Json(TextColumn<'a>),
    Date(&'a Date32Array),
    Integer(&'a Int32Array),
    Double(&'a Float64Array),
    Money(&'a Decimal128Array),
}

impl<'a> TypedColumn<'a> {
    fn of(field: &Field, array: &'a ArrayRef) -> Self {
        match ColumnType::of(field) {
            ColumnType::Text if holds_json(field) => Self::Json(TextColumn::of(array)),
            ColumnType::Text => Self::Text(TextColumn::of(array)),
            ColumnType::Date => Self::Date(array.as_primitive()),
            ColumnType::Integer => Self::Integer(array.as_primitive()),
            ColumnType::Double => Self::Double(array.as_primitive()),
            ColumnType::Money => Self::Money(array.as_primitive()),
            ColumnType::Timestamp => unreachable!("a summary has no timestamps"),
        }
    }

    fn get(&self, row: usize) -> CopyValue<'a> {
        match self {
            Self::Text(texts) => texts.get(row).map_or(CopyValue::Null, CopyValue::Text),
            Self::Json(texts) => texts.get(row).map_or(CopyValue::Null, CopyValue::Json),
            Self::Date(days) if days.is_valid(row) => {
                CopyValue::Date(Day::containing(i64::from(days.value(row)) * DAY_MILLIS))
            }
            Self::Integer(numbers) if numbers.is_valid(row) => CopyValue::Integer(numbers.value(row)),
            Self::Double(numbers) if numbers.is_valid(row) => CopyValue::Double(numbers.value(row)),
            Self::Money(units) if units.is_valid(row) => {
                CopyValue::Money(Money::from_units(units.value(row)))
            }
            _ => CopyValue::Null,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum CopyValue<'a> {
    Null,
    Text(&'a str),
    Json(&'a str),
    Date(Day),
    Integer(i32),
    Double(f64),
    Money(Money),
}

impl CopyValue<'_> {
    fn write(self, out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Null => out.write_all(b"\\N"),
            Self::Text(text) => write_escaped(&storable_name(text), out),
            Self::Json(json) => write_escaped(&storable_json(json), out),
            Self::Date(day) => write!(out, "{day}"),
            Self::Integer(number) => write!(out, "{number}"),
            Self::Double(number) => write!(out, "{number}"),
            Self::Money(amount) => write!(out, "{amount}"),
        }
    }
}

fn write_escaped(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    for byte in text.bytes() {
        match byte {
            b'\\' | b'\t' | b'\n' | b'\r' => write!(out, "\\{byte:03o}")?,
            _ => out.push(byte),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::arrays::{money_array, text_array};

    #[test]
    fn separators_in_text_are_escaped_and_repeats_and_nulls_are_kept() {
        let text = Some("a\tb\n\\N");
        let cent = "0.01".parse().ok();
        let batch = RecordBatch::try_from_iter([
            ("name", text_array([text, text, None])),
            ("cost", money_array([None, cent, cent])),
        ]);
        assert_eq!(
            encode(&batch.unwrap()).unwrap(),
            "a\\011b\\012\\134N\t\\N\na\\011b\\012\\134N\t0.01\n\\N\t0.01\n"
        );
    }
}
