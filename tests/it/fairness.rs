//! Payloads that are slow or implausible, and what they may cost the others.

use crate::support::downloads::Answer;
use crate::support::eventually;
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{POD_HEADER, Upload, pod_csv, pod_row};

/// A named pipe in place of one of its objects holds a payload for as long as the test likes.
#[test]
fn an_organisation_that_holds_every_worker_stops_neither_another_nor_sigterm() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..1).bytes());
    let record = lake.root().join(&lake.keys_with("org1/clusters/")[0]);
    std::fs::remove_file(&record).unwrap();
    assert!(lake.command_of("mkfifo").arg(&record).status().unwrap().success());
    for number in 2..6 {
        kafka.announce(&format!("slow-{number}"), Upload::new(number).hours(0..1).bytes());
    }
    let mut consumer = kafka.consume(&lake, &[]);
    eventually("all four are downloaded", || {
        let metrics = consumer.get("/metrics").1;
        metrics.contains("seconds_count{stage=\"download\"} 4")
    });
    let payload = Upload::new(1).hours(0..1).bytes();
    kafka.announce_as("neighbour", "2", payload, &[Answer::Whole]);
    kafka.expect_success("neighbour");
    consumer.terminate();
    assert_eq!(kafka.reply_counts().len(), 1);
    assert_eq!(kafka.lag(), Some(5));
}

#[test]
fn runs_of_blank_lines_of_every_kind_keep_the_rows_and_their_line_numbers() {
    // Six lines, repeated past the size of the chunks in which a file is read.
    let blank = "\n\r\n \t\n,,,\n\"\",\" \n\"\r\n".repeat(40_000);
    let rows = [
        pod_row(0, "web", 1),
        pod_row(1, "web", "lots"),
        pod_row(2, "web", 1),
    ];
    let csv = format!(
        "{}{POD_HEADER}\n{}{blank}",
        "\n".repeat(600_000),
        rows.join(&blank)
    );
    let lake = Lake::new();
    lake.accept(&Upload::new(1).file(csv).bytes())
        .complains("line 840003: pod_usage_cpu_core_seconds")
        .complains("(1 row rejected)");
    assert_eq!(lake.marks(), [(0, 1), (2, 1)]);
}

#[test]
fn lines_that_each_seem_to_span_all_the_rest_are_refused_but_stray_quotes_are_not() {
    let lake = Lake::new();
    let endless = format!("x\",\"{}\n", "y".repeat(100)).repeat(2000);
    lake.replay(&Upload::new(1).file(pod_csv([endless])).bytes(), &[])
        .exits(1)
        .complains("report.0.csv: too many lines open a quote");

    let stray = pod_row(0, "web", 1).replace("label_app", "\"label_app");
    let rows = [stray.repeat(2000), pod_row(1, "web", 1)];
    lake.accept(&Upload::new(1).file(pod_csv(rows)).bytes())
        .complains("(2000 rows rejected)");
}

#[test]
fn the_days_of_all_files_together_are_limited() {
    let lake = Lake::new();
    let payload = Upload::new(1).hours([0, 24, 1]).node_hours([0, 24]).bytes();
    lake.replay(&payload, &["--max-file-days", "3"])
        .exits(1)
        .complains("past the limit of 3 (--max-file-days)");
    assert_eq!(lake.marks(), []);
    lake.replay(&payload, &["--max-file-days", "4"]).exits(0);

    // Rejected rows count too, since each of their days is recorded.
    let csv = pod_csv((0..400).map(|day| pod_row(day * 24, "web", 1).replace(",worker", "")));
    let mut wide = Upload::new(2);
    for _ in 0..7 {
        wide = wide.file(csv.clone());
    }
    lake.replay(&wide.bytes(), &[])
        .exits(1)
        .complains("--max-file-days");
}

#[test]
fn the_files_that_a_manifest_lists_are_limited() {
    let lake = Lake::new();
    let names: Vec<String> = (0..4096).map(|number| format!("{number}.csv")).collect();
    for list in ["files", "resource_optimization_files"] {
        let payload = Upload::new(1).with(list, names.clone()).hours(0..1).bytes();
        lake.replay(&payload, &[])
            .exits(1)
            .complains("--max-manifest-files");
        Lake::new()
            .replay(&payload, &["--max-manifest-files", "4097"])
            .exits(0);
    }
    assert_eq!(lake.marks(), []);
}

#[test]
fn rows_of_implausible_years_are_rejected_and_make_no_day() {
    let dated = |year: &str| pod_row(1, "web", 1).replace("2026-", &format!("{year}-"));
    let rows = ["0001", "1970", "1999", "2000", "2099", "2100", "9999"].map(dated);
    let lake = Lake::new();
    let result = lake
        .replay(&Upload::new(1).file(pod_csv(rows)).bytes(), &["--json"])
        .exits(0)
        .says("is not in the years 2000 to 2099 (5 rows rejected)")
        .json();
    let days = result["payloads"][0]["days"].as_array().unwrap();
    let days: Vec<_> = days.iter().map(|day| day["day"].as_str()).collect();
    assert_eq!(days, [None, Some("2000-05-30"), Some("2099-05-30")]);
}
