//! The throughput of each stage alone, on one day of pod usage. MB are those of the CSV.

use std::hint::black_box;
use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use flate2::bufread::MultiGzDecoder;
use ocp_usage::harness::{self, HourlyColumns, Parsed};

const PODS: usize = 41_667;
const RUNS: usize = 5;
const ROWS: usize = PODS * 24;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let payload = folder.path().join("day.tar.gz");
    generate(&payload);
    let compressed = std::fs::read(&payload).unwrap();
    let csv = first_member(&compressed);
    let parsed = Parsed::of(&csv).unwrap();

    println!("| Stage | Seconds | Million rows/s | MB/s |\n|---|--:|--:|--:|");
    let measure = |name: &str, work: &mut dyn FnMut()| {
        let seconds = median_seconds(work);
        let rows = ROWS as f64 / seconds / 1e6;
        let megabytes = csv.len() as f64 / seconds / 1e6;
        println!("| {name} | {seconds:.3} | {rows:.1} | {megabytes:.0} |");
    };
    measure("inflate", &mut || {
        let mut inflater = MultiGzDecoder::new(&compressed[..]);
        let mut buffer = vec![0; 512 * 1024];
        while inflater.read(&mut buffer).unwrap() > 0 {}
    });
    measure("split into cells", &mut || {
        assert_eq!(harness::split(&csv), ROWS + 1)
    });
    measure("split into cells, with the csv crate", &mut || {
        assert_eq!(harness::split_with_csv_crate(&csv), ROWS + 1);
    });
    measure("split and parse", &mut || {
        black_box(Parsed::of(&csv));
    });
    measure("roll-up", &mut || assert!(parsed.roll_up() >= PODS));
    measure("convert: roll-up and both files", &mut || {
        parsed.convert(folder.path()).unwrap()
    });

    let mut columns = HourlyColumns::read(&parsed, folder.path()).unwrap();
    let output = folder.path().join("encoded");
    measure("encode the hourly file", &mut || columns.write(&output).unwrap());
    measure("encode the hourly file, with ArrowWriter", &mut || {
        columns.write_with_arrow(&output).unwrap();
    });
    measure("all, overlapped", &mut || {
        let scratch = tempfile::tempdir().unwrap();
        assert_eq!(harness::unpack_payload(&payload, scratch.path()), Ok(ROWS as u64));
    });
}

fn generate(payload: &Path) {
    let output = Command::new(env!("CARGO_BIN_EXE_ocp-usage"))
        .args(["generate", "--reports", "pod_usage", "--nodes", "416"])
        .args(["--pods", &PODS.to_string()])
        .arg("--out")
        .arg(payload)
        .output()
        .unwrap();
    assert!(output.status.success());
}

fn first_member(compressed: &[u8]) -> Vec<u8> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(compressed));
    let mut member = archive.entries().unwrap().next().unwrap().unwrap();
    let mut content = Vec::new();
    member.read_to_end(&mut content).unwrap();
    content
}

fn median_seconds(work: &mut dyn FnMut()) -> f64 {
    let mut seconds = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        work();
        seconds.push(start.elapsed().as_secs_f64());
    }
    seconds.sort_by(f64::total_cmp);
    seconds[RUNS / 2]
}
