//! The options that every command accepts.

use std::path::PathBuf;

use bytesize::ByteSize;

use super::trino::TrinoOptions;
use crate::base::ids::OrgId;
use crate::base::tls::CaBundle;
use crate::cli::logging::LogOptions;
use crate::lake::store::Location;
use crate::tables::reports::EffectiveUsage;

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct SharedOptions {
    /// A folder, or s3://bucket/prefix with the usual AWS_* variables
    #[arg(long, global = true, value_name = "PLACE", default_value = "./lake")]
    pub lake: Location,
    /// The organisation [default: 1; all for status, verify, retry, summarize and rebuild]
    #[arg(long, global = true, value_name = "ID")]
    pub org_id: Option<OrgId>,
    /// What a pod is charged for; a lake keeps the rule it was created with [default: min]
    #[arg(long, global = true, value_name = "RULE")]
    pub effective_usage: Option<EffectiveUsage>,
    /// Do not archive the reports as daily CSV files
    #[arg(long, global = true)]
    pub no_csv_archive: bool,
    /// Archive them as .csv.gz
    #[arg(long, global = true)]
    pub compress_csv_archive: bool,
    /// Leave the daily summaries, and so the costs, as they are
    #[arg(long, global = true)]
    pub no_summary: bool,
    /// Also publish the summaries to this database, as postgres://USER:PASSWORD@HOST:PORT/DATABASE
    #[arg(long, global = true, value_name = "URL")]
    pub postgres: Option<String>,
    /// Folder for temporary files [default: in the lake if that is a folder, else the system's]
    #[arg(long, global = true, value_name = "DIR")]
    pub scratch: Option<PathBuf>,
    /// Memory to stay within; work waits for room in it [default: the container's limit, else the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = memory_budget)]
    pub memory: Option<ByteSize>,
    /// A TOML file with options under their long names
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// PEM certificates to trust beside the system's, for every service
    #[arg(long, global = true, value_name = "FILE", value_parser = CaBundle::from_file)]
    pub ca_file: Option<CaBundle>,
    /// Send a message to this topic when a source's day changes; a running consumer sends other commands'
    #[arg(long, global = true, value_name = "TOPIC")]
    pub events_topic: Option<String>,
    #[command(flatten)]
    pub trino: TrinoOptions,
    /// Without AWS keys or a role in the environment, ask the machine's metadata service for credentials
    #[arg(long, global = true)]
    pub s3_instance_credentials: bool,
    #[command(flatten)]
    pub logging: LogOptions,
}

fn memory_budget(text: &str) -> Result<ByteSize, String> {
    let size: ByteSize = text.parse()?;
    if size < ByteSize::mib(64) {
        return Err("it must be at least 64MiB".to_owned());
    }
    Ok(size)
}
