//! Each team's cost so far this month, its forecast for the whole month, and its budget.

use std::collections::{BTreeMap, BTreeSet};

use super::book::{Book, Charge, ChargeKind};
use super::exchange::Exchange;
use super::ledger::Ledger;
use super::problem::Problem;
use crate::base::calendar::{DAY_MILLIS, Day, Month};
use crate::base::currency::Currency;
use crate::base::error::Result;
use crate::base::money::Money;
use crate::lake::{ChargebackRules, DayRange};
use crate::query::{DailyCost, Expectation, FORECAST_HISTORY_DAYS, Filter, Key, Pattern, Query, Visibility};

#[derive(Debug)]
pub struct Budgets {
    pub currency: Currency,
    /// By name. Each has a charge this month, or a budget.
    pub teams: Vec<TeamBudget>,
    /// What limits the figures, other than that the month is not over.
    pub problems: Vec<Problem>,
}

#[derive(Debug, PartialEq)]
pub struct TeamBudget {
    pub team: String,
    /// What its statement would bill now: with fixed costs in full, and without adjustments for earlier months.
    pub month_to_date: Money,
    /// For the whole month. `None` until a day is over that it can learn from.
    pub forecast: Option<Money>,
    /// `None` if it has none, or if the caller sees only a part of the team.
    pub budget: Option<Money>,
}

/// What each team's own namespaces have cost lately, in the book's currency.
#[derive(Default)]
struct RecentCosts {
    by_team: BTreeMap<String, BTreeMap<Day, f64>>,
    /// The days before today on which any team has figures.
    past_days: BTreeSet<Day>,
}

impl Ledger<'_> {
    /// The budgets of today's month, as far as `visibility` covers them.
    pub async fn budgets(&self, visibility: &Visibility) -> Result<Budgets> {
        let month = self.today.month();
        let book = self.book(month, visibility).await?;
        let settings = self
            .settings()
            .await
            .map_err(|error| visibility.shown_error(error))?;
        let rules = settings.chargeback_rules_in(month);
        let history_millis = i64::from(FORECAST_HISTORY_DAYS) * DAY_MILLIS;
        let mut first_day = Day::containing(self.today.start_millis() - history_millis);
        if settings.owners_in(first_day.month()) != settings.owners_in(month) {
            // What a team paid for other namespaces says nothing of this month.
            first_day = month.first_day();
        }
        let recent = self.recent_costs(first_day, &book, rules, visibility).await?;
        Ok(Budgets::new(&book, rules, &recent, visibility))
    }

    async fn recent_costs(
        &self,
        first_day: Day,
        book: &Book,
        rules: &ChargebackRules,
        visibility: &Visibility,
    ) -> Result<RecentCosts> {
        let mut query = Query {
            days: DayRange::between(first_day, book.month.plus(1).first_day().previous()),
            group_by: vec![Key::Team, Key::Day],
            ..Query::default()
        };
        let shared = rules.shared.iter().flat_map(|shared| &shared.namespaces);
        let own_namespaces = Filter {
            included: Vec::new(),
            excluded: shared.map(|pattern| Pattern::new(pattern)).collect(),
        };
        query.filters.insert(Key::Project, own_namespaces);
        let report = self
            .engine()
            .answer(&self.org, &query, visibility, self.today)
            .await?;

        let exchange = Exchange::to(book.currency, book.month, rules);
        let mut recent = RecentCosts::default();
        for row in &report.rows {
            let [Some(team), Some(day)] = &row.values[..] else {
                continue;
            };
            let Ok(day) = day.parse::<Day>() else { continue };
            let costs = row.figures.costs.iter();
            let converted = costs.map(|(currency, cost)| exchange.convert(cost.after_distribution, currency));
            // Last month may have been priced in a currency that this one needs no rate for.
            let Ok(cost) = converted.sum::<Result<Money>>() else {
                continue;
            };
            recent
                .by_team
                .entry(team.to_string())
                .or_default()
                .insert(day, cost.approximate());
            if day < self.today {
                recent.past_days.insert(day);
            }
        }
        Ok(recent)
    }
}

