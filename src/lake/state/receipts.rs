//! The stored receipts, and the pieces that they describe.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use uuid::Uuid;

use super::witnesses;
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::json;
use crate::base::threads::locked;
use crate::lake::keys::{self, Piece};
use crate::lake::objects::{Objects, concurrently};
use crate::lake::receipt::{ManifestState, Receipt};
use crate::lake::store::Body;

/// The cache is emptied when its receipts take this much as JSON.
const CACHE_BYTES: usize = 16 << 20;

/// Receipts never change, so each is read once until the cache is full.
#[derive(Default)]
struct Cache {
    by_key: HashMap<String, Arc<Receipt>>,
    stored_bytes: usize,
}

impl Cache {
    fn insert(&mut self, key: String, receipt: Arc<Receipt>, stored_bytes: usize) {
        if self.stored_bytes > CACHE_BYTES {
            *self = Self::default();
        }
        if self.by_key.insert(key, receipt).is_none() {
            self.stored_bytes += stored_bytes;
        }
    }
}

pub struct Receipts {
    objects: Objects,
    cache: Mutex<Cache>,
}

impl Receipts {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self {
            objects,
            cache: Mutex::default(),
        }
    }

    pub async fn has_manifest(&self, source: &Source, manifest: Uuid) -> Result<bool> {
        let listing = self.objects.store.list(&keys::manifest(source, manifest)).await?;
        Ok(!listing.is_empty())
    }

    /// The days that have rows, summarised or not.
    pub async fn days_with_rows(&self, source: &Source) -> Result<BTreeSet<Day>> {
        let pieces = self.pieces_under(&keys::pieces(source)).await?;
        Ok(pieces.iter().map(|piece| piece.day).collect())
    }

    /// The days that have a folder of pieces, without a listing of the pieces.
    pub(in crate::lake) async fn days_with_folders(&self, source: &Source) -> Result<BTreeSet<Day>> {
        let folders = self.objects.store.folders(&keys::pieces(source)).await?;
        Ok(folders.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub(in crate::lake) async fn pieces_under(&self, prefix: &str) -> Result<Vec<Piece>> {
        let listing = self.objects.store.list(prefix).await?;
        Ok(listing.iter().filter_map(|key| Piece::parse(key)).collect())
    }

    pub(in crate::lake) async fn manifest(&self, source: &Source, uuid: Uuid) -> Result<ManifestState> {
        self.manifest_with(source, uuid, None).await
    }

    /// The manifest's state, as it would be with a receipt that is not stored yet.
    pub(in crate::lake) async fn manifest_with(
        &self,
        source: &Source,
        uuid: Uuid,
        unwritten: Option<&Arc<Receipt>>,
    ) -> Result<ManifestState> {
        let listing = self.objects.store.list(&keys::manifest(source, uuid)).await?;
        self.state_of(source, uuid, &listing, unwritten).await
    }

    /// The keys of each manifest's receipts, witnesses and tombstone.
    pub(in crate::lake) async fn keys_by_manifest(
        &self,
        source: &Source,
    ) -> Result<BTreeMap<Uuid, Vec<String>>> {
        let mut listings: BTreeMap<Uuid, Vec<String>> = BTreeMap::new();
        for key in self.objects.store.list(&keys::manifests(source)).await? {
            if let Some(uuid) = keys::manifest_of(&key) {
                listings.entry(uuid).or_default().push(key);
            }
        }
        Ok(listings)
    }

    pub(in crate::lake) async fn all_manifests(
        &self,
        source: &Source,
    ) -> Result<BTreeMap<Uuid, ManifestState>> {
        let listings = self.keys_by_manifest(source).await?;
        let reads = listings
            .iter()
            .map(|(&uuid, listing)| self.state_of(source, uuid, listing, None));
        let states = concurrently(reads).await?;
        Ok(listings.into_keys().zip(states).collect())
    }

    /// Returns the manifest's state as read afterwards: of two payloads that race, at least one sees the other.
    pub(in crate::lake) async fn store(
        &self,
        source: &Source,
        receipt: &Arc<Receipt>,
    ) -> Result<ManifestState> {
        let bytes = json::to_bytes(&**receipt);
        let size = bytes.len();
        let key = keys::receipt(source, receipt.manifest.uuid, Digest::of(&bytes));
        self.objects.store.put(&key, Body::Bytes(bytes.into())).await?;
        locked(&self.cache).insert(key.clone(), receipt.clone(), size);
        let ((), state) = futures::try_join!(
            witnesses::add(&self.objects, &key),
            self.manifest(source, receipt.manifest.uuid)
        )?;
        Ok(state)
    }

    pub(in crate::lake) async fn state_of(
        &self,
        source: &Source,
        uuid: Uuid,
        listing: &[String],
        unwritten: Option<&Arc<Receipt>>,
    ) -> Result<ManifestState> {
        let mut stored = witnesses::documents_in(listing);
        stored.retain(|key| keys::digest_of_receipt(key).is_some());
        let mut receipts = Vec::from_iter(unwritten.cloned());
        let mut damage = None;
        for result in concurrently(stored.iter().map(|key| async move { Ok(self.read(key).await) })).await? {
            match result {
                Ok(receipt) => receipts.push(receipt),
                Err(error) if error.is_damage() => damage = Some(error),
                Err(other) => return Err(other),
            }
        }
        let is_forgotten = listing.contains(&keys::manifest_tombstone(source, uuid));
        Ok(ManifestState {
            damage,
            ..ManifestState::of(&receipts, is_forgotten)
        })
    }

    async fn read(&self, key: &str) -> Result<Arc<Receipt>> {
        if let Some(receipt) = locked(&self.cache).by_key.get(key) {
            return Ok(receipt.clone());
        }
        let Some(bytes) = self.objects.store.get(key).await? else {
            return Err(Error::damaged(
                key,
                "it is missing; replaying its payload writes it again",
            ));
        };
        if keys::digest_of_receipt(key) != Some(Digest::of(&bytes)) {
            let cause = "its content does not match its name; replaying its payload writes it again";
            return Err(Error::damaged(key, cause));
        }
        let receipt: Receipt = json::parse(&bytes).map_err(|cause| Error::damaged(key, cause))?;
        let receipt = Arc::new(receipt);
        locked(&self.cache).insert(key.to_owned(), receipt.clone(), bytes.len());
        Ok(receipt)
    }
}
