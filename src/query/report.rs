//! A query's answer: its groups, ranked and paged, with the notes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::charts::ChartData;
use super::day::Value;
use super::figures::Figures;
use super::groups::{Groups, Tally};
use super::key::{Key, NO_VALUE};
use super::notes::{ReportNote, notes_of};
use super::period::Period;
use super::priced::Priced;
use super::question::Question;
use super::request::Query;
use crate::base::calendar::{Day, Month};
use crate::base::ids::{ClusterId, OrgId};
use crate::base::money::Money;
use crate::tables::reports::EffectiveUsage;

/// The name of the row that holds the groups beyond the top ones.
const REST: &str = "(others)";

#[derive(Debug, PartialEq, Clone)]
pub struct Report {
    pub org: OrgId,
    pub group_by: Vec<Key>,
    /// The first day that has figures.
    pub from: Option<Day>,
    /// The last day that has figures.
    pub to: Option<Day>,
    /// The clusters that have figures.
    pub clusters: BTreeSet<ClusterId>,
    /// The days that one of those clusters has a summary for, with figures or without.
    pub received_days: BTreeSet<Day>,
    pub effective_usage: EffectiveUsage,
    pub notes: Vec<ReportNote>,
    /// The page that was asked for. Days and months are in order, and within them the dearest row is first.
    pub rows: Vec<ReportRow>,
    /// The rows of all pages.
    pub row_count: usize,
    pub total: Figures,
    pub comparison: Option<Comparison>,
    pub charts: ChartData,
}

#[derive(Debug, PartialEq, Clone)]
pub struct ReportRow {
    /// One for each of the report's groupings.
    pub values: Vec<Value>,
    /// How many groups it holds, if it is the rest.
    pub rest_of: Option<usize>,
    pub figures: Figures,
    /// Set if the row is of one rate.
    pub priced: Option<Priced>,
    /// The group's figures in the compared month. They are zero if there is none.
    pub compared: Figures,
}

#[derive(Debug, PartialEq, Clone)]
pub struct Comparison {
    pub month: Month,
    pub total: Figures,
}

impl ReportRow {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(name_of)
    }
}

fn name_of(value: &Value) -> &str {
    value.as_deref().unwrap_or(NO_VALUE)
}

impl Report {
    /// Makes the notes fit for someone who must not learn the store's keys.
    pub fn hide_keys(&mut self) {
        for note in &mut self.notes {
            if let ReportNote::Gap { gap, .. } = note {
                gap.hide_key();
            }
        }
    }

    pub(super) fn new(question: &Question, asked: Period, compared: Option<Period>) -> Self {
        let query = &question.query;
        let mut periods = vec![&asked.findings];
        let mut compared_groups = &Groups::default();
        if let Some(compared) = &compared {
            periods.push(&compared.findings);
            compared_groups = &compared.groups;
        }
        let mut notes = notes_of(question, &periods);
        notes.extend(notes_on_groups(query, &asked.groups, compared_groups));

        let mut report = Self {
            org: question.org.clone(),
            group_by: query.group_by.clone(),
            from: asked.findings.days.first().copied(),
            to: asked.findings.days.last().copied(),
            received_days: asked.findings.received_days(),
            clusters: asked.findings.clusters,
            effective_usage: asked.findings.survey.effective_usage,
            notes,
            rows: Vec::new(),
            row_count: 0,
            total: asked.groups.total(),
            comparison: query.against.map(|month| Comparison {
                month,
                total: compared_groups.total(),
            }),
            charts: asked.charts,
        };
        report.add_rows(query, &asked.groups, compared_groups);
        report
    }

    pub(super) fn is_by_rate(&self) -> bool {
        self.group_by.contains(&Key::Rate)
    }

    /// The rows that have cost after distribution in the currency, with that cost, the dearest first.
    pub fn rows_by_cost(&self, currency: &str) -> Vec<(&ReportRow, Money)> {
        let cost_of = |row: &ReportRow| row.figures.cost(currency).after_distribution;
        let mut rows: Vec<_> = self.rows.iter().map(|row| (row, cost_of(row))).collect();
        rows.retain(|&(_, cost)| cost != Money::ZERO);
        rows.sort_by_key(|&(_, cost)| Reverse(cost));
        rows
    }

