//! A figure says when it is incomplete or stale: in `report`, in `status` and in the metrics.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::days::SUMMARY;
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, pod_csv, pod_row, time};
use crate::support::{assert_contains, eventually};

const JUNE_1: Range<i64> = 48..72;
const JUNE_2: Range<i64> = 72..96;
const JUNE_1_AND_2: Range<i64> = 48..96;
const ACCOUNT: &str = "aws:012345678901";

fn set_price(lake: &Lake, per_month: u32) {
    let model = json!({"infrastructure": {"cluster_cost_per_month": per_month}});
    lake.set_model(&model, &["--from", "all"]).exits(0);
}

fn of_cluster_b(number: u32) -> Upload {
    Upload::new(number).with("cluster_id", "cluster-b")
}

/// A lake in which each cluster costs 1 USD a day.
fn priced_lake(uploads: &[Upload]) -> Lake {
    let lake = Lake::new();
    for upload in uploads {
        lake.accept(&upload.bytes());
    }
    set_price(&lake, 30);
    lake
}

fn two_whole_clusters() -> Lake {
    priced_lake(&[
        Upload::new(1).hours(JUNE_1_AND_2),
        of_cluster_b(2).hours(JUNE_1_AND_2),
    ])
}

fn report(lake: &Lake, options: &[&str]) -> Value {
    lake.run(&[&["report", "--format", "json"], options].concat())
        .exits(0)
        .json()
}

fn gaps(lake: &Lake, options: &[&str]) -> Value {
    report(lake, options)["gaps"].take()
}

fn total(report: &Value) -> &Value {
    &report["total"]["costs"]["USD"]["after_distribution"]
}

fn gap_on(kind: &str, cluster: &str, day: &str) -> Value {
    json!({"kind": kind, "clusters": {cluster: [[day, day]]}})
}

/// Imports a bill for 1 June, with a line for the instance.
fn import_bill(lake: &Lake, instance: &str) {
    let sample = include_str!("../../testdata/bills/aws.csv");
    lake.run(&["bill", "import", &lake.file(sample.replace("i-aaa1", instance))])
        .exits(0);
}

/// The cells of each cluster's line in `status`.
fn status_lines(lake: &Lake, options: &[&str]) -> Vec<String> {
    let status = lake.run(&[&["status"], options].concat()).exits(0).stdout;
    let cells = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    status.lines().skip(2).map(cells).collect()
}

#[test]
fn a_cluster_that_stops_early_is_noted_in_every_format() {
    let lake = priced_lake(&[Upload::new(1).hours(JUNE_1_AND_2), of_cluster_b(2).hours(JUNE_1)]);
    let note = "Usage stops before the range ends, so these days are missing: cluster-b on 2026-06-02.";
    for format in ["table", "json", "html"] {
        lake.run(&["report", "--format", format]).exits(0).says(note);
    }
    lake.run(&["report", "--format", "csv"]).exits(0).complains(note);

    let stopped = json!([gap_on("stopped", "cluster-b", "2026-06-02")]);
    assert_eq!(gaps(&lake, &[]), stopped);
    assert_eq!(gaps(&lake, &["--from", "2026-06-02"]), stopped);
    assert_eq!(
        gaps(&lake, &["--cluster", "cluster-b", "--to", "2026-06-02"]),
        stopped
    );
    assert_eq!(report(&lake, &["--to", "2026-06-01"])["notes"], json!([]));

    let source = lake.status()["sources"][1]["source_uuid"].take();
    lake.run(&["forget", "--source", source.as_str().unwrap()])
        .exits(0);
    assert_eq!(report(&lake, &[])["notes"], json!([]));
}

#[test]
fn a_missing_part_is_noted_until_it_arrives() {
    let lake = priced_lake(&[Upload::new(1).hours(JUNE_1)]);
    let split = Upload::new(2).hours(JUNE_2).node_hours(JUNE_2);
    lake.accept(&split.part(0));
    let missing = json!([gap_on("missing_part", "cluster-a", "2026-06-02")]);
    assert_eq!(gaps(&lake, &[]), missing);
    assert_eq!(gaps(&lake, &["--from", "2026-06-02"]), missing);
    assert_eq!(gaps(&lake, &["--to", "2026-06-01"]), json!([]));
    lake.accept(&split.part(1));
    assert_eq!(gaps(&lake, &[]), json!([]));
}

