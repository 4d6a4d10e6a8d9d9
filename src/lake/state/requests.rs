//! Which receipt a request led to, so that a redelivery can finish after the payload's URL has gone.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId, Source};
use crate::lake::keys;
use crate::lake::objects::{Objects, concurrently};
use crate::lake::receipt::Receipt;

/// Longer than any announced URL lives.
const KEPT_FOR: TimeDelta = TimeDelta::days(7);

#[derive(Serialize, Deserialize)]
pub struct RequestNote {
    pub source: Source,
    pub manifest: Uuid,
    receipt: Digest,
    received: DateTime<Utc>,
}

pub async fn record(objects: &Objects, request_id: &str, source: &Source, receipt: &Receipt) -> Result<()> {
    let note = RequestNote {
        source: source.clone(),
        manifest: receipt.manifest.uuid,
        receipt: receipt.digest(),
        received: objects.clock.now(),
    };
    objects
        .put_json(&keys::request(&source.org_id, request_id), &note)
        .await
}

/// The request's note, if an earlier attempt got as far as storing its receipt.
pub async fn find_stored(objects: &Objects, org: &OrgId, request_id: &str) -> Result<Option<RequestNote>> {
    let Some(note) = objects
        .get_json_if_sound::<RequestNote>(&keys::request(org, request_id))
        .await?
    else {
        return Ok(None);
    };
    let is_stored = objects
        .exists(&keys::receipt(&note.source, note.manifest, note.receipt))
        .await?;
    Ok(is_stored.then_some(note))
}

pub async fn remove_old(objects: &Objects, org: &OrgId) -> Result<()> {
    let keys = objects.store.list(&keys::requests(org)).await?;
    let notes = concurrently(
        keys.iter()
            .map(|key| objects.get_json_if_sound::<RequestNote>(key)),
    )
    .await?;
    let now = objects.clock.now();
    let mut old = Vec::new();
    for (key, note) in keys.into_iter().zip(notes) {
        if note.is_some_and(|note| now - note.received > KEPT_FOR) {
            old.push(key);
        }
    }
    objects.delete_all(old).await
}