    /// The currencies of either period.
    pub fn currencies(&self) -> BTreeSet<&str> {
        let compared = self
            .comparison
            .iter()
            .flat_map(|comparison| comparison.total.costs.keys());
        self.total
            .costs
            .keys()
            .chain(compared)
            .map(String::as_str)
            .collect()
    }

    fn add_rows(&mut self, query: &Query, asked: &Groups, compared: &Groups) {
        let nothing = Tally::default();
        let mut candidates = Vec::new();
        let all_values: BTreeSet<&Vec<Value>> = asked.tallies.keys().chain(compared.tallies.keys()).collect();
        for values in all_values {
            candidates.push(Candidate {
                values,
                rest_of: None,
                asked: asked.tallies.get(values).unwrap_or(&nothing),
                compared: compared.tallies.get(values).unwrap_or(&nothing),
            });
        }
        sort_dearest_first(&mut candidates, &self.currencies());
        let beyond_top = candidates.split_off(query.top.unwrap_or(usize::MAX).min(candidates.len()));
        candidates.sort_by_cached_key(|candidate| candidate.times(&query.group_by));

        let rest_values = vec![Some(REST.into()); query.group_by.len()];
        let mut rest_asked = Tally::default();
        let mut rest_compared = Tally::default();
        for candidate in &beyond_top {
            rest_asked.add(candidate.asked);
            rest_compared.add(candidate.compared);
        }
        if !beyond_top.is_empty() {
            candidates.push(Candidate {
                values: &rest_values,
                rest_of: Some(beyond_top.len()),
                asked: &rest_asked,
                compared: &rest_compared,
            });
        }

        self.row_count = candidates.len();
        for candidate in candidates
            .iter()
            .skip(query.offset)
            .take(query.limit.unwrap_or(usize::MAX))
        {
            let is_of_one_rate = self.is_by_rate() && candidate.rest_of.is_none();
            self.rows.push(ReportRow {
                priced: if is_of_one_rate {
                    candidate.asked.priced.as_one().cloned()
                } else {
                    None
                },
                values: candidate.values.to_vec(),
                rest_of: candidate.rest_of,
                figures: asked.capacities.figures_of(candidate.asked),
                compared: compared.capacities.figures_of(candidate.compared),
            });
        }
        if self.rows.len() < self.row_count {
            self.notes.push(ReportNote::Paged {
                shown: self.rows.len(),
                of: self.row_count,
            });
        }
    }
}

/// A group on its way to being a row.
struct Candidate<'a> {
    values: &'a [Value],
    rest_of: Option<usize>,
    asked: &'a Tally,
    compared: &'a Tally,
}

impl Candidate<'_> {
    /// Its day and month, which sort as text.
    fn times(&self, keys: &[Key]) -> Vec<Value> {
        let times = keys.iter().zip(self.values).filter(|(key, _)| key.is_time());
        times.map(|(_, value)| value.clone()).collect()
    }
}

/// Sorts by cost after distribution, currency by currency, and then by CPU usage.
fn sort_dearest_first(candidates: &mut [Candidate], currencies: &BTreeSet<&str>) {
    candidates.sort_by_cached_key(|candidate| {
        let costs: Vec<Money> = currencies
            .iter()
            .map(|currency| candidate.asked.cost(currency).after_distribution)
            .collect();
        // The bits of a float that is not negative sort as it does.
        Reverse((costs, candidate.asked.quantities.cpu.usage.to_bits()))
    });
}

fn notes_on_groups(query: &Query, asked: &Groups, compared: &Groups) -> Vec<ReportNote> {
    let mut notes = Vec::new();
    if asked.tallies.is_empty() {
        notes.push(ReportNote::NoRows);
    }
    if let Some(month) = query.against
        && compared.tallies.is_empty()
    {
        notes.push(ReportNote::NothingToCompare(month));
    }
    let lacks_label = |values: &[Value]| {
        let mut pairs = query.group_by.iter().zip(values);
        pairs.any(|(key, value)| key.label().is_some() && value.is_none())
    };
    let mut tallies = asked.tallies.iter();
    if tallies.any(|(values, tally)| lacks_label(values) && tally.has_overhead) {
        notes.push(ReportNote::OverheadHasNoLabel);
    }
    notes
}
