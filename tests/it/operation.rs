//! `status`, `verify`, `retry`, `forget`, `prune` and `rebuild`.

use serde_json::json;

use crate::support::lake::Lake;
use crate::support::payloads::{Upload, manifest_uuid, marks, pod_csv, pod_row};
use crate::support::tables::{PODS, PODS_DAILY, footer_value, sum};

#[track_caller]
fn assert_changes_nothing(lake: &Lake, arguments: &[&str]) -> serde_json::Value {
    let before = lake.everything();
    let result = lake.run(&[arguments, &["--dry-run", "--json"]].concat()).json();
    assert_eq!(lake.everything(), before);
    result
}

#[test]
fn status_shows_missing_hours_days_and_files() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours((0..6).chain(8..9)).bytes());
    lake.accept(&Upload::new(2).hours(72..96).node_hours(72..96).part(0));
    lake.run(&["status", "--detail"])
        .exits(0)
        .says("0-5,8  6-7,9-23")
        .says("No rows from 2026-05-31 to 2026-06-01")
        .says("waits for:\n    report.1.csv");
    let source = &lake.status()["sources"][0];
    assert_eq!(source["days"][0]["hours"], json!([0, 1, 2, 3, 4, 5, 8]));
    assert_eq!(source["days"][1]["missing_hours"], json!([]));
    assert_eq!(
        source["incomplete_manifests"],
        json!([{"manifest": manifest_uuid(2), "missing_files": ["report.1.csv"]}])
    );
    assert_eq!(
        lake.run(&["status", "--json", "--from", "2026-06-01"]).json()["sources"][0]["rows"]["read"],
        24
    );
    assert_eq!(
        lake.run(&["status", "--json", "--org-id", "2"]).json()["sources"],
        json!([])
    );
}

#[test]
fn commands_do_not_invent_a_lake_or_open_a_later_format() {
    let lake = Lake::new();
    for command in ["status", "verify", "retry", "rebuild"] {
        lake.run(&[command]).exits(2).complains("there is no lake");
    }
    assert!(!lake.root().exists());
    lake.accept(&Upload::new(1).bytes());
    std::fs::write(
        lake.root().join("_ocp-usage/lake.json"),
        r#"{"format_version": 99}"#,
    )
    .unwrap();
    lake.replay(&Upload::new(2).hours(0..1).bytes(), &[])
        .exits(2)
        .complains("format version 99");
}

#[test]
fn verify_finds_and_repairs_what_was_done_to_the_tables() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..100).bytes());
    let files = lake.keys_with(&format!("/{PODS}/"));
    let stale = lake.objects().0;
    lake.accept(&Upload::new(2).hours(0..2).bytes());
    let sound = lake.objects().tables();
    lake.run(&["verify"]).exits(0).says("100 hourly rows");

    let write = |key: &str, bytes: &[u8]| std::fs::write(lake.root().join(key), bytes).unwrap();
    write(&files[0], &stale[&files[0]]);
    std::fs::remove_file(lake.root().join(&files[1])).unwrap();
    write(&files[2], b"");
    let mut altered = stale[&files[3]].to_vec();
    let name = altered.windows(4).position(|bytes| bytes == b"shop").unwrap();
    altered[name + 1] = b't';
    write(&files[3], &altered);
    let unwanted = files[4].replace("day=03", "day=09");
    std::fs::create_dir(lake.root().join(&unwanted).parent().unwrap()).unwrap();
    write(&unwanted, &stale[&files[4]]);

    let found = assert_changes_nothing(&lake, &["verify", "--repair"]);
    let problems: Vec<&str> = found["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["problem"].as_str().unwrap())
        .collect();
    for (problem, expected) in problems.iter().zip([
        "out of date",
        "missing",
        "unreadable",
        "rows differ",
        "no received rows",
    ]) {
        assert!(problem.contains(expected), "{problems:?}");
    }
    assert_eq!(problems.len(), 5);
    lake.run(&["verify"]).exits(1);
    lake.run(&["verify", "--repair"]).exits(0).says("5 repaired");
    assert_eq!(lake.objects().tables(), sound);

    write(&files[0].replace("part-00000", "copy"), &stale[&files[0]]);
    lake.run(&["verify", "--repair"])
        .exits(1)
        .says("copy.parquet: it is no file of ours");
}

