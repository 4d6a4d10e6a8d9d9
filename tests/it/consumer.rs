//! What happens to each kind of message, on the embedded broker.

use crate::support::downloads::{Answer, SIGNATURE};
use crate::support::kafka::{IDENTITY, Kafka};
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, manifest_uuid, marks, pod_csv, pod_row};
use crate::support::{assert_contains, eventually};

#[test]
fn every_kind_of_message_gets_its_reply_and_is_committed() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let url = kafka
        .downloads
        .serve(Upload::new(2).hours(6..9).bytes(), &[Answer::Whole]);
    let send = |service, request_id, org, url: &str| {
        kafka.send(
            service,
            Kafka::message(request_id, org, url).to_string().as_bytes(),
        )
    };
    send(Some("advisor"), "foreign", "1", &url);
    kafka.send(None, b"\xFF not JSON");
    kafka.send(Some("hccm"), b"\xFF not JSON");
    send(Some("hccm"), "unsafe-org", "../2", &url);
    send(Some("hccm"), "no-org", "", &url);
    send(Some("hccm"), "local-file", "1", "file:///etc/hostname");
    send(None, "no-header", "1", &url);
    kafka.announce(
        "good",
        Upload::new(1)
            .with("version", "53d63c3aa6ffffffff")
            .hours(0..6)
            .file("")
            .bytes(),
    );
    kafka.announce(
        "bad-row",
        Upload::new(3).file(pod_csv([pod_row(9, "web", "x")])).bytes(),
    );
    kafka.announce("empty", Upload::new(4).bytes());
    kafka.announce("corrupt", b"not an archive".to_vec());
    kafka.announce_as("gone", "1", Vec::new(), &[Answer::Status(404)]);

    let mut consumer = kafka.consume(&lake, &["--log-level", "debug"]);
    kafka.await_lag(0);
    for request in ["no-header", "good", "bad-row", "empty"] {
        kafka.expect_success(request);
    }
    let failures = [
        ("unsafe-org", "organisation id"),
        ("no-org", "organisation id"),
        ("local-file", "neither http"),
        ("corrupt", "not gzip"),
        ("gone", "404"),
    ];
    for (request, reason) in failures {
        kafka.expect_failure(request, reason);
    }
    assert_eq!(kafka.reply_counts().into_values().collect::<Vec<_>>(), [1; 9]);
    assert_eq!(lake.marks(), marks([(0..6, 1), (6..9, 2)]));
    assert_eq!(kafka.downloads.requests(&url), 1);

    let kept = lake.everything();
    assert_eq!(lake.status()["unpublished"].as_array().unwrap().len(), 6);
    assert!(
        kept.values().any(|bytes| bytes == "not an archive")
            && kept.values().any(|bytes| bytes == &b"\xFF not JSON"[..])
    );

    for (series, value) in [
        ("payloads_total{outcome=\"published\"}", 2.0),
        ("payloads_total{outcome=\"rejected\"}", 6.0),
        ("payloads_total{outcome=\"empty\"}", 1.0),
        ("other_service_messages_total", 2.0),
        ("rows_received_total{report=\"pod_usage\"}", 10.0),
        ("rows_published_total{report=\"pod_usage\"}", 9.0),
        ("rows_rejected_total{report=\"pod_usage\"}", 1.0),
        ("empty_reports_total", 1.0),
        ("operator_payloads_total{version=\"4.4.1\"}", 1.0),
        ("stage_seconds_count{stage=\"parse\"}", 4.0),
        ("announce_to_done_seconds_count", 10.0),
    ] {
        assert_eq!(consumer.metric(series), value, "{series}");
    }
    assert!(consumer.metric("parquet_bytes_total") > 0.0);
    eventually("it is ready and has no lag", || {
        consumer.get("/readyz").0 == 200 && consumer.metric("consumer_lag") == 0.0
    });
    assert_eq!(consumer.get("/livez").0, 200);

    let span = &consumer.await_log("line 2")["span"];
    assert_eq!(
        [
            &span["request_id"],
            &span["org_id"],
            &span["cluster_id"],
            &span["manifest"]
        ],
        ["bad-row", "1", "cluster-a", &manifest_uuid(3)]
    );
    consumer.terminate();
    for text in [
        consumer.log(),
        lake.status().to_string(),
        format!("{:?}", kafka.replies()),
    ] {
        assert!(!text.contains(SIGNATURE) && !text.contains(IDENTITY), "{text}");
    }
}

