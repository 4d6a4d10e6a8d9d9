//! What this month will have cost by its end.

use std::collections::BTreeMap;

use super::filter::Filters;
use super::forecast::{DailyCost, Expectation, FORECAST_HISTORY_DAYS};
use super::key::Key;
use super::report::Report;
use super::request::Query;
use crate::base::calendar::{DAY_MILLIS, Day};
use crate::base::money::Money;
use crate::lake::DayRange;

pub struct Outlook {
    /// The cost so far, and that expected of the days to come.
    pub total: Money,
    /// What is expected of each day from today, or from the day after the last that was received.
    pub days: Vec<(Day, Money)>,
}

impl Outlook {
    /// The query whose report a forecast of these rows is made from.
    pub fn query(filters: Filters, today: Day) -> Query {
        let first = Day::containing(today.start_millis() - i64::from(FORECAST_HISTORY_DAYS) * DAY_MILLIS);
        Query {
            days: DayRange::between(first, today),
            filters,
            group_by: vec![Key::Day],
            ..Query::default()
        }
    }

    /// `None` until a day is over.
    pub fn of(history: &Report, currency: &str, today: Day) -> Option<Self> {
        let mut costs = BTreeMap::new();
        for row in &history.rows {
            let day = row.values[0].as_deref()?.parse().ok()?;
            costs.insert(day, row.figures.cost(currency).after_distribution);
        }
        // A project that has ended costs nothing on the days that its clusters have sent since.
        for &day in history.received_days.range(history.from?..) {
            costs.entry(day).or_default();
        }
        Self::of_days(&costs, today)
    }

    /// Today is not over, so it teaches nothing, and counts with at least what is expected of it.
    pub fn of_days(costs: &BTreeMap<Day, Money>, today: Day) -> Option<Self> {
        let mut history = Vec::new();
        for (&day, cost) in costs.range(..today) {
            let cost = cost.approximate();
            history.push(DailyCost { day, cost });
        }
        let last_known = history.last()?.day;
        let expectation = Expectation::from_history(&history);
        let one: Money = Money::from_units(10i128.pow(Money::SCALE));
        let mut outlook = Self {
            total: Money::ZERO,
            days: Vec::new(),
        };
        for day in today.month().each_day() {
            let mut cost = costs.get(&day).copied().unwrap_or_default();
            if day > last_known {
                let expected = one.times(expectation.of(day))?;
                outlook.days.push((day, expected));
                cost = cost.max(expected);
            }
            outlook.total += cost;
        }
        Some(outlook)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::fixtures::june;

    fn total(days: std::ops::RangeInclusive<u32>, today_so_far: &str) -> Option<String> {
        let mut costs: BTreeMap<Day, Money> = days.map(|day| (june(day), "10".parse().unwrap())).collect();
        costs.insert(june(15), today_so_far.parse().unwrap());
        Some(Outlook::of_days(&costs, june(15))?.total.to_string())
    }

    #[test]
    fn the_days_to_come_and_those_not_yet_received_follow_the_trend() {
        assert_eq!(total(1..=14, "3").unwrap(), "300");
        assert_eq!(total(1..=14, "25").unwrap(), "315");
        assert_eq!(total(1..=10, "0").unwrap(), "300");
        assert_eq!(total(13..=14, "3").unwrap(), "180");
        assert_eq!(total(15..=15, "3"), None);
    }
}