#[test]
fn a_lost_piece_is_reported_and_a_replay_restores_it() {
    let lake = Lake::new();
    let payload = Upload::new(1).hours(0..6).bytes();
    lake.accept(&payload);
    std::fs::remove_file(lake.root().join(&lake.keys_with("/pieces/")[0])).unwrap();
    lake.run(&["verify", "--repair"])
        .exits(1)
        .says("replay its payload");
    assert_eq!(lake.marks(), marks([(0..6, 1)]));
    lake.accept(&payload);
    lake.run(&["verify"]).exits(0);
}

#[test]
fn retry_publishes_a_payload_once_its_limit_is_raised() {
    let lake = Lake::new();
    lake.replay(&Upload::new(1).hours(0..48).bytes(), &["--max-days", "1"])
        .exits(1);
    lake.replay(b"junk", &[]).exits(1);
    lake.run(&["status"]).says("--max-days").says("not gzip");
    assert_eq!(
        assert_changes_nothing(&lake, &["retry"])["payloads"][0]["rows"]["published"],
        48
    );
    lake.run(&["retry"]).exits(1).complains("not gzip");
    assert_eq!(lake.marks(), marks([(0..48, 1)]));
    let junk = lake.status()["unpublished"][0]["id"].as_str().unwrap().to_owned();
    assert_changes_nothing(&lake, &["forget", "--payload", &junk]);
    lake.run(&["forget", "--payload", &junk]).exits(0);
    assert!(lake.keys_with("parked").is_empty());
    lake.run(&["retry", &junk])
        .exits(2)
        .complains("no payload is kept");
}

#[test]
fn forgetting_a_manifest_brings_back_what_it_superseded_for_good() {
    let lake = Lake::new();
    let mistake = Upload::new(2).hours(3..30).file("not a report").bytes();
    lake.accept(&Upload::new(1).hours(0..6).bytes());
    let before = lake.objects().tables();
    lake.accept(&mistake);
    let forget = ["forget", "--manifest", &manifest_uuid(2)];
    assert_eq!(assert_changes_nothing(&lake, &forget)["retracted"][0]["rows"], 27);
    lake.run(&forget).exits(0).says("Removed 27 rows on 2 days");
    assert_eq!(
        lake.replay(&mistake, &["--json"]).json()["payloads"][0]["rows"]["forgotten"],
        27
    );
    assert_eq!(lake.objects().tables(), before);
    assert!(
        lake.keys_with(&manifest_uuid(2))
            .iter()
            .all(|key| key.contains("/manifests/"))
    );
    let rows =
        json!({"read": 33, "published": 6, "superseded": 0, "rejected": 0, "forgotten": 27, "expired": 0});
    assert_eq!(lake.status()["sources"][0]["rows"], rows);

    lake.run(&["forget", "--manifest", &manifest_uuid(3)])
        .exits(2)
        .complains("no such manifest");
    lake.run(&[
        "forget",
        "--manifest",
        &manifest_uuid(3),
        "--cluster",
        "cluster-a",
    ])
    .exits(0);
    lake.accept(&Upload::new(3).hours(0..9).bytes());
    assert_eq!(lake.objects().tables(), before);
    lake.run(&["forget"]).exits(2);
}

