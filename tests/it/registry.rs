//! Which clusters are accepted, and as which source.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde_json::Value;

use crate::support::downloads::Answer;
use crate::support::kafka::Kafka;
use crate::support::koku::source_uuid;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, marks};

fn entry(number: u32, org: &str, cluster: &str, alias: &str) -> String {
    let uuid = source_uuid(number);
    format!(
        "[[source]]\norg_id = {org}\ncluster_id = '{cluster}'\nsource_uuid = '{uuid}'\nalias = '{alias}'\n"
    )
}

pub fn alias_of(lake: &Lake, org: &str, number: u32) -> Value {
    let record = &lake.everything()[&format!("_ocp-usage/sources/org{org}/{}.json", source_uuid(number))];
    serde_json::from_slice::<Value>(record).unwrap()["alias"].take()
}

fn everything_of(lake: &Lake, org: &str) -> BTreeMap<String, Bytes> {
    lake.everything()
        .into_iter()
        .filter(|(key, _)| key.contains(&format!("org{org}/")))
        .collect()
}

/// Organisation 1 owns `cluster-a`. Organisation 2 claims it, first unregistered if `register_second`
/// is given, and its payload would win every hour.
pub fn assert_organisations_stay_apart(lake: &Lake, options: &[&str], register_second: Option<&dyn Fn()>) {
    let mut kafka = Kafka::mock();
    let consumer = kafka.consume(lake, options);
    kafka.announce("owner", Upload::new(1).hours(0..6).bytes());
    kafka.expect_success("owner");
    let before = everything_of(lake, "1");
    assert_eq!(lake.marks(), marks([(0..6, 1)]));

    // The same request id and manifest too.
    let claim = Upload::new(9)
        .hours(0..6)
        .with("uuid", Upload::new(1).manifest["uuid"].clone())
        .bytes();
    kafka.announce_as("owner", "2", claim, &[Answer::Whole]);
    kafka.await_lag(0);
    if let Some(register_second) = register_second {
        assert_eq!(everything_of(lake, "2").len(), 0);
        assert_eq!(everything_of(lake, "1"), before);
        assert_eq!(consumer.metric("payloads_total{outcome=\"unregistered\"}"), 1.0);
        let retry = [&["retry"], options].concat();
        lake.run(&retry)
            .exits(1)
            .complains("organisation 2 has no source for cluster cluster-a");
        register_second();
        lake.run(&retry).exits(0);
    }
    assert_eq!(kafka.reply_counts()["owner"], 2);
    kafka.expect_only_successes();
    assert_eq!(everything_of(lake, "1"), before);
    assert_eq!(lake.marks(), marks([(0..6, 1), (0..6, 9)]));
    assert_eq!(lake.keys_with("/parked/"), [""; 0]);
}

#[test]
fn without_a_registry_another_organisations_claim_changes_nothing() {
    assert_organisations_stay_apart(&Lake::new(), &[], None);
}

#[test]
fn with_a_sources_file_another_organisations_claim_changes_nothing() {
    let lake = Lake::new();
    let first = entry(1, "1", "cluster-a", "First");
    let file = lake.file(&first);
    let register = || {
        std::fs::write(
            lake.path(&file),
            first.clone() + &entry(2, "2", "cluster-a", "Second"),
        )
        .unwrap()
    };
    assert_organisations_stay_apart(&lake, &["--sources-file", &file], Some(&register));
    assert_eq!(
        [alias_of(&lake, "1", 1), alias_of(&lake, "2", 2)],
        ["First", "Second"]
    );
}

#[test]
fn a_running_consumer_follows_the_file_and_outlives_a_broken_edit() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let file = lake.file("");
    let consumer = kafka.consume(&lake, &["--sources-file", &file]);
    consumer.await_log("consuming");
    let versions = [
        entry(1, "1", "cluster-a", "Old"),
        entry(1, "1", "cluster-a", "New"),
        "[[sour".to_owned(),
    ];
    for (number, (text, alias)) in (1..).zip(versions.iter().zip(["Old", "New", "New"])) {
        std::fs::write(lake.path(&file), text).unwrap();
        kafka.announce(
            &number.to_string(),
            Upload::new(number).hours([24 * i64::from(number)]).bytes(),
        );
        kafka.expect_success(&number.to_string());
        assert_eq!(alias_of(&lake, "1", 1), alias);
    }
    consumer.await_log("its last sound content holds");
    assert_eq!(lake.marks(), [(24, 1), (48, 2), (72, 3)]);
    let summaries = lake.objects().rows("reporting_ocpusagelineitem_daily_summary");
    let aliases: BTreeSet<_> = summaries
        .iter()
        .map(|row| row["cluster_alias"].as_str().unwrap())
        .collect();
    assert_eq!(aliases, ["New"].into(), "the first day is renamed too");
    lake.run(&["verify"]).exits(0);
}

#[test]
fn replay_parks_an_unknown_cluster_and_refuses_a_second_source() {
    let lake = Lake::new();
    let payload = Upload::new(1).hours(0..2).bytes();
    let empty = lake.file("");
    let listed = lake.file(entry(1, "1", "cluster-a", "A"));
    lake.replay(&payload, &["--sources-file", &empty])
        .exits(1)
        .complains("has no source");
    assert_eq!(lake.status()["unpublished"][0]["state"], "unregistered");
    lake.run(&["retry"]).exits(1).complains("give --sources-file");
    lake.run(&["retry", "--sources-file", &listed])
        .exits(0)
        .says(&source_uuid(1));
    lake.replay(
        &payload,
        &["--sources-file", &listed, "--source-uuid", &source_uuid(2)],
    )
    .exits(2);
    let moved = lake.file(entry(2, "1", "cluster-a", "A"));
    lake.replay(&payload, &["--sources-file", &moved])
        .exits(2)
        .complains("belong to each other");
    assert_eq!(lake.marks(), marks([(0..2, 1)]));
}

#[test]
fn a_mistake_in_the_file_is_named_at_the_start() {
    let lake = Lake::new();
    let sound = entry(1, "1", "a", "A");
    for (text, cause) in [
        (sound.clone() + "alais = 'x'", "line 6: unknown field `alais`"),
        (
            sound.clone() + &entry(2, "1", "a", "B"),
            "cluster a of organisation 1 is listed twice",
        ),
        (
            sound.clone() + &entry(1, "2", "b", "B"),
            "000000000001 is listed twice",
        ),
        (sound.clone() + "schema = '../acct1'", "schema"),
        (entry(1, "'a/b'", "a", "A"), "organisation id"),
    ] {
        lake.replay(b"", &["--sources-file", &lake.file(text)])
            .exits(2)
            .complains(cause);
    }
    lake.replay(b"", &["--sources-file", "absent.toml"])
        .exits(2)
        .complains("absent.toml");
}
