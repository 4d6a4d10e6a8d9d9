//! Keeps the generated files of `schemas/` in step with the code.
//! `OCP_USAGE_TEST_UPDATE=1 cargo test --lib schemas` writes them again.

use schemars::schema_for;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::consumer::message::{Reply, WireAnnouncement};
use crate::payload::WireManifest;
use crate::reports::{Grain, ReportType};

fn assert_current(name: &str, value: impl Serialize) {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("schemas").join(name);
    let text = serde_json::to_string_pretty(&value).unwrap() + "\n";
    if std::env::var_os("OCP_USAGE_TEST_UPDATE").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), text, "schemas/{name} is out of date");
}

#[test]
fn message_schemas_are_current() {
    assert_current("announcement.schema.json", schema_for!(WireAnnouncement));
    assert_current("manifest.schema.json", schema_for!(WireManifest));
    assert_current("validation.schema.json", schema_for!(Reply));
}

#[test]
fn table_schemas_are_current() {
    let tables = ReportType::ALL.into_iter().flat_map(|report| {
        Grain::ALL.map(|grain| {
            let columns = report
                .columns_of(grain)
                .map(|(_, column)| format!("{} {}", column.name, column.kind.stored_as().sql_type()));
            (report.table(grain), json!(columns.collect::<Vec<_>>()))
        })
    });
    assert_current("tables.json", tables.collect::<Map<String, Value>>());
}
