//! What commands ask of a bucket, and what they store there. `benches/count` starts MinIO and runs this.

#[path = "support/clusters.rs"]
mod clusters;
#[path = "support/slow_store.rs"]
mod slow_store;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::io::read_to_string;

use bytes::Bytes;
use clusters::{command, day_so_far, replay, run};
use flate2::read::GzDecoder;
use serde_json::Value;
use slow_store::SlowStore;
use support::days::SUMMARY;
use support::lake::{Lake, Ran};

const CLUSTERS: usize = 200;
const HISTORY_DAYS: u32 = 60;
const UPLOAD_HOURS: [usize; 4] = [6, 12, 18, 24];
const MODEL: &str = r#"{"supplementary": {"cpu_core_usage_per_hour": 0.05}}"#;

/// Runs a command through the proxy, prints what it cost, and returns its JSON.
fn measure(what: &str, lake: &Lake, arguments: &[&str]) -> Value {
    let store = SlowStore::start();
    let mut command = command(lake, &[arguments, &["--json"]].concat());
    let answer = Ran::of(command.env("AWS_ENDPOINT_URL", &store.url))
        .exits(0)
        .json();
    print!(
        "{what}: {} requests, {} in series",
        store.requests(),
        store.in_series()
    );
    if let Some(objects) = answer["objects"].as_array() {
        let summaries = objects
            .iter()
            .filter(|object| object["key"].to_string().contains(SUMMARY));
        print!(", {} summaries written", summaries.count());
    }
    println!();
    answer
}

fn tables(lake: &Lake) -> BTreeMap<String, Bytes> {
    let mut objects = lake.objects().0;
    objects.retain(|key, _| key.contains("/parquet/"));
    objects
}

/// Compares the tables with those of a folder that got all its inputs before the bill, and so matched it once.
fn check(lake: &Lake, payloads: &[String], model: Option<&str>, bill: Option<&str>) {
    let reference = Lake::new();
    if let Some(model) = model {
        run(&reference, &["cost-model", "set", model]);
    }
    replay(&reference, payloads, &[]);
    if let Some(bill) = bill {
        run(&reference, &["bill", "import", bill]);
    }
    assert!(tables(lake) == tables(&reference), "the tables differ");
}

fn write(lake: &Lake, content: &str) -> String {
    lake.path(&lake.file(content)).display().to_string()
}

/// A line for each node and volume, tagged as pods of every cluster are labelled, and a database that all share.
fn bill_of(lake: &Lake, payloads: &[String]) -> String {
    let mut resources = BTreeSet::new();
    for payload in payloads {
        let mut archive = tar::Archive::new(GzDecoder::new(std::fs::File::open(payload).unwrap()));
        for file in archive.entries().unwrap() {
            let text = read_to_string(file.unwrap()).unwrap();
            let ids = text
                .split(',')
                .filter(|cell| cell.starts_with("i-0") || cell.starts_with("vol-"));
            resources.extend(ids.map(str::to_owned));
        }
    }
    let mut csv =
        "bill/PayerAccountId,bill/BillingPeriodStartDate,lineItem/LineItemType,lineItem/UsageStartDate,\
        lineItem/ResourceId,lineItem/CurrencyCode,lineItem/UnblendedCost,resourceTags/user:environment\n"
            .to_owned();
    for resource in resources.iter().map(String::as_str).chain(["database"]) {
        csv += &format!(
            "111122223333,2026-01-01T00:00:00Z,Usage,2026-01-01T00:00:00Z,{resource},USD,7.31,prod\n"
        );
    }
    write(lake, &csv)
}

fn mornings(lake: &Lake, clusters: usize) -> Vec<String> {
    let payloads: Vec<String> = (0..clusters)
        .map(|cluster| day_so_far(lake, cluster, 1, 12))
        .collect();
    replay(lake, &payloads, &[]);
    payloads
}

