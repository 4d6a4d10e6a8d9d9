//! What limits a report's figures. Whoever shows the report finds the words.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::calendar::Day;
use crate::base::ids::ClusterId;
use crate::lake::read::gaps::Gap;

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
