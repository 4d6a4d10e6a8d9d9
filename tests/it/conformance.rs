//! Our results against Koku's own, for the same payloads. docs/development.md lists the files that the folder
//! of `OCP_USAGE_CONFORMANCE_DIR` holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::days::{COST, SUMMARY};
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
            let left = left.as_f64().unwrap();
            let right = right.as_f64().unwrap();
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
    for row in &rows {
        for unit in ["cpu_core_seconds", "memory_byte_seconds"] {
            let number = |kind| row[&format!("pod_{kind}_{unit}")].as_f64().unwrap();
            assert_eq!(number("effective_usage"), number("usage").min(number("request")));
        }
    }
}

#[test]
#[ignore = "needs OCP_USAGE_CONFORMANCE_DIR"]
fn samples_without_usage_or_a_manifest_or_a_file_are_told_apart() {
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

/// A cluster's project in one month.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    cluster: String,
    month: String,
    project: String,
}

#[derive(Debug, Default)]
struct Cost {
    before_distribution: f64,
    after_distribution: f64,
}

/// Replays the recorded payloads, and gives the lake the settings that Koku had.
fn lake_set_up_as(recording: &Path, setup: &Value) -> Lake {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let list = |key: &str| setup[key].as_array().unwrap();
    let lake = Lake::new();
    let run = |arguments: &[&str], more: Vec<String>| {
        let mut command = lake.command(arguments);
        command.args(more).env("OCP_USAGE_ORG_ID", text(&setup["org_id"]));
        Ran::of(&mut command).exits(0)
    };

    let mut payloads = Vec::new();
    for entry in std::fs::read_dir(recording.join("payloads")).unwrap() {
        payloads.push(entry.unwrap().path().display().to_string());
    }
    run(&["replay", "--effective-usage", "max"], payloads);
    run(
        &["labels", "set"],
        list("enabled_label_keys").iter().map(text).collect(),
    );
    run(
        &["category", "set", "Platform"],
        list("platform_projects").iter().map(text).collect(),
    );
    for model in list("cost_models") {
        let file = lake.file(model["response"].to_string());
        run(
            &["cost-model", "set", &file, "--cluster"],
            vec![text(&model["cluster_id"])],
        );
    }
    lake
}

fn kokus_costs(summary: &Path) -> BTreeMap<Group, Cost> {
    let file = flate2::read::GzDecoder::new(std::fs::File::open(summary).unwrap());
    let mut costs: BTreeMap<Group, Cost> = BTreeMap::new();
    for row in csv::Reader::from_reader(file).deserialize() {
        let row: BTreeMap<String, String> = row.unwrap();
        let amount = |column: &str| match row[column].as_str() {
            "" => 0.0,
            text => text.parse::<f64>().unwrap(),
        };
        let group = Group {
            cluster: row["cluster_id"].clone(),
            month: row["usage_start"][..7].to_owned(),
            project: row["namespace"].clone(),
        };
        let charged: f64 = COST.split('+').map(amount).sum();
        let cost = costs.entry(group).or_default();
        cost.before_distribution += charged;
        cost.after_distribution += charged + amount("distributed_cost");
    }
    costs
}

/// What `report` says of each cluster and month that the lake has.
fn reported_costs(lake: &Lake) -> BTreeMap<Group, Cost> {
    let mut costs = BTreeMap::new();
    for source in lake.status()["sources"].as_array().unwrap() {
        let org = source["org_id"].as_str().unwrap();
        let cluster = source["cluster_id"].as_str().unwrap();
        let mut months: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for day in source["days"].as_array().unwrap() {
            let day = day["day"].as_str().unwrap();
            months.entry(&day[..7]).or_default().insert(day);
        }
        for (month, days) in months {
            let mut command = lake.command(&["report", "--format", "json"]);
            command.args(["--org-id", org, "--cluster", cluster]);
            command.args(["--from", days.first().unwrap(), "--to", days.last().unwrap()]);
            for row in Ran::of(&mut command).exits(0).json()["rows"].as_array().unwrap() {
                let amount = |key: &str| row["costs"]["USD"][key].as_str().unwrap().parse().unwrap();
                let group = Group {
                    cluster: cluster.to_owned(),
                    month: month.to_owned(),
                    project: row["group"].as_str().unwrap().to_owned(),
                };
                let cost = Cost {
                    before_distribution: amount("before_distribution"),
                    after_distribution: amount("after_distribution"),
                };
                costs.insert(group, cost);
            }
        }
    }
    costs
}

#[test]
#[ignore = "needs OCP_USAGE_CONFORMANCE_DIR"]
fn each_projects_monthly_cost_is_kokus_before_and_after_distribution() {
    let recording = folder().join("koku-api");
    let setup = serde_json::from_slice(&std::fs::read(recording.join("setup.json")).unwrap()).unwrap();
    let ours = reported_costs(&lake_set_up_as(&recording, &setup));
    let kokus = kokus_costs(&recording.join("daily_summary.csv.gz"));

    assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(kokus.keys()));
    assert!(
        kokus
            .values()
            .any(|cost| cost.after_distribution > cost.before_distribution + 1.0)
    );
    for (group, expected) in &kokus {
        let actual = &ours[group];
        let before = (actual.before_distribution - expected.before_distribution).abs();
        let after = (actual.after_distribution - expected.after_distribution).abs();
        assert!(
            before < 1e-6 && after < 1e-6,
            "{group:?}: ours is {actual:?}, and Koku's {expected:?}"
        );
    }
}
