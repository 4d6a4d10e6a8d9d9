//! Adds up the lines of many days, group by group.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::day::{Position, Value};
use super::figures::{Cost, Figures, OfferedHours, Quantities};
use super::priced::PricedSums;
use super::selection::{SelectedLines, Shape};
use crate::costing::summary::Text;

/// The sums of one group.
#[derive(Default)]
pub struct Tally {
    /// Groups are counted in the order in which they first appear.
    pub number: usize,
    pub quantities: Quantities,
    costs: Vec<(Text, Cost)>,
    pub priced: PricedSums,
    /// Whether one of its projects has gained by distribution.
    pub has_overhead: bool,
    /// Indexes into [`Capacities`], which may repeat. Groups share their clusters, so capacity cannot be summed.
    capacities: Vec<u32>,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        self.add_sums(other);
        self.capacities.extend_from_slice(&other.capacities);
    }

    fn add_sums(&mut self, other: &Self) {
        self.quantities.add(&other.quantities);
        for (currency, cost) in &other.costs {
            self.add_cost(currency, *cost);
        }
        self.priced.add_all(&other.priced);
    }

    fn add_cost(&mut self, currency: &Text, cost: Cost) {
        self.has_overhead |= cost.after_distribution > cost.before_distribution;
        match self.costs.iter_mut().find(|(known, _)| known == currency) {
            Some((_, sum)) => sum.add(cost),
            None => self.costs.push((currency.clone(), cost)),
        }
    }

    pub fn cost(&self, currency: &str) -> Cost {
        let found = self.costs.iter().find(|(known, _)| **known == *currency);
        found.map(|&(_, cost)| cost).unwrap_or_default()
    }
}

/// What each cluster, or each node, offered on each day.
#[derive(Default)]
pub struct Capacities(Vec<OfferedHours>);

impl Capacities {
    pub fn figures_of(&self, tally: &Tally) -> Figures {
        let mut indexes = tally.capacities.clone();
        indexes.sort_unstable();
        indexes.dedup();
        self.figures_with(tally, &indexes)
    }

    /// `indexes` ascend.
    fn figures_with(&self, tally: &Tally, indexes: &[u32]) -> Figures {
        let mut offered = OfferedHours::default();
        for &index in indexes {
            offered.cpu += self.0[index as usize].cpu;
            offered.memory += self.0[index as usize].memory;
        }
        let costs = tally
            .costs
            .iter()
            .map(|(currency, cost)| (currency.to_string(), *cost));
        Figures::new(&tally.quantities, offered, costs.collect())
    }
}

#[derive(Default)]
pub struct Groups {
    pub tallies: BTreeMap<Vec<Value>, Tally>,
    pub capacities: Capacities,
}

impl Groups {
    pub fn total(&self) -> Figures {
        let mut total = Tally::default();
        // Most groups have most capacities, so marking them is far quicker than sorting.
        let mut is_used = vec![false; self.capacities.0.len()];
        for tally in self.tallies.values() {
            total.add_sums(tally);
            for &index in &tally.capacities {
                is_used[index as usize] = true;
            }
        }
        let used = (0..is_used.len() as u32).filter(|&index| is_used[index as usize]);
        self.capacities.figures_with(&total, &Vec::from_iter(used))
    }
}

/// The groups that a day's selected lines fall into. It serves the following days of the same shape.
#[derive(Default)]
struct DayGroups {
    shape: Option<Shape>,
    /// By line, an index into `groups`.
    of_line: Vec<Option<usize>>,
    groups: Vec<DayGroup>,
}

struct DayGroup {
    number: usize,
    first_line: usize,
    /// A day is summed apart first, so that small quantities are not rounded against a month's.
    quantities: Quantities,
}

pub struct GroupsBuilder {
    positions: Vec<Position>,
    number_by_values: HashMap<Vec<Value>, usize>,
    tallies: Vec<Tally>,
    capacities: Capacities,
    of_day: DayGroups,
}

