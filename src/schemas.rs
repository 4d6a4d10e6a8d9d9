//! Keeps the generated files of `schemas/` in step with the code.
//! `OCP_USAGE_TEST_UPDATE=1 cargo test --lib schemas` writes them again.

use schemars::schema_for;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::ingest::announcement::WireAnnouncement;
use crate::kafka::message::Reply;
use crate::sinks::events::DayChanged;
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

#[test]
fn the_cost_model_schema_is_current() {
    let reference = |name: &str| json!({"$ref": format!("#/$defs/{name}")});
    let (rate, metric, cost_type) = (reference("rate"), reference("metric"), reference("cost_type"));
    let (flag, text) = (json!({"type": "boolean"}), json!({"type": "string"}));
    let distribution = json!({"enum": ["cpu", "memory", "pvc"]});
    let flat_rates = json!({"type": "object", "propertyNames": metric, "additionalProperties": rate});
    let tag_value = json!({"anyOf": [rate, {
        "type": "object", "required": ["rate"], "additionalProperties": false,
        "properties": {"rate": rate, "metric": metric, "cost_type": cost_type},
    }]});
    let simple = json!({
        "title": "The simple form",
        "propertyNames": {"enum": crate::costing::pricing::SIMPLE_KEYS},
        "properties": {"infrastructure": flat_rates, "supplementary": flat_rates, "tag_rates": {
            "description": "By label key, then by label value. The metric is node_cost_per_month unless one is named.",
            "type": "object",
            "additionalProperties": {"type": "object", "properties": {"metric": metric, "cost_type": cost_type}, "additionalProperties": tag_value},
        }},
    });
    let tag_rates = json!({"type": ["object", "array", "null"], "properties": {"tag_key": text, "tag_values": {"type": "array", "items": {
        "type": "object", "required": ["tag_value", "value"], "properties": {"tag_value": text, "value": rate, "unit": text, "default": flag},
    }}}});
    let kokus = json!({"title": "Koku's form", "required": ["rates"], "properties": {"rates": {"type": "array", "items": {
        "type": "object", "required": ["metric"],
        "properties": {
            "metric": {"type": "object", "required": ["name"], "properties": {"name": metric}},
            "cost_type": cost_type,
            "tiered_rates": {"type": ["array", "null"], "maxItems": 1, "items": {"required": ["value"], "properties": {"value": rate, "unit": text}}},
            "tag_rates": tag_rates,
        },
    }}}});
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Cost model",
        "type": "object",
        "anyOf": [simple, kokus],
        "properties": {
            "name": text,
            "currency": {"type": "string", "pattern": "^[A-Za-z]{3}$", "default": "USD"},
            "markup": {"description": "Per cent of cloud cost, bare or as {\"value\": …}", "type": ["number", "string", "object"]},
            "distribution": distribution,
            "distribution_info": {"type": "object", "additionalProperties": false, "properties": {
                "distribution_type": distribution, "platform_cost": flag, "worker_cost": flag,
                "network_unattributed": flag, "storage_unattributed": flag, "gpu_unallocated": flag,
            }},
        },
        "$defs": {
            "metric": {"enum": crate::costing::pricing::Metric::all().collect::<Vec<_>>()},
            "cost_type": {"enum": ["Infrastructure", "Supplementary", "infrastructure", "supplementary"]},
            "rate": {"type": ["number", "string"], "minimum": 0, "pattern": "^[0-9.]+([eE][-+]?[0-9]+)?$"},
        },
    });
    assert_current("cost-model.schema.json", schema);
}
