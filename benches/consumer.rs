//! One consumer between real Kafka and MinIO. `benches/consume` starts the servers and runs this.

#[allow(dead_code)]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::time::Instant;

use support::downloads::Answer;
use support::kafka::Kafka;
use support::lake::Lake;
use support::process::http_get;
use support::{eventually, required_variable};

const CLUSTERS: usize = 100;
const UPLOADS_PER_CLUSTER: usize = 10;

/// MinIO's own count, which it refreshes every ten seconds.
fn store_requests() -> f64 {
    std::thread::sleep(std::time::Duration::from_secs(11));
    let (_, metrics) = http_get(
        required_variable("OCP_USAGE_TEST_S3").trim_start_matches("http://"),
        "/minio/v2/metrics/cluster",
    );
    let counters = metrics
        .lines()
        .filter(|line| line.starts_with("minio_s3_requests_total"));
    counters
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

/// The day so far, every six hours, as the operator sends it.
fn upload(lake: &Lake, cluster: usize, number: usize) -> Vec<u8> {
    let start = chrono::NaiveDate::from_ymd_opt(2026, 1, 1).unwrap() + chrono::Days::new(number as u64 / 4);
    let seed = cluster.to_string();
    let start = start.to_string();
    let hours = (6 + number % 4 * 6).to_string();
    std::fs::read(lake.path(
        &lake.generate(&[
            "--seed", &seed, "--start", &start, "--hours", &hours, "--pods", "50",
        ])[0],
    ))
    .unwrap()
}

/// Returns the milliseconds from each announcement to its reply.
fn one_by_one(kafka: &mut Kafka, name: &str, payloads: Vec<Vec<u8>>) -> Vec<i64> {
    let waits = payloads.into_iter().enumerate().map(|(index, payload)| {
        let (request, sent) = (format!("{name}-{index}"), chrono::Utc::now().timestamp_millis());
        kafka.announce(&request, payload);
        kafka.expect_success(&request);
        kafka.replies().last().unwrap().1 - sent
    });
    waits.collect()
}

fn percentiles(mut millis: Vec<i64>) -> String {
    millis.sort_unstable();
    format!(
        "median {} ms, 95th percentile {} ms",
        millis[millis.len() / 2],
        millis[millis.len() * 95 / 100]
    )
}

fn main() {
    if std::env::var_os("OCP_USAGE_TEST_KAFKA").is_none() {
        return println!("the consumer benchmark was not run: benches/consume starts its servers");
    }
    let (mut kafka, lake) = (Kafka::real(8), Lake::on_minio());
    let _consumer = kafka.consume(&lake, &["--sweep-interval", "1h"]);
    let day_of_uploads = |cluster, day: usize| {
        (0..4)
            .map(|number| upload(&lake, cluster, day * 4 + number))
            .collect::<Vec<_>>()
    };
    one_by_one(&mut kafka, "warm", day_of_uploads(CLUSTERS, 0));
    let requests_for_day = |kafka: &mut Kafka, day: usize| {
        let (payloads, before) = (day_of_uploads(CLUSTERS, day), store_requests());
        one_by_one(kafka, &format!("day{day}"), payloads);
        (store_requests() - before) / 4.0
    };
    let when_young = requests_for_day(&mut kafka, 1);

    let numbered =
        (0..UPLOADS_PER_CLUSTER).flat_map(|number| (0..CLUSTERS).map(move |cluster| (cluster, number)));
    let payloads: Vec<_> = numbered
        .map(|(cluster, number)| (cluster, upload(&lake, cluster, number)))
        .collect();
    let count = payloads.len();
    let answered = kafka.replies().len();
    let before = store_requests();
    let start = Instant::now();
    for (index, (cluster, payload)) in payloads.into_iter().enumerate() {
        kafka.announce_as(
            &index.to_string(),
            &(cluster % 10).to_string(),
            payload,
            &[Answer::Whole],
        );
    }
    for done in (100..=count).step_by(100) {
        eventually("the backlog shrinks", || kafka.replies().len() >= answered + done);
    }
    let seconds = start.elapsed().as_secs_f64();
    kafka.expect_only_successes();
    println!(
        "{count} uploads of {CLUSTERS} clusters in {seconds:.1} s: {:.1} payloads/s",
        count as f64 / seconds
    );
    println!(
        "store requests per payload in that backlog: {:.1}",
        (store_requests() - before) / count as f64
    );

    let later = (8..4 * 32)
        .map(|number| upload(&lake, CLUSTERS, number))
        .collect();
    println!(
        "announcement to reply, one at a time: {}",
        percentiles(one_by_one(&mut kafka, "later", later))
    );
    let when_old = requests_for_day(&mut kafka, 32);
    println!(
        "store requests per payload: {when_young:.1} on a cluster's second day in an empty lake, {when_old:.1} on its 33rd beside all the above"
    );
}