impl GroupsBuilder {
    pub fn new(positions: Vec<Position>) -> Self {
        Self {
            positions,
            number_by_values: HashMap::default(),
            tallies: Vec::new(),
            capacities: Capacities::default(),
            of_day: DayGroups::default(),
        }
    }

    pub fn group_count(&self) -> usize {
        self.tallies.len()
    }

    /// The number of the group that a line of the last day was added to.
    pub fn group_of(&self, line: usize) -> Option<usize> {
        Some(self.of_day.groups[self.of_day.of_line[line]?].number)
    }

    pub fn add(&mut self, selected: &SelectedLines) {
        self.find_groups(selected);
        self.add_quantities(selected);
        for (&line, priced) in &selected.rolled.priced {
            if let Some(group) = self.group_of(line) {
                self.tallies[group].priced.add_all(priced);
            }
        }
        for cost in &selected.rolled.costs {
            if let Some(group) = self.group_of(cost.line) {
                self.tallies[group].add_cost(&cost.currency, cost.cost);
            }
        }
    }

    fn add_quantities(&mut self, selected: &SelectedLines) {
        let rolled = selected.rolled;
        let first_capacity = self.capacities.0.len();
        self.capacities.0.extend_from_slice(&rolled.capacities);
        for (line, index) in rolled.lines.iter().zip(&self.of_day.of_line) {
            let Some(index) = *index else { continue };
            let group = &mut self.of_day.groups[index];
            group.quantities.add(&line.quantities);
            let capacity = (first_capacity + line.capacity) as u32;
            let capacities = &mut self.tallies[group.number].capacities;
            if capacities.last() != Some(&capacity) {
                capacities.push(capacity);
            }
        }
        let splits_day = self
            .positions
            .iter()
            .any(|position| matches!(position, Position::InLine(_)));
        let is_one_group = selected.selection.is_whole_day && !splits_day;
        for group in &mut self.of_day.groups {
            let of_lines = std::mem::take(&mut group.quantities);
            let quantities = if is_one_group { &rolled.total } else { &of_lines };
            self.tallies[group.number].quantities.add(quantities);
        }
    }

    fn find_groups(&mut self, selected: &SelectedLines) {
        let mut values = Vec::new();
        if self.of_day.shape == Some(selected.selection.shape) {
            if self.positions.contains(&Position::Day) {
                for index in 0..self.of_day.groups.len() {
                    let line = self.of_day.groups[index].first_line;
                    self.of_day.groups[index].number = self.number_of(selected, line, &mut values);
                }
            }
            return;
        }
        let mut of_day = DayGroups {
            shape: Some(selected.selection.shape),
            of_line: vec![None; selected.rolled.lines.len()],
            groups: Vec::new(),
        };
        let mut index_by_number: HashMap<usize, usize> = HashMap::default();
        index_by_number.reserve(selected.lines().len());
        for &line in selected.lines() {
            let number = self.number_of(selected, line, &mut values);
            let index = *index_by_number.entry(number).or_insert_with(|| {
                of_day.groups.push(DayGroup {
                    number,
                    first_line: line,
                    quantities: Quantities::default(),
                });
                of_day.groups.len() - 1
            });
            of_day.of_line[line] = Some(index);
        }
        self.of_day = of_day;
    }

    /// `values` is room to work in.
    fn number_of(&mut self, selected: &SelectedLines, line: usize, values: &mut Vec<Value>) -> usize {
        values.clear();
        for &position in &self.positions {
            values.push(selected.value(line, position).clone());
        }
        if let Some(&number) = self.number_by_values.get(values) {
            return number;
        }
        let number = self.tallies.len();
        self.tallies.push(Tally {
            number,
            ..Tally::default()
        });
        self.number_by_values.insert(values.clone(), number);
        number
    }

    pub fn finish(mut self) -> Groups {
        let numbered = self.number_by_values.into_iter();
        let tallies = numbered.map(|(values, number)| (values, std::mem::take(&mut self.tallies[number])));
        Groups {
            tallies: tallies.collect(),
            capacities: self.capacities,
        }
    }
}
