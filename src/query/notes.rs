//! What limits a report's figures. Whoever shows the report finds the words.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::calendar::Day;
use crate::base::ids::ClusterId;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReportNote {
    /// The same thing is the matter with these days of these clusters.
    Gap {
        gap: Gap,
        days: BTreeMap<ClusterId, BTreeSet<Day>>,
    },
    /// The prices are those of a model that is not stored.
    Preview,
    /// The query found no summarised usage.
    NoRows,
    /// The row without the label has cost, which includes any distributed overhead.
    OverheadHasNoLabel,
}

/// What is the matter with one cluster's day. A report lists gaps in this order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// The day has usage but no summary, so the report leaves it out.
    NotSummarized,
    NoCostModel,
    /// Nothing arrived for the day, though it did for an earlier and a later one.
    NoUsage,
    /// There is a cost model, and pricing by it failed.
    NotPriced {
        cause: String,
    },
    /// Fewer than 24 hours have pod usage.
    PartialDay,
}
