//! A report's cost over time, and the change from one report to another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::day::Value;
use super::detail::Resolution;
use super::report::Report;
use crate::base::calendar::Day;
use crate::base::money::Money;

/// The cost after distribution of the dearest groups and of the rest, by day or month.
pub struct Stacks {
    /// Dearest first.
    pub names: Vec<String>,
    pub has_rest: bool,
    /// By the first day of a period, an amount for each name, and then one for the rest if there is any.
    pub amounts: BTreeMap<Day, Vec<Money>>,
}

impl Stacks {
    /// Empty unless the report's query wanted charts.
    pub fn of(report: &Report, currency: &str, resolution: Resolution, most_named: usize) -> Self {
        let mut ranked = Vec::new();
        for (name, figures) in &report.charts.totals {
            let cost = figures.cost(currency).after_distribution;
            if cost != Money::ZERO {
                ranked.push((Reverse(cost), name));
            }
        }
        ranked.sort();
        let has_rest = ranked.len() > most_named;
        let named: Vec<&str> = ranked
            .iter()
            .take(most_named)
            .map(|(_, name)| name.as_str())
            .collect();

        let mut amounts = BTreeMap::new();
        for (day, of_day) in report.charts.stacks(currency, &named) {
            let stack = amounts
                .entry(resolution.bucket_of(day))
                .or_insert_with(|| vec![Money::ZERO; named.len() + usize::from(has_rest)]);
            for (sum, amount) in stack.iter_mut().zip(of_day) {
                *sum += amount;
            }
        }
        Self {
            names: named.into_iter().map(str::to_owned).collect(),
            has_rest,
            amounts,
        }
    }
}

/// A cost after distribution in two periods, or under two settings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Change {
    pub before: Money,
    pub after: Money,
}

impl Change {
    pub fn difference(self) -> Money {
        self.after - self.before
    }

    /// The difference as a fraction of what was before, if that is positive.
    pub fn ratio(self) -> Option<f64> {
        (self.before > Money::ZERO).then(|| self.difference().approximate() / self.before.approximate())
    }

    pub fn of_totals(before: &Report, after: &Report, currency: &str) -> Self {
        Self {
            before: before.total.cost(currency).after_distribution,
            after: after.total.cost(currency).after_distribution,
        }
    }

    /// The change of each group that either report has.
    pub fn of_groups(before: &Report, after: &Report, currency: &str) -> BTreeMap<Vec<Value>, Self> {
        let mut changes: BTreeMap<Vec<Value>, Self> = BTreeMap::new();
        for row in &before.rows {
            changes.entry(row.values.clone()).or_default().before =
                row.figures.cost(currency).after_distribution;
        }
        for row in &after.rows {
            changes.entry(row.values.clone()).or_default().after =
                row.figures.cost(currency).after_distribution;
        }
        changes
    }

    /// Those that differ, the largest rise or fall first.
    pub fn largest_first<K>(changes: impl IntoIterator<Item = (K, Self)>) -> Vec<(K, Self)> {
        let mut changes = Vec::from_iter(changes);
        changes.retain(|(_, change)| change.before != change.after);
        changes.sort_by_key(|(_, change)| Reverse(change.difference().units().unsigned_abs()));
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::fixtures::report_of;

    #[test]
    fn the_groups_beyond_the_named_are_netted_as_the_rest() {
        let report = report_of(&[
            ("a", 0.0, "3"),
            ("b", 0.0, "2"),
            ("c", 0.0, "-0.5"),
            ("d", 0.0, "0"),
        ]);
        let stacks = Stacks::of(&report, "USD", Resolution::Daily, 1);
        assert_eq!(stacks.names, ["a"]);
        let amounts: Vec<String> = stacks.amounts.values().flatten().map(Money::to_string).collect();
        assert_eq!(amounts, ["3", "1.5"]);
        assert!(!Stacks::of(&report, "USD", Resolution::Daily, 3).has_rest);
    }

    #[test]
    fn groups_that_come_and_go_are_changes_and_falls_rank_with_rises() {
        let before = report_of(&[("gone", 0.0, "5"), ("same", 0.0, "9"), ("up", 0.0, "1")]);
        let after = report_of(&[("new", 0.0, "2"), ("same", 0.0, "9"), ("up", 0.0, "8")]);
        let ranked: Vec<String> = Change::largest_first(Change::of_groups(&before, &after, "USD"))
            .iter()
            .map(|(values, change)| format!("{} {}", values[0].as_deref().unwrap(), change.difference()))
            .collect();
        assert_eq!(ranked, ["up 7", "gone -5", "new 2"]);
    }
}
