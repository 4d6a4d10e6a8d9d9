//! `/api/v1/report` for one month, cold and warm, from a folder and from a slow bucket.

use std::time::{Duration, Instant};

use crate::BETWEEN_QUERIES;
use crate::expected::Expected;
use crate::lakes::{ASKED_MONTH, bucket_lake, set_owners};
use crate::slow_store::SlowStore;
use crate::support::lake::Lake;
use crate::support::server::{Client, Server};

const WARM_FOR: Duration = Duration::from_secs(10);
const SERVE: [&str; 3] = ["serve", "--sweep-interval", "30s"];

pub fn measure_folder(folder: &Lake, clusters: usize) {
    set_owners(folder);
    let client = folder.client("read", &[]);
    let server = Server::start(folder, folder.command(&SERVE));
    measure("folder", &server, &client, &Expected::of(folder, clusters));
}

pub fn measure_bucket(folder: &Lake, clusters: usize) {
    set_owners(folder);
    let client = folder.client("read", &[]);
    let expected = Expected::of(folder, clusters);
    let bucket = bucket_lake(folder);
    let mut command = bucket.command(&SERVE);
    command.env("AWS_ENDPOINT_URL", SlowStore::start().url);
    let server = Server::start(&bucket, command);
    measure("MinIO with 30 ms a request", &server, &client, &expected);
}

fn time_query(server: &Server, client: &Client, key: &str, round: usize, expected: &Expected) -> Duration {
    // No two rounds ask the same, so that the server adds up its cached days and has no answer ready.
    let limit = 1000 + round;
    let request = server
        .get(&format!(
            "/api/v1/report?month={ASKED_MONTH}&group-by={key}&limit={limit}"
        ))
        .by(client);
    let start = Instant::now();
    let answer = request.send();
    let time = start.elapsed();
    expected.check(&answer.is(200).json());
    time
}

fn measure(name: &str, server: &Server, client: &Client, expected: &Expected) {
    for key in ["project", "team", "label:team"] {
        let cold = time_query(server, client, key, 0, expected);
        let start = Instant::now();
        let mut warm = Vec::new();
        while start.elapsed() < WARM_FOR {
            std::thread::sleep(BETWEEN_QUERIES);
            warm.push(time_query(server, client, key, 1 + warm.len(), expected));
        }
        let again = time_query(server, client, key, warm.len(), expected);
        warm.sort_unstable();
        println!(
            "{name}, by {key}: first {cold:.0?}; {} warm, median {:.1?}, slowest {:.1?}; the same again {again:.1?}",
            warm.len(),
            warm[warm.len() / 2],
            warm[warm.len() - 1]
        );
    }
    println!("{name}: peak {} MiB", server.peak_mebibytes());
}
