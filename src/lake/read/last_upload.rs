//! When each cluster was last heard of.

use chrono::{DateTime, Utc};

use super::snapshot::snapshot;
use crate::base::calendar::{Day, instant};
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::choice::View;
use crate::lake::reader::LakeReader;
use crate::lake::receipt::every_report_of;
use crate::lake::scope::Scope;
use crate::lake::state::sources::Registered;
use crate::tables::reports::{Grain, ReportType};

pub struct LastUpload {
    pub registered: Registered,
    pub packaged: DateTime<Utc>,
}

/// The last upload of each source that has pod usage and is not forgotten.
///
/// It reads the receipts of each source's latest day alone, so its cost hardly grows with the lake's age.
pub async fn last_uploads(lake: &LakeReader) -> Result<Vec<LastUpload>> {
    let mut uploads = Vec::new();
    for registered in lake.sources.list(&Scope::WHOLE_LAKE).await?.sound {
        if let Some(packaged) = last_upload_of(lake, &registered.source).await? {
            uploads.push(LastUpload { registered, packaged });
        }
    }
    Ok(uploads)
}

async fn last_upload_of(lake: &LakeReader, source: &Source) -> Result<Option<DateTime<Utc>>> {
    let table = ReportType::PodUsage.table(Grain::Hourly);
    let days = lake.tables.days(source, &table).await?;
    // A row that is dated in the future would hide the payloads that follow it.
    let today = Day::from(lake.objects.clock.now().date_naive());
    let Some(&day) = days.range(..=today).next_back() else {
        return Ok(None);
    };
    let snapshot = snapshot(lake, source, &every_report_of([day]), None).await;
    match snapshot.and_then(|snapshot| snapshot.view.require_sound()) {
        Ok(view) => Ok(last_packaged(&view)),
        // The payload is no older than its rows, and a damaged source can fall silent too.
        Err(error) if error.is_damage() => Ok(Some(instant(day.start_millis()))),
        Err(error) => Err(error),
    }
}

/// When the newest payload that is not forgotten was packaged.
pub(super) fn last_packaged(view: &View) -> Option<DateTime<Utc>> {
    view.manifests
        .iter()
        .filter(|&(&manifest, _)| !view.is_forgotten(manifest))
        .filter_map(|(_, state)| state.date)
        .max()
}
