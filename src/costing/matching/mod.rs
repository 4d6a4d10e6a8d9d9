//! Finds the rows of an organisation's clusters that each line of a day's bills pays for.
//!
//! A line is looked up by the resource that it names, then by its tags. Both lookups are hash indexes,
//! so the work grows with the lines and the shares, and not with lines times nodes.

mod day;
mod outline;
mod portions;
mod reconcile;
mod resources;
mod rows;
mod tag_keys;
mod tagged;
mod terms;
#[cfg(test)]
mod tests;

pub use day::{BillShare, NodeCount, match_day};
pub use outline::{BilledTags, Outline, StandIn, Standing, standings};
pub use reconcile::{Balance, Reconciled, Reconciliation, UnbilledNode};
pub use rows::{ClusterDay, MatchRow};
pub use tag_keys::{as_label_key, means_key};
pub use terms::{Link, Markups};
