//! Predicts daily cost from a straight line through recent days. Nothing here reads the lake.

use std::f64::consts::PI;

use crate::base::calendar::Day;

/// How many days before today a forecast learns from.
pub const FORECAST_HISTORY_DAYS: i32 = 31;
const FEWEST_DAYS: usize = 8;
/// How many interquartile ranges a day may lie outside the quartiles.
const OUTLIER_RANGES: f64 = 1.5;
/// The chance that a day falls outside its predicted interval.
const MISS_CHANCE: f64 = 0.05;

#[derive(Debug, Clone, Copy)]
pub struct DailyCost {
    pub day: Day,
    pub cost: f64,
}

/// A day's expected cost, and its 95% prediction interval. None of them is negative.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prediction {
    pub expected: f64,
    pub least: f64,
    pub most: f64,
}

/// An ordinary least squares line through daily costs. Days are counted from the first that it uses.
#[derive(Debug, Clone)]
pub struct Trend {
    first_day: Day,
    count: usize,
    mean_day: f64,
    /// The sum of the days' squared distances from their mean.
    day_spread: f64,
    intercept: f64,
    slope: f64,
    residual_variance: f64,
    /// The part of the costs' variance that the line explains. It is 1 if they do not vary.
    pub r_squared: f64,
}

/// What days are expected to cost: by their trend, or at their mean if they are too few for one.
pub struct Expectation {
    trend: Option<Trend>,
    mean: f64,
}

impl Expectation {
    pub fn from_history(days: &[DailyCost]) -> Self {
        Self {
            trend: Trend::fit(days),
            mean: days.iter().map(|each| each.cost).sum::<f64>() / days.len().max(1) as f64,
        }
    }

    pub fn of(&self, day: Day) -> f64 {
        match &self.trend {
            Some(trend) => trend.line_at(day).max(0.0),
            None => self.mean,
        }
    }
}

impl Trend {
    /// Fits distinct days, without their outliers. `None` if too few are left.
    pub fn fit(days: &[DailyCost]) -> Option<Self> {
        let days = without_outliers(days);
        if days.len() < FEWEST_DAYS {
            return None;
        }
        let first_day = days.iter().map(|each| each.day).min()?;
        let number = |each: &DailyCost| days_between(first_day, each.day);
        let sum = |term: &dyn Fn(&DailyCost) -> f64| days.iter().map(term).sum::<f64>();
        let count = days.len() as f64;
        let mean_day = sum(&number) / count;
        // Summing distances from one of them keeps the mean of equal costs exact.
        let mean_cost = days[0].cost + sum(&|each| each.cost - days[0].cost) / count;
        let day_spread = sum(&|each| (number(each) - mean_day).powi(2));
        let cost_spread = sum(&|each| (each.cost - mean_cost).powi(2));
        let slope = sum(&|each| (number(each) - mean_day) * (each.cost - mean_cost)) / day_spread;
        let intercept = mean_cost - slope * mean_day;
        let residuals = sum(&|each| (each.cost - intercept - slope * number(each)).powi(2));
        let unexplained = if cost_spread > 0.0 {
            residuals / cost_spread
        } else {
            0.0
        };
        Some(Self {
            first_day,
            count: days.len(),
            mean_day,
            day_spread,
            intercept,
            slope,
            residual_variance: residuals / (count - 2.0),
            r_squared: (1.0 - unexplained).max(0.0),
        })
    }

    pub fn predict(&self, day: Day) -> Prediction {
        let number = days_between(self.first_day, day);
        let expected = self.line_at(day);
        let deviation = (self.residual_variance + self.variance_of_line_at(number)).sqrt();
        let margin = critical_t(MISS_CHANCE, self.count - 2) * deviation;
        Prediction {
            expected: expected.max(0.0),
            least: (expected - margin).max(0.0),
            most: (expected + margin).max(0.0),
        }
    }

    fn line_at(&self, day: Day) -> f64 {
        self.intercept + self.slope * days_between(self.first_day, day)
    }

    pub fn intercept_p_value(&self) -> f64 {
        self.p_value(self.intercept, self.variance_of_line_at(0.0))
    }

    pub fn slope_p_value(&self) -> f64 {
        self.p_value(self.slope, self.residual_variance / self.day_spread)
    }

    fn variance_of_line_at(&self, number: f64) -> f64 {
        let leverage = 1.0 / self.count as f64 + (number - self.mean_day).powi(2) / self.day_spread;
        self.residual_variance * leverage
    }

    fn p_value(&self, estimate: f64, variance: f64) -> f64 {
        if estimate == 0.0 {
            return 1.0;
        }
        chance_beyond(estimate.abs() / variance.sqrt(), self.count - 2)
    }
}

