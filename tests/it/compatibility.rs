//! Lakes that released versions wrote. They are never regenerated; testdata/README.md says what they hold.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::lake::Lake;
use crate::support::server::Client;
use crate::support::tables::PODS;

fn testdata(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("testdata")
        .join(name)
        .display()
        .to_string()
}

pub fn lake_of_format_1() -> Lake {
    lake_of_format(1)
}

fn lake_of_format(format: u32) -> Lake {
    let lake = Lake::new();
    let file = std::fs::File::open(testdata(&format!("lake-format-{format}.tar.gz"))).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(file))
        .unpack(lake.root())
        .unwrap();
    lake
}

fn recorded_answer(format: u32, name: &str) -> String {
    std::fs::read_to_string(testdata(&format!("lake-format-{format}-answers/{name}"))).unwrap()
}

/// Asserts that the two are equal, except that objects in `actual` may have more fields.
fn assert_keeps(recorded: &Value, actual: &Value, place: &str) {
    match (recorded, actual) {
        (Value::Object(recorded), Value::Object(actual)) => {
            for (key, value) in recorded {
                let place = format!("{place}.{key}");
                let found = actual.get(key).unwrap_or_else(|| panic!("{place} is gone"));
                assert_keeps(value, found, &place);
            }
        }
        (Value::Array(recorded), Value::Array(actual)) => {
            assert_eq!(actual.len(), recorded.len(), "the length of {place}");
            for (index, value) in recorded.iter().enumerate() {
                assert_keeps(value, &actual[index], &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(actual, recorded, "{place}"),
    }
}

#[test]
fn a_lake_of_format_1_gives_its_recorded_json_answers() {
    let lake = lake_of_format_1();
    for (name, arguments) in [
        ("status.json", &["status", "--json"][..]),
        ("bill-list.json", &["bill", "list", "--json"]),
    ] {
        let recorded = recorded_answer(1, name).parse().unwrap();
        assert_keeps(&recorded, &lake.run(arguments).exits(0).json(), name);
    }
}

#[test]
fn a_lake_of_format_1_gives_its_recorded_report_with_notes_on_three_more_gaps() {
    let mut expected: Value = recorded_answer(1, "report.json").parse().unwrap();
    expected["notes"].as_array_mut().unwrap().extend([
        json!(
            "These days are incomplete, because a part of a split payload has not arrived (`ocp-usage status --detail`): sample on 2026-06-02."
        ),
        json!(
            "Cloud cost is missing until the bill of aws:012345678901 is imported \
             (`ocp-usage bill import FILE`): sample on 2026-06-02."
        ),
        json!(
            "Out of date until `ocp-usage summarize` has applied a change of prices, settings, bills or usage: \
             sample on 2026-06-01 to 2026-06-02."
        ),
    ]);
    let report = lake_of_format_1().run(&["report", "--format", "json"]).exits(0);
    assert_keeps(&expected, &report.json(), "report.json");
}

#[test]
fn a_lake_of_format_1_gives_its_recorded_csv_reports() {
    let lake = lake_of_format_1();
    for (name, grouping) in [
        ("report-by-project.csv", "project"),
        ("report-by-node.csv", "node"),
        ("report-by-cluster.csv", "cluster"),
        ("report-by-day.csv", "day"),
        ("report-by-label.csv", "label:app"),
    ] {
        let report = lake
            .run(&["report", "--format", "csv", "--group-by", grouping])
            .exits(0);
        assert_eq!(report.stdout, recorded_answer(1, name), "{name}");
    }
}

#[test]
fn the_summaries_of_format_1_are_stale_and_not_damaged_until_summarize_corrects_them() {
    let lake = lake_of_format_1();
    let verification = || lake.run(&["verify", "--json"]).exits(0).json();
    let report = || lake.run(&["report", "--format", "csv"]).exits(0);
    let has_gpu_cost_by_team = || {
        let gpus = lake.summary().only("data_source", "GPU");
        gpus.0
            .iter()
            .any(|row| row["all_labels"].as_str().unwrap().contains("\"team\""))
    };
    assert_eq!(verification()["stale_summaries"], 2);
    assert_eq!(verification()["findings"], json!([]));
    lake.run(&["verify"]).says("stale").says("ocp-usage summarize");
    lake.run(&["status"]).exits(0).says("not_applied");
    report().complains("Out of date");
    assert!(!has_gpu_cost_by_team());

    lake.run(&["summarize"]).exits(0);
    assert_eq!(verification()["stale_summaries"], 0);
    assert!(!report().stderr.contains("Out of date"));
    assert!(has_gpu_cost_by_team());
    // Nothing in this lake was priced wrongly, so each project's cost stays.
    assert_eq!(report().stdout, recorded_answer(1, "report-by-project.csv"));
}

#[test]
fn a_repair_corrects_the_summaries_of_format_1_too() {
    let lake = lake_of_format_1();
    lake.run(&["verify", "--repair"]).exits(0).says("2 repaired");
    lake.run(&["summarize", "--json"]).exits(0).changes(0);
}

#[test]
fn a_lake_of_format_1_opens_takes_more_and_verifies() {
    let lake = lake_of_format_1();
    lake.run(&["verify"]).exits(0);
    lake.run(&["summarize"]).exits(0);
    let stored = lake.objects().tables();
    let status = lake.status();
    assert_eq!(status["effective_usage"], "max");
    assert_eq!(status["unpublished"][0]["state"], "rejected");
    assert_eq!(
        status["sources"][0]["incomplete_manifests"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        status["sources"][0]["rows"],
        json!({"read": 1944, "published": 1198, "superseded": 38, "rejected": 0, "forgotten": 480, "expired": 228})
    );

    let bill = || lake.run(&["bill", "show", "--json"]).exits(0).json()["bills"][0].take();
    assert_eq!([&bill()["total"], &bill()["matched"]], ["13.54", "5.04"]);

    // What was forgotten or expired stays so, and what was there is recognised.
    lake.run(&[
        "replay",
        &testdata("payloads/morning.tar.gz"),
        &testdata("payloads/legacy.tar.gz"),
        &testdata("payloads/day.tar.gz"),
    ])
    .exits(0);
    lake.run(&["rebuild"]).exits(0);
    assert_eq!(lake.objects().tables(), stored);

    // The missing half completes its manifest, and merges with the stored half.
    let before = lake.objects().rows(PODS).len();
    lake.run(&["replay", &testdata("payloads/split.1.tar.gz")])
        .exits(0);
    assert_eq!(lake.objects().rows(PODS).len(), before + 12 * 20);
    assert_eq!(lake.status()["sources"][0]["incomplete_manifests"], json!([]));

    // A reissue without the cluster's node replaces the stored bill.
    lake.run(&["bill", "import", &testdata("bills/aws.csv")])
        .exits(0)
        .says("replaced");
    assert_eq!([&bill()["total"], &bill()["matched"]], ["13.54", "0"]);
    lake.run(&["verify"]).exits(0);
}

#[test]
fn a_month_closed_on_an_earlier_releases_summaries_stays_when_they_are_computed_again() {
    let lake = lake_of_format_1();
    let reason = "the summaries are those of the last release";
    lake.run(&["month", "close", "2026-06", "--accept", reason])
        .exits(0);
    let statements = || {
        let command = ["statement", "--month", "2026-06", "--json"];
        lake.run(&command).exits(0).json()
    };
    let closed = statements();
    assert_eq!(closed["closed"], true);
    assert_ne!(closed["total"], "0.00");

    lake.run(&["summarize"]).exits(0);
    lake.run(&["verify"]).exits(0);
    assert_eq!(statements(), closed);
}

fn assert_closed_months_of_format_2(lake: &Lake) {
    for month in ["2026-05", "2026-06"] {
        let name = format!("statement-{month}.json");
        let statements = lake.run(&["statement", "--month", month, "--json"]).exits(0);
        assert_keeps(
            &recorded_answer(2, &name).parse().unwrap(),
            &statements.json(),
            &name,
        );
    }
}

#[test]
fn a_lake_of_format_2_gives_its_recorded_answers() {
    let lake = lake_of_format(2);
    for (name, arguments) in [
        ("status.json", &["status", "--json"][..]),
        ("bill-list.json", &["bill", "list", "--json"]),
        ("grant-list.json", &["grant", "list", "--json"]),
    ] {
        let recorded = recorded_answer(2, name).parse().unwrap();
        assert_keeps(&recorded, &lake.run(arguments).exits(0).json(), name);
    }
    let by_team = [
        "report",
        "--month",
        "2026-06",
        "--group-by",
        "team,project",
        "--format",
        "csv",
    ];
    assert_eq!(
        lake.run(&by_team).exits(0).stdout,
        recorded_answer(2, "report-by-team.csv")
    );
    assert_closed_months_of_format_2(&lake);
}

#[test]
fn a_client_of_format_2_signs_in_and_sees_only_its_team() {
    let added: Value = recorded_answer(2, "client.json").parse().unwrap();
    let client = Client {
        id: added["client_id"].as_str().unwrap().to_owned(),
        secret: added["client_secret"].as_str().unwrap().to_owned(),
    };
    let lake = lake_of_format(2);
    let server = lake.serve(&[]);
    let report = server.read(&client, "/api/v1/report?month=2026-06&group_by=team");
    let rows = report["rows"].to_string();
    assert!(
        rows.contains("\"shop\"") && !rows.contains("\"search\""),
        "{rows}"
    );
}

#[test]
fn a_lake_of_format_2_takes_more_and_keeps_its_closed_months() {
    let lake = lake_of_format(2);
    lake.run(&["verify"]).exits(0);
    let before = lake.objects().rows(PODS).len();
    lake.run(&["replay", &testdata("payloads/split.1.tar.gz")])
        .exits(0);
    assert_eq!(lake.objects().rows(PODS).len(), before + 12 * 20);
    lake.run(&["rebuild"]).exits(0);
    lake.run(&["verify"]).exits(0);
    assert_closed_months_of_format_2(&lake);
}
