//! Times one sample as addresses and nodes grow together, and fails if it is slow or not linear.

use std::hint::black_box;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use eip_monitor::{Sample, read_directory};
use serde_json::{Value, json};

const SIZES: [usize; 5] = [1_250, 2_500, 5_000, 10_000, 20_000];
const LARGEST: usize = SIZES[SIZES.len() - 1];
const ADDRESSES_PER_NODE: usize = 20;
const ADDRESSES_PER_OBJECT: usize = 4;
const RUNS: usize = 31;
const BUDGETED_SIZE: usize = 5_000;
const BUDGET_MS: f64 = 50.0;
/// Over these sizes, quadratic work would cost 16 times as much for each address.
const MOST_GROWTH: f64 = 2.5;

fn main() -> ExitCode {
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let clusters = SIZES.map(|addresses| {
        let directory = tempfile::tempdir().unwrap();
        write_cluster(directory.path(), addresses, addresses / ADDRESSES_PER_NODE);
        let copies = (0..LARGEST / addresses).map(|_| read_directory(directory.path()).unwrap());
        (Vec::from_iter(copies), directory)
    });
    let compute = medians_ms(|size, repeat| Sample::of(black_box(&clusters[size].0[repeat])));
    let whole = medians_ms(|size, _| Sample::of(&read_directory(clusters[size].1.path()).unwrap()));

    println!("addresses  nodes  compute ms  ns/address  read, parse and compute ms   (medians of {RUNS})");
    let mut within_budget = true;
    let mut costs = Vec::new();
    for ((addresses, compute), whole) in SIZES.into_iter().zip(compute).zip(whole) {
        let nodes = addresses / ADDRESSES_PER_NODE;
        let cost = compute * 1e6 / addresses as f64;
        println!("{addresses:>9}  {nodes:>5}  {compute:>10.2}  {cost:>10.0}  {whole:>26.1}");
        within_budget &= addresses != BUDGETED_SIZE || compute < BUDGET_MS;
        costs.push(cost);
    }
    let growth = costs[SIZES.len() - 1] / costs[0];
    println!("{BUDGETED_SIZE} addresses computed in under {BUDGET_MS} ms: {within_budget}");
    println!("cost of an address, largest size over smallest: {growth:.2} (limit {MOST_GROWTH})");
    if within_budget && growth <= MOST_GROWTH {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// The sizes take turns, and every timing covers equally many addresses, each once. Otherwise only the
/// large sizes would be interrupted on a busy machine or miss the cache, and both look like growth.
fn medians_ms(work: impl Fn(usize, usize) -> Sample) -> [f64; SIZES.len()] {
    let mut times = SIZES.map(|_| Vec::new());
    for _ in 0..RUNS {
        for (size, times) in times.iter_mut().enumerate() {
            let repeats = LARGEST / SIZES[size];
            let start = Instant::now();
            for repeat in 0..repeats {
                drop(black_box(work(size, repeat)));
            }
            times.push(start.elapsed() / repeats as u32);
        }
    }
    times.map(|mut times| {
        times.sort();
        times[RUNS / 2].as_secs_f64() * 1e3
    })
}

/// Three addresses in ten have a mismatch, one of each kind.
fn write_cluster(directory: &Path, addresses: usize, nodes: usize) {
    let address = |index: usize| Ipv4Addr::from(0x0a00_0000 + index as u32);
    let node = |index: usize| format!("aro-cluster-worker-eastus1-{:05}", index % nodes);
    let save = |name: &str, items: Vec<Value>| {
        std::fs::write(directory.join(name), json!({"items": items}).to_string()).unwrap();
    };

    let objects = (0..addresses).step_by(ADDRESSES_PER_OBJECT).map(|first| {
        let own = first..(first + ADDRESSES_PER_OBJECT).min(addresses);
        let placed = own.clone().filter(|index| index % 10 != 1);
        json!({
            "metadata": {"name": format!("team-{first}")},
            "spec": {"egressIPs": Vec::from_iter(own.map(address))},
            "status": {"items": Vec::from_iter(placed.map(|at| json!({"egressIP": address(at), "node": node(at)})))},
        })
    });
    save("egressips.json", objects.collect());

    let cpics = (0..addresses).filter(|index| index % 10 != 2).map(|index| {
        let node = node(if index % 10 == 3 { index + 1 } else { index });
        json!({
            "metadata": {"name": address(index)},
            "spec": {"node": node},
            "status": {"node": node, "conditions": [{"reason": "CloudResponseSuccess", "message": "added"}]},
        })
    });
    save("cloudprivateipconfigs.json", cpics.collect());

    let annotation = json!([{"ifaddr": {"ipv4": "10.0.0.0/16"}, "capacity": {"ip": 255}}]).to_string();
    let labelled = (0..nodes).map(|index| {
        json!({"metadata": {
            "name": node(index),
            "labels": {"k8s.ovn.org/egress-assignable": ""},
            "annotations": {"cloud.network.openshift.io/egress-ipconfig": annotation},
        }, "status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    });
    save("nodes.json", labelled.collect());

    let nics = (0..nodes).map(|index| {
        let all = std::iter::once(addresses + index).chain((index..addresses).step_by(nodes));
        let configurations = Vec::from_iter(all.map(|at| json!({"privateIPAddress": address(at)})));
        json!({"name": format!("{}-nic", node(index)), "ipConfigurations": configurations})
    });
    save("nics.json", nics.collect());
}
