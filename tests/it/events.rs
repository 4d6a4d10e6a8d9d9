//! Messages about changed days.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::engines::import_bill;
use crate::support::eventually;
use crate::support::kafka::Kafka;
use crate::support::koku::source_uuid;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, manifest_uuid};

const EVENTS: [&str; 2] = ["--events-topic", "days"];

fn broker() -> Kafka {
    let kafka = Kafka::mock();
    kafka.mock.as_ref().unwrap().create_topic("days", 1, 1).unwrap();
    kafka
}

/// The days of the events from the `from`th on, once all are sent.
fn days_since(kafka: &Kafka, lake: &Lake, from: &mut usize) -> Vec<String> {
    eventually("the outbox is empty", || lake.keys_with("/outbox/").is_empty());
    let events = kafka.messages("days").split_off(*from);
    *from += events.len();
    let days: BTreeSet<_> = events
        .iter()
        .map(|event| event["day"].as_str().unwrap().to_owned())
        .collect();
    days.into_iter().collect()
}

#[test]
fn a_day_gets_an_event_when_it_changes_and_only_then() {
    let mut kafka = broker();
    let lake = Lake::new();
    let mut seen = 0;
    lake.replay(
        &Upload::new(1).hours(0..1).bytes(),
        &["--source-uuid", &source_uuid(1)],
    )
    .exits(0);
    let _consumer = kafka.consume(&lake, &EVENTS);
    let latest = Upload::new(3).hours(20..30);
    let superseded = Upload::new(2).hours(22..26);
    for (request, upload, days) in [
        ("new", &latest, &["2026-05-30", "2026-05-31"][..]),
        ("repeated", &latest, &[]),
        ("late", &superseded, &[]),
    ] {
        kafka.announce(request, upload.bytes());
        kafka.expect_success(request);
        assert_eq!(days_since(&kafka, &lake, &mut seen), days, "{request}");
    }
    lake.run(&["forget", "--manifest", &manifest_uuid(1), EVENTS[0], EVENTS[1]])
        .exits(0);
    assert_eq!(days_since(&kafka, &lake, &mut seen), ["2026-05-30"]);
    assert_eq!(
        kafka.messages("days").pop().unwrap(),
        json!({"org_id": "1", "source_uuid": source_uuid(1), "cluster_id": "cluster-a", "day": "2026-05-30"})
    );
}

#[test]
fn a_writer_that_stops_half_way_still_causes_an_event() {
    let kafka = broker();
    let lake = Lake::new();
    // A file in place of the second table's folder stops the writer after its note.
    let obstacle = lake.root().join(
        "org1/openshift/parquet/openshift_pod_usage_line_items_daily/source=".to_owned() + &source_uuid(1),
    );
    std::fs::create_dir_all(obstacle.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("absent", &obstacle).unwrap();
    let payload = Upload::new(1).hours(0..1).bytes();
    let source = source_uuid(1);
    lake.replay(&payload, &["--source-uuid", &source, EVENTS[0], EVENTS[1]])
        .exits(3);
    std::fs::remove_file(obstacle).unwrap();
    // Another writer, which knows of no events, finishes the day.
    lake.accept(&payload);

    let _consumer = kafka.consume(&lake, &EVENTS);
    eventually("the event is sent", || !kafka.messages("days").is_empty());
    assert_eq!(kafka.messages("days")[0]["day"], "2026-05-30");
    assert_ne!(
        lake.keys_with("/outbox/events/").len(),
        0,
        "the first writer might still write"
    );
}

#[test]
fn a_bill_causes_events_for_its_clusters_and_none_for_its_account() {
    let kafka = broker();
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(48..72).bytes());
    import_bill(&lake, &EVENTS);
    let _consumer = kafka.consume(&lake, &EVENTS);
    assert_eq!(days_since(&kafka, &lake, &mut 0), ["2026-06-01"]);
    assert!(
        kafka
            .messages("days")
            .iter()
            .all(|event| event["cluster_id"] == "cluster-a")
    );
}
