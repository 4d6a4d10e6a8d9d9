//! What charts show of a query: each series' figures, and its cost day by day.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::day::{Position, Value};
use super::figures::Figures;
use super::groups::GroupsBuilder;
use super::key::{Key, NO_VALUE};
use super::request::Query;
use super::selection::SelectedLines;
use crate::base::calendar::Day;
use crate::base::money::Money;
use crate::costing::summary::Text;

/// For each currency, the cost after distribution by the number of the series.
type DayCosts = Vec<(Text, HashMap<usize, Money>)>;

/// The figures of all groups, however they were ranked or paged. Empty unless the query wants charts.
#[derive(Debug, Default, PartialEq, Clone)]
pub struct ChartData {
    pub keys: Vec<Key>,
    /// How many series may be named, if the query says.
    pub top: Option<usize>,
    /// By the series' name.
    pub totals: BTreeMap<String, Figures>,
    /// By the series' number.
    names: Vec<String>,
    by_day: Arc<BTreeMap<Day, DayCosts>>,
}

impl ChartData {
    /// How many daily costs of a series it holds.
    pub(super) fn cost_count(&self) -> usize {
        self.by_day.values().flatten().map(|(_, costs)| costs.len()).sum()
    }

    /// For each day that has figures, the cost of each of the named series, and last that of all others.
    pub fn stacks(&self, currency: &str, named: &[&str]) -> BTreeMap<Day, Vec<Money>> {
        let place_of = |name: &String| named.iter().position(|other| other == name);
        let places: Vec<Option<usize>> = self.names.iter().map(place_of).collect();
        let mut stacks = BTreeMap::new();
        for (&day, currencies) in self.by_day.iter() {
            let mut stack = vec![Money::ZERO; named.len() + 1];
            if let Some((_, costs)) = currencies.iter().find(|(known, _)| **known == *currency) {
                for (&series, &cost) in costs {
                    stack[places[series].unwrap_or(named.len())] += cost;
                }
            }
            stacks.insert(day, stack);
        }
        stacks
    }
}

pub struct ChartBuilder {
    series: GroupsBuilder,
    by_day: BTreeMap<Day, DayCosts>,
}

impl ChartBuilder {
    /// `positions` are those of the query's series keys.
    pub fn new(positions: Vec<Position>) -> Self {
        Self {
            series: GroupsBuilder::new(positions),
            by_day: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, day: Day, selected: &SelectedLines) {
        self.series.add(selected);
        let currencies = self.by_day.entry(day).or_default();
        for cost in &selected.rolled.costs {
            let Some(series) = self.series.group_of(cost.line) else {
                continue;
            };
            let known = currencies.iter().position(|(known, _)| *known == cost.currency);
            let index = known.unwrap_or_else(|| {
                currencies.push((cost.currency.clone(), HashMap::default()));
                currencies.len() - 1
            });
            *currencies[index].1.entry(series).or_default() += cost.cost.after_distribution;
        }
    }

    pub fn finish(self, query: &Query) -> ChartData {
        let series = self.series.finish();
        let mut chart = ChartData {
            keys: query.series_keys(),
            top: query.top,
            totals: BTreeMap::new(),
            names: vec![String::new(); series.tallies.len()],
            by_day: Arc::new(self.by_day),
        };
        for (values, tally) in &series.tallies {
            let name = name_of(values);
            chart.names[tally.number].clone_from(&name);
            chart.totals.insert(name, series.capacities.figures_of(tally));
        }
        chart
    }
}

fn name_of(values: &[Value]) -> String {
    let names = values.iter().map(|value| value.as_deref().unwrap_or(NO_VALUE));
    Vec::from_iter(names).join(" / ")
}
