//! From format 1 to format 2: pieces get their seals, and documents their witnesses.
//!
//! No step changes what a reader of format 1 sees, and the new version is recorded last. So an upgrade that
//! stops half-way is simply done again.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::ids::Source;
use crate::base::threads::blocking;
use crate::lake::choice::{Choice, ChosenPiece, View};
use crate::lake::keys::{self, Piece};
use crate::lake::read::pieces::{FreshPieces, PieceSupply, Unsealed};
use crate::lake::read::snapshot::survey;
use crate::lake::reader::LakeReader;
use crate::lake::receipt::Slot;
use crate::lake::scope::Orgs;
use crate::lake::state::format::FORMAT_VERSION;
use crate::lake::state::witnesses;
use crate::lake::store::Body;
use crate::tables::reports::Grain;
use crate::tables::{Footer, Seal, add_seal, check_seal, content_digest, hourly};

pub async fn upgrade(lake: &LakeReader) -> Result<()> {
    tracing::info!("upgrading the lake to format {FORMAT_VERSION}, which reads each piece once");
    for org in lake.sources.orgs(&Orgs::All).await? {
        witnesses::complete(&lake.objects, &keys::settings(&org)).await?;
        witnesses::complete(&lake.objects, &keys::bills::index(&org)).await?;
    }
    for source in lake.sources.with_state(&Orgs::All).await? {
        witnesses::complete(&lake.objects, &keys::manifests(&source)).await?;
        let view = survey(lake, &source).await?;
        for slot in view.slots() {
            seal_slot(lake, &source, &view, slot).await?;
        }
    }
    // Another writer may have finished first, and changed the rule since.
    let rule = lake.format.read_rule().await?.unwrap_or(lake.format.rule());
    if lake.format.version() < FORMAT_VERSION {
        lake.format.write_rule(rule).await?;
        lake.format.read_rule().await?;
    }
    Ok(())
}

/// Seals the slot's pieces, except those that the published table contradicts.
async fn seal_slot(lake: &LakeReader, source: &Source, view: &View, slot: Slot) -> Result<()> {
    let choice = view.choose(slot);
    seal_chosen(lake, source, slot, &choice).await?;
    for whole in view.whole_pieces(slot) {
        // No table shows these rows, so their receipt's count is all that there is to compare.
        if choice.pieces.iter().all(|chosen| chosen.piece != whole.piece) {
            seal_piece(lake, source, &whole).await?;
        }
    }
    Ok(())
}

/// Seals the chosen pieces that have no seal, unless they and their table differ. Either could be the
/// damaged one then, so neither may be written over the other.
pub async fn seal_chosen(lake: &LakeReader, source: &Source, slot: Slot, choice: &Choice) -> Result<()> {
    if choice.pieces.is_empty() {
        return Ok(());
    }
    match is_contradicted(lake, source, slot, choice).await {
        Ok(false) => {}
        Err(error) if error.is_transient() => return Err(error),
        Ok(true) | Err(_) => {
            let table = keys::table_object(source, &slot.report.table(Grain::Hourly), slot.day);
            tracing::warn!(
                "{table} differs from its pieces, which stay without a digest until their payload is replayed"
            );
            return Ok(());
        }
    }
    for chosen in &choice.pieces {
        seal_piece(lake, source, chosen).await?;
    }
    Ok(())
}

/// Compares with the hourly table, or with the daily one if that is unreadable or out of date.
async fn is_contradicted(lake: &LakeReader, source: &Source, slot: Slot, choice: &Choice) -> Result<bool> {
    let workspace = lake.scratch().workspace()?;
    let supply = PieceSupply {
        lake,
        source,
        fresh: &FreshPieces::default(),
        unsealed: Unsealed::Accepted,
    };
    let built = supply.merge(slot.report, choice, workspace.path()).await?;
    for grain in Grain::ALL {
        let key = keys::table_object(source, &slot.report.table(grain), slot.day);
        let published = workspace.path().join("published");
        if !lake.objects.store.fetch(&key, &published).await? {
            continue;
        }
        let footer = lake.tables.footer(&key).await?;
        if footer.as_ref().and_then(Footer::fingerprint) != choice.fingerprint() {
            continue;
        }
        if let Ok(rows) = blocking(move || content_digest(&published)).await {
            let built = built.path(grain);
            return Ok(rows != blocking(move || content_digest(&built)).await?);
        }
    }
    Ok(false)
}

/// Seals a piece that has no seal, and has as many rows in those hours as its receipt.
async fn seal_piece(lake: &LakeReader, source: &Source, expected: &ChosenPiece) -> Result<()> {
    let workspace = lake.scratch().workspace()?;
    let key = expected.piece.key(source);
    let stored = workspace.path().join("stored");
    if !lake.objects.store.fetch(&key, &stored).await? {
        return Ok(());
    }
    let expected = expected.clone();
    match blocking(move || sealed_copy(&stored, &expected)).await {
        Ok(Some(sealed)) => lake.objects.store.put(&key, Body::File(sealed)).await,
        Err(error) if error.is_transient() => Err(error),
        Ok(None) | Err(_) => Ok(()),
    }
}

fn sealed_copy(stored: &Path, expected: &ChosenPiece) -> Result<Option<PathBuf>> {
    let Piece { report, .. } = expected.piece;
    if check_seal(stored).map_err(Error::scratch)? != Seal::Absent {
        return Ok(None);
    }
    let counts = hourly::read_ahead(
        &[(stored.to_owned(), expected.hours)],
        report,
        hourly::Times::All,
        |_| Ok(()),
    )?;
    if !matches!(counts[..], [Ok(rows)] if rows == expected.rows) {
        return Ok(None);
    }
    // A copy, since the fetched file may be a link into the lake.
    let sealed = stored.with_extension("sealed");
    std::fs::copy(stored, &sealed).map_err(Error::scratch)?;
    add_seal(&sealed).map_err(Error::scratch)?;
    Ok(Some(sealed))
}
