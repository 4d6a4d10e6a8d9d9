//! Public sample payloads against Koku's own output for them. `OCP_USAGE_CONFORMANCE_DIR` names a folder
//! with `payloads/NAME.tar.gz` and `expected/NAME/TABLE.parquet`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::days::SUMMARY;
use crate::support::lake::{Lake, Ran};
use crate::support::required_variable;
use crate::support::tables::{PODS, Row, rows_of};

fn folder() -> PathBuf {
    std::fs::canonicalize(required_variable("OCP_USAGE_CONFORMANCE_DIR")).unwrap()
}

fn replay(lake: &Lake, name: &str, options: &[&str]) -> Ran {
    lake.replay(
        &std::fs::read(folder().join(format!("payloads/{name}.tar.gz"))).unwrap(),
        options,
    )
}

fn same(column: &str, expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Number(left), Value::Number(right)) if right.is_f64() => {
            let (left, right) = (left.as_f64().unwrap(), right.as_f64().unwrap());
            (left - right).abs() <= 1e-9 * left.abs().max(right.abs())
        }
        (Value::String(left), Value::String(right)) if column.ends_with("_labels") => {
            left.parse::<Value>().unwrap() == right.parse::<Value>().unwrap()
        }
        _ => expected == actual,
    }
}

#[track_caller]
fn assert_same_rows(table: &str, expected: Vec<Row>, mut actual: Vec<Row>) {
    assert_eq!(actual.len(), expected.len(), "{table}");
    for wanted in expected {
        let found = actual.iter().position(|row| {
            wanted
                .iter()
                .all(|(column, value)| same(column, value, &row[column]))
        });
        actual.remove(
            found.unwrap_or_else(|| panic!("{table} lacks {wanted:?}; one of its rows is {:?}", actual[0])),
        );
    }
}

#[test]
#[ignore = "needs OCP_USAGE_CONFORMANCE_DIR"]
fn the_hourly_and_daily_tables_are_kokus() {
    for (name, table_count) in [("operator-2021", 8), ("operator-all-types", 12), ("koku-2019", 4)] {
        let lake = Lake::new();
        assert_eq!(
            replay(&lake, name, &["--effective-usage", "max", "--strict"])
                .exits(0)
                .stderr,
            ""
        );
        let objects = lake.objects();
        let tables: BTreeSet<&str> = objects
            .0
            .keys()
            .filter_map(|key| key.split('/').nth(3))
            .filter(|name| name.contains("line_items"))
            .collect();
        assert_eq!(tables.len(), table_count);
        for table in tables {
            let expected = std::fs::read(folder().join(format!("expected/{name}/{table}.parquet"))).unwrap();
            assert_same_rows(table, rows_of(expected.into()), objects.rows(table));
        }
    }
}

#[test]
#[ignore = "needs OCP_USAGE_CONFORMANCE_DIR"]
fn the_daily_summary_is_that_of_kokus_sql() {
    let lake = Lake::new();
    replay(&lake, "operator-2021", &["--effective-usage", "max"]).exits(0);
    lake.run(&["labels", "set", "app", "name", "kubernetes_io_os"])
        .exits(0);
    let expected = std::fs::read(folder().join(format!("expected/operator-2021/{SUMMARY}.parquet"))).unwrap();
    assert_same_rows(SUMMARY, rows_of(expected.into()), lake.summary().0);
}

#[test]
#[ignore = "needs OCP_USAGE_CONFORMANCE_DIR"]
fn the_default_rule_is_min() {
    let lake = Lake::new();
    replay(&lake, "operator-2021", &[]).exits(0);
    let rows = lake.objects().rows(PODS);
    assert!(!rows.is_empty());
    for (row, unit) in rows
        .iter()
        .flat_map(|row| [(row, "cpu_core_seconds"), (row, "memory_byte_seconds")])
    {
        let number = |kind| row[&format!("pod_{kind}_{unit}")].as_f64().unwrap();
        assert_eq!(number("effective_usage"), number("usage").min(number("request")));
    }
}

#[test]
#[ignore = "needs OCP_USAGE_CONFORMANCE_DIR"]
fn the_other_samples_end_as_they_should() {
    let lake = Lake::new();
    replay(&lake, "koku-manifest-only", &[]).exits(0);
    replay(&lake, "koku-ros-only", &[]).exits(0);
    replay(&lake, "koku-no-manifest", &[])
        .exits(1)
        .complains("no manifest.json");
    assert!(lake.objects().0.is_empty());
    let result = replay(&lake, "koku-one-of-two-files", &["--json"])
        .exits(0)
        .json();
    let result = &result["payloads"][0];
    assert_eq!(result["missing_files"].as_array().unwrap().len(), 1);
    assert!(result["rows"]["read"].as_u64() > Some(0));
    assert_eq!(result["rows"]["read"], lake.objects().rows(PODS).len());
}
