//! Cloud bills: how their exports are read, and how a day of them is shared among clusters and projects.
//! Everything here is a function over data in memory.

pub mod export;
mod line;
mod matching;
mod packed;
mod reconcile;
mod terms;
#[cfg(test)]
mod tests;

pub use line::{Account, Amounts, Direction, Item, Line, Provider, Tags, tags_as_json};
pub use matching::{
    ClusterDay, Matching, NETWORK_UNATTRIBUTED, NodeCount, Rule, STORAGE_UNATTRIBUTED, Share, Usage,
    WORKER_UNALLOCATED, match_day,
};
pub use packed::Charge;
pub use reconcile::{Balance, Reconciled, Reconciliation, UnbilledNode};
pub use terms::{Link, Markups};

/// The lake's table of every account's lines.
pub const TABLE: &str = "cloud_line_items_daily";
