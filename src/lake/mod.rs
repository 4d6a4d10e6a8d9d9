//! The lake: what was received, which rows win, and the tables that follow from both.
//!
//! Writers share nothing but the store and take no lock. A delivery only adds immutable objects
//! (`deliver`). `choice` turns those into a day's content, and `settle` writes it and looks again until
//! the choice holds still. `pending` covers a writer that stops half-way.

pub mod bills;
mod choice;
mod deliver;
pub mod keys;
mod look;
mod outbox;
mod parked;
mod pending;
mod pricing;
mod receipt;
mod retract;
pub mod scratch;
mod settings;
mod settle;
#[cfg(test)]
mod simulation;
mod sources;
mod status;
pub mod store;
mod summarize;
mod verify;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use choice::Counts;
pub use deliver::{Delivered, Delivery};
pub use outbox::{ChangedDay, Note, Queue};
pub use parked::{Parked, ParkedAs};
pub use pricing::{Change, DatedModel, OrgSettings};
pub use retract::Retracted;
pub use settle::Written;
pub use sources::{Registered, Selection};
pub use status::Status;
pub use summarize::{SummarySink, pricing_warnings};
pub use verify::Verification;

use crate::base::error::{Error, Result};
use crate::base::json;
use crate::base::threads::locked;
use crate::lake::scratch::Scratch;
use crate::lake::store::{Body, Store};
use crate::tables::reports::EffectiveUsage;

/// How many requests one piece of work has in flight.
const CONCURRENT_REQUESTS: usize = 16;

pub const CONFLICT: &str = "it arrived with different contents under one manifest, and only one counts";

/// Time and unique names, passed in so that a simulation can replay.
pub trait Clock: Send + Sync {
    fn now(&self) -> DateTime<Utc>;
    fn unique_name(&self) -> String;
}

pub struct System;

impl Clock for System {
    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn unique_name(&self) -> String {
        uuid::Uuid::new_v4().simple().to_string()
    }
}

pub struct Lake {
    store: Arc<dyn Store>,
    scratch: Arc<Scratch>,
    ambient: Arc<dyn Clock>,
    /// The rule as last read. Publishing reads it again, since `rebuild` can change it.
    rule: Mutex<EffectiveUsage>,
    receipts: Mutex<look::ReceiptCache>,
    /// Changes of settings by key. They are few, small and never rewritten.
    changes: Mutex<HashMap<String, Arc<Change>>>,
    pub summarizes: bool,
    /// Set by a caller that has more tarballs to come, and ends with `publish_deferred`.
    pub defers_incomplete: bool,
    deferred: Mutex<Vec<deliver::Deferred>>,
    pub mirror: Option<Arc<dyn SummarySink>>,
    outbox: outbox::Outbox,
}

impl Lake {
    /// Reads nothing yet: `open` or `open_or_create` comes next.
    pub fn new(store: Arc<dyn Store>, scratch: Arc<Scratch>, ambient: Arc<dyn Clock>) -> Self {
        Self {
            store,
            scratch,
            ambient,
            rule: Mutex::default(),
            receipts: Mutex::default(),
            changes: Mutex::default(),
            summarizes: true,
            defers_incomplete: false,
            deferred: Mutex::default(),
            mirror: None,
            outbox: outbox::Outbox::default(),
        }
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    pub fn rule(&self) -> EffectiveUsage {
        *locked(&self.rule)
    }

    async fn get_json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let bytes = self.store.get(key).await?;
        bytes
            .map(|bytes| json::parse(&bytes).map_err(|cause| Error::damaged(key, cause)))
            .transpose()
    }

    async fn put_json(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.store
            .put(key, Body::Bytes(json::to_bytes(value).into()))
            .await
    }

    /// The stored document, which is `value` unless another writer came first.
    async fn get_or_create<T: Serialize + DeserializeOwned>(&self, key: &str, value: &T) -> Result<T> {
        if let Some(stored) = self.get_json(key).await? {
            return Ok(stored);
        }
        self.store.create(key, json::to_bytes(value).into()).await?;
        self.get_json(key)
            .await?
            .ok_or_else(|| Error::unavailable(format!("the store lost {key} as it was written")))
    }

    async fn delete_all(&self, keys: Vec<String>) -> Result<()> {
        concurrently(keys.iter().map(|key| self.store.delete(key)))
            .await
            .map(drop)
    }
}

/// Runs requests side by side, and returns their results in order.
fn concurrently<T, F: Future<Output = Result<T>>>(
    requests: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>>> {
    use futures::{StreamExt, TryStreamExt};
    futures::stream::iter(requests.into_iter().collect::<Vec<_>>())
        .buffered(CONCURRENT_REQUESTS)
        .try_collect()
}