#[test]
fn a_held_message_blocks_the_commit_but_not_later_messages() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("first", Upload::new(1).hours(0..1).bytes());
    let url = kafka.announce_as(
        "held",
        "1",
        Upload::new(2).hours(1..2).bytes(),
        &[Answer::Status(503)],
    );
    kafka.announce("third", Upload::new(3).hours(2..3).bytes());
    let mut consumer = kafka.consume(&lake, &["--workers", "1"]);
    kafka.expect_success("third");
    kafka.await_lag(2);
    eventually("the metrics show it", || {
        consumer.metric("consumer_lag") == 2.0 && consumer.metric("oldest_message_age_seconds") > 0.0
    });
    consumer.terminate();
    assert_eq!(kafka.lag(), Some(2));
    assert!(!kafka.reply_counts().contains_key("held"));

    kafka.downloads.change(&url, Answer::Whole);
    let _successor = kafka.consume(&lake, &[]);
    kafka.await_lag(0);
    assert_eq!(lake.marks(), [(0, 1), (1, 2), (2, 3)]);
}

#[test]
fn reading_pauses_while_too_many_messages_are_held() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let upload = |number: u32| Upload::new(number).hours([number.into()]).bytes();
    let urls: Vec<String> = (0..6)
        .map(|number| kafka.announce_as(&number.to_string(), "1", upload(number), &[Answer::Status(429)]))
        .collect();
    let consumer = kafka.consume(&lake, &["--max-held", "2"]);
    eventually("the first two were tried several times", || {
        urls[..2].iter().all(|url| kafka.downloads.requests(url) > 4)
    });
    assert!(urls[2..].iter().all(|url| kafka.downloads.requests(url) == 0));
    assert_eq!(consumer.metric("held_messages"), 2.0);
    for url in &urls {
        kafka.downloads.change(url, Answer::Whole);
    }
    kafka.await_lag(0);
    assert_eq!(kafka.reply_counts().into_values().collect::<Vec<_>>(), [1; 6]);
    assert_eq!(lake.marks().len(), 6);
}

#[test]
fn one_organisations_stalled_downloads_do_not_hold_up_another() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    for number in 0..20 {
        kafka.announce_as(
            &format!("stalled-{number}"),
            "1",
            Upload::new(number).hours(0..1).bytes(),
            &[Answer::Stall],
        );
    }
    kafka.announce_as(
        "neighbour",
        "2",
        Upload::new(1).hours(0..1).bytes(),
        &[Answer::Whole],
    );
    let mut consumer = kafka.consume(&lake, &["--workers", "1", "--download-stall", "1h"]);
    kafka.expect_success("neighbour");
    consumer.terminate();
    assert_eq!((kafka.reply_counts().len(), kafka.lag()), (1, Some(21)));
    assert!(lake.keys_with("scratch").is_empty());
}

#[test]
fn a_redelivery_whose_url_has_gone_finishes_from_what_was_stored() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("twice", Upload::new(1).hours(0..6).bytes());
    let _consumer = kafka.consume(&lake, &[]);
    kafka.await_lag(0);
    std::fs::remove_dir_all(lake.root().join("org1/openshift/parquet")).unwrap();
    kafka.announce_as("twice", "1", Vec::new(), &[Answer::Status(404)]);
    kafka.await_lag(0);
    assert_eq!(kafka.reply_counts()["twice"], 2);
    kafka.expect_only_successes();
    assert_eq!(lake.marks(), marks([(0..6, 1)]));
}

#[test]
fn retry_downloads_a_payload_that_the_consumer_never_got() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("elsewhere", Upload::new(1).hours(0..6).bytes());
    let _consumer = kafka.consume(&lake, &["--download-host", "uploads.invalid"]);
    kafka.expect_failure("elsewhere", "--download-host");
    lake.run(&["retry"]).exits(0);
    assert_eq!(lake.marks(), marks([(0..6, 1)]));
}

#[test]
fn announce_reaches_the_consumer() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let url = kafka
        .downloads
        .serve(Upload::new(1).hours(0..1).bytes(), &[Answer::Whole]);
    let announced = lake
        .run(&["announce", &url, "--brokers", &kafka.brokers, "--org-id", "5"])
        .exits(0);
    let _consumer = kafka.consume(&lake, &[]);
    kafka.expect_success(announced.stdout.trim());
    assert_contains(&lake.keys_with("line_items/")[0], "org5/");
}
