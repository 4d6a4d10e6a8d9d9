//! Which lines of a day count for a question. Only here is a grant applied to rows.

use super::day::{DaySplit, Layout, LineValues, Position, RolledDay, Value};
use super::question::Question;
use super::visibility::ClusterAccess;
use crate::base::calendar::Month;
use crate::base::ids::{ClusterId, Digest};

/// All that a selection follows from within one question. Most of a cluster's days have that of the day before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// An index into the survey's sources.
    pub source: usize,
    pub month: Month,
    pub values: Digest,
}

pub struct Selection {
    pub shape: Shape,
    /// `None` if neither the query nor the grant depends on owners.
    pub split: Option<DaySplit>,
    /// The lines that the grant covers.
    pub visible: Vec<usize>,
    /// Those of them that the query asks for.
    pub selected: Vec<usize>,
    /// Whether neither a grant nor a filter could have left a line out.
    pub is_whole_day: bool,
    pub cluster: Value,
}

impl Selection {
    pub fn new(
        question: &Question,
        layout: &Layout,
        cluster: &ClusterId,
        shape: Shape,
        day: &RolledDay,
        split: Option<DaySplit>,
    ) -> Self {
        let values = split.as_ref().map_or(&day.values, |split| &split.values);
        let access = question.visibility.access_to(cluster);
        let mut visible: Vec<usize> = (0..values.line_count()).collect();
        visible.retain(|&line| {
            let team = values.of(line).get(layout.team_index());
            access.covers(values.project(line), team.and_then(Option::as_deref))
        });

        let mut selected = visible.clone();
        let mut is_whole_day = matches!(access, ClusterAccess::Whole);
        for (key, filter) in &question.query.filters {
            if let Position::InLine(index) = layout.position(key) {
                is_whole_day = false;
                selected.retain(|&line| filter.admits(values.of(line)[index].as_deref()));
            }
        }
        if !question.query.selects_cluster(cluster) {
            selected.clear();
        }
        Self {
            shape,
            split,
            visible,
            selected,
            is_whole_day,
            cluster: Some(cluster.as_str().into()),
        }
    }

    /// The values of the lines that it counts in, for a day of its shape.
    pub fn values<'a>(&'a self, day: &'a RolledDay) -> &'a LineValues {
        self.split.as_ref().map_or(&day.values, |split| &split.values)
    }
}

/// A day's lines that count, with the values that they all share.
pub struct SelectedLines<'a> {
    pub selection: &'a Selection,
    /// It has the lines' figures, but not their owners.
    pub rolled: &'a RolledDay,
    pub day: &'a Value,
    pub month: &'a Value,
}

impl SelectedLines<'_> {
    pub fn lines(&self) -> &[usize] {
        &self.selection.selected
    }

    pub fn value(&self, line: usize, position: Position) -> &Value {
        match position {
            Position::Cluster => &self.selection.cluster,
            Position::Day => self.day,
            Position::Month => self.month,
            Position::InLine(index) => &self.selection.values(self.rolled).of(line)[index],
        }
    }
}
