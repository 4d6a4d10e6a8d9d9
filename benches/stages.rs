//! The throughput of each stage alone, on one day of pod usage. MB are those of the CSV.

use std::hint::black_box;
use std::io::Read;
use std::process::Command;
use std::time::Instant;

use flate2::bufread::MultiGzDecoder;
use ocp_usage::harness::{self, Parsed};

const PODS: usize = 41_667;
const RUNS: usize = 5;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let payload = folder.path().join("day.tar.gz");
    let mut generate = Command::new(env!("CARGO_BIN_EXE_ocp-usage"));
    generate.args([
        "generate",
        "--reports",
        "pod_usage",
        "--nodes",
        "416",
        "--pods",
        &PODS.to_string(),
        "--out",
    ]);
    assert!(generate.arg(&payload).output().unwrap().status.success());
    let compressed = std::fs::read(&payload).unwrap();
    let mut csv = Vec::new();
    let mut archive = tar::Archive::new(MultiGzDecoder::new(&compressed[..]));
    archive
        .entries()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .read_to_end(&mut csv)
        .unwrap();
    let (rows, parsed) = (PODS * 24, Parsed::of(&csv).unwrap());

    println!("| Stage | Seconds | Million rows/s | MB/s |\n|---|--:|--:|--:|");
    let measure = |name: &str, work: &dyn Fn()| {
        let mut seconds: [f64; RUNS] = std::array::from_fn(|_| {
            let start = Instant::now();
            work();
            start.elapsed().as_secs_f64()
        });
        seconds.sort_by(f64::total_cmp);
        let median = seconds[RUNS / 2];
        println!(
            "| {name} | {median:.3} | {:.1} | {:.0} |",
            rows as f64 / median / 1e6,
            csv.len() as f64 / median / 1e6
        );
    };
    measure("inflate", &|| {
        let (mut inflater, mut buffer) = (MultiGzDecoder::new(&compressed[..]), vec![0; 512 * 1024]);
        while inflater.read(&mut buffer).unwrap() > 0 {}
    });
    measure("split into cells", &|| assert_eq!(harness::split(&csv), rows + 1));
    measure("split and parse", &|| drop(black_box(Parsed::of(&csv))));
    measure("roll-up", &|| assert!(parsed.roll_up() >= PODS));
    measure("convert: roll-up and both files", &|| {
        parsed.convert(folder.path()).unwrap()
    });
    measure("all, overlapped", &|| {
        assert_eq!(
            harness::unpack_payload(&payload, tempfile::tempdir().unwrap().path()),
            Ok(rows as u64)
        );
    });
}
