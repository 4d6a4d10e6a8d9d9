//! The real binary between real Kafka and real MinIO.

use std::time::{Duration, Instant};

use object_store::ObjectStoreExt;
use object_store::signer::Signer;

use crate::support::downloads::Answer;
use crate::support::kafka::Kafka;
use crate::support::lake::{Lake, Ran, minio};
use crate::support::payloads::{Upload, manifest_uuid, marks};
use crate::support::{block_on, eventually, unique};

fn presigned(payload: Vec<u8>) -> String {
    let store = minio();
    let path = unique("uploads/payload").into();
    block_on(async {
        store.put(&path, payload.into()).await.unwrap();
        store
            .signed_url(reqwest::Method::GET, &path, Duration::from_secs(3600))
            .await
            .unwrap()
            .to_string()
    })
}

#[test]
#[ignore = "needs kafka minio"]
fn payloads_among_other_services_messages_become_parquet_with_one_reply_each() {
    let mut kafka = Kafka::real(4);
    let lake = Lake::on_minio();
    let reference = Lake::new();
    let mut files = reference.generate(&["--pods", "60", "--hours", "30", "--split", "3"]);
    for hours in ["6", "12", "40"] {
        files.extend(reference.generate(&["--pods", "60", "--hours", hours]));
    }
    files.extend(reference.generate(&["--pods", "30", "--seed", "2", "--legacy"]));
    let mut consumer = kafka.consume(&lake, &[]);
    for file in &files {
        reference.run(&["replay", file]).exits(0);
        let url = presigned(std::fs::read(reference.path(file)).unwrap());
        kafka.send(
            Some("advisor"),
            Kafka::message("not-ours", "1", &url).to_string().as_bytes(),
        );
        kafka.send(
            Some("hccm"),
            Kafka::message(file, "1", &url).to_string().as_bytes(),
        );
        kafka.send(Some("compliance"), b"\x00\x01 binary");
    }
    kafka.await_lag(0);
    consumer.terminate();
    for file in &files {
        kafka.expect_success(file);
    }
    assert_eq!(
        kafka.reply_counts(),
        files.iter().map(|file| (file.clone(), 1)).collect()
    );
    assert_eq!(lake.objects().tables(), reference.objects().tables());
    assert_eq!(lake.keys_with("/csv/"), reference.keys_with("/csv/"));
    assert!(!consumer.log().contains("X-Amz"));
    lake.run(&["verify"]).exits(0);
}

#[test]
#[ignore = "needs kafka minio"]
fn a_download_that_outlasts_the_poll_interval_costs_no_rebalance() {
    let mut kafka = Kafka::real(1);
    let lake = Lake::on_minio();
    let url = kafka.announce_as("slow", "1", Upload::new(1).hours(0..6).bytes(), &[Answer::Stall]);
    let settings = [
        "--kafka",
        "max.poll.interval.ms=5000",
        "--kafka",
        "session.timeout.ms=5000",
        "--kafka",
        "heartbeat.interval.ms=500",
    ];
    let consumer = kafka.consume(&lake, &[&settings[..], &["--max-held", "1"]].concat());
    eventually("the download starts", || kafka.downloads.requests(&url) == 1);
    let start = Instant::now();
    eventually("two poll intervals have passed", || {
        start.elapsed() > Duration::from_secs(10)
    });
    kafka.downloads.change(&url, Answer::Whole);
    kafka.expect_success("slow");
    kafka.await_lag(0);
    assert_eq!(
        (
            kafka.downloads.requests(&url),
            consumer.log().matches("partitions assigned").count()
        ),
        (1, 1)
    );
}

#[test]
#[ignore = "needs minio"]
fn the_operating_commands_work_on_a_bucket() {
    let lake = Lake::on_minio();
    lake.run(&["status"]).exits(2).complains("there is no lake");
    // Its archived CSV takes several parts.
    let large = Upload::new(1).hours((48..72).cycle().take(48_000));
    lake.accept(&large.bytes());
    assert_eq!(lake.everything()[&lake.keys_with("/csv/")[0]], large.files[0].1);
    lake.accept(&Upload::new(2).hours(40..50).bytes());
    lake.replay(&Upload::new(3).hours(70..80).bytes(), &["--max-days", "1"])
        .exits(1);
    let forget = ["forget", "--manifest", &manifest_uuid(1)];
    let rebuild = ["rebuild", "--effective-usage", "max"];
    for command in [
        &["retry"][..],
        &forget,
        &["prune", "--before", "2026-06"],
        &rebuild,
        &["verify"],
    ] {
        lake.run(command).exits(0);
    }
    assert_eq!(lake.marks(), marks([(48..50, 2), (70..80, 3)]));

    let emptied = format!(
        "{}/{}",
        &lake.location()["s3://lake/".len()..],
        lake.keys_with("line_items/")[0]
    );
    block_on(minio().put(
        &object_store::path::Path::parse(emptied).unwrap(),
        Vec::new().into(),
    ))
    .unwrap();
    lake.run(&["verify", "--repair"]).exits(0).says("1 repaired");
}

#[test]
#[ignore = "needs minio"]
fn a_wrong_key_or_bucket_is_named_and_the_key_is_not() {
    let lake = Lake::on_minio();
    let denied = Ran::of(lake.command(&["status"]).env("AWS_ACCESS_KEY_ID", "WRONGKEY"))
        .exits(3)
        .complains("InvalidAccessKeyId");
    assert!(!denied.stderr.contains("WRONGKEY"));
    lake.run(&["status", "--lake", "s3://absent"])
        .exits(3)
        .complains("NoSuchBucket");
}
