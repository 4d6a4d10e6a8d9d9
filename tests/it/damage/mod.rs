//! Damage never spreads: the tables stay, the object is named, and replaying the payload heals it.

mod backup;
mod upgrade;

use std::path::PathBuf;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::lake::{Lake, Ran};
use crate::support::payloads::{Upload, manifest_uuid, marks};
use crate::support::tables::PODS;

const SUMMARY: &str = "reporting_ocpusagelineitem_daily_summary";

#[derive(Debug, Clone, Copy)]
enum Harm {
    Lost,
    CutShort,
    BitFlipped,
}

const HARMS: [Harm; 3] = [Harm::Lost, Harm::CutShort, Harm::BitFlipped];

impl Harm {
    fn befall(self, lake: &Lake, key: &str) {
        let path = lake.root().join(key);
        let mut bytes = std::fs::read(&path).unwrap();
        std::fs::remove_file(&path).unwrap();
        match self {
            Self::Lost => return,
            Self::CutShort => bytes.truncate(bytes.len() / 2),
            // In a name if there is one, so that the file still decodes.
            Self::BitFlipped => {
                let name = bytes
                    .windows(4)
                    .position(|part| part == b"shop" || part == b"er-a");
                let place = name.map_or(bytes.len() / 2, |start| start + 3);
                bytes[place] ^= 2;
            }
        }
        std::fs::write(path, bytes).unwrap();
    }
}

/// The first piece or document whose key has all these parts.
fn key_with(lake: &Lake, parts: &[&str]) -> String {
    let mut keys = lake.keys_with("_ocp-usage/").into_iter();
    let is_data = |key: &str| key.ends_with(".json") || key.ends_with(".parquet");
    keys.find(|key| is_data(key) && parts.iter().all(|part| key.contains(part)))
        .unwrap()
}

fn prices(rate: u32) -> Value {
    json!({"infrastructure": {"cluster_cost_per_hour": rate}})
}

fn cost_of(lake: &Lake, options: &[&str]) -> Value {
    let report = lake
        .run(&[&["report", "--format", "json"], options].concat())
        .exits(0)
        .json();
    report["total"]["costs"]["USD"]["after_distribution"].clone()
}

fn sample(name: &str) -> String {
    format!("{}/testdata/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Harms an object of the newer of two overlapping payloads, and tries every command that writes tables.
fn assert_stays_contained(parts: &[&str], harm: Harm) {
    let lake = Lake::new();
    let newer = Upload::new(2).hours(2..6).bytes();
    lake.accept(&Upload::new(1).hours(0..4).bytes());
    lake.accept(&newer);
    let sound = lake.objects().tables();
    let key = key_with(&lake, parts);
    harm.befall(&lake, &key);

    lake.run(&["verify"]).exits(1).says(&key);
    lake.run(&["verify", "--repair"]).exits(1).says(&key);
    lake.run(&["rebuild"]).exits(1).complains(&key);
    lake.set_model(&prices(1), &[]).exits(1).complains(&key);
    lake.run(&["status"]).exits(0);
    lake.run(&["prune", "--before", "2020-01"]);
    assert_eq!(lake.objects().tables(), sound, "{key} {harm:?}");

    lake.accept(&newer);
    lake.run(&["verify"]).exits(0);
    assert_eq!(lake.marks(), marks([(0..2, 1), (2..6, 2)]));
    assert_eq!(cost_of(&lake, &[]), "6");
}

#[test]
fn a_damaged_piece_changes_no_table() {
    for harm in HARMS {
        assert_stays_contained(&["/pieces/", &manifest_uuid(2)], harm);
    }
}

#[test]
fn a_damaged_receipt_changes_no_table() {
    for harm in HARMS {
        assert_stays_contained(&["/manifests/", &manifest_uuid(2)], harm);
    }
}

#[test]
fn a_damaged_source_record_changes_no_table() {
    for harm in HARMS {
        assert_stays_contained(&["/sources/"], harm);
    }
}

#[test]
fn a_manifest_whose_whole_folder_is_lost_keeps_its_tables() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..6).bytes());
    let folder = PathBuf::from(key_with(&lake, &["/manifests/"]))
        .parent()
        .unwrap()
        .to_owned();
    std::fs::remove_dir_all(lake.root().join(&folder)).unwrap();
    lake.run(&["verify", "--repair"])
        .exits(1)
        .says(folder.to_str().unwrap());
    lake.run(&["rebuild"]).exits(1);
    assert_eq!(lake.marks(), marks([(0..6, 1)]));
}

#[test]
fn a_manifest_with_a_corrupt_receipt_can_be_forgotten() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..4).bytes());
    lake.accept(&Upload::new(2).hours(2..30).bytes());
    Harm::CutShort.befall(&lake, &key_with(&lake, &["/manifests/", &manifest_uuid(2)]));
    lake.run(&["forget", "--manifest", &manifest_uuid(2)]).exits(0);
    assert_eq!(lake.marks(), marks([(0..4, 1)]));
    lake.run(&["verify"]).exits(0);
}

