//! The consumer when downloads, the store, the disk, the broker or the process itself fail.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use crate::support::downloads::Answer::{Cut, Stall, Status, Whole};
use crate::support::eventually;
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, marks};

/// Its CSV is larger than `FILE_LIMIT`, and its archive and the consumer's log are not.
fn large_upload() -> Vec<u8> {
    Upload::new(1).hours((0..24).cycle().take(4800)).bytes()
}

const FILE_LIMIT: &str = "ulimit -c 0; ulimit -S -f 512";

#[test]
fn downloads_that_fail_for_now_are_tried_again() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let scripts = [
        vec![Stall, Whole],
        vec![Cut, Cut, Whole],
        vec![Status(403), Status(403), Whole],
        vec![Status(500), Status(429), Whole],
    ];
    let mut urls = Vec::new();
    for (number, script) in (0u32..).zip(&scripts) {
        let payload = Upload::new(number).hours([number.into()]).bytes();
        urls.push(kafka.announce_as(&number.to_string(), "1", payload, script));
    }
    let _consumer = kafka.consume(&lake, &["--download-stall", "1s"]);
    for (number, (url, script)) in urls.iter().zip(&scripts).enumerate() {
        kafka.expect_success(&number.to_string());
        assert!(kafka.downloads.requests(url) >= script.len());
    }
    assert_eq!(lake.marks(), [(0, 0), (1, 1), (2, 2), (3, 3)]);
}

#[test]
fn a_download_is_given_up_when_its_url_has_expired_or_stays_forbidden() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let mut old = Kafka::message("old", "1", &kafka.downloads.serve(Vec::new(), &[Status(503)]));
    old["timestamp"] = (chrono::Utc::now() - chrono::TimeDelta::hours(25))
        .to_rfc3339()
        .into();
    kafka.send(Some("hccm"), old.to_string().as_bytes());
    let url = kafka.announce_as("forbidden", "1", Vec::new(), &[Status(403)]);
    let _consumer = kafka.consume(&lake, &["--forbidden-grace", "300ms"]);
    kafka.expect_failure("old", "expired");
    kafka.expect_failure("forbidden", "403");
    assert!(kafka.downloads.requests(&url) > 1);
    kafka.await_lag(0);
}

#[test]
fn a_store_outage_holds_the_offset_and_keeps_the_download() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    lake.accept(&Upload::new(1).bytes());
    std::fs::write(lake.root().join("org1"), "in the way").unwrap();
    kafka.announce_as(
        "held",
        "1",
        Upload::new(2).hours(0..6).bytes(),
        &[Whole, Status(404)],
    );
    let consumer = kafka.consume(&lake, &[]);
    eventually("it has failed twice", || {
        consumer.metric("retries_total{cause=\"store\"}") >= 2.0
    });
    assert_eq!((consumer.get("/readyz").0, consumer.get("/livez").0), (503, 200));
    assert_eq!((kafka.lag(), kafka.reply_counts().len()), (Some(1), 0));
    std::fs::remove_file(lake.root().join("org1")).unwrap();
    kafka.expect_success("held");
    assert_eq!(lake.marks(), marks([(0..6, 2)]));
    eventually("it is ready again", || consumer.get("/readyz").0 == 200);
}

