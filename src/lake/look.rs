//! Reads from the store what a choice depends on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use uuid::Uuid;

use super::choice::{Policy, Slot, View};
use super::keys::Piece;
use super::receipt::{ManifestState, Receipt};
use super::{Lake, concurrently, keys};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::json;
use crate::base::threads::locked;

/// Receipts never change, so each is read once until the cache is full.
#[derive(Default)]
pub(super) struct ReceiptCache {
    receipts: HashMap<String, Arc<Receipt>>,
    stored_bytes: usize,
}

impl ReceiptCache {
    const STORED_BYTES: usize = 16 << 20;

    pub fn insert(&mut self, key: String, receipt: Arc<Receipt>, stored_bytes: usize) {
        if self.stored_bytes > Self::STORED_BYTES {
            *self = Self::default();
        }
        if self.receipts.insert(key, receipt).is_none() {
            self.stored_bytes += stored_bytes;
        }
    }
}

impl Lake {
    /// Reads only what concerns the slots, so its cost does not grow with the lake.
    /// Also returns the slots' pieces. The manifest in `also` is read even if it has none.
    pub(super) async fn look(
        &self,
        source: &Source,
        slots: &BTreeSet<Slot>,
        also: Option<Uuid>,
    ) -> Result<(View, Vec<Piece>)> {
        let days: BTreeSet<Day> = slots.iter().map(|&(day, _)| day).collect();
        let prefixes: Vec<String> = days
            .into_iter()
            .map(|day| keys::pieces_of_day(source, day))
            .collect();
        let listings = concurrently(prefixes.iter().map(|prefix| self.store.list(prefix)));
        let (policy, listings) = futures::try_join!(self.read_policy(source), listings)?;
        let pieces = listings.iter().flatten().filter_map(|key| Piece::parse(key));
        let pieces: Vec<Piece> = pieces
            .filter(|piece| slots.contains(&(piece.day, piece.report)))
            .collect();
        let uuids: BTreeSet<Uuid> = pieces.iter().map(|piece| piece.manifest).chain(also).collect();
        let states = concurrently(uuids.iter().map(|&uuid| self.read_manifest(source, uuid, None))).await?;
        Ok((View::new(policy, uuids.into_iter().zip(states).collect()), pieces))
    }

    /// Reads every receipt of the source.
    pub(super) async fn survey(&self, source: &Source) -> Result<View> {
        let mut listings: BTreeMap<Uuid, Vec<String>> = BTreeMap::new();
        for key in self.store.list(&keys::manifests(source)).await? {
            if let Some(uuid) = keys::manifest_of(&key) {
                listings.entry(uuid).or_default().push(key);
            }
        }
        let states = concurrently(
            listings
                .iter()
                .map(|(&uuid, keys)| self.state_of(source, uuid, keys, None)),
        )
        .await?;
        Ok(View::new(
            self.read_policy(source).await?,
            listings.into_keys().zip(states).collect(),
        ))
    }

    pub(super) async fn read_policy(&self, source: &Source) -> Result<Policy> {
        let (of_all, of_org) = (keys::retractions(None), keys::retractions(Some(&source.org_id)));
        let (rule, of_all, of_org) = futures::try_join!(
            self.read_rule(),
            self.store.list(&of_all),
            self.store.list(&of_org)
        )?;
        Ok(Policy {
            rule: rule.unwrap_or_else(|| self.rule()),
            floor: of_all
                .iter()
                .chain(&of_org)
                .filter_map(|key| keys::month_of_floor(key))
                .max(),
            source_is_forgotten: of_org.contains(&keys::source_tombstone(source)),
        })
    }

    /// The manifest's state, as it would be with the `unwritten` receipt.
    pub(super) async fn read_manifest(
        &self,
        source: &Source,
        uuid: Uuid,
        unwritten: Option<&Arc<Receipt>>,
    ) -> Result<ManifestState> {
        self.state_of(
            source,
            uuid,
            &self.store.list(&keys::manifest(source, uuid)).await?,
            unwritten,
        )
        .await
    }

    async fn state_of(
        &self,
        source: &Source,
        uuid: Uuid,
        listing: &[String],
        unwritten: Option<&Arc<Receipt>>,
    ) -> Result<ManifestState> {
        let stored = listing
            .iter()
            .filter(|key| keys::digest_of_receipt(key).is_some());
        let mut receipts = concurrently(stored.map(|key| self.read_receipt(key))).await?;
        receipts.extend(unwritten.cloned());
        Ok(ManifestState::of(
            &receipts,
            listing.contains(&keys::manifest_tombstone(source, uuid)),
        ))
    }

    async fn read_receipt(&self, key: &str) -> Result<Arc<Receipt>> {
        if let Some(receipt) = locked(&self.receipts).receipts.get(key) {
            return Ok(receipt.clone());
        }
        let bytes = self
            .store
            .get(key)
            .await?
            .ok_or_else(|| Error::damaged(key, "it is listed but cannot be read"))?;
        if keys::digest_of_receipt(key) != Some(Digest::of(&bytes)) {
            return Err(Error::damaged(
                key,
                "its content does not match its name; replaying its payload writes it again",
            ));
        }
        let receipt: Arc<Receipt> =
            Arc::new(json::parse(&bytes).map_err(|cause| Error::damaged(key, cause))?);
        locked(&self.receipts).insert(key.to_owned(), receipt.clone(), bytes.len());
        Ok(receipt)
    }
}
