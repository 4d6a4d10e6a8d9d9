//! The one path from a payload to the tables, shared by `consume`, `replay`, `retry` and `demo`.

mod admit;
mod outcome;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use uuid::Uuid;

pub use outcome::Outcome;

use crate::base::error::{Error, Result};
use crate::base::ids::OrgId;
use crate::base::threads::blocking;
use crate::ingest::registry::Registry;
use crate::lake::{ChangedDay, Delivered, Delivery, Lake};
use crate::sinks::ros::Uploader;
use crate::usage::payload::{
    Archive, DownloadConfig, Downloader, Input, Limits, Progress, UnpackOptions, Unpacked, unpack,
};

/// Waits before trying the store again. Longer outages are the caller's to sit out.
const STORE_RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub struct PipelineConfig {
    pub limits: Limits,
    pub download: DownloadConfig,
    pub ships_ros: bool,
}

pub struct Pipeline {
    pub lake: Lake,
    pub downloader: Downloader,
    pub limits: Limits,
    registry: Registry,
    ships_ros: bool,
    archive: Archive,
}

pub struct Job<'a> {
    pub org: &'a OrgId,
    pub source_uuid: Option<Uuid>,
    pub request_id: Option<&'a str>,
    /// Known for a payload that was announced.
    pub uploader: Option<&'a Uploader>,
    /// A rejected row or an unrecognised file fails the whole payload.
    pub strict: bool,
    pub dry_run: bool,
}

impl<'a> Job<'a> {
    pub fn new(org: &'a OrgId) -> Self {
        Self {
            org,
            source_uuid: None,
            request_id: None,
            uploader: None,
            strict: false,
            dry_run: false,
        }
    }
}

impl Pipeline {
    pub fn new(lake: Lake, options: &PipelineConfig, registry: Registry, archive: Archive) -> Self {
        let downloader = Downloader::new(options.download.clone(), options.limits);
        Self {
            lake,
            downloader,
            limits: options.limits,
            registry,
            ships_ros: options.ships_ros,
            archive,
        }
    }

    pub async fn ingest(&self, job: &Job<'_>, input: Input, progress: Arc<Progress>) -> Result<Outcome> {
        let start = Instant::now();
        let workspace = self.lake.scratch().workspace()?;
        let options = UnpackOptions {
            limits: self.limits,
            rule: self.lake.rule(),
            archive: if job.dry_run { Archive::None } else { self.archive },
        };
        let cancel = CancelOnDrop(progress.clone());
        // The thread owns the workspace, so that nothing is left behind if this future is dropped.
        let (unpacked, workspace) =
            blocking(move || Ok((unpack(&input, workspace.path(), &options, &progress)?, workspace))).await?;
        let span = tracing::Span::current();
        span.record(
            "cluster_id",
            tracing::field::display(&unpacked.manifest.cluster_id),
        );
        span.record("manifest", tracing::field::display(unpacked.manifest.uuid));
        if job.strict {
            refuse_problems(&unpacked)?;
        }

        let mut waits = STORE_RETRIES.into_iter();
        let (source_uuid, delivered) = loop {
            match (self.deliver(job, &unpacked).await, waits.next()) {
                (Err(error), Some(wait)) if error.kind() == crate::base::error::Kind::Unavailable => {
                    tokio::time::sleep(wait).await
                }
                (result, _) => break result?,
            }
        };
        blocking(move || workspace.close().map_err(Error::scratch)).await?;
        let bytes = cancel.0.bytes_read.load(Ordering::Relaxed);
        Ok(Outcome::new(
            job,
            source_uuid,
            &unpacked,
            delivered,
            bytes,
            start.elapsed(),
        ))
    }

    async fn deliver(&self, job: &Job<'_>, unpacked: &Unpacked) -> Result<(Uuid, Delivered)> {
        let source = self.admit(job, unpacked).await?;
        let delivery = Delivery {
            source: &source,
            unpacked,
            request_id: job.request_id,
        };
        let delivered = if job.dry_run {
            self.lake.preview(&delivery).await
        } else {
            self.lake.deliver(&delivery).await
        };
        let delivered = delivered?;
        // The tables may have been written before Trino was told to follow them.
        if let Some(&(day, _)) = delivered
            .counts
            .keys()
            .next()
            .filter(|_| delivered.written.is_empty() && !job.dry_run)
        {
            self.lake
                .remind_trino(&ChangedDay {
                    source: source.clone(),
                    day,
                })
                .await?;
        }
        Ok((source.source_uuid, delivered))
    }
}

fn refuse_problems(unpacked: &Unpacked) -> Result<()> {
    let first = unpacked
        .reports
        .iter()
        .find_map(|member| Some(format!("{}: {}", member.shown_name(), member.problem()?)));
    first.map_or(Ok(()), |problem| Err(Error::rejected(problem)))
}

struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }
}