#[test]
fn rejected_rows_and_unrecognised_files_are_noted_until_a_sound_payload_replaces_them() {
    let bad_row = pod_csv([pod_row(50, "batch", "many")]);
    for (kind, file) in [
        ("rejected_rows", bad_row.as_str()),
        ("unrecognised_file", "a,b\n1,2\n"),
    ] {
        let lake = priced_lake(&[Upload::new(1).hours(JUNE_1).file(file)]);
        assert_eq!(gaps(&lake, &[]), json!([gap_on(kind, "cluster-a", "2026-06-01")]));
        lake.accept(&Upload::new(2).hours(JUNE_1).bytes());
        assert_eq!(gaps(&lake, &[]), json!([]));
    }
}

#[test]
fn a_payload_of_rejected_rows_alone_is_noted_in_a_narrow_range() {
    let lake = priced_lake(&[Upload::new(1).hours(JUNE_1)]);
    let rejected = Upload::new(2).file(pod_csv([pod_row(72, "web", "many")]));
    lake.replay(&rejected.bytes(), &[]);
    assert_eq!(
        gaps(&lake, &["--from", "2026-06-01"]),
        json!([gap_on("rejected_rows", "cluster-a", "2026-06-02")])
    );
}

#[test]
fn a_linked_clusters_day_without_its_bill_is_noted() {
    let lake = priced_lake(&[Upload::new(1).hours(JUNE_1_AND_2)]);
    let mut no_bill = gap_on("no_bill", "cluster-a", "2026-06-02");
    no_bill["account"] = ACCOUNT.into();

    import_bill(&lake, "i-elsewhere");
    assert_eq!(gaps(&lake, &[]), json!([]));
    lake.run(&["bill", "link", "cluster-a", ACCOUNT]).exits(0);
    assert_eq!(gaps(&lake, &[]), json!([no_bill]));

    // The cluster's node links it, also where the billed day is outside the range.
    lake.run(&["bill", "link", "cluster-a", "auto"]).exits(0);
    import_bill(&lake, "i-aaa");
    assert_eq!(gaps(&lake, &["--from", "2026-06-02"]), json!([no_bill]));
    assert_eq!(gaps(&lake, &["--to", "2026-06-01"]), json!([]));
    assert_contains(&status_lines(&lake, &[])[0], "2/2 days 1/2 days no_bill");

    lake.run(&["bill", "link", "cluster-a", "none"]).exits(0);
    assert_eq!(gaps(&lake, &[]), json!([]));
}

#[test]
fn prices_that_are_half_applied_are_noted_until_they_are_applied() {
    let lake = two_whole_clusters();
    let key = lake.keys_with(SUMMARY).pop().unwrap();
    let old = lake.everything().remove(&key).unwrap();
    set_price(&lake, 300);
    std::fs::write(lake.root().join(&key), old).unwrap();

    let mixed = report(&lake, &[]);
    assert_eq!(total(&mixed), "31");
    assert_eq!(mixed["gaps"][0]["kind"], "not_applied");
    let stale: Vec<_> = mixed["gaps"][0]["clusters"]
        .as_object()
        .unwrap()
        .values()
        .collect();
    assert_eq!(stale, [&json!([["2026-06-02", "2026-06-02"]])]);
    lake.run(&["status"]).says("1/2 days").says("not_applied");

    let model = lake.file(json!({"infrastructure": {"cluster_cost_per_month": 1}}).to_string());
    assert_eq!(gaps(&lake, &["--cost-model", &model]), json!([]));
    lake.run(&["summarize"]).exits(0);
    assert_eq!(report(&lake, &[])["notes"], json!([]));
}

