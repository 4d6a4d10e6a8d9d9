//! Reads from the store what a choice depends on.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::choice::View;
use crate::lake::keys::{self, Piece};
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::lake::receipt::{ManifestState, Slot, days_of};

/// Some slots of one source, as they stood at one look.
pub struct Snapshot {
    pub view: View,
    /// The slots' stored pieces, chosen or not.
    pub pieces: Vec<Piece>,
}

impl Snapshot {
    /// Fails if a manifest with a piece in the slot has a receipt that cannot be read.
    pub fn require_readable(&self, slot: Slot) -> Result<()> {
        for piece in self.pieces.iter().filter(|piece| piece.slot() == slot) {
            let damage = self
                .view
                .manifests
                .get(&piece.manifest)
                .and_then(|state| state.damage.as_ref());
            if let Some(damage) = damage
                && !self.view.is_retracted(piece.manifest, piece.day)
            {
                return Err(damage.clone());
            }
        }
        Ok(())
    }

    /// Whether the piece is retracted, or is stored and has its receipt.
    pub fn accounts_for(&self, piece: &Piece) -> bool {
        let has_receipt = self
            .view
            .manifests
            .get(&piece.manifest)
            .is_some_and(|state| state.describes(piece));
        self.view.is_retracted(piece.manifest, piece.day) || (has_receipt && self.pieces.contains(piece))
    }
}

/// Reads only what concerns the slots, so its cost does not grow with the lake.
/// The manifest in `also` is read even if it has no piece there.
pub async fn snapshot(
    lake: &LakeReader,
    source: &Source,
    slots: &BTreeSet<Slot>,
    also: Option<Uuid>,
) -> Result<Snapshot> {
    let prefixes: Vec<String> = days_of(slots)
        .into_iter()
        .map(|day| keys::pieces_of_day(source, day))
        .collect();
    let listings = concurrently(prefixes.iter().map(|prefix| lake.receipts.pieces_under(prefix)));
    let (rule, retention, listings) = futures::try_join!(
        lake.format.read_rule(),
        lake.retractions.of_source(source),
        listings
    )?;
    let mut pieces = listings.concat();
    pieces.retain(|piece| slots.contains(&piece.slot()));

    let uuids: BTreeSet<Uuid> = pieces.iter().map(|piece| piece.manifest).chain(also).collect();
    let states = concurrently(uuids.iter().map(|&uuid| lake.receipts.manifest(source, uuid))).await?;
    let manifests: BTreeMap<Uuid, ManifestState> = uuids.into_iter().zip(states).collect();
    let view = View::new(rule.unwrap_or(lake.format.rule()), retention, manifests);
    Ok(Snapshot { view, pieces })
}

/// Reads every receipt of the source.
pub async fn survey(lake: &LakeReader, source: &Source) -> Result<View> {
    let manifests = lake.receipts.all_manifests(source).await?;
    let (rule, retention) = futures::try_join!(lake.format.read_rule(), lake.retractions.of_source(source))?;
    Ok(View::new(
        rule.unwrap_or(lake.format.rule()),
        retention,
        manifests,
    ))
}
