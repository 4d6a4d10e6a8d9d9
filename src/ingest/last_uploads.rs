//! Keeps the metric of each cluster's last upload current.
//!
//! It is read from the lake, so every process has it for every cluster, from its start on.

use super::service::Service;
use crate::lake::read::last_uploads;

/// The lake is read once in this many sweep intervals. Clusters upload hours apart.
const SWEEPS_PER_READING: u32 = 20;

pub(super) async fn watch_uploads_forever(service: &Service) {
    loop {
        match last_uploads(&service.pipeline.lake.reader).await {
            Ok(uploads) => service.metrics.last_uploads_read(&uploads),
            Err(error) => tracing::warn!("cannot tell when the clusters last uploaded: {error}"),
        }
        tokio::time::sleep(service.config.sweep_interval.saturating_mul(SWEEPS_PER_READING)).await;
    }
}
