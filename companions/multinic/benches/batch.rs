//! Times batches of 500 nodes through `multinic api`, over TLS, against a real API server.
//!
//! It fails if an unchanged batch causes a write or takes two seconds.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use support::cluster::{Cluster, NODE_CONFIGS};
use support::middle_api::MiddleApi;
use support::proxy::Proxy;

const NODES: usize = 500;
const ROUNDS: usize = 20;
const LIMIT: Duration = Duration::from_secs(2);

#[tokio::main]
async fn main() {
    // `cargo test --all-targets` runs benchmarks too, without this flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let admin = Cluster::admin();
    let proxy = Proxy::start(&admin.as_writer().await).await;
    let api = MiddleApi::start(&proxy.kubeconfig, &proxy.kubeconfig).await;
    let names: Vec<String> = (0..NODES).map(|_| support::unique_name()).collect();

    let measure = async |ports: &[u8], expected: &str, rounds: usize| {
        let batch: Value = names.iter().map(|name| support::node(name, ports)).collect();
        let reads = proxy.reads();
        let writes = proxy.writes();
        let mut times = Vec::new();
        for batch in vec![batch; rounds] {
            let started = Instant::now();
            let report = api.apply(batch).await;
            times.push(started.elapsed());
            assert_eq!(
                support::each(&report["results"], "status"),
                json!(vec![expected; NODES])
            );
        }
        times.sort();
        let median = times[rounds / 2];
        let slowest = times[rounds - 1];
        let reads = proxy.reads() - reads;
        let writes = proxy.writes() - writes;
        println!(
            "{NODES} {expected:<9} x{rounds:<2}  median {median:.0?}, slowest {slowest:.0?}, {reads} reads, {writes} writes"
        );
        (slowest, writes)
    };
    measure(&[1], "created", 1).await;
    measure(&[1, 2], "updated", 1).await;
    let (slowest, writes) = measure(&[1, 2], "unchanged", ROUNDS).await;

    for name in &names {
        admin.delete(&format!("{NODE_CONFIGS}/{name}")).await;
    }
    assert_eq!(writes, 0, "an unchanged batch caused writes");
    assert!(slowest < LIMIT, "an unchanged batch took {slowest:?}");
}
