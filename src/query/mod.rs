//! Usage and cost, grouped and filtered, added up from the daily summaries.
//!
//! A [`Query`] goes to the [`Engine`] with the caller's [`Visibility`], and comes back as a [`Report`]:
//!
//! 1. `survey` reads which clusters and days there are, and what their gaps follow from.
//! 2. `day` rolls each summary up to the keys that the query names. Both steps are cached, for all callers.
//! 3. `selection` leaves out what the caller may not see or did not ask for, and `period` adds up the rest in `groups`.
//! 4. `report` ranks and pages the rows, and `notes` says what limits them.
//!
//! A [`BreakdownQuery`] takes the same first three steps. Its `detail` narrows the rows to one subject, `buckets`
//! adds them up with their costs in parts, and the [`Breakdown`] leaves ranking to its caller.

mod answers;
mod bill_balances;
mod breakdown;
mod buckets;
mod cache;
mod charts;
mod day;
mod detail;
mod engine;
mod figures;
mod filter;
#[cfg(test)]
mod fixtures;
mod forecast;
mod groups;
mod itemized;
mod key;
mod listings;
mod near;
mod notes;
mod outlook;
mod ownership;
mod parameters;
mod period;
mod priced;
mod question;
mod reader;
pub mod render;
mod report;
mod request;
mod selection;
mod series;
mod sums;
mod survey;
#[cfg(test)]
mod tests;
mod unused;
mod visibility;

pub use breakdown::{Breakdown, BreakdownQuery};
pub use buckets::Offer;
pub use cache::bounded_cache;
pub use day::{ItemKey, ItemSum, Origin, Value};
pub use detail::{Detail, Resolution, Subject};
pub use engine::{Engine, EngineOptions};
pub use figures::{Figures, Resource};
pub use filter::{Filter, Filters, Pattern};
pub use forecast::{DailyCost, Expectation, FORECAST_HISTORY_DAYS, Trend};
pub use itemized::{MonthCosts, MonthSurvey};
pub use key::{Field, Key, NO_VALUE};
pub use near::is_near;
pub use notes::ReportNote;
pub use outlook::Outlook;
pub use ownership::{Assignment, Costs, OwnedNamespace, Ownership, OwnershipQuery};
pub use question::QueryLimits;
pub use report::{Report, ReportRow};
pub use request::{Query, days_of};
pub use series::{Change, Stacks};
pub use sums::{CostParts, LabelValues, Sums, VmFacts, VmSize};
pub use unused::workloads;
pub use visibility::{Alternative, Visibility};
