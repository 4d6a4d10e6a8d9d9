//! Deletes what has been retracted, and so can never win again.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::usage_tables::SourceWork;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::keys::{self, Piece};
use crate::lake::read::snapshot::{Snapshot, survey};
use crate::lake::reader::LakeReader;
use crate::lake::receipt::Slot;

/// Deletes the slots' retracted pieces and archived reports. Pieces go last, because they are how a later
/// attempt finds the rest.
pub async fn remove_retracted(
    work: &SourceWork<'_>,
    slots: &BTreeSet<Slot>,
    snapshot: &Snapshot,
) -> Result<()> {
    let objects = &work.task.lake.reader.objects;
    let source = work.source;
    let view = &snapshot.view;
    let pieces: Vec<&Piece> = snapshot
        .pieces
        .iter()
        .filter(|piece| slots.contains(&piece.slot()) && view.is_retracted(piece.manifest, piece.day))
        .collect();

    let mut manifests_of_day: BTreeMap<Day, BTreeSet<Uuid>> = BTreeMap::new();
    for piece in &pieces {
        manifests_of_day
            .entry(piece.day)
            .or_default()
            .insert(piece.manifest);
    }
    if let Some(manifest) = work.manifest {
        for slot in slots.iter().filter(|slot| view.is_retracted(manifest, slot.day)) {
            manifests_of_day.entry(slot.day).or_default().insert(manifest);
        }
    }
    for (day, manifests) in manifests_of_day {
        let mut archived = objects
            .store
            .list(&keys::archive_of_day(&source.org_id, day))
            .await?;
        archived
            .retain(|key| keys::manifest_of_archived_csv(key).is_some_and(|uuid| manifests.contains(&uuid)));
        objects.delete_all(archived).await?;
    }
    if let Some(manifest) = work.manifest
        && view.is_wholly_retracted(manifest)
    {
        objects
            .delete_all(objects.store.list(&keys::kept(source, manifest)).await?)
            .await?;
    }
    objects
        .delete_all(pieces.iter().map(|piece| piece.key(source)).collect())
        .await
}

/// Deletes the rejected rows and unrecognised files of manifests of which nothing is retained.
pub async fn remove_retracted_rejects(lake: &LakeReader, source: &Source) -> Result<()> {
    let mut kept = lake.objects.store.list(&keys::all_kept(source)).await?;
    if kept.is_empty() {
        return Ok(());
    }
    let view = survey(lake, source).await?;
    kept.retain(|key| keys::manifest_of(key).is_some_and(|manifest| view.is_wholly_retracted(manifest)));
    lake.objects.delete_all(kept).await
}
