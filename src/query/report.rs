//! A query's answer, put together from the days' figures.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::day::DayFigures;
use super::figures::Figures;
use super::{GroupBy, Query, ReportNote};
use crate::base::calendar::Day;
use crate::base::ids::{ClusterId, OrgId};
use crate::base::money::Money;
use crate::lake::read::gaps::{Gap, Gaps};
use crate::tables::reports::EffectiveUsage;

#[derive(Debug)]
pub struct Report {
    pub org: OrgId,
    pub group_by: GroupBy,
    /// The first day that has figures.
    pub from: Option<Day>,
    /// The last day that has figures.
    pub to: Option<Day>,
    /// The clusters that have figures.
    pub clusters: BTreeSet<ClusterId>,
    pub effective_usage: EffectiveUsage,
    pub notes: Vec<ReportNote>,
    /// Days are in order; any other grouping has its dearest row first.
    pub rows: Vec<ReportRow>,
    pub total: Figures,
    /// For the charts, whatever the grouping.
    pub projects_by_day: BTreeMap<Day, BTreeMap<String, Figures>>,
}

#[derive(Debug, Serialize)]
pub struct ReportRow {
    /// `None` for what has no such node or label.
    pub group: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

impl ReportRow {
    pub(super) fn name(&self) -> &str {
        self.group.as_deref().unwrap_or("(none)")
    }
}

pub struct ReportBuilder<'a> {
    query: &'a Query,
    clusters: BTreeSet<ClusterId>,
    groups: BTreeMap<Option<String>, Figures>,
    projects_by_day: BTreeMap<Day, BTreeMap<String, Figures>>,
    gaps: BTreeMap<Gap, BTreeMap<ClusterId, BTreeSet<Day>>>,
    other_notes: Vec<ReportNote>,
}

impl<'a> ReportBuilder<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self {
            query,
            clusters: BTreeSet::new(),
            groups: BTreeMap::new(),
            projects_by_day: BTreeMap::new(),
            gaps: BTreeMap::new(),
            other_notes: Vec::new(),
        }
    }

    pub fn add_day(&mut self, cluster: &ClusterId, day: Day, of_day: DayFigures) {
        self.clusters.insert(cluster.clone());
        for (group, figures) in of_day.groups {
            self.groups.entry(group).or_default().add(&figures);
        }
        let projects = self.projects_by_day.entry(day).or_default();
        for (project, figures) in of_day.projects {
            projects.entry(project).or_default().add(&figures);
        }
    }

    pub fn add_gaps(&mut self, cluster: &ClusterId, gaps: Gaps) {
        for (gap, days) in gaps {
            let clusters = self.gaps.entry(gap).or_default();
            clusters.entry(cluster.clone()).or_default().extend(days);
        }
    }

    pub fn add_note(&mut self, note: ReportNote) {
        self.other_notes.push(note);
    }

    pub fn finish(self, effective_usage: EffectiveUsage) -> Report {
        let group_by = self.query.group_by.clone();
        let mut total = Figures::default();
        let mut rows = Vec::new();
        for (group, figures) in self.groups {
            total.add(&figures);
            rows.push(ReportRow { group, figures });
        }
        if group_by != GroupBy::Day {
            sort_dearest_first(&mut rows, &total);
        }

        let mut notes = Vec::new();
        for (gap, days) in self.gaps {
            notes.push(ReportNote::Gap { gap, days });
        }
        notes.extend(self.other_notes);
        if rows.is_empty() {
            notes.push(ReportNote::NoRows);
        }
        let is_unlabelled_cost = |row: &ReportRow| row.group.is_none() && !row.figures.costs.is_empty();
        if matches!(group_by, GroupBy::Label(_)) && rows.iter().any(is_unlabelled_cost) {
            notes.push(ReportNote::OverheadHasNoLabel);
        }

        Report {
            org: self.query.org.clone(),
            group_by,
            from: self.projects_by_day.keys().next().copied(),
            to: self.projects_by_day.keys().next_back().copied(),
            clusters: self.clusters,
            effective_usage,
            notes,
            rows,
            total,
            projects_by_day: self.projects_by_day,
        }
    }
}

/// Sorts by cost after distribution, currency by currency, and then by CPU usage.
fn sort_dearest_first(rows: &mut [ReportRow], total: &Figures) {
    rows.sort_by_cached_key(|row| {
        let costs: Vec<Money> = total
            .costs
            .keys()
            .map(|currency| row.figures.cost(currency).after_distribution)
            .collect();
        // The bits of a float that is not negative sort as it does.
        Reverse((costs, row.figures.cpu_core_hours.usage.to_bits()))
    });
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::query::figures::tests::{cost, used};
    use crate::query::request::tests::{everything_by, june};

    /// A report of one day, from each group's name, CPU usage and cost in USD.
    pub fn report_of(group_by: GroupBy, groups: &[(Option<&str>, f64, &str)]) -> Report {
        let mut day = DayFigures::default();
        for &(name, usage, amount) in groups {
            let figures = Figures {
                cpu_core_hours: used(usage, 4.0),
                costs: [("USD".to_owned(), cost("0", amount))].into(),
                ..Figures::default()
            };
            day.groups.insert(name.map(str::to_owned), figures.clone());
            day.projects.insert(name.unwrap_or_default().to_owned(), figures);
        }
        let query = everything_by(group_by);
        let mut builder = ReportBuilder::new(&query);
        builder.add_day(&"prod".parse().unwrap(), june(1), day);
        builder.finish(EffectiveUsage::default())
    }

    #[test]
    fn rows_are_ranked_by_cost_and_then_usage_unless_they_are_days() {
        let groups = [
            (Some("a"), 1.0, "1"),
            (Some("b"), 2.0, "1"),
            (Some("c"), 0.0, "2"),
        ];
        for (group_by, expected) in [(GroupBy::Project, "cba"), (GroupBy::Day, "abc")] {
            let report = report_of(group_by, &groups);
            assert_eq!(
                report.rows.iter().map(ReportRow::name).collect::<String>(),
                expected
            );
            assert_eq!(report.total.cost("USD"), cost("0", "4"));
        }
    }

    #[test]
    fn cost_without_the_label_brings_a_note_and_cost_without_a_node_does_not() {
        let groups = [(None, 1.0, "1")];
        let by_label = report_of(GroupBy::Label("team".to_owned()), &groups);
        assert_eq!(by_label.notes, [ReportNote::OverheadHasNoLabel]);
        assert_eq!(report_of(GroupBy::Node, &groups).notes, []);
    }

    #[test]
    fn one_note_lists_all_the_days_that_have_a_gap() {
        let query = everything_by(GroupBy::Project);
        let cluster: ClusterId = "prod".parse().unwrap();
        let mut builder = ReportBuilder::new(&query);
        builder.add_gaps(&cluster, [(Gap::NoUsage, [june(4)].into())].into());
        builder.add_gaps(&cluster, [(Gap::NoUsage, [june(2)].into())].into());
        let note = ReportNote::Gap {
            gap: Gap::NoUsage,
            days: [(cluster, [june(2), june(4)].into())].into(),
        };
        let report = builder.finish(EffectiveUsage::default());
        assert_eq!(report.notes, [note, ReportNote::NoRows]);
    }
}
