//! The part of a book that a caller may see.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::book::{Background, Book, Closing};
use super::problem::Problem;
use crate::base::ids::ClusterId;
use crate::query::Visibility;

impl Book {
    /// Only the charges that `visibility` covers. Each is billed the same as in the whole book.
    pub fn narrowed(self: &Arc<Self>, visibility: &Visibility) -> Arc<Self> {
        if visibility.is_everything() {
            return self.clone();
        }
        let mut charges = Vec::new();
        for charge in &self.charges {
            if visibility.covers(&charge.team, charge.cluster.as_ref(), charge.project.as_deref()) {
                charges.push(charge.clone());
            }
        }
        let clusters: BTreeSet<&ClusterId> = charges
            .iter()
            .filter_map(|charge| charge.cluster.as_ref())
            .collect();
        let mut days = self.days.clone();
        days.retain(|cluster, _| clusters.contains(cluster));
        Arc::new(Self {
            org: self.org.clone(),
            month: self.month,
            currency: self.currency,
            days,
            problems: self.problems_shown_to(visibility),
            background: Background::default(),
            closing: self.closing.clone().map(Closing::without_reasons),
            charges,
        })
    }

    pub(super) fn problems_shown_to(&self, visibility: &Visibility) -> Vec<Problem> {
        if visibility.is_everything() {
            return self.problems.clone();
        }
        narrow_problems(&self.problems, visibility)
    }
}

impl Closing {
    /// A reason is free text, which can name any cluster or team.
    pub(super) fn without_reasons(self) -> Self {
        Self {
            accepted: None,
            reopened_because: None,
            ..self
        }
    }
}

/// The problems that may limit what a narrowed caller sees, in words that name nothing.
fn narrow_problems(problems: &[Problem], visibility: &Visibility) -> Vec<Problem> {
    let mut shown = Vec::new();
    for problem in problems {
        let mut clusters = problem.clusters.iter();
        let is_within_grant =
            problem.clusters.is_empty() || clusters.any(|cluster| visibility.reaches(cluster));
        if is_within_grant && let Some(message) = problem.in_general() {
            shown.push(Problem::new(&problem.kind, message.to_owned()));
        }
    }
    shown
}
