//! What follows from the stored state. Nothing here writes to the store.

pub(super) mod condense;
pub mod gaps;
mod history;
pub(super) mod intact;
mod inventory;
mod last_upload;
mod model_preview;
mod month_bills;
mod month_totals;
pub mod org_listing;
mod owners_sheet;
pub(super) mod pieces;
mod reconcile;
pub(super) mod sharing;
pub(super) mod snapshot;
mod status;
pub(super) mod summaries;
mod summary_file;
pub(super) mod summary_inputs;
pub mod versions;

pub use history::settings_history;
pub use inventory::{Inventories, Inventory, any_node_has_label};
pub use last_upload::{LastUpload, SourceActivity, last_uploads, source_activity};
pub use model_preview::{ModelPreview, days_priced_by, preview_model, unmatched_tag_rates};
pub use month_bills::{MonthBills, month_bills};
pub use month_totals::{MonthChange, SummaryTotals};
pub use owners_sheet::read_owners_sheet;
pub use reconcile::reconcile;
pub use status::{LakeStatus, SourceStatus, status};
pub use summaries::preview_summary;
