//! Finds a payload's source, and sets aside the files that are not for the lake.

use chrono::Utc;

use super::{Job, Pipeline};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::Source;
use crate::ingest::registry::Entry;
use crate::sinks::ros::Shipment;
use crate::usage::payload::Unpacked;

impl Pipeline {
    pub(super) async fn admit(&self, job: &Job<'_>, unpacked: &Unpacked) -> Result<Source> {
        let cluster = &unpacked.manifest.cluster_id;
        let entry = self.registry.look_up(job.org, cluster).await?;
        let registered = entry.as_ref().map(|entry| entry.source_uuid);
        if let Some((registered, asked)) = registered
            .zip(job.source_uuid)
            .filter(|(one, other)| one != other)
        {
            return Err(Error::misconfigured(format!(
                "the registry has cluster {cluster} as source {registered}, not {asked}"
            )));
        }
        let source = self
            .lake
            .source_for(job.org, cluster, registered.or(job.source_uuid), !job.dry_run)
            .await?;
        if !job.dry_run {
            if let Some(entry) = &entry {
                self.lake.set_alias(&source, entry.alias.as_deref()).await?;
            }
            self.post_ros_files(job, unpacked, &source, entry.as_ref())
                .await?;
        }
        Ok(source)
    }

    /// Before the usage is stored, because from then on a redelivery can finish without the payload.
    async fn post_ros_files(
        &self,
        job: &Job<'_>,
        unpacked: &Unpacked,
        source: &Source,
        entry: Option<&Entry>,
    ) -> Result<()> {
        let Some(request) = job.request_id.zip(job.uploader).filter(|_| self.ships_ros) else {
            return Ok(());
        };
        let (today, packaged) = (
            Day::from(Utc::now().date_naive()),
            unpacked.manifest.date.date_naive(),
        );
        match Shipment::of(unpacked, source, entry, request, today) {
            Some(shipment) if self.lake.retains(source, packaged.into()).await? => {
                shipment.post(&self.lake).await
            }
            _ => Ok(()),
        }
    }
}