#[test]
fn clusters_that_share_a_bill_are_current_whichever_is_asked_for() {
    let lake = two_whole_clusters();
    import_bill(&lake, "i-aaa");
    assert_eq!(gaps(&lake, &["--to", "2026-06-01"]), json!([]));
    assert_eq!(
        gaps(&lake, &["--to", "2026-06-01", "--cluster", "cluster-b"]),
        json!([])
    );
}

#[test]
fn a_damaged_object_is_named_and_the_other_figures_are_shown() {
    for (part, kind, cost) in [
        (SUMMARY, "unreadable", "3"),
        ("/manifests/", "damaged_state", "4"),
    ] {
        let lake = two_whole_clusters();
        let key = lake.keys_with(part).remove(0);
        std::fs::write(lake.root().join(&key), "damaged").unwrap();

        let report = report(&lake, &[]);
        assert_eq!(total(&report), cost);
        assert_eq!(report["notes"].as_array().unwrap().len(), 1, "{report}");
        assert_contains(report["notes"][0].as_str().unwrap(), &key);
        assert_eq!(report["gaps"][0]["kind"], kind);
        assert_eq!(report["gaps"][0]["object"], key);
        lake.run(&["status"]).exits(0).says(kind).says(&key).says("none");
    }
}

#[test]
fn a_cluster_whose_record_is_lost_is_noted_and_the_other_is_shown() {
    let lake = two_whole_clusters();
    let key = lake.keys_with("_ocp-usage/sources/").remove(0);
    std::fs::remove_file(lake.root().join(&key)).unwrap();

    let report = report(&lake, &[]);
    assert_eq!(total(&report), "2");
    assert_eq!(report["gaps"][0]["kind"], "unreadable_source");
    assert_eq!(report["gaps"][0]["object"], key);
    assert_contains(report["notes"][0].as_str().unwrap(), "A cluster is left out");
    lake.run(&["status"])
        .exits(0)
        .says("A cluster is left out")
        .says(&key);
}

#[test]
fn status_has_one_line_for_each_cluster() {
    let lake = priced_lake(&[
        Upload::new(1).hours(48..90),
        of_cluster_b(2).hours((48..50).chain(53..72)),
    ]);
    assert_eq!(
        status_lines(&lake, &[]),
        [
            "1 cluster-a 2026-06-03T04:00:01Z 0 2/2 days - partial_day",
            "1 cluster-b 2026-06-03T04:00:02Z 27 1/1 days - partial_day, stopped",
        ]
    );
    assert_contains(&status_lines(&lake, &["--to", "2026-06-02"])[0], "Z 6 2/2");
    let source = &lake.status()["sources"][1];
    assert_eq!(
        source["coverage"],
        json!({"days": 1, "missing_hours": 27, "priced_days": 1, "billed_days": null})
    );
    assert_eq!(
        source["gaps"][1],
        json!({"kind": "stopped", "days": [["2026-06-02", "2026-06-02"]]})
    );
}

#[test]
fn a_new_consumer_knows_each_clusters_last_upload_until_it_is_forgotten() {
    let lake = priced_lake(&[
        Upload::new(1).hours(JUNE_1),
        Upload::new(2).hours(JUNE_2),
        Upload::new(3).with("cluster_id", "say \"b\"").hours(JUNE_1),
    ]);
    let kafka = Kafka::mock();
    let consumer = kafka.consume(&lake, &["--sweep-interval", "50ms"]);
    let served = || consumer.get("/metrics").1;
    let series = |cluster: &str, number| {
        let packaged = time(100, number).and_utc().timestamp();
        format!(
            "ocp_usage_last_upload_timestamp_seconds{{org_id=\"1\",cluster_id=\"{cluster}\"}} {packaged}\n"
        )
    };
    let quoted = series(r#"say \"b\""#, 3);
    eventually("the lake is read", || served().contains(&quoted));
    assert_contains(&served(), &series("cluster-a", 2));

    let source = lake.status()["sources"][0]["source_uuid"].take();
    lake.run(&["forget", "--source", source.as_str().unwrap()])
        .exits(0);
    eventually("the series is gone", || !served().contains("cluster-a"));
    assert_contains(&served(), &quoted);
}