impl Budgets {
    fn new(book: &Book, rules: &ChargebackRules, recent: &RecentCosts, visibility: &Visibility) -> Self {
        let sees_all_of = |team: &str| visibility.covers(team, None, None);
        let mut charges_by_team: BTreeMap<&str, Vec<&Charge>> = BTreeMap::new();
        for team in rules.budgets.keys().filter(|team| sees_all_of(team)) {
            charges_by_team.insert(team, Vec::new());
        }
        for charge in book.own_charges() {
            charges_by_team.entry(&charge.team).or_default().push(charge);
        }
        let mut teams = Vec::new();
        for (team, charges) in charges_by_team {
            let month_to_date = charges.iter().map(|charge| charge.billed).sum();
            let to_come = if book.is_closed() {
                Some(Money::ZERO)
            } else {
                recent.cost_to_come(team, &charges, book.month)
            };
            teams.push(TeamBudget {
                team: team.to_owned(),
                month_to_date,
                forecast: to_come.map(|to_come| month_to_date + to_come),
                budget: rules.budgets.get(team).copied().filter(|_| sees_all_of(team)),
            });
        }
        let mut problems = book.problems.clone();
        problems.retain(|problem| problem.kind != Problem::NOT_OVER);
        Self {
            currency: book.currency,
            teams,
            problems,
        }
    }
}

impl RecentCosts {
    /// What the rest of the month is expected to add to a team's charges.
    fn cost_to_come(&self, team: &str, charges: &[&Charge], month: Month) -> Option<Money> {
        let last_past_day = *self.past_days.last()?;
        let days_left: Vec<Day> = month.each_day().filter(|&day| day > last_past_day).collect();
        let expected = self.own_cost_of(team, &days_left) + self.pooled_cost_to_come(charges, month);
        // A forecast is no bill, so the nearest decimal will do.
        format!("{expected:.6}").parse().ok()
    }

    /// What the team's namespaces are expected to cost on these days, beyond what they have cost already.
    fn own_cost_of(&self, team: &str, days: &[Day]) -> f64 {
        let Some(costs) = self.by_team.get(team) else {
            return 0.0;
        };
        let cost_on = |day: Day| costs.get(&day).copied().unwrap_or_default();
        let mut history = Vec::new();
        for &day in self.past_days.iter().skip_while(|&day| !costs.contains_key(day)) {
            history.push(DailyCost {
                day,
                cost: cost_on(day),
            });
        }
        let expectation = Expectation::from_history(&history);
        days.iter()
            .map(|&day| (expectation.of(day) - cost_on(day)).max(0.0))
            .sum()
    }

    /// Shared namespaces and unmatched lines of bills are known by month alone, and keep their pace.
    fn pooled_cost_to_come(&self, charges: &[&Charge], month: Month) -> f64 {
        let is_pooled = |charge: &&&Charge| charge.project.is_none() && charge.kind != ChargeKind::Fixed;
        let so_far: Money = charges.iter().filter(is_pooled).map(|charge| charge.amount).sum();
        let last_days = self.by_team.values().filter_map(|costs| costs.keys().next_back());
        let Some(last_day) = last_days.max().filter(|day| day.month() == month) else {
            return 0.0;
        };
        let days_so_far = last_day.since_epoch() - month.first_day().since_epoch() + 1;
        so_far.approximate() * f64::from(month.days() - days_so_far) / f64::from(days_so_far)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn june(day: i32) -> Day {
        format!("2026-06-{day:02}").parse().unwrap()
    }

    /// One team's cost on the days from 1 June, of which the last is today.
    fn recent(costs: &[f64]) -> RecentCosts {
        let days = (1..).map(june);
        RecentCosts {
            by_team: [(
                "shop".to_owned(),
                costs.iter().zip(days).map(|(&cost, day)| (day, cost)).collect(),
            )]
            .into(),
            past_days: (1..costs.len() as i32).map(june).collect(),
        }
    }

    fn to_come(recent: &RecentCosts, team: &str, charges: &[&Charge]) -> Option<String> {
        let amount = recent.cost_to_come(team, charges, june(1).month())?;
        Some(amount.to_string())
    }

    #[test]
    fn a_few_days_go_on_at_their_mean_and_today_is_only_topped_up() {
        // 28 days at 15, less the 5 that today has had.
        assert_eq!(to_come(&recent(&[10.0, 20.0, 5.0]), "shop", &[]).unwrap(), "415");
        assert_eq!(to_come(&recent(&[5.0]), "shop", &[]), None);
    }

    #[test]
    fn a_rising_cost_goes_on_rising() {
        let mut costs: Vec<f64> = (1..=10).map(f64::from).collect();
        costs.push(0.0);
        let rest_of_the_line: i32 = (11..=30).sum();
        assert_eq!(
            to_come(&recent(&costs), "shop", &[]),
            Some(rest_of_the_line.to_string())
        );
    }

    #[test]
    fn a_shared_cost_keeps_its_pace_and_a_fixed_one_does_not_grow() {
        let charge = |kind| Charge {
            kind,
            amount: "6".parse().unwrap(),
            ..Charge::default()
        };
        let charges = [&charge(ChargeKind::Shared), &charge(ChargeKind::Fixed)];
        assert_eq!(to_come(&recent(&[1.0; 3]), "other", &charges).unwrap(), "54");
    }
}
