//! Keeps the generated files of `schemas/` in step with the code.
//! `OCP_USAGE_TEST_UPDATE=1 cargo test --lib schemas` writes them again.
//!
//! `cost-model.schema.json` is kept by hand, and tested beside the cost model's parser.

use schemars::schema_for;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::kafka::message::{DayChanged, Reply, WireAnnouncement};
use crate::sinks::ros::RosEvent;
use crate::tables::catalog;
use crate::usage::payload::WireManifest;

fn assert_current(name: &str, value: impl Serialize) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("schemas")
        .join(name);
    let text = serde_json::to_string_pretty(&value).unwrap() + "\n";
    if std::env::var_os("OCP_USAGE_TEST_UPDATE").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        text,
        "schemas/{name} is out of date"
    );
}

#[test]
fn message_schemas_are_current() {
    assert_current("announcement.schema.json", schema_for!(WireAnnouncement));
    assert_current("manifest.schema.json", schema_for!(WireManifest));
    assert_current("validation.schema.json", schema_for!(Reply));
    assert_current("day-changed.schema.json", schema_for!(DayChanged));
    assert_current("ros-event.schema.json", schema_for!(RosEvent));
}

#[test]
fn table_schemas_are_current() {
    let tables = catalog::tables().into_iter().map(|table| {
        let columns = table.sql_columns().map(|(name, kind)| format!("{name} {kind}"));
        (table.name.clone(), json!(columns.collect::<Vec<_>>()))
    });
    assert_current("tables.json", tables.collect::<Map<String, Value>>());
}
