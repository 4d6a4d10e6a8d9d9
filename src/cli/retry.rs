//! `retry`: kept payloads go through the pipeline again.

use std::sync::Arc;

use super::Exit;
use super::output::{Output, say};
use super::replay::Results;
use super::shared::Shared;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::cli::options::PipelineOptions;
use crate::ingest::pipeline::{Job, Outcome, Pipeline};
use crate::kafka::message::Announcement;
use crate::lake::{Lake, Parked, ParkedAs};
use crate::usage::payload::Input;

#[derive(clap::Args)]
pub struct Retry {
    /// Ids from `status` [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<Digest>,
    /// Show what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

impl Retry {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let pipeline = shared.pipeline(shared.existing_lake(!self.dry_run).await?, &self.pipeline)?;
        let records = kept_payloads(&pipeline.lake, shared, &self.ids).await?;
        if records.is_empty() && !self.output.json {
            say("No payload is rejected or parked.");
        }
        let mut results = Results::new(self.output, self.dry_run);
        for record in records {
            let result = self.retry(&pipeline, &record).await;
            if !self.dry_run {
                match &result {
                    Ok(_) => pipeline.lake.unpark(record.id).await?,
                    Err(reason) if reason.kind() == crate::base::error::Kind::Rejected => {
                        pipeline
                            .lake
                            .park(
                                &Parked {
                                    reason: super::advice::explain(reason),
                                    ..record.clone()
                                },
                                None,
                                None,
                            )
                            .await?
                    }
                    Err(_) => {}
                }
            }
            results.add(record.id.to_string(), result);
        }
        if !self.dry_run {
            pipeline.lake.recheck_all().await?;
        }
        Ok(results.finish())
    }

    async fn retry(&self, pipeline: &Pipeline, record: &Parked) -> Result<Outcome> {
        // A forgotten option would tie the cluster to a derived source, and shut out its real one.
        if record.state == ParkedAs::Unregistered && !self.pipeline.registry.is_given() && self.ids.is_empty()
        {
            let advice = "give --sources-file or --sources-database, or name its id to accept it as it is";
            return Err(Error::new(
                crate::base::error::Code::ClusterNotRegistered,
                format!("its cluster was not registered; {advice}"),
            ));
        }
        let workspace = pipeline.lake.scratch().workspace()?;
        let path = workspace.path().join("payload");
        let hopeless = || Error::rejected(record.reason.clone());
        let message = pipeline.lake.parked_message(record.id).await?;
        let announcement = message
            .ok_or_else(hopeless)
            .and_then(|message| Announcement::parse(&message).map_err(|bad| Error::rejected(bad.reason)));
        if !pipeline.lake.fetch_parked_payload(record.id, &path).await? {
            let announcement = announcement.as_ref().map_err(Error::clone)?;
            pipeline.downloader.fetch(&announcement.url, &path).await?;
        }
        let job = Job {
            source_uuid: record.source_uuid,
            request_id: record.request_id.as_deref(),
            uploader: announcement
                .as_ref()
                .ok()
                .map(|announcement| &announcement.uploader),
            dry_run: self.dry_run,
            ..Job::new(record.org_id.as_ref().ok_or_else(hopeless)?)
        };
        pipeline.ingest(&job, Input::Archive(path), Arc::default()).await
    }
}

/// The records with these ids, or all of them.
pub async fn kept_payloads(lake: &Lake, shared: &Shared, ids: &[Digest]) -> Result<Vec<Parked>> {
    let mut records = lake.parked(shared.org_id.as_ref()).await?;
    if let Some(unknown) = ids
        .iter()
        .find(|&&id| records.iter().all(|record| record.id != id))
    {
        return Err(Error::misconfigured(format!(
            "no payload is kept under {unknown}; `ocp-usage status` lists the ids"
        )));
    }
    records.retain(|record| ids.is_empty() || ids.contains(&record.id));
    Ok(records)
}
