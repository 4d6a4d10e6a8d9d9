//! The options that every command takes, and the lake that they describe.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::fallbacks::Fallbacks;
use super::logging::Logging;
use crate::base::error::{Error, Result};
use crate::base::ids::OrgId;
use crate::base::tls::CaBundle;
use crate::cli::options::{PipelineOptions, TrinoOptions};
use crate::ingest::pipeline::Pipeline;
use crate::lake::scratch::Scratch;
use crate::lake::store::{Location, S3Options};
use crate::lake::{Lake, Selection, System};
use crate::sinks::postgres::Database;
use crate::tables::reports::EffectiveUsage;
use crate::usage::payload::Archive;

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// A folder, or s3://bucket/prefix with the usual AWS_* variables
    #[arg(long, global = true, value_name = "PLACE", default_value = "./lake")]
    pub lake: Location,
    /// The organisation [default: 1; all for status, verify, retry and rebuild; consume reads it from each message]
    #[arg(long, global = true, value_name = "ID")]
    pub org_id: Option<OrgId>,
    /// What a pod is charged for; a lake keeps the rule it was created with [default: min]
    #[arg(long, global = true, value_name = "RULE")]
    pub effective_usage: Option<EffectiveUsage>,
    /// Do not archive the reports as daily CSV files
    #[arg(long, global = true)]
    no_csv_archive: bool,
    /// Leave the daily summaries, and so the costs, as they are
    #[arg(long, global = true)]
    pub no_summary: bool,
    /// Also publish the summaries to this database, as postgres://USER:PASSWORD@HOST:PORT/DATABASE
    #[arg(long, global = true, value_name = "URL")]
    pub postgres: Option<String>,
    /// Folder for temporary files [default: in the lake if that is a folder, else the system's]
    #[arg(long, global = true, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// A TOML file with options under their long names
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// PEM certificates to trust beside the system's, for every service
    #[arg(long, global = true, value_name = "FILE", value_parser = CaBundle::from_file)]
    ca_file: Option<CaBundle>,
    /// Send a message to this topic when a source's day changes; a running consumer sends other commands'
    #[arg(long, global = true, value_name = "TOPIC")]
    pub events_topic: Option<String>,
    #[command(flatten)]
    pub trino: TrinoOptions,
    #[command(flatten)]
    pub s3: S3Options,
    #[arg(skip)]
    pub fallbacks: Fallbacks,
    #[arg(skip)]
    pub has_written: AtomicBool,
    #[command(flatten)]
    pub logging: Logging,
}

impl Shared {
    pub fn org(&self) -> OrgId {
        self.org_id.clone().unwrap_or_default()
    }

    /// Completes the options once they are parsed.
    pub fn fall_back_on(&mut self, fallbacks: Fallbacks) {
        if let Location::S3 { bucket, .. } = &mut self.lake {
            *bucket = fallbacks.bucket(bucket);
        }
        (self.s3.trust, self.s3.fallback) = (self.trust(), fallbacks.s3.clone());
        self.fallbacks = fallbacks;
    }

    pub fn trust(&self) -> CaBundle {
        self.ca_file.clone().unwrap_or_default()
    }

    pub fn database(&self, url: &str) -> Result<Database> {
        Database::new(url, self.trust())
    }

    pub fn within_org(&self, selection: Selection) -> Selection {
        Selection {
            org_id: self.org_id.clone(),
            ..selection
        }
    }

    /// A command that only reads keeps its temporary files out of the lake.
    pub fn lake(&self, writes: bool) -> Result<Lake> {
        let store = self.lake.open(&self.s3)?;
        let scratch = self.scratch(writes)?;
        self.has_written.fetch_or(writes, Ordering::Relaxed);
        let mut lake = Lake::new(store, Arc::new(scratch), Arc::new(System)).followed_by(self.followers());
        lake.summarizes = !self.no_summary;
        if let Some(url) = self.postgres.as_ref().filter(|_| writes) {
            lake.mirror = Some(Arc::new(self.database(url)?));
        }
        Ok(lake)
    }

    pub fn scratch(&self, writes: bool) -> Result<Scratch> {
        let default = || {
            if writes {
                self.lake.default_scratch()
            } else {
                std::env::temp_dir()
            }
        };
        Scratch::create(&self.scratch.clone().unwrap_or_else(default))
    }

    /// For settings and bills, which may come before the first payload.
    pub async fn new_or_existing_lake(&self) -> Result<Lake> {
        let lake = self.lake(true)?;
        lake.open_or_create(self.effective_usage).await.map(|()| lake)
    }

    pub async fn existing_lake(&self, writes: bool) -> Result<Lake> {
        self.existing_lake_with(self.effective_usage, writes).await
    }

    pub async fn existing_lake_with(&self, rule: Option<EffectiveUsage>, writes: bool) -> Result<Lake> {
        let missing = || {
            Error::misconfigured(format!(
                "there is no lake at {}; --lake names another place",
                self.lake
            ))
        };
        if matches!(&self.lake, Location::Folder(root) if !root.is_dir()) {
            return Err(missing());
        }
        let lake = self.lake(writes)?;
        if lake.open(rule).await? {
            Ok(lake)
        } else {
            Err(missing())
        }
    }

    pub fn pipeline(&self, lake: Lake, options: &PipelineOptions) -> Result<Pipeline> {
        let config = crate::ingest::pipeline::PipelineConfig {
            limits: options.limits.limits(),
            download: options.download.config(self.trust()),
            ships_ros: options.ros.ros_bucket.is_some(),
        };
        let archive = match self.lake {
            _ if self.no_csv_archive => Archive::None,
            Location::Folder(_) => Archive::OnThisDisk,
            Location::S3 { .. } => Archive::Elsewhere,
        };
        Ok(Pipeline::new(
            lake,
            &config,
            self.registry(&options.registry)?,
            archive,
        ))
    }
}
