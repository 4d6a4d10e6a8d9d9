//! One cluster's summary of one day, rolled up to the keys that a query names.

mod by_owner;
mod columns;
mod detail_columns;
mod details;
mod from_roll_up;
mod items;
mod labels;
mod layout;
mod owner_labels;
mod roll_up;
mod rolled;
mod texts;
mod vms;

pub use by_owner::{ClusterOwners, DaySplit};
pub use details::DayDetails;
pub use from_roll_up::{from_roll_up, roll_ups_serve};
pub use items::{CostItems, ItemKey, ItemSum, Origin};
pub use labels::{NamespaceLabels, OwnerLabels};
pub use layout::{Layout, Position};
pub use owner_labels::add_owner_labels;
pub use roll_up::roll_up;
pub use rolled::{LineValues, RolledDay, Value};
pub use vms::read_vm_sizes;
