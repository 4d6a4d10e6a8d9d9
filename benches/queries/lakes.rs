//! The lake that is measured.
//!
//! Each day has one hour of each pod, and every pod has a label of its own, so summaries have their full size.

use std::fmt::Write as _;
use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use serde_json::json;

use crate::support::days::{GIB, SUMMARY};
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, period, pod_csv};

pub const PODS: usize = 500;
const PROJECTS: usize = 50;
const NODES: usize = 20;
/// Days after 1 June, month by month.
const MONTHS: [Range<i64>; 3] = [0..30, 30..61, 61..90];
pub const ASKED_MONTH: &str = "2026-07";
pub const MONTH_BEFORE: &str = "2026-06";
const TEAMS: usize = 500;
pub const ASKED_DAYS: usize = 31;
pub const CORES_OF_A_POD: f64 = 0.25;
pub const LAST_DAY: &str = "2026-08-29";
const COPIES_AT_ONCE: usize = 8;

pub fn cluster_name(number: usize) -> String {
    format!("cluster-{number:03}")
}

/// A month's payload. A project's pods belong to two teams, and its namespace to a third.
fn upload_of(number: u32, days: Range<i64>) -> Upload {
    let mut pods = Vec::new();
    let mut namespaces =
        "report_period_start,report_period_end,interval_start,interval_end,namespace,namespace_labels\n"
            .to_owned();
    let core_seconds = CORES_OF_A_POD * 3600.0;
    let node_bytes = 64.0 * GIB;
    for day in days {
        let hour = period(48 + 24 * day);
        for pod in 0..PODS {
            let project = pod % PROJECTS;
            let node = pod / PROJECTS * 2 + project % 2;
            let team = (project + pod / PROJECTS % 2) % 10;
            let byte_seconds = (1000.0 + pod as f64 + day as f64) * GIB;
            pods.push(format!(
                "{hour},node-{},project-{project},pod-{pod},{core_seconds},1800,3600,{byte_seconds},{byte_seconds},0,\
                 16,57600,{node_bytes},{},worker,i-{node},label_app:app-{pod}|label_team:team-{team}\n",
                node % NODES,
                node_bytes * 3600.0
            ));
        }
        for project in 0..PROJECTS {
            let team = (project + 2) % 10;
            writeln!(namespaces, "{hour},project-{project},label_team:team-{team}").unwrap();
        }
    }
    Upload::new(number).file(pod_csv(pods)).file(namespaces)
}

/// The lake in `folder`, to which the clusters that it lacks are added.
pub fn folder_lake(folder: &Path, clusters: usize) -> Lake {
    let lake = Lake::new();
    std::fs::create_dir_all(folder).unwrap();
    std::os::unix::fs::symlink(std::path::absolute(folder).unwrap(), lake.root()).unwrap();
    let present = lake.keys_under("_ocp-usage/sources/").len();
    assert!(present <= clusters, "the kept lake has {present} clusters");
    if present == 0 {
        let model = json!({
            "infrastructure": {"node_cost_per_month": 700},
            "supplementary": {"cpu_core_usage_per_hour": 0.05, "memory_gb_usage_per_hour": 0.01},
        });
        lake.set_model(&model, &["--from", "all"]).exits(0);
    }
    let start = Instant::now();
    let uploads: Vec<Upload> = (1..)
        .zip(MONTHS)
        .map(|(number, days)| upload_of(number, days))
        .collect();
    for number in present..clusters {
        for upload in &uploads {
            let payload = upload.clone().with("cluster_id", cluster_name(number));
            let file = lake.file(payload.bytes());
            lake.run(&["replay", &file, "--strict", "--no-csv-archive"])
                .exits(0);
            std::fs::remove_file(lake.path(&file)).unwrap();
        }
    }
    println!("added {} clusters in {:.0?}", clusters - present, start.elapsed());
    lake
}

/// A row for each of half of the projects, of which every fifth is split. The others go by their label.
pub fn set_owners(lake: &Lake) {
    let mut sheet = "namespace,team,percent\n".to_owned();
    for project in 0..PROJECTS / 2 {
        if project % 5 == 0 {
            writeln!(sheet, "project-{project},team-0,50\nproject-{project},team-1,50").unwrap();
        } else {
            writeln!(sheet, "project-{project},team-{},", project % 10).unwrap();
        }
    }
    lake.run(&[
        "owners",
        "set",
        &lake.file(sheet),
        "--label",
        "team",
        "--from",
        "all",
    ])
    .exits(0);
}

/// Gives each team ten projects of one cluster. Another `shift` hands them on to the next team.
pub fn set_many_owners(lake: &Lake, clusters: usize, shift: usize) {
    let mut sheet = "namespace,cluster,team,cost_centre\n".to_owned();
    for cluster in 0..clusters {
        for project in 0..PROJECTS {
            let team = ((cluster * PROJECTS + project) / 10 + shift) % TEAMS;
            writeln!(
                sheet,
                "project-{project},{},team-{team},CC-{team}",
                cluster_name(cluster)
            )
            .unwrap();
        }
    }
    lake.run(&["owners", "set", &lake.file(sheet), "--from", "all"])
        .exits(0);
}

/// A copy of the state, and of the two tables that queries read.
pub fn bucket_lake(folder: &Lake) -> Lake {
    let start = Instant::now();
    let bucket = Lake::on_minio();
    let mut keys = folder.keys_under("_ocp-usage/");
    keys.retain(|key| !key.contains("/scratch/"));
    for table in [SUMMARY, "openshift_namespace_labels_line_items"] {
        keys.extend(folder.keys_under(&format!("org1/openshift/parquet/{table}/")));
    }
    std::thread::scope(|threads| {
        for keys in keys.chunks(keys.len().div_ceil(COPIES_AT_ONCE)) {
            threads.spawn(|| bucket.put_files(&folder.root(), keys));
        }
    });
    // Copies have other versions than the roll-ups name. This changes no setting, and settles the roll-ups.
    bucket.run(&["bill", "link", &cluster_name(0), "auto"]).exits(0);
    println!(
        "copied {} objects to MinIO in {:.0?}",
        keys.len(),
        start.elapsed()
    );
    bucket
}
