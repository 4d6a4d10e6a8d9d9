//! The store, with the few things that every part of the lake does to it.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checksum;
use super::clock::Clock;
use super::scratch::Scratch;
use super::store::{Body, Store};
use crate::base::error::{Error, Result};
use crate::base::json;
use crate::base::memory::Budget;

/// How many requests one piece of work has in flight.
pub const CONCURRENT_REQUESTS: usize = 16;
/// The same for small reads across all of a lake's clusters.
pub const CONCURRENT_SMALL_READS: usize = 128;

#[derive(Clone)]
pub struct Objects {
    pub(super) store: Arc<dyn Store>,
    pub(super) scratch: Arc<Scratch>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) memory: Budget,
}

impl Objects {
    pub fn new(store: Arc<dyn Store>, scratch: Arc<Scratch>, clock: Arc<dyn Clock>) -> Self {
        Self {
            store,
            scratch,
            clock,
            memory: Budget::unlimited(),
        }
    }

    pub fn with_memory(self, memory: Budget) -> Self {
        Self { memory, ..self }
    }

    pub(super) async fn exists(&self, key: &str) -> Result<bool> {
        Ok(self.store.tail(key, 1).await?.is_some())
    }

    pub(super) async fn get_json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(bytes) = self.store.get(key).await? else {
            return Ok(None);
        };
        if checksum::is_wrong(&bytes) {
            return Err(Error::damaged(key, "its content does not match its checksum"));
        }
        let document = json::parse(&bytes).map_err(|cause| Error::damaged(key, cause))?;
        Ok(Some(document))
    }

    /// A document that must exist.
    pub(super) async fn require_json<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get_json(key)
            .await?
            .ok_or_else(|| Error::damaged(key, "it is missing"))
    }

    /// A document that can be done without, so that a damaged one counts as absent.
    pub(super) async fn get_json_if_sound<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.get_json(key).await {
            Err(damage) if damage.is_damage() => {
                tracing::warn!("{damage}");
                Ok(None)
            }
            result => result,
        }
    }

    pub(super) async fn put_json(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.store
            .put(key, Body::Bytes(checksum::to_bytes(value).into()))
            .await
    }

    /// Stores `value` unless another writer came first, and returns what is stored.
    pub(super) async fn get_or_create<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        value: &T,
    ) -> Result<T> {
        if let Some(stored) = self.get_json(key).await? {
            return Ok(stored);
        }
        self.store.create(key, checksum::to_bytes(value).into()).await?;
        let stored = self.get_json(key).await?;
        stored.ok_or_else(|| Error::unavailable(format!("the store lost {key} as it was written")))
    }

    /// Replaces a document with a request that is sent once, so that no retry lands on a later change.
    pub(super) async fn switch_json(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let workspace = self.scratch.workspace()?;
        let file = workspace.path().join("document");
        std::fs::write(&file, checksum::to_bytes(value)).map_err(Error::scratch)?;
        self.store.switch(key, Some(&file)).await
    }

    /// Writes an object whose key says it all. It holds the time, for people.
    pub(super) async fn mark(&self, key: &str) -> Result<()> {
        let time = self.clock.now().to_rfc3339();
        self.store.put(key, Body::Bytes(time.into())).await
    }

    pub(super) async fn delete_all(&self, keys: Vec<String>) -> Result<()> {
        concurrently(keys.iter().map(|key| self.store.delete(key))).await?;
        Ok(())
    }
}

/// Runs requests side by side, and returns their results in order.
pub fn concurrently<T, F: Future<Output = Result<T>>>(
    requests: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>>> {
    at_most(CONCURRENT_REQUESTS, requests)
}

/// As [`concurrently`], for one small read of each of many clusters.
pub fn widely<T, F: Future<Output = Result<T>>>(
    requests: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>>> {
    at_most(CONCURRENT_SMALL_READS, requests)
}

pub fn at_most<T, F: Future<Output = Result<T>>>(
    at_once: usize,
    requests: impl IntoIterator<Item = F>,
) -> impl Future<Output = Result<Vec<T>>> {
    let requests: Vec<F> = requests.into_iter().collect();
    futures::stream::iter(requests).buffered(at_once).try_collect()
}
