//! The lake that the shared options describe.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::fallbacks::Fallbacks;
use super::memory_limit;
use super::options::{SelectionOptions, SharedOptions};
use crate::base::error::{Error, Result};
use crate::base::ids::OrgId;
use crate::base::memory::Budget;
use crate::base::tls::CaBundle;
use crate::lake::operations::{open_for_writing, open_or_create};
use crate::lake::scratch::Scratch;
use crate::lake::store::{Location, S3Access};
use crate::lake::{DayRange, Lake, Objects, Orgs, Queue, Scope, SummarySink, SystemClock, WriteOptions};
use crate::sinks::postgres::Database;
use crate::tables::reports::EffectiveUsage;

const DEFAULT_ORG: &str = "1";

/// What a command does with the lake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn unless_dry_run(is_dry_run: bool) -> Self {
        if is_dry_run { Self::Read } else { Self::Write }
    }
}

/// What every command is given beside its own options.
pub struct Context {
    pub options: SharedOptions,
    pub fallbacks: Fallbacks,
    memory: Budget,
    has_written: AtomicBool,
}

impl Context {
    pub fn new(mut options: SharedOptions, fallbacks: Fallbacks) -> Self {
        if let Location::S3 { bucket, .. } = &mut options.lake {
            *bucket = fallbacks.bucket(bucket);
        }
        let limit = options.memory.or_else(memory_limit::of_this_process);
        Self {
            memory: limit.map_or_else(Budget::unlimited, Budget::new),
            options,
            fallbacks,
            has_written: AtomicBool::new(false),
        }
    }

    /// The organisation of a command that works on one.
    pub fn org(&self) -> OrgId {
        let default = || DEFAULT_ORG.parse().expect("the default is a valid id");
        self.options.org_id.clone().unwrap_or_else(default)
    }

    /// The organisations of a command that covers all unless one is named.
    pub fn orgs(&self) -> Orgs {
        self.options.org_id.clone().map_or(Orgs::All, Orgs::One)
    }

    pub fn scope(&self, selection: &SelectionOptions) -> Scope {
        Scope {
            orgs: self.orgs(),
            cluster: selection.cluster.clone(),
            days: DayRange {
                from: selection.from,
                to: selection.to,
            },
        }
    }

    pub fn ca_bundle(&self) -> CaBundle {
        self.options.ca_file.clone().unwrap_or_default()
    }

    /// For S3, downloads and Trino.
    pub fn https_ca_bundle(&self) -> CaBundle {
        self.ca_bundle().inheriting(&self.fallbacks.https_ca_files)
    }

    pub fn s3_access(&self) -> S3Access {
        S3Access {
            uses_instance_credentials: self.options.s3_instance_credentials,
            ca_bundle: self.https_ca_bundle(),
            fallback: self.fallbacks.s3.clone(),
        }
    }

    pub fn database(&self, url: &str) -> Result<Database> {
        Database::new(url, self.ca_bundle())
    }

    /// Whether the command has opened the lake for writing.
    pub fn has_written(&self) -> bool {
        self.has_written.load(Ordering::Relaxed)
    }

    /// A command that only reads keeps its temporary files out of the lake.
    pub fn scratch(&self, access: Access) -> Result<Scratch> {
        match (&self.options.scratch, access) {
            (Some(folder), _) => Scratch::create(folder),
            (None, Access::Write) => Scratch::create(&self.options.lake.default_scratch()),
            (None, Access::Read) => Scratch::create(&std::env::temp_dir()),
        }
    }

    /// The lake, of which nothing is read yet.
    pub fn unopened_lake(&self, access: Access) -> Result<Lake> {
        let store = self.options.lake.open(&self.s3_access())?;
        let objects = Objects::new(store, Arc::new(self.scratch(access)?), Arc::new(SystemClock))
            .with_memory(self.memory.clone());
        let mut sink: Option<Arc<dyn SummarySink>> = None;
        if access == Access::Write {
            self.has_written.store(true, Ordering::Relaxed);
            if let Some(url) = &self.options.postgres {
                sink = Some(Arc::new(self.database(url)?));
            }
        }
        let mut followers = Vec::new();
        if self.options.trino.trino.is_some() {
            followers.push(Queue::Trino);
        }
        if self.options.events_topic.is_some() {
            followers.push(Queue::Events);
        }
        Ok(Lake::new(
            objects,
            WriteOptions {
                summarizes: !self.options.no_summary,
                sink,
                followers,
                author: std::env::var("USER").unwrap_or_default(),
            },
        ))
    }

    /// For payloads, settings and bills, any of which may be the first.
    pub async fn new_or_existing_lake(&self) -> Result<Lake> {
        let lake = self.unopened_lake(Access::Write)?;
        open_or_create(&lake, self.options.effective_usage).await?;
        Ok(lake)
    }

    pub async fn existing_lake(&self, access: Access) -> Result<Lake> {
        self.existing_lake_of_rule(self.options.effective_usage, access)
            .await
    }

    /// With no rule, a lake of any rule will do.
    pub async fn existing_lake_of_rule(&self, rule: Option<EffectiveUsage>, access: Access) -> Result<Lake> {
        let place = &self.options.lake;
        let missing =
            || Error::misconfigured(format!("there is no lake at {place}; --lake names another place"));
        if matches!(place, Location::Folder(root) if !root.is_dir()) {
            return Err(missing());
        }
        let lake = self.unopened_lake(access)?;
        let exists = match access {
            Access::Read => lake.reader.format.open(rule).await?,
            Access::Write => open_for_writing(&lake, rule).await?,
        };
        if !exists {
            return Err(missing());
        }
        Ok(lake)
    }
}