#[test]
fn a_lost_piece_holds_up_only_the_payloads_that_do_not_supersede_it() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..4).bytes());
    let key = key_with(&lake, &["/pieces/"]);
    Harm::Lost.befall(&lake, &key);
    lake.replay(&Upload::new(2).hours(4..6).bytes(), &[])
        .exits(1)
        .complains(&key);
    assert_eq!(lake.marks(), marks([(0..4, 1)]));
    lake.accept(&Upload::new(3).hours(0..5).bytes());
    assert_eq!(lake.marks(), marks([(0..5, 3), (5..6, 2)]));
}

#[test]
fn a_lake_that_loses_its_record_keeps_its_rule() {
    for harm in [Harm::Lost, Harm::CutShort] {
        let lake = Lake::new();
        let payload = Upload::new(1).hours(0..6).bytes();
        lake.replay(&payload, &["--effective-usage", "max"]).exits(0);
        let sound = lake.objects().tables();
        harm.befall(&lake, "_ocp-usage/lake.json");
        lake.run(&["status"]).exits(1).complains("_ocp-usage/lake.json");
        lake.accept(&payload).complains("_ocp-usage/lake.json");
        assert_eq!(lake.status()["effective_usage"], "max");
        assert_eq!(lake.objects().tables(), sound);
    }
}

#[test]
fn a_cluster_whose_record_is_damaged_keeps_its_one_source() {
    for harm in HARMS {
        let lake = Lake::new();
        lake.replay(
            &Upload::new(1).hours(0..4).bytes(),
            &["--source-uuid", &manifest_uuid(77)],
        )
        .exits(0);
        harm.befall(&lake, &key_with(&lake, &["/clusters/"]));
        lake.accept(&Upload::new(2).hours(0..6).bytes());
        assert_eq!(lake.marks(), marks([(0..6, 2)]), "{harm:?}");
    }
}

#[test]
fn a_damaged_setting_reprices_nothing() {
    for harm in HARMS {
        let lake = Lake::new();
        lake.accept(&Upload::new(1).hours(0..6).bytes());
        lake.set_model(&prices(1), &[]).exits(0);
        let sound = lake.objects().tables();
        let key = key_with(&lake, &["/settings/"]);
        harm.befall(&lake, &key);
        lake.run(&["summarize"]).exits(1).complains(&key);
        lake.run(&["verify", "--repair"]).exits(1).says(&key);
        assert_eq!(lake.objects().tables(), sound, "{harm:?}");
    }
}

#[test]
fn a_lost_bill_takes_no_cost_away_and_importing_it_again_heals_it() {
    let lake = Lake::new();
    let bill = sample("bills/aws.csv");
    lake.run(&["bill", "import", &bill]).exits(0);
    let sound = lake.objects().tables();
    let key = key_with(&lake, &["/cloud/index/bill."]);
    Harm::Lost.befall(&lake, &key);
    lake.run(&["rebuild"]).exits(1).complains(&key);
    lake.run(&["verify", "--repair"]).exits(1).says(&key);
    assert_eq!(lake.objects().tables(), sound);
    lake.run(&["bill", "import", &bill]).exits(0);
    lake.run(&["verify"]).exits(0);
}

#[test]
fn a_cluster_with_a_lost_piece_does_not_leave_its_share_of_a_bill_to_another() {
    let lake = Lake::new();
    for (number, cluster) in [(1, "cluster-a"), (2, "cluster-b")] {
        lake.accept(
            &Upload::new(number)
                .with("cluster_id", cluster)
                .hours(48..72)
                .bytes(),
        );
        lake.run(&["bill", "link", cluster, "azure:s"]).exits(0);
    }
    let bill = "SubscriptionId,BillingCurrency,Date,ResourceId,Cost,Tags\n\
                s,USD,2026-06-01,db,10,\"{\"\"openshift_project\"\": \"\"shop\"\"}\"\n";
    lake.run(&["bill", "import", &lake.file(bill)]).exits(0);
    let share = cost_of(&lake, &["--cluster", "cluster-b"]);
    assert_eq!(share, "5");
    let key = key_with(&lake, &["/pieces/", &manifest_uuid(1)]);
    Harm::Lost.befall(&lake, &key);
    lake.run(&["summarize", "--cluster", "cluster-b"])
        .exits(1)
        .complains(&key);
    assert_eq!(cost_of(&lake, &["--cluster", "cluster-b"]), share);
}

#[test]
fn one_damaged_day_stops_no_other_and_its_marker_outlives_six_hours() {
    let lake = Lake::new();
    let damaged = Upload::new(1).hours(0..30).bytes();
    lake.accept(&damaged);
    lake.accept(&Upload::new(2).with("cluster_id", "cluster-b").hours(0..6).bytes());
    lake.set_model(&prices(1), &[]).exits(0);
    let key = key_with(&lake, &["/pieces/2026-05-30/", &manifest_uuid(1)]);
    let piece = std::fs::read(lake.root().join(&key)).unwrap();
    Harm::CutShort.befall(&lake, &key);

    lake.set_model(&prices(10), &["--from", "all"])
        .exits(1)
        .complains(&key);
    assert_eq!(cost_of(&lake, &["--cluster", "cluster-b"]), "60");
    assert_eq!(cost_of(&lake, &["--cluster", "cluster-a"]), "84");

    backdate_markers(&lake);
    lake.run(&["summarize", "--cluster", "cluster-b"])
        .exits(0)
        .complains(&key);
    assert_eq!(lake.status()["pending_work"], 1);
    std::fs::write(lake.root().join(&key), piece).unwrap();
    lake.run(&["summarize", "--cluster", "cluster-b"]).exits(0);
    assert_eq!(cost_of(&lake, &["--cluster", "cluster-a"]), "300");
    assert_eq!(lake.status()["pending_work"], 0);
}

