//! Finishes the work of writers that stopped.

use crate::base::error::Result;
use crate::lake::keys;
use crate::lake::objects::Objects;
use crate::lake::scope::{Orgs, Scope};
use crate::lake::settle::perform;
use crate::lake::state::markers::{Leftover, WRITER_IS_GONE, Work};
use crate::lake::state::witnesses;
use crate::lake::writer::Lake;
use crate::lake::written::Written;

/// Finishes or corrects the work if it concerns these organisations. Once it is done, those of its markers
/// are dropped whose writer must be gone.
pub async fn recheck(lake: &Lake, leftover: &Leftover, orgs: &Orgs) -> Result<Vec<Written>> {
    let Some(work) = lake.markers.work_of(leftover).await? else {
        return Ok(Vec::new());
    };
    if work.org().is_some_and(|org| !orgs.contains(org)) {
        return Ok(Vec::new());
    }
    complete_witnesses(&lake.reader.objects, &work).await?;
    // Of work on the whole lake we do our part, until there is a marker to drop.
    if let Work::Scope(stored) = &work
        && work.org().is_none()
        && leftover.age < WRITER_IS_GONE
    {
        return perform(
            lake,
            Work::of_scope(&Scope {
                orgs: orgs.clone(),
                ..stored.to_scope()
            }),
        )
        .await;
    }
    let written = perform(lake, work).await?;
    lake.markers.remove_abandoned(leftover).await?;
    Ok(written)
}

/// The writer may have stopped between the document that it stored and its witness.
async fn complete_witnesses(objects: &Objects, work: &Work) -> Result<()> {
    let prefix = match (work, work.org()) {
        (Work::Manifest { source, manifest, .. }, _) => keys::manifest(source, *manifest),
        (Work::Bill { org_id, .. }, _) => keys::bills::index(org_id),
        (Work::Scope(_) | Work::Summaries { .. }, Some(org)) => keys::settings(org),
        (Work::Scope(_) | Work::Summaries { .. }, None) => return Ok(()),
    };
    witnesses::complete(objects, &prefix).await
}

/// Rechecks every leftover of these organisations. One that fails is another command's, so it only brings a warning.
pub async fn recheck_all(lake: &Lake, orgs: &Orgs) -> Result<()> {
    for leftover in lake.markers.leftovers().await? {
        if let Err(error) = recheck(lake, &leftover, orgs).await {
            tracing::warn!("cannot finish the work of a writer that stopped: {error}");
        }
    }
    Ok(())
}
