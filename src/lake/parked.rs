//! Payloads that could not be published, kept for `retry`.

use std::path::Path;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Lake, concurrently, keys};
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId};
use crate::lake::store::Body;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ParkedAs {
    /// The message or the payload is at fault.
    Rejected,
    /// Something on our side has to change first.
    Parked,
    /// Its cluster has to be registered first.
    Unregistered,
}

/// Holds nothing secret. The message, with its URL and identity, is an object of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parked {
    pub id: Digest,
    pub state: ParkedAs,
    pub reason: String,
    pub since: DateTime<Utc>,
    pub org_id: Option<OrgId>,
    pub request_id: Option<String>,
    /// The source that `replay` was asked to use.
    pub source_uuid: Option<Uuid>,
    pub has_payload: bool,
}

const RECORD: &str = "json";
const MESSAGE: &str = "message";
const PAYLOAD: &str = "tar.gz";

fn key(id: Digest, extension: &str) -> String {
    format!("{}{id}.{extension}", keys::parked())
}

impl Lake {
    pub async fn park(&self, record: &Parked, message: Option<Bytes>, payload: Option<&Path>) -> Result<()> {
        if let Some(message) = message {
            self.store
                .put(&key(record.id, MESSAGE), Body::Bytes(message))
                .await?;
        }
        // A redelivery whose URL has gone must not hide the bytes of the first attempt.
        let has_payload = match payload {
            Some(payload) => self
                .store
                .put(&key(record.id, PAYLOAD), Body::File(payload.to_owned()))
                .await
                .map(|()| true)?,
            None => self.store.tail(&key(record.id, PAYLOAD), 1).await?.is_some(),
        };
        self.put_json(
            &key(record.id, RECORD),
            &Parked {
                has_payload,
                ..record.clone()
            },
        )
        .await
    }

    /// Oldest first.
    pub async fn parked(&self, org: Option<&OrgId>) -> Result<Vec<Parked>> {
        let keys = self.store.list(&keys::parked()).await?;
        let records = keys
            .iter()
            .filter(|key| key.ends_with(RECORD))
            .map(|key| self.get_json::<Parked>(key));
        let mut records: Vec<Parked> = concurrently(records).await?.into_iter().flatten().collect();
        records.retain(|record| org.is_none() || record.org_id.as_ref() == org);
        records.sort_by_key(|record| record.since);
        Ok(records)
    }

    pub async fn parked_message(&self, id: Digest) -> Result<Option<Bytes>> {
        self.store.get(&key(id, MESSAGE)).await
    }

    pub async fn fetch_parked_payload(&self, id: Digest, to: &Path) -> Result<bool> {
        self.store.fetch(&key(id, PAYLOAD), to).await
    }

    pub async fn unpark(&self, id: Digest) -> Result<()> {
        self.delete_all(vec![key(id, PAYLOAD), key(id, MESSAGE)]).await?;
        self.store.delete(&key(id, RECORD)).await
    }
}
