//! `generate`: writes a seeded payload.

use std::path::PathBuf;

use crate::base::calendar::HOUR_MILLIS;
use crate::base::cells;
use crate::base::error::Result;
use crate::base::ids::ClusterId;
use crate::base::threads::blocking;
use crate::cli::output::{Exit, say};
use crate::tables::reports::ReportType;
use crate::usage::generate::{Recipe, generate};

#[derive(clap::Args)]
pub struct GenerateCommand {
    /// The tar.gz to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Nodes in the cluster
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    nodes: u32,
    /// Pods in the whole cluster at any one time
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    pods: u32,
    /// The first hour, as a UTC date or time
    #[arg(long, value_name = "TIME", default_value = "2026-06-01", value_parser = parse_start)]
    start: i64,
    /// Hours of usage
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    hours: u32,
    /// One seed is one cluster: payloads that overlap repeat their rows, as the operator's do
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// [default: a UUID made from the seed]
    #[arg(long, value_name = "ID")]
    cluster_id: Option<ClusterId>,
    /// Only these reports [default: all six]
    #[arg(long, value_name = "TYPE", value_delimiter = ',')]
    reports: Vec<ReportType>,
    /// Cut the pod report into N parts and write one payload for each CSV, numbered from 0
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=999))]
    split: Option<u32>,
    /// Write as operators before 1.2 did: fewer columns, no VM or GPU report, other file names
    #[arg(long)]
    legacy: bool,
}

fn parse_start(text: &str) -> Result<i64, String> {
    let millis = cells::timestamp(text.as_bytes()).map_err(|cause| format!("it {cause}"))?;
    if millis % HOUR_MILLIS == 0 {
        Ok(millis / HOUR_MILLIS)
    } else {
        Err("it must be on the hour".to_owned())
    }
}

impl GenerateCommand {
    pub async fn run(self) -> Result<Exit> {
        let recipe = Recipe {
            nodes: self.nodes,
            pods: self.pods,
            start: self.start,
            hours: self.hours,
            seed: self.seed,
            cluster_id: self.cluster_id,
            reports: self.reports,
            split: self.split,
            legacy: self.legacy,
        };
        for path in blocking(move || generate(&recipe, &self.out)).await? {
            say(path.display());
        }
        Ok(0)
    }
}
