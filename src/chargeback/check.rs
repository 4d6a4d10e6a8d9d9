//! What would make a month's bill wrong, if it were closed now.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::amount::Amount;
use super::draft::{Draft, Preview};
use super::ledger::Ledger;
use super::problem::Problem;
use super::rules::notes_on_unknown_teams;
use crate::base::calendar::Month;
use crate::base::error::{Code, Error, Result};
use crate::base::text::quoted;
use crate::base::wildcards::fits_wildcards;

#[derive(Debug, Serialize, JsonSchema)]
pub struct MonthCheck {
    pub month: Month,
    /// Whether the month is closed already. The rest is of its live figures either way.
    pub closed: bool,
    /// Whether there is no problem.
    pub ready: bool,
    pub problems: Vec<Problem>,
    /// What is worth a look, and fails no check.
    pub notes: Vec<String>,
}

impl Ledger<'_> {
    /// It tells of all clusters and teams, so it is for callers who are not narrowed.
    pub async fn check(&self, month: Month) -> Result<MonthCheck> {
        let closed = self.log.of(month).is_some();
        let mut problems = Vec::new();
        if !closed && let Err(refusal) = self.require_next(month) {
            problems.push(Problem::new(Problem::OUT_OF_ORDER, format!("{refusal}.")));
        }
        let mut notes = Vec::new();
        match Box::pin(self.draft(month, Preview::default())).await {
            Ok(draft) => {
                notes = notes_on(&draft);
                problems.extend_from_slice(&draft.book.problems);
            }
            Err(error) if error.code() == Code::NoExchangeRate => {
                let message = format!("{error} (`ocp-usage chargeback set FILE`).");
                problems.push(Problem::new(Problem::NO_EXCHANGE_RATE, message));
            }
            Err(error) => return Err(error),
        }
        Ok(MonthCheck {
            month,
            closed,
            ready: problems.is_empty(),
            problems,
            notes,
        })
    }

    /// Months close in order and none is left out, or its cost would never be billed.
    pub(super) fn require_next(&self, month: Month) -> Result<()> {
        let refusal = match self.next_to_close() {
            _ if self.log.of(month).is_some() => format!("{month} is closed already"),
            _ if Some(month) < self.floor => format!("{month} was pruned, so it has no figures to close"),
            Some(next) if next != month => {
                format!("{month} cannot be closed: months close in order, and {next} is next")
            }
            _ => return Ok(()),
        };
        Err(Error::new(Code::MonthConflict, refusal))
    }
}

fn notes_on(draft: &Draft) -> Vec<String> {
    let rules = draft.inputs.terms.rules;
    let mut notes = Vec::new();
    if rules.unmatched_cloud.is_none() {
        for unmatched in &draft.costs.unmatched {
            let currency = unmatched.currency.parse().unwrap_or(draft.book.currency);
            notes.push(format!(
                "{} {} of the bill of {} reached no cluster, and is in no statement unless the rules name a team \
                 in unmatched_cloud.",
                Amount::new(unmatched.amount, currency),
                unmatched.currency,
                unmatched.account
            ));
        }
    }
    for shared in &rules.shared {
        for pattern in &shared.namespaces {
            let mut items = draft.costs.clusters.iter().flat_map(|(_, costs)| &costs.items);
            if !items.any(|(key, _)| fits_wildcards(pattern, &key.project)) {
                let name = quoted(&shared.name);
                notes.push(format!(
                    "No namespace {} of the shared cost {name} has cost.",
                    quoted(pattern)
                ));
            }
        }
    }
    let mut owning: BTreeSet<&str> = draft.inputs.terms.owners.teams().collect();
    let of_projects = draft.book.own_charges().filter(|charge| charge.project.is_some());
    owning.extend(of_projects.map(|charge| charge.team.as_str()));
    notes.extend(notes_on_unknown_teams(rules, &owning));
    notes
}
