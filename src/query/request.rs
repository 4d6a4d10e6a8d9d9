//! What a report is asked for.

use std::collections::BTreeSet;

use super::detail::Detail;
use super::filter::{Filters, Pattern};
use super::key::Key;
use crate::base::calendar::{Day, Month};
use crate::base::ids::ClusterId;
use crate::lake::DayRange;

/// A question about an organisation's usage and cost. The default asks for everything, by project.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub days: DayRange,
    /// Only this cluster, whatever the filters admit.
    pub cluster: Option<ClusterId>,
    /// Never empty in a report.
    pub group_by: Vec<Key>,
    pub filters: Filters,
    /// Keeps this many of the dearest rows, and makes one of the rest.
    pub top: Option<usize>,
    /// How many rows to skip.
    pub offset: usize,
    /// The most rows to return.
    pub limit: Option<usize>,
    /// The month to compare with. If `days` is open at both ends, it then means this month.
    pub against: Option<Month>,
    /// Whether the report needs what the web page's charts show.
    pub wants_charts: bool,
    /// Set if it is the query of a breakdown.
    pub detail: Option<Detail>,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            days: DayRange::ALL,
            cluster: None,
            group_by: vec![Key::Project],
            filters: Filters::new(),
            top: None,
            offset: 0,
            limit: None,
            against: None,
            wants_charts: false,
            detail: None,
        }
    }
}

impl Query {
    /// The days that it asks for.
    pub fn period(&self, today: Day) -> DayRange {
        if self.against.is_some() && self.days == DayRange::ALL {
            return days_of(today.month());
        }
        self.days
    }

    /// Every key that it groups by, filters by or lists.
    pub(super) fn keys(&self) -> BTreeSet<&Key> {
        let listed = self.detail.iter().flat_map(|detail| &detail.listed);
        self.group_by
            .iter()
            .chain(self.filters.keys())
            .chain(listed)
            .collect()
    }

    pub(super) fn names_owners(&self) -> bool {
        self.keys().into_iter().any(Key::is_owner)
    }

    /// What the charts show side by side. Time is their axis.
    pub(super) fn series_keys(&self) -> Vec<Key> {
        let mut keys = self.group_by.clone();
        keys.retain(|key| !key.is_time());
        if keys.is_empty() {
            keys.push(Key::Project);
        }
        keys
    }

    pub(super) fn selects_cluster(&self, cluster: &ClusterId) -> bool {
        self.cluster.as_ref().is_none_or(|only| only == cluster) && self.admits(&Key::Cluster, cluster)
    }

    pub(super) fn selects_day(&self, day: Day) -> bool {
        self.admits(&Key::Day, &day) && self.admits(&Key::Month, &day.month())
    }

    fn admits(&self, key: &Key, value: &impl ToString) -> bool {
        let filter = self.filters.get(key);
        filter.is_none_or(|filter| filter.admits(Some(&value.to_string())))
    }

    /// The clusters that it names without a wildcard, to include or to exclude them.
    pub(super) fn named_clusters(&self) -> BTreeSet<String> {
        let mut named: BTreeSet<String> = self.cluster.iter().map(ClusterId::to_string).collect();
        named.extend(self.named_values(&Key::Cluster).map(str::to_owned));
        named
    }

    /// The values that a key's filter names without a wildcard.
    pub(super) fn named_values(&self, key: &Key) -> impl Iterator<Item = &str> + use<'_> {
        let filter = self.filters.get(key).into_iter();
        let patterns = filter.flat_map(|filter| filter.included.iter().chain(&filter.excluded));
        patterns.filter_map(Pattern::exact)
    }
}

pub fn days_of(month: Month) -> DayRange {
    DayRange::between(month.first_day(), month.plus(1).first_day().previous())
}