fn many_clusters() {
    let lake = Lake::on_minio();
    let mut payloads = mornings(&lake, CLUSTERS);
    let status = |what: &str| {
        let status = measure(what, &lake, &["status"]);
        assert_eq!(status["sources"].as_array().unwrap().len(), CLUSTERS);
        assert!(!status.to_string().contains("not_applied"));
    };
    status("status of 200 clusters");
    payloads.push(day_so_far(&lake, 0, 1, 18));
    measure(
        "an upload beside them",
        &lake,
        &["replay", payloads.last().unwrap()],
    );

    let bill = bill_of(&lake, &payloads);
    run(&lake, &["bill", "import", &bill]);
    payloads.push(day_so_far(&lake, 1, 1, 18));
    measure(
        "the same with a bill",
        &lake,
        &["replay", payloads.last().unwrap()],
    );
    status("status with a bill");
    check(&lake, &payloads, None, Some(&bill));
}

fn new_prices(clusters: usize) {
    let lake = Lake::on_minio();
    let payloads = mornings(&lake, clusters);
    let bill = bill_of(&lake, &payloads);
    let model = write(&lake, MODEL);
    run(&lake, &["bill", "import", &bill]);
    let what = format!("cost-model set with a bill and {clusters} clusters");
    measure(&what, &lake, &["cost-model", "set", &model]);
    check(&lake, &payloads, Some(&model), Some(&bill));
}

fn long_history() {
    let lake = Lake::on_minio();
    let mut payloads = Vec::new();
    for day in 1..=HISTORY_DAYS {
        payloads.extend(UPLOAD_HOURS.map(|hours| day_so_far(&lake, 0, day, hours)));
    }
    replay(&lake, &payloads, &[]);
    let whole = measure("status of 60 days", &lake, &["status"]);
    let part = measure(
        "status --from its last two",
        &lake,
        &["status", "--from", "2026-02-28"],
    );
    let days_of = |status: &Value| status["sources"][0]["days"].as_array().unwrap().clone();
    assert!(days_of(&part).len() == 2 * 6 && days_of(&whole).ends_with(&days_of(&part)));
    assert_eq!(
        part["sources"][0]["last_upload"],
        whole["sources"][0]["last_upload"]
    );
}

fn stored_bytes(pods: &str) {
    let mut archives = Vec::new();
    for options in [&[][..], &["--compress-csv-archive"]] {
        let lake = Lake::new();
        for hours in UPLOAD_HOURS.map(|hours| hours.to_string()) {
            run(
                &lake,
                &["generate", "--out", "payload", "--pods", pods, "--hours", &hours],
            );
            replay(&lake, &["payload".to_owned()], options);
        }
        let objects = lake.everything();
        let under = |part: &'static str| objects.iter().filter(move |(key, _)| key.contains(part));
        let bytes_under = |part| under(part).map(|(_, bytes)| bytes.len()).sum::<usize>() as f64;
        let of_tables = bytes_under("/parquet/");
        println!(
            "{pods} pods {options:?}: {:.1} bytes for each byte of table, {:.1} of them the archive",
            bytes_under("") / of_tables,
            bytes_under("/csv/") / of_tables
        );
        let texts = under("/csv/").map(|(key, bytes)| match key.strip_suffix(".gz") {
            Some(plain) => (
                plain.to_owned(),
                read_to_string(GzDecoder::new(&bytes[..])).unwrap(),
            ),
            None => (key.clone(), read_to_string(&bytes[..]).unwrap()),
        });
        archives.push((texts.collect::<BTreeMap<_, _>>(), tables(&lake)));
    }
    assert!(
        archives[0] == archives[1],
        "compression changed the archive or the tables"
    );
}

fn main() {
    if std::env::var_os("OCP_USAGE_TEST_S3").is_none() {
        return println!("the request benchmark was not run: benches/count starts its server");
    }
    many_clusters();
    for clusters in [5, 10, 20] {
        new_prices(clusters);
    }
    long_history();
    for pods in ["500", "5000"] {
        stored_bytes(pods);
    }
}
