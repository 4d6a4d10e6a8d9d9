//! Generated clusters, and the binary that is measured.

use std::process::Command;

use crate::support::lake::{BINARY, Lake, Ran};
use crate::support::unique;

pub const PODS: usize = 50;

/// The binary of this build, or the one that `BENCH_BINARY` names.
pub fn command(lake: &Lake, arguments: &[&str]) -> Command {
    let mut command = lake.command_of(&std::env::var("BENCH_BINARY").unwrap_or(BINARY.to_owned()));
    command.args(arguments);
    command
}

#[track_caller]
pub fn run(lake: &Lake, arguments: &[&str]) -> Ran {
    Ran::of(&mut command(lake, arguments)).exits(0)
}

pub fn replay(lake: &Lake, payloads: &[String], options: &[&str]) {
    let payloads: Vec<&str> = payloads.iter().map(String::as_str).collect();
    run(lake, &[&["replay"], &payloads[..], options].concat());
}

pub fn cluster_name(number: usize) -> String {
    format!("cluster-{number:04}")
}

/// Writes a payload with all six reports for the first hours of a day of 2026, and returns its path.
pub fn day_so_far(lake: &Lake, cluster: usize, day_of_year: u32, hours: usize) -> String {
    let path = lake.path(&unique("payload")).display().to_string();
    let day = chrono::NaiveDate::from_yo_opt(2026, day_of_year).unwrap();
    let name = cluster_name(cluster);
    let options = format!("--seed {cluster} --cluster-id {name} --start {day} --hours {hours} --pods {PODS}");
    let mut arguments = vec!["generate", "--out", &path];
    arguments.extend(options.split(' '));
    run(lake, &arguments);
    path
}
