//! Finishes the work of writers that stopped.

use crate::base::error::{Error, Result};
use crate::lake::settle::perform;
use crate::lake::state::markers::Leftover;
use crate::lake::writer::Lake;
use crate::lake::written::Written;

/// Finishes or corrects the work, and drops those of its markers whose writer must be gone.
pub async fn recheck(lake: &Lake, leftover: &Leftover) -> Result<Vec<Written>> {
    let Some(work) = lake.markers.work_of(leftover).await? else {
        return Ok(Vec::new());
    };
    let result = perform(lake, work).await;
    // Work that is refused, and not just put off, would be refused for ever.
    if !result.as_ref().is_err_and(Error::is_transient) {
        lake.markers.remove_abandoned(leftover).await?;
    }
    result
}

/// Rechecks every leftover. One that fails may be another organisation's, so it only brings a warning.
pub async fn recheck_all(lake: &Lake) -> Result<()> {
    for leftover in lake.markers.leftovers().await? {
        if let Err(error) = recheck(lake, &leftover).await {
            tracing::warn!("cannot finish the work of a writer that stopped: {error}");
        }
    }
    Ok(())
}