/// A limit on file size fails writes as a full disk does, and can be lifted from outside.
#[test]
#[cfg(target_os = "linux")]
fn a_full_scratch_disk_holds_the_offset_until_there_is_room() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("large", large_upload());
    let consumer = kafka.consume_with(
        &lake,
        lake.command_after(&format!("trap '' XFSZ; {FILE_LIMIT}"), &["consume"]),
    );
    consumer.await_log("cannot use the scratch disk");
    assert_eq!(
        (consumer.get("/readyz").0, kafka.lag(), lake.marks().len()),
        (503, Some(1), 0)
    );
    assert!(
        Command::new("prlimit")
            .args(["--fsize=unlimited", "--pid", &consumer.process.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    kafka.expect_success("large");
    assert_eq!(lake.marks().len(), 4800);
}

/// Here the limit's signal kills the process, as running out of memory would.
#[test]
fn a_payload_that_keeps_killing_the_process_is_parked_and_scratch_is_cleaned() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("killer", large_upload());
    let start = |kafka: &Kafka| kafka.consume_with(&lake, lake.command_after(FILE_LIMIT, &["consume"]));
    for _ in 0..4 {
        assert!(start(&kafka).await_exit().signal().is_some());
        assert!(!lake.keys_with("ocp-usage-scratch").is_empty());
    }
    let mut survivor = start(&kafka);
    kafka.expect_failure("killer", "crashed its worker");
    assert_eq!(lake.status()["unpublished"][0]["state"], "parked");
    kafka.await_lag(0);
    assert_eq!(survivor.metric("payloads_total{outcome=\"parked\"}"), 1.0);
    survivor.terminate();
    assert_eq!(lake.keys_with("scratch"), [""; 0]);
    lake.run(&["retry"]).exits(0);
    assert_eq!(lake.marks().len(), 4800);
}

#[test]
fn an_offset_waits_for_its_reply_and_a_failed_commit_is_repeated() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce("one", Upload::new(1).hours(0..6).bytes());
    let mock = kafka.mock.as_ref().unwrap();
    mock.request_errors(
        RDKafkaApiKey::Produce,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_INVALID_RECORD; 1000],
    );
    mock.request_errors(
        RDKafkaApiKey::OffsetCommit,
        &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE; 3],
    );
    let consumer = kafka.consume(&lake, &[]);
    eventually("the reply has failed thrice", || {
        consumer.metric("retries_total{cause=\"reply\"}") >= 3.0
    });
    assert_eq!(kafka.lag(), Some(1));
    mock.clear_request_errors(RDKafkaApiKey::Produce);
    kafka.expect_success("one");
    kafka.await_lag(0);
}

#[test]
fn the_consumer_finishes_the_work_of_a_replay_that_failed() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    std::fs::create_dir(lake.root()).unwrap();
    std::fs::write(lake.root().join("org1"), "in the way").unwrap();
    lake.replay(&Upload::new(1).hours(0..6).bytes(), &["--no-csv-archive"])
        .exits(3);
    std::fs::remove_file(lake.root().join("org1")).unwrap();
    let _consumer = kafka.consume(&lake, &[]);
    eventually("both tables exist", || lake.keys_with("_line_items").len() == 2);
    assert_eq!(lake.marks(), marks([(0..6, 1)]));
}

#[test]
fn pending_work_that_keeps_killing_the_process_is_put_off_but_not_dropped() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    let payload = &lake.generate(&["--reports", "pod_usage", "--pods", "2000"])[0];
    std::fs::create_dir(lake.root()).unwrap();
    std::fs::write(lake.root().join("org1"), "in the way").unwrap();
    lake.run(&["replay", "--no-csv-archive", payload]).exits(3);
    std::fs::remove_file(lake.root().join("org1")).unwrap();
    for _ in 0..2 {
        let mut consumer = kafka.consume_with(&lake, lake.command_after(FILE_LIMIT, &["consume"]));
        assert!(consumer.await_exit().signal().is_some());
        assert!(!consumer.log().contains("putting off"));
    }
    let consumer = kafka.consume(&lake, &[]);
    consumer.await_log("putting off pending work");
    eventually("both tables exist", || lake.keys_with("_line_items").len() == 2);
}

#[test]
fn sigterm_ends_a_consumer_whose_broker_is_gone() {
    let kafka = Kafka::mock();
    let lake = Lake::new();
    kafka.announce_as("stalled", "1", large_upload(), &[Stall]);
    let mut consumer = kafka.consume(&lake, &[]);
    eventually("it holds the message", || consumer.metric("held_messages") == 1.0);
    kafka.mock.as_ref().unwrap().broker_down(1).unwrap();
    eventually("it is not ready", || consumer.get("/readyz").1.contains("Kafka"));
    consumer.terminate();
}
