//! Gives the shares of a day's cloud bills to the summaries of an organisation's clusters.

mod charges;
mod clusters;
mod discounts;

pub use clusters::{
    BilledCluster, Sharer, outline_of, reconcile_day, share_bills, share_with_outlines, standings_of,
};
