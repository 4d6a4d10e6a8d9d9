//! The one path from a payload to the tables.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use chrono::Utc;
use uuid::Uuid;

use super::outcome::Outcome;
use super::registry::{Registry, RegistryEntry};
use crate::base::calendar::Day;
use crate::base::error::{Code, Error, Kind, Result};
use crate::base::ids::{ClusterId, OrgId, Source};
use crate::base::memory::Meter;
use crate::base::threads::blocking;
use crate::lake::operations::{self, DeferredManifests, Delivered, Delivery};
use crate::lake::{ChangedDay, Lake};
use crate::sinks::ros::{Shipment, Tenant, Uploader};
use crate::usage::payload::{
    Archive, DownloadConfig, Downloader, Input, Limits, Progress, UnpackOptions, Unpacked, unpack,
};

/// Waits before trying the store again. Longer outages are the caller's to sit out.
const STORE_RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub struct PipelineConfig {
    pub limits: Limits,
    pub download: DownloadConfig,
    pub archive: Archive,
    /// Whether resource-optimisation files are passed on.
    pub ships_ros: bool,
    /// Words an error for whoever runs this process. It is what replies and parked records give as the reason.
    pub explain: fn(&Error) -> String,
}

pub struct Pipeline {
    pub lake: Lake,
    pub downloader: Downloader,
    pub config: PipelineConfig,
    pub registry: Registry,
}

/// Whose payload it is, and how it is to be treated.
pub struct Job<'a> {
    pub org: &'a OrgId,
    pub source_uuid: Option<Uuid>,
    /// The clusters that the sender may write. With none, it may write all.
    pub only_clusters: BTreeSet<ClusterId>,
    pub request_id: Option<&'a str>,
    /// Known for a payload that was announced.
    pub uploader: Option<&'a Uploader>,
    /// Given by a caller that has more payloads to come.
    pub deferred: Option<&'a DeferredManifests>,
    /// A rejected row or an unrecognised file fails the whole payload.
    pub strict: bool,
    pub dry_run: bool,
}

impl<'a> Job<'a> {
    pub fn new(org: &'a OrgId) -> Self {
        Self {
            org,
            source_uuid: None,
            only_clusters: BTreeSet::new(),
            request_id: None,
            uploader: None,
            deferred: None,
            strict: false,
            dry_run: false,
        }
    }
}

impl Pipeline {
    pub fn new(lake: Lake, registry: Registry, config: PipelineConfig) -> Self {
        let downloader = Downloader::new(config.download.clone(), config.limits);
        Self {
            lake,
            downloader,
            config,
            registry,
        }
    }

    pub async fn ingest(&self, job: &Job<'_>, input: Input, progress: Arc<Progress>) -> Result<Outcome> {
        let start = Instant::now();
        let reader = self.lake.reader.clone();
        let options = UnpackOptions {
            limits: self.config.limits,
            rule: self.lake.reader.format.rule(),
            archive: if job.dry_run {
                Archive::None
            } else {
                self.config.archive
            },
        };
        let cancel = CancelOnDrop(progress.clone());
        let expected = input.expected_memory();
        let convert = move |meter: &Meter| {
            // The thread owns the workspace, so that nothing is left behind if this future is dropped.
            let workspace = reader.scratch().workspace()?;
            progress.bytes_read.store(0, Ordering::Relaxed);
            let unpacked = unpack(&input, workspace.path(), &options, &progress, meter)?;
            Ok((unpacked, workspace))
        };
        let memory = self.lake.reader.memory();
        let (unpacked, workspace) = memory.run("the payload", expected, convert).await?;
        let span = tracing::Span::current();
        span.record(
            "cluster_id",
            tracing::field::display(&unpacked.manifest.cluster_id),
        );
        span.record("manifest", tracing::field::display(unpacked.manifest.uuid));
        check_sender(&job.only_clusters, &unpacked.manifest.cluster_id)?;
        if job.strict {
            refuse_problems(&unpacked)?;
        }

        let (source, delivered) = self.deliver_with_retries(job, &unpacked).await?;
        blocking(move || workspace.close().map_err(Error::scratch)).await?;
        let payload_bytes = cancel.0.bytes_read.load(Ordering::Relaxed);
        Ok(Outcome::new(
            source,
            &unpacked,
            delivered,
            payload_bytes,
            start.elapsed(),
        ))
    }

