//! The files that Koku's own generator writes.

use std::path::PathBuf;

use super::*;
use crate::support::services;

/// With `-w` and nowhere to upload to, nise only writes files in its working folder.
fn generate(lake: &Lake, kind: &str, options: &[&str]) -> Vec<PathBuf> {
    let folder = lake.path(kind);
    let settings = format!("{}/testdata/nise/{kind}.yml", env!("CARGO_MANIFEST_DIR"));
    std::fs::create_dir(&folder).unwrap();
    let mut nise = lake.command_of(&services::nise_program());
    nise.current_dir(&folder).env("AWS_EC2_METADATA_DISABLED", "true");
    Ran::of(
        nise.args(["report", kind, "--static-report-file", &settings, "-w"])
            .args(options),
    )
    .exits(0);
    std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
#[ignore = "needs nise"]
fn each_clouds_bill_imports_and_matches() {
    let workshop = Lake::new();
    let reports = generate(&workshop, "ocp", &["--ocp-cluster-id", "cluster-a"]);
    let usage = reports.iter().fold(Upload::new(1), |upload, file| {
        upload.file(std::fs::read(file).unwrap())
    });
    for (cloud, options, network) in [("aws", &[][..], 1.92), ("azure", &[], 0.0), ("gcp", &["-r"], 0.0)] {
        let lake = Lake::new();
        // nise's usage is random, and never above the request.
        lake.replay(&usage.bytes(), &["--effective-usage", "max"])
            .exits(0);
        Ran::of(
            lake.command(&["bill", "import"])
                .args(generate(&workshop, cloud, options)),
        )
        .exits(0);

        // Two days of two machines at 12 a day, and of a disk at 0.384 of which a quarter is claimed.
        let costs = cloud_sums(&lake, "cloud_amortised_cost", &["namespace", "data_source"]);
        let cost_of = |name| {
            costs
                .iter()
                .find_map(|row| row.strip_prefix(name)?.trim().parse().ok())
                .unwrap_or(0.0f64)
        };
        for (name, expected) in [
            ("billing Pod", 6.0),
            ("search Pod", 12.0),
            ("Worker unallocated Pod", 30.0),
            ("billing Storage", 0.192),
            ("Storage unattributed Storage", 0.576),
            ("Network unattributed Pod", network),
        ] {
            assert!(
                (cost_of(name) - expected).abs() < 1e-6,
                "{cloud}: {name} is not {expected} in {costs:?}"
            );
        }
        let shown = lake.run(&["bill", "show", "--json"]).exits(0).json();
        assert_eq!(shown["bills"][0]["unmatched"], "24", "{cloud}");
        assert_eq!(shown["node_matching_rates"]["cluster-a"], 1.0, "{cloud}");
    }
}
