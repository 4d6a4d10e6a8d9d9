//! A running consumer brings PostgreSQL up to date with commands that ran without it.

use serde_json::json;

use crate::support::database::Database;
use crate::support::days::SUMMARY;
use crate::support::eventually;
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, manifest_uuid};

/// The first hour of each of so many days, from 30 May.
fn days(count: i64) -> impl Iterator<Item = i64> {
    (0..count).map(|day| day * 24)
}

#[track_caller]
fn await_rows(database: &Database, sql: &str, expected: &[&str]) {
    eventually(&format!("{sql} gives {expected:?}"), || {
        database.query(sql) == expected
    });
}

#[test]
#[ignore = "needs postgres"]
fn payloads_prices_and_retractions_reach_the_database_without_the_option() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    let database = Database::new();
    let options = ["--postgres", &database.url];
    lake.replay(&Upload::new(1).hours(days(20)).bytes(), &options)
        .exits(0);
    // The oldest day is beyond the first sample.
    lake.accept(&Upload::new(2).hours(0..1).bytes());
    let _consumer = kafka.consume(&lake, &options);
    let core_seconds = "SELECT round(sum(pod_usage_cpu_core_hours) * 3600) FROM reporting_ocp_pod_summary_p";
    await_rows(&database, core_seconds, &["21"]);

    lake.accept(&Upload::new(3).with("cluster_id", "b").hours(0..1).bytes());
    await_rows(&database, core_seconds, &["24"]);
    lake.run(&["forget", "--manifest", &manifest_uuid(3)]).exits(0);
    await_rows(&database, core_seconds, &["21"]);

    lake.set_model(&json!({"supplementary": {"cpu_core_usage_per_hour": 3600}}), &[])
        .exits(0);
    await_rows(
        &database,
        "SELECT round(sum(cost_model_cpu_cost)) FROM reporting_ocp_pod_summary_p",
        &["21"],
    );
    let refilled = Database::new();
    lake.run(&["summarize", "--postgres", &refilled.url]).exits(0);
    eventually("the database equals one filled from the lake", || {
        database.contents() == refilled.contents()
    });
}

#[test]
#[ignore = "needs postgres"]
fn damage_and_refusals_stop_no_other_day_and_remove_no_rows() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    let database = Database::new();
    let options = ["--postgres", &database.url];
    lake.replay(&Upload::new(1).hours(days(2)).bytes(), &options)
        .exits(0);
    let summaries = lake.keys_with(SUMMARY);
    let record = &lake.keys_with("_ocp-usage/sources/")[0];
    lake.accept(&Upload::new(2).with("cluster_id", "b").hours(days(3)).bytes());
    lake.replay(&Upload::new(3).hours(days(1)).bytes(), &["--org-id", "0"])
        .exits(0);

    std::fs::remove_file(lake.root().join(&summaries[0])).unwrap();
    std::fs::write(lake.root().join(&summaries[1]), "damaged").unwrap();
    std::fs::write(lake.root().join(record), "damaged").unwrap();
    database.query("CREATE SCHEMA org0; CREATE TABLE org0.theirs ()");
    database.query(&format!(
        "ALTER TABLE {SUMMARY} ADD CHECK (usage_start <> '2026-06-01')"
    ));

    let consumer = kafka.consume(&lake, &options);
    for cause in [
        "it is missing",
        "it is unreadable",
        "did not create",
        "check constraint",
    ] {
        consumer.await_log(cause);
    }
    await_rows(
        &database,
        &format!("SELECT cluster_id, count(DISTINCT usage_start) FROM {SUMMARY} GROUP BY 1 ORDER BY 1"),
        &["b|2", "cluster-a|2"],
    );
}