#[test]
fn forgetting_a_source_frees_its_cluster() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..30).bytes());
    let source = lake.status()["sources"][0]["source_uuid"]
        .as_str()
        .unwrap()
        .to_owned();
    lake.run(&["forget", "--source", &source]).exits(0);
    lake.accept(&Upload::new(2).hours(0..6).bytes())
        .complains("forgotten");
    assert!(lake.objects().0.is_empty() && lake.keys_with("/pieces/").is_empty());
    lake.replay(
        &Upload::new(3).hours(0..6).bytes(),
        &["--source-uuid", &manifest_uuid(70)],
    )
    .exits(0);
    assert_eq!(lake.marks(), marks([(0..6, 3)]));
}

#[test]
fn prune_removes_whole_months_and_a_redelivery_revives_nothing() {
    let lake = Lake::new();
    let payload = Upload::new(1).hours(40..52).bytes();
    lake.accept(&payload);
    lake.accept(
        &Upload::new(2)
            .file(pod_csv([pod_row(0, "web", 2), pod_row(1, "web", "x")]))
            .bytes(),
    );
    lake.replay(&payload, &["--org-id", "2"]).exits(0);
    assert_eq!(
        assert_changes_nothing(&lake, &["prune", "--before", "2026-06"])["retracted"][0]["rows"],
        9
    );
    lake.run(&["prune", "--before", "2026-06"]).exits(0);
    lake.run(&["prune", "--months", "1000"]).exits(0);
    assert_eq!(
        lake.replay(&payload, &["--json"]).json()["payloads"][0]["rows"]["expired"],
        8
    );
    assert_eq!(lake.marks(), marks([(48..52, 1), (40..52, 1)]));
    lake.run(&["prune", "--before", "2026-06", "--all-orgs"]).exits(0);
    lake.replay(&payload, &["--org-id", "3"]).exits(0);
    assert_eq!(
        [
            lake.keys_with("2026-05"),
            lake.keys_with("month=05"),
            lake.keys_with("/kept/")
        ]
        .concat(),
        [""; 0]
    );
    lake.run(&["verify"]).exits(0);
    lake.run(&["prune", "--before", "9999-01"]).exits(2);
}

#[test]
fn prune_counts_months_back_from_the_current_one() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).bytes());
    let floor = || (chrono::Utc::now().date_naive() - chrono::Months::new(3)).to_string()[..7].to_owned();
    let before = floor();
    let result = assert_changes_nothing(&lake, &["prune", "--months", "3"]);
    let after = floor();
    assert!(
        result["retained_from"] == before || result["retained_from"] == after,
        "{result}"
    );
}

#[test]
fn rebuild_gives_the_tables_of_a_lake_that_always_had_the_other_rule() {
    let lake = Lake::new();
    let reference = Lake::new();
    for payload in [
        Upload::new(1).hours(0..30).node_hours(0..3).bytes(),
        Upload::new(80).hours(5..9).bytes(),
    ] {
        lake.accept(&payload);
        reference.replay(&payload, &["--effective-usage", "max"]).exits(0);
    }
    assert_changes_nothing(&lake, &["rebuild", "--effective-usage", "max"]);
    lake.run(&["rebuild", "--effective-usage", "max", "--cluster", "cluster-a"])
        .exits(2)
        .complains("whole lake");
    lake.run(&["rebuild", "--effective-usage", "max"]).exits(0);
    let objects = lake.objects();
    assert_eq!(objects.tables(), reference.objects().tables());
    assert_eq!(
        sum(&objects.rows(PODS_DAILY), "pod_effective_usage_cpu_core_seconds"),
        26.0 * 50.0 + 4.0 * 80.0
    );
    for key in objects.tables().keys() {
        assert_eq!(
            footer_value(objects.0[key].clone(), "ocp-usage.effective_usage").unwrap(),
            "max"
        );
    }
    assert_eq!(lake.status()["effective_usage"], "max");
    let rewritten = lake
        .run(&["rebuild", "--json", "--from", "2026-05-31"])
        .exits(0)
        .json();
    assert_eq!(
        rewritten["objects"].as_array().unwrap().len(),
        lake.keys_with("day=31").len()
    );
}
