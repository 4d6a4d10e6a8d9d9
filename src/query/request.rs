//! What a report is asked for.

use std::fmt;
use std::str::FromStr;

use crate::base::calendar::Day;
use crate::base::ids::{ClusterId, OrgId};
use crate::lake::{DayRange, Scope};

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
    pub(super) fn scope(&self) -> Scope {
        Scope {
            cluster: self.cluster.clone(),
            days: DayRange {
                from: self.from,
                to: self.to,
            },
            ..Scope::of_org(&self.org)
        }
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
}
