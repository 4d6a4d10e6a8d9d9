//! A fleet's uploads through real Kafka, into MinIO behind a delay. `benches/fleet` starts the servers and runs this.

#[path = "support/clusters.rs"]
mod clusters;
#[allow(dead_code)]
#[path = "support/slow_store.rs"]
mod slow_store;
#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::time::Instant;

use clusters::{PODS, cluster_name, command, day_so_far, replay, run};
use slow_store::SlowStore;
use support::eventually;
use support::kafka::Kafka;
use support::lake::Lake;
use support::process::Process;
use support::services::minio_url;

const PARTITIONS: i32 = 16;
/// As `deploy/` runs it. The tests' short sweep interval and session are put back to the defaults.
const CONSUME: [&str; 6] = [
    "consume",
    "--compress-csv-archive",
    "--sweep-interval",
    "30s",
    "--kafka",
    "session.timeout.ms=45000",
];
const CHECKED_CLUSTERS: usize = 5;
const TICKS_PER_SECOND: f64 = 100.0;

fn cpu_seconds(consumer: &Process) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", consumer.process.id())).unwrap();
    let user_and_system = stat.split(' ').skip(13).take(2);
    user_and_system
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / TICKS_PER_SECOND
}

/// Announces the payloads, starts the consumers, and stops them once all are answered.
fn work_off(lake: &Lake, payloads: &[String], consumers: usize, endpoint: &str) -> String {
    let mut kafka = Kafka::real(PARTITIONS);
    for (number, payload) in payloads.iter().enumerate() {
        kafka.announce(&number.to_string(), std::fs::read(payload).unwrap());
    }
    let start = Instant::now();
    let mut running = Vec::new();
    for _ in 0..consumers {
        let mut consume = command(lake, &CONSUME);
        consume.env("AWS_ENDPOINT_URL", endpoint);
        running.push(kafka.consume_with(lake, consume));
    }
    for done in 1..=payloads.len() {
        eventually("the backlog shrinks", || kafka.replies().len() >= done);
    }
    eventually("each payload has a reply", || {
        kafka.reply_counts().len() == payloads.len()
    });
    let seconds = start.elapsed().as_secs_f64();
    kafka.expect_only_successes();

    let count = payloads.len() as f64;
    let cpu_millis = 1000.0 * running.iter().map(cpu_seconds).sum::<f64>() / count;
    let peak = running.iter().map(Process::peak_mebibytes).max().unwrap();
    for consumer in &mut running {
        consumer.terminate();
    }
    format!(
        "{seconds:.0} s, {:.1} payloads/s, {cpu_millis:.0} ms of CPU each, peak {peak} MiB",
        count / seconds
    )
}

/// Every cluster must have its rows, and some are compared with a folder that got their last payloads alone.
fn check(lake: &Lake, last_payloads: &[String], hours: usize) {
    let status = run(lake, &["status", "--json"]).json();
    let sources = status["sources"].as_array().unwrap();
    assert_eq!(sources.len(), last_payloads.len());
    for source in sources {
        let mut days = source["days"].as_array().unwrap().iter();
        let pods = days.find(|day| day["report"] == "pod_usage").unwrap();
        assert_eq!(pods["published"], PODS * hours);
        assert!(!source["gaps"].to_string().contains("not_"), "{source}");
    }
    let reference = Lake::new();
    replay(&reference, &last_payloads[..CHECKED_CLUSTERS], &[]);
    for cluster in (0..CHECKED_CLUSTERS).map(cluster_name) {
        let report = [
            "report",
            "--month",
            "2026-01",
            "--format",
            "csv",
            "--cluster",
            &cluster,
        ];
        assert_eq!(run(lake, &report).stdout, run(&reference, &report).stdout);
    }
}

fn main() {
    if std::env::var_os("OCP_USAGE_TEST_KAFKA").is_none() {
        return println!("the fleet benchmark was not run: benches/fleet starts its servers");
    }
    let fleet = std::env::var("FLEET_CLUSTERS").map_or(1000, |number| number.parse().unwrap());
    let lake = Lake::on_minio();
    let uploads = |hours| -> Vec<String> {
        (0..fleet)
            .map(|cluster| day_so_far(&lake, cluster, 1, hours))
            .collect()
    };

    let figures = work_off(&lake, &uploads(6), 1, &minio_url());
    println!("the first uploads of {fleet} clusters, without a delay: {figures}");
    for (consumers, hours) in [(1, 12), (2, 18)] {
        let payloads = uploads(hours);
        let store = SlowStore::start();
        let figures = work_off(&lake, &payloads, consumers, &store.url);
        let requests = store.requests() as f64 / fleet as f64;
        println!("{consumers} consumers, 30 ms for each request: {figures}, {requests:.0} requests each");
        check(&lake, &payloads, hours);
    }
}
