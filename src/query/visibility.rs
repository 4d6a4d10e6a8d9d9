//! What a caller was granted. It is no part of the query, so no parameter can widen it.

use std::collections::BTreeSet;

use crate::base::error::{Code, Error};
use crate::base::ids::ClusterId;
use crate::lake::read::gaps::{Damage, Gap};

/// Stands in for a cause, which can name other clusters and projects.
const WITHHELD: &str = "of a fault that an administrator can see";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Visibility {
    Everything,
    /// What any of these covers. With none, nothing.
    AnyOf(Vec<Alternative>),
}

/// What these teams own of these projects on these clusters. An empty set does not narrow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Alternative {
    pub clusters: BTreeSet<ClusterId>,
    pub projects: BTreeSet<String>,
    pub teams: BTreeSet<String>,
}

/// How much of one cluster a caller sees.
pub enum ClusterAccess<'a> {
    Nothing,
    Whole,
    /// What any of these covers.
    Parts(Vec<&'a Alternative>),
}

impl ClusterAccess<'_> {
    /// Whether the caller sees a team's share of a project. With no team, all of the project.
    pub fn covers(&self, project: &str, team: Option<&str>) -> bool {
        match self {
            Self::Nothing => false,
            Self::Whole => true,
            Self::Parts(alternatives) => alternatives.iter().any(|each| each.covers(project, team)),
        }
    }
}

impl Alternative {
    fn covers(&self, project: &str, team: Option<&str>) -> bool {
        let has_project = self.projects.is_empty() || self.projects.contains(project);
        let has_team = self.teams.is_empty() || team.is_some_and(|team| self.teams.contains(team));
        has_project && has_team
    }
}

/// The names that both sets admit, where an empty one admits all. `None` if no name is left.
fn common<T: Ord + Clone>(one: &BTreeSet<T>, other: &BTreeSet<T>) -> Option<BTreeSet<T>> {
    if one.is_empty() || other.is_empty() {
        return Some(one | other);
    }
    Some(one & other).filter(|names| !names.is_empty())
}

impl Visibility {
    pub fn is_everything(&self) -> bool {
        match self {
            Self::Everything => true,
            Self::AnyOf(alternatives) => alternatives.contains(&Alternative::default()),
        }
    }

    /// Whether the caller sees a team's share of a project on a cluster.
    ///
    /// What belongs to no project, or to no cluster, is seen only by a grant that names none.
    pub fn covers(&self, team: &str, cluster: Option<&ClusterId>, project: Option<&str>) -> bool {
        let Self::AnyOf(alternatives) = self else {
            return true;
        };
        alternatives.iter().any(|each| {
            let has_cluster =
                each.clusters.is_empty() || cluster.is_some_and(|cluster| each.clusters.contains(cluster));
            // No grant names the empty project.
            has_cluster && each.covers(project.unwrap_or_default(), Some(team))
        })
    }

    /// Whether the caller may see anything of the cluster.
    pub fn reaches(&self, cluster: &ClusterId) -> bool {
        !matches!(self.access_to(cluster), ClusterAccess::Nothing)
    }

    /// What both this and `extent` cover.
    pub fn within(&self, extent: &Alternative) -> Self {
        let Self::AnyOf(alternatives) = self else {
            return Self::AnyOf(vec![extent.clone()]);
        };
        let narrowed = |each: &Alternative| {
            Some(Alternative {
                clusters: common(&each.clusters, &extent.clusters)?,
                projects: common(&each.projects, &extent.projects)?,
                teams: common(&each.teams, &extent.teams)?,
            })
        };
        Self::AnyOf(alternatives.iter().filter_map(narrowed).collect())
    }

    /// Whether what the caller sees depends on the owners.
    pub fn names_teams(&self) -> bool {
        match self {
            Self::Everything => false,
            Self::AnyOf(alternatives) => {
                !self.is_everything() && alternatives.iter().any(|each| !each.teams.is_empty())
            }
        }
    }

    pub(super) fn access_to(&self, cluster: &ClusterId) -> ClusterAccess<'_> {
        let Self::AnyOf(alternatives) = self else {
            return ClusterAccess::Whole;
        };
        let mut parts = Vec::new();
        for alternative in alternatives {
            if !alternative.clusters.is_empty() && !alternative.clusters.contains(cluster) {
                continue;
            }
            if alternative.projects.is_empty() && alternative.teams.is_empty() {
                return ClusterAccess::Whole;
            }
            parts.push(alternative);
        }
        if parts.is_empty() {
            return ClusterAccess::Nothing;
        }
        ClusterAccess::Parts(parts)
    }

    /// Whether the caller may learn of the cluster, even if none of their projects runs on it.
    pub(super) fn reveals(&self, cluster: &ClusterId) -> bool {
        match self {
            Self::Everything => true,
            Self::AnyOf(alternatives) => {
                self.is_everything() || alternatives.iter().any(|each| each.clusters.contains(cluster))
            }
        }
    }

    /// Whether the caller may see rows of a cluster that is not among these.
    pub(super) fn reaches_beyond(&self, clusters: &BTreeSet<ClusterId>) -> bool {
        match self {
            Self::Everything => true,
            Self::AnyOf(alternatives) => alternatives
                .iter()
                .any(|each| each.clusters.is_empty() || !each.clusters.is_subset(clusters)),
        }
    }

    /// The gap as the caller may see it.
    pub(super) fn shown_gap(&self, gap: Gap) -> Gap {
        if self.is_everything() {
            return gap;
        }
        let damage = Damage {
            object: None,
            cause: WITHHELD.to_owned(),
        };
        // No wildcard, so that a new kind of gap forces a decision.
        match gap {
            Gap::NotPriced { .. } => Gap::NotPriced { cause: damage.cause },
            Gap::Unreadable(_) => Gap::Unreadable(damage),
            Gap::DamagedState(_) => Gap::DamagedState(damage),
            Gap::UnreadableSource(_) => Gap::UnreadableSource(damage),
            Gap::NotSummarized
            | Gap::NoCostModel
            | Gap::NoUsage
            | Gap::PartialDay
            | Gap::Stopped
            | Gap::MissingPart
            | Gap::RejectedRows
            | Gap::UnrecognisedFile
            | Gap::NoBill { .. }
            | Gap::NotApplied => gap,
        }
    }

    /// The error as the caller may see it. What is withheld goes to the log.
    pub fn shown_error(&self, error: Error) -> Error {
        if self.is_everything() || error.code() == Code::LimitExceeded {
            return error;
        }
        tracing::warn!("a query failed: {error}");
        Error::new(
            error.code(),
            format!("the lake cannot be read, because {WITHHELD}"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_teams(teams: &[&str]) -> Alternative {
        Alternative {
            teams: teams.iter().map(ToString::to_string).collect(),
            ..Alternative::default()
        }
    }

    #[test]
    fn narrowing_to_what_was_not_granted_leaves_nothing_and_not_everything() {
        let granted = Visibility::AnyOf(vec![of_teams(&["a", "b"])]);
        assert_eq!(granted.within(&of_teams(&["c"])), Visibility::AnyOf(Vec::new()));
        assert_eq!(
            granted.within(&of_teams(&["b", "c"])),
            Visibility::AnyOf(vec![of_teams(&["b"])])
        );
        assert_eq!(granted.within(&Alternative::default()), granted);
    }
}
