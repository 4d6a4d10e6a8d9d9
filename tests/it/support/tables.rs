//! Reads tables back with the `parquet` crate's row reader, which the product does not use.

use std::collections::BTreeMap;

use bytes::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use serde_json::Value;

use super::payloads::FIRST_MILLIS;

pub const PODS: &str = "openshift_pod_usage_line_items";
pub const PODS_DAILY: &str = "openshift_pod_usage_line_items_daily";

pub type Row = BTreeMap<String, Value>;

pub fn rows_of(file: Bytes) -> Vec<Row> {
    let value = |field: Field| match field {
        Field::Null => Value::Null,
        Field::Str(text) => text.into(),
        Field::Double(number) => number.into(),
        Field::Int(number) | Field::Date(number) => number.into(),
        Field::Long(number) | Field::TimestampMillis(number) => number.into(),
        other => other.to_string().into(),
    };
    let rows = RowIter::from_file_into(Box::new(SerializedFileReader::new(file).unwrap()));
    rows.map(|row| {
        row.unwrap()
            .into_columns()
            .into_iter()
            .map(|(name, field)| (name, value(field)))
            .collect()
    })
    .collect()
}

pub fn footer_value(file: Bytes, key: &str) -> Option<String> {
    let reader = SerializedFileReader::new(file).unwrap();
    reader
        .metadata()
        .file_metadata()
        .key_value_metadata()?
        .iter()
        .find(|pair| pair.key == key)?
        .value
        .clone()
}

pub fn hour_of(row: &Row) -> i64 {
    (row["interval_start"].as_i64().unwrap() - FIRST_MILLIS) / 3_600_000
}

pub fn sum(rows: &[Row], column: &str) -> f64 {
    rows.iter().filter_map(|row| row[column].as_f64()).sum()
}

/// A lake's objects by key, without our own state.
pub struct Objects(pub BTreeMap<String, Bytes>);

impl Objects {
    pub fn files_of(&self, table: &str) -> impl Iterator<Item = (&String, &Bytes)> {
        let folder = format!("/parquet/{table}/");
        self.0.iter().filter(move |(key, _)| key.contains(&folder))
    }

    pub fn rows(&self, table: &str) -> Vec<Row> {
        self.files_of(table)
            .flat_map(|(_, file)| rows_of(file.clone()))
            .collect()
    }

    /// The sorted rows of every table file.
    pub fn tables(&self) -> BTreeMap<String, Vec<String>> {
        let sorted = |file: &Bytes| {
            let mut rows: Vec<String> = rows_of(file.clone())
                .iter()
                .map(|row| serde_json::to_string(row).unwrap())
                .collect();
            rows.sort_unstable();
            rows
        };
        self.0
            .iter()
            .filter(|(key, _)| key.contains("/parquet/"))
            .map(|(key, file)| (key.clone(), sorted(file)))
            .collect()
    }

    /// The hour and mark of each pod row. Also checks each row's partition, and the daily table's total.
    #[track_caller]
    pub fn marks(&self) -> Vec<(i64, u32)> {
        let mut marks = Vec::new();
        for (key, file) in self.files_of(PODS) {
            for row in rows_of(file.clone()) {
                let date = super::payloads::time(hour_of(&row), 0).date().to_string();
                let partition = format!(
                    "year={}/month={}/day={}/part-00000.parquet",
                    &date[..4],
                    &date[5..7],
                    &date[8..]
                );
                assert!(key.ends_with(&partition), "a row of {date} is in {key}");
                marks.push((
                    hour_of(&row),
                    row["pod_usage_cpu_core_seconds"].as_f64().unwrap() as u32,
                ));
            }
        }
        let usage = "pod_usage_cpu_core_seconds";
        assert_eq!(sum(&self.rows(PODS_DAILY), usage), sum(&self.rows(PODS), usage));
        marks.sort_unstable();
        marks
    }
}