fn days_between(first: Day, day: Day) -> f64 {
    f64::from(day.since_epoch() - first.since_epoch())
}

fn without_outliers(days: &[DailyCost]) -> Vec<DailyCost> {
    if days.is_empty() {
        return Vec::new();
    }
    let mut costs: Vec<f64> = days.iter().map(|each| each.cost).collect();
    costs.sort_by(f64::total_cmp);
    let lower = quantile(&costs, 0.25);
    let upper = quantile(&costs, 0.75);
    let reach = OUTLIER_RANGES * (upper - lower);
    let mut kept = days.to_vec();
    kept.retain(|each| (lower - reach..=upper + reach).contains(&each.cost));
    kept
}

/// Interpolates between the two nearest of some sorted values.
fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let position = fraction * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + (above - below) * position.fract()
}

/// The chance that Student's t lies further from 0 than `t`. For whole degrees of freedom it is a finite series.
fn chance_beyond(t: f64, freedom: usize) -> f64 {
    let angle = (t / (freedom as f64).sqrt()).atan();
    let is_odd = freedom % 2 == 1;
    let mut term = if is_odd { angle.cos() } else { 1.0 };
    let mut series = 0.0;
    for power in (freedom % 2..freedom - 1).step_by(2) {
        series += term;
        term *= angle.cos().powi(2) * (power + 1) as f64 / (power + 2) as f64;
    }
    let within = if is_odd {
        2.0 / PI * (angle + angle.sin() * series)
    } else {
        angle.sin() * series
    };
    (1.0 - within).max(0.0)
}

/// The `t` beyond which Student's t lies with the given chance, by bisection.
fn critical_t(chance: f64, freedom: usize) -> f64 {
    let mut low = 0.0;
    let mut high = 1000.0;
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        if chance_beyond(middle, freedom) > chance {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::fixtures::june;

    fn fit(costs: impl IntoIterator<Item = (u32, f64)>) -> Option<Trend> {
        let days = costs
            .into_iter()
            .map(|(day, cost)| DailyCost { day: june(day), cost });
        Trend::fit(&days.collect::<Vec<_>>())
    }

    #[track_caller]
    fn assert_near(actual: f64, expected: f64) {
        assert!((actual - expected).abs() < 1e-4, "{actual} is not {expected}");
    }

    #[test]
    fn critical_values_are_those_of_the_printed_tables() {
        for (freedom, expected) in [(1, 12.7062), (6, 2.4469), (7, 2.3646), (29, 2.0452)] {
            assert_near(critical_t(0.05, freedom), expected);
        }
    }

    #[test]
    fn a_line_keeps_its_gaps_and_ignores_a_spike() {
        let line = [1, 2, 3, 4, 10, 11, 12, 13].map(|day| (day, 100.0 + 2.0 * f64::from(day)));
        let trend = fit(line.into_iter().chain([(5, 9000.0)])).unwrap();
        assert_near(trend.predict(june(20)).expected, 140.0);
        assert_near(trend.predict(june(20)).most, 140.0);
        assert_near(trend.r_squared, 1.0);
    }

    #[test]
    fn the_interval_covers_both_the_noise_and_the_doubt_about_the_line() {
        // No slope, a residual variance of 8/6, and a leverage of 1/8 + 4.5²/42 on the ninth day.
        let trend = fit((1..).zip([11.0, 9.0, 9.0, 11.0, 11.0, 9.0, 9.0, 11.0])).unwrap();
        let margin = 2.446912 * (8.0 / 6.0 * (1.0 + 0.125 + 20.25 / 42.0_f64)).sqrt();
        assert_near(trend.predict(june(9)).least, 10.0 - margin);
        assert_near(trend.predict(june(9)).most, 10.0 + margin);
        assert_near(trend.slope_p_value(), 1.0);
        assert_near(trend.intercept_p_value(), 0.0);
    }

    #[test]
    fn it_needs_eight_days_and_never_predicts_less_than_nothing() {
        let falling = |days| fit((1..=days).map(|day| (day, 10.0 - f64::from(day))));
        assert!(falling(0).is_none() && falling(7).is_none());
        assert_eq!(falling(8).unwrap().predict(june(30)), Prediction::default());
    }

    #[test]
    fn equal_costs_give_numbers_throughout() {
        let trend = fit((1..=10).map(|day| (day, 0.1))).unwrap();
        assert_eq!(trend.predict(june(30)).most, 0.1);
        assert_eq!(trend.r_squared, 1.0);
        assert_eq!(trend.slope_p_value(), 1.0);
        assert_near(trend.intercept_p_value(), 0.0);
    }
}
