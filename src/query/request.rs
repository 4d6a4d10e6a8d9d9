//! What a report is asked for.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::base::calendar::Day;
use crate::base::ids::{ClusterId, OrgId};

/// A question about one organisation. A cluster or day that is not given does not narrow it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Query {
    pub org: OrgId,
    pub cluster: Option<ClusterId>,
    pub from: Option<Day>,
    /// The last day, which is included.
    pub to: Option<Day>,
    pub group_by: GroupBy,
}

impl Query {
    /// The days asked for, from the first to the last that a cluster has stored.
    pub(super) fn days_within(&self, stored: &BTreeSet<Day>) -> Vec<Day> {
        let (Some(&first), Some(&last)) = (stored.first(), stored.last()) else {
            return Vec::new();
        };
        let last = self.to.map_or(last, |to| to.min(last));
        let mut day = self.from.map_or(first, |from| from.max(first));
        let mut days = Vec::new();
        while day <= last {
            days.push(day);
            day = day.next();
        }
        days
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GroupBy {
    Project,
    Node,
    Cluster,
    Day,
    /// The values of the label with this key.
    Label(String),
}

impl FromStr for GroupBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "project" => Ok(Self::Project),
            "node" => Ok(Self::Node),
            "cluster" => Ok(Self::Cluster),
            "day" => Ok(Self::Day),
            _ => match text.strip_prefix("label:") {
                Some("") | None => Err("expected project, node, cluster, day or label:KEY"),
                Some(key) => Ok(Self::Label(key.to_owned())),
            },
        }
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project => f.write_str("project"),
            Self::Node => f.write_str("node"),
            Self::Cluster => f.write_str("cluster"),
            Self::Day => f.write_str("day"),
            Self::Label(key) => write!(f, "label:{key}"),
        }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn june(day: u32) -> Day {
        format!("2026-06-{day:02}").parse().unwrap()
    }

    pub fn everything_by(group_by: GroupBy) -> Query {
        Query {
            org: "1".parse().unwrap(),
            cluster: None,
            from: None,
            to: None,
            group_by,
        }
    }

    #[test]
    fn a_grouping_reads_back_as_it_prints() {
        for text in ["project", "node", "cluster", "day", "label:a:b"] {
            assert_eq!(text.parse::<GroupBy>().unwrap().to_string(), text);
        }
        for text in ["", "label:", "label", "Project"] {
            assert!(text.parse::<GroupBy>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_days_include_holes_and_end_where_the_cluster_or_the_range_does() {
        let stored = BTreeSet::from([june(3), june(5)]);
        let between = |from, to| Query {
            from: Some(june(from)),
            to: Some(june(to)),
            ..everything_by(GroupBy::Day)
        };
        assert_eq!(between(1, 9).days_within(&stored), [june(3), june(4), june(5)]);
        assert_eq!(between(4, 4).days_within(&stored), [june(4)]);
        assert_eq!(between(6, 9).days_within(&stored), []);
        assert_eq!(between(1, 9).days_within(&BTreeSet::new()), []);
    }
}
