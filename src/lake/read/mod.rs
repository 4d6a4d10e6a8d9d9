//! What follows from the stored state. Nothing here writes to the store.

pub(super) mod intact;
pub(super) mod pieces;
mod reconcile;
pub(super) mod snapshot;
mod status;
pub(super) mod summaries;
pub(super) mod summary_inputs;

pub use reconcile::reconcile;
pub use status::{LakeStatus, SourceStatus, status};
pub use summaries::preview_summary;