fn backdate_markers(lake: &Lake) {
    for key in lake.keys_with("/pending/") {
        let mut parts: Vec<&str> = key.split('.').collect();
        parts[1] = "1000000000";
        std::fs::rename(lake.root().join(&key), lake.root().join(parts.join("."))).unwrap();
    }
}

/// Leaves the marker of a command that was killed just now.
fn leave_marker(lake: &Lake, work: &Value) {
    let folder = lake.root().join("_ocp-usage/pending");
    std::fs::create_dir_all(&folder).unwrap();
    let name = format!("{:032}.{}.killed.json", 1, chrono::Utc::now().timestamp());
    std::fs::write(folder.join(name), work.to_string()).unwrap();
}

#[test]
fn a_replay_does_not_redo_the_interrupted_work_of_another_organisation() {
    for org_id in [json!("2"), Value::Null] {
        let lake = Lake::new();
        lake.replay(&Upload::new(1).hours(0..6).bytes(), &["--org-id", "2"])
            .exits(0);
        let summary = lake.root().join(&lake.keys_with(SUMMARY)[0]);
        std::fs::remove_file(&summary).unwrap();
        leave_marker(&lake, &json!({"work": "selection", "org_id": org_id}));

        lake.accept(&Upload::new(2).hours(0..6).bytes());
        assert!(!summary.exists());
        lake.replay(&Upload::new(3).hours(24..25).bytes(), &["--org-id", "2"])
            .exits(0);
        assert!(summary.exists());
    }
}

#[test]
fn a_prune_that_was_killed_after_its_floor_is_finished_with_its_bills() {
    let lake = Lake::new();
    lake.run(&["bill", "import", &sample("bills/aws.csv")]).exits(0);
    let floors = lake.root().join("_ocp-usage/org1/retractions");
    std::fs::create_dir_all(&floors).unwrap();
    std::fs::write(floors.join("before=2026-08"), "").unwrap();
    leave_marker(
        &lake,
        &json!({"work": "selection", "org_id": "1", "to": "2026-07-31"}),
    );

    lake.run(&["retry"]).exits(0);
    assert_eq!(lake.run(&["bill", "list", "--json"]).json()["bills"], json!([]));
    assert_eq!(lake.keys_with(".parquet"), [""; 0]);
}

/// Starts all the commands before it waits for any.
fn at_once(lake: &Lake, commands: &[Vec<&str>]) -> Vec<Ran> {
    let start = |arguments: &Vec<&str>| {
        lake.command(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let running: Vec<_> = commands.iter().map(start).collect();
    running
        .into_iter()
        .map(|child| child.wait_with_output().unwrap().into())
        .collect()
}

#[test]
fn markups_set_at_once_are_all_kept() {
    let lake = Lake::new();
    let months = ["2026-01", "2026-02", "2026-03", "2026-04", "2026-05", "2026-06"];
    lake.run(&["bill", "markup", "aws:1", "1"]).exits(0);
    let commands = months.map(|month| vec!["bill", "markup", "aws:1", "5", "--from", month]);
    for ran in at_once(&lake, &commands) {
        ran.exits(0);
    }
    let entries: Vec<Value> = lake
        .everything()
        .iter()
        .filter(|(key, _)| key.contains("/settings/") && key.ends_with(".json"))
        .map(|(_, entry)| serde_json::from_slice(entry).unwrap())
        .collect();
    let mut logged: Vec<&str> = entries
        .iter()
        .filter_map(|entry| entry["from"].as_str())
        .collect();
    logged.sort_unstable();
    assert_eq!(logged, months);
    assert!(
        entries
            .iter()
            .all(|entry| entry["time"].is_string() && entry["author"].is_string())
    );
}

#[test]
fn of_mappings_at_once_that_contradict_each_other_one_wins() {
    for _ in 0..3 {
        let lake = Lake::new();
        lake.run(&["labels", "reset"]).exits(0);
        let commands = ["a", "b", "c", "d", "e", "f"].map(|parent| vec!["labels", "map", parent, "app"]);
        let ran = at_once(&lake, &commands);
        assert_eq!(
            ran.iter()
                .filter(|ran| ran.stderr.contains("two parents"))
                .count(),
            5
        );
        assert_eq!(
            lake.run(&["labels", "list", "--json"]).json()["mappings"]
                .as_object()
                .unwrap()
                .len(),
            1
        );
        assert_eq!(lake.status()["pending_work"], 0);
    }
}
