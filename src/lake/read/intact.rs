//! Makes sure that a table is not about to change only because something it was made from is lost.
//!
//! A lost piece or receipt looks like rows that were never sent. So each table's footer names its pieces,
//! and before it is replaced, each of those must be stored, retracted, or beaten fairly.

use std::collections::BTreeSet;

use super::pieces::damaged_piece;
use super::snapshot::{Snapshot, survey};
use crate::base::error::{Error, Result};
use crate::base::ids::Source;
use crate::lake::choice::View;
use crate::lake::keys::{self, Piece};
use crate::lake::reader::LakeReader;
use crate::lake::receipt::Slot;
use crate::tables::Footer;

/// Fails if the choice of one of the slots rests on damage. `footer` is that of the table made from them.
pub async fn require_intact(
    lake: &LakeReader,
    source: &Source,
    snapshot: &Snapshot,
    slots: &[Slot],
    footer: Option<&Footer>,
) -> Result<()> {
    for &slot in slots {
        snapshot.require_readable(slot)?;
    }
    let mut pieces = match footer {
        None => return Ok(()),
        Some(Footer::Stamped(stamp)) if let Some(names) = &stamp.pieces => {
            names.iter().filter_map(|name| Piece::parse(name)).collect()
        }
        Some(_) => possible_pieces(lake, source, snapshot).await?,
    };
    pieces.retain(|piece| slots.contains(&piece.slot()) && !snapshot.accounts_for(piece));
    for piece in pieces {
        require_accounted_for(lake, source, snapshot, &piece).await?;
    }
    Ok(())
}

/// What a table that does not name its pieces may have been made from.
async fn possible_pieces(lake: &LakeReader, source: &Source, snapshot: &Snapshot) -> Result<BTreeSet<Piece>> {
    let mut pieces = BTreeSet::from_iter(survey(lake, source).await?.retained_pieces());
    // A piece without a receipt is usually on its way in, but not if nothing else explains the table.
    let is_all_there_is = |piece: &&Piece| snapshot.view.choose(piece.slot()).pieces.is_empty();
    pieces.extend(snapshot.pieces.iter().filter(is_all_there_is));
    Ok(pieces)
}

/// Asks the store afresh, since the table may be newer than the snapshot.
async fn require_accounted_for(
    lake: &LakeReader,
    source: &Source,
    snapshot: &Snapshot,
    piece: &Piece,
) -> Result<()> {
    // In this order: a piece is retracted before it is deleted, and stored before its receipt.
    let key = piece.key(source);
    let is_stored = lake.objects.exists(&key).await?;
    let state = lake.receipts.manifest(source, piece.manifest).await?;
    let retention = lake.retractions.of_source(source).await?;
    if state.is_forgotten || retention.source_is_forgotten || retention.has_expired(piece.day) {
        return Ok(());
    }
    if let Some(damage) = state.damage {
        return Err(damage);
    }
    if !state.describes(piece) {
        let cause = "a receipt is missing there; replay its payload or forget its manifest";
        return Err(Error::damaged(&keys::manifest(source, piece.manifest), cause));
    }
    if is_stored {
        return Ok(());
    }
    // The piece is lost. That changes nothing if its rows would have been superseded.
    let mut manifests = snapshot.view.manifests.clone();
    manifests.insert(piece.manifest, state);
    let with_it = View::new(snapshot.view.rule, retention, manifests).choose(piece.slot());
    if with_it.fingerprint() == snapshot.view.choose(piece.slot()).fingerprint() {
        return Ok(());
    }
    Err(damaged_piece(&key, "it is missing"))
}