    async fn deliver_with_retries(&self, job: &Job<'_>, unpacked: &Unpacked) -> Result<(Source, Delivered)> {
        for wait in STORE_RETRIES {
            match self.deliver(job, unpacked).await {
                Err(error) if error.kind() == Kind::Unavailable => tokio::time::sleep(wait).await,
                result => return result,
            }
        }
        self.deliver(job, unpacked).await
    }

    async fn deliver(&self, job: &Job<'_>, unpacked: &Unpacked) -> Result<(Source, Delivered)> {
        let lake = &self.lake;
        let cluster = &unpacked.manifest.cluster_id;
        let entry = self.registry.admit(&lake.reader, job.org, cluster).await?;
        if let (Some(entry), Some(asked)) = (&entry, job.source_uuid)
            && entry.source_uuid != asked
        {
            let registered = entry.source_uuid;
            return Err(Error::misconfigured(format!(
                "the registry has cluster {cluster} as source {registered}, not {asked}"
            )));
        }
        let asked = entry.as_ref().map(|entry| entry.source_uuid).or(job.source_uuid);
        if job.dry_run {
            let source = lake.reader.sources.propose(job.org, cluster, asked).await?;
            let delivered = operations::preview_delivery(&lake.reader, &source, unpacked).await?;
            return Ok((source, delivered));
        }

        let source = operations::register_source(lake, job.org, cluster, asked).await?;
        if let Some(entry) = &entry {
            operations::set_alias(lake, &source, entry.alias.as_deref()).await?;
        }
        // Before the usage is stored, because from then on a redelivery can finish without the payload.
        if self.config.ships_ros {
            self.post_ros_files(job, unpacked, &source, entry).await?;
        }
        let delivery = Delivery {
            source: &source,
            unpacked,
            request_id: job.request_id,
            deferred: job.deferred,
        };
        let delivered = operations::deliver(lake, &delivery).await?;
        // The tables may have been written before Trino was told to follow them.
        if delivered.written.is_empty()
            && let Some(slot) = delivered.counts.keys().next()
        {
            lake.outbox
                .remind_trino(&ChangedDay {
                    source: source.clone(),
                    day: slot.day,
                })
                .await?;
        }
        Ok((source, delivered))
    }

    async fn post_ros_files(
        &self,
        job: &Job<'_>,
        unpacked: &Unpacked,
        source: &Source,
        entry: Option<RegistryEntry>,
    ) -> Result<()> {
        let (Some(request_id), Some(uploader)) = (job.request_id, job.uploader) else {
            return Ok(());
        };
        let tenant = entry.map_or_else(Tenant::default, |entry| Tenant {
            schema: entry.schema,
            source_id: entry.source_id,
            account: entry.account,
            cluster_alias: entry.alias,
        });
        let today = Day::from(Utc::now().date_naive());
        let Some(shipment) = Shipment::of(unpacked, source, tenant, request_id, uploader, today) else {
            return Ok(());
        };
        let packaged = Day::from(unpacked.manifest.date.date_naive());
        if self.lake.reader.retractions.retains(source, packaged).await? {
            shipment.post(&self.lake).await?;
        }
        Ok(())
    }
}

/// Refuses a payload that claims a cluster which its sender may not write.
pub(super) fn check_sender(only_clusters: &BTreeSet<ClusterId>, claimed: &ClusterId) -> Result<()> {
    if only_clusters.is_empty() || only_clusters.contains(claimed) {
        return Ok(());
    }
    let message = format!("its sender may not write the usage of cluster {claimed}");
    Err(Error::new(Code::ClusterNotAllowed, message))
}

fn refuse_problems(unpacked: &Unpacked) -> Result<()> {
    for member in &unpacked.reports {
        if let Some(problem) = member.problem() {
            return Err(Error::rejected(problem).within(member.shown_name()));
        }
    }
    Ok(())
}

struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }
}
