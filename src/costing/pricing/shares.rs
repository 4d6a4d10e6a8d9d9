//! The arithmetic of prices: an amount for a quantity, for a day, and split among lines.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use chrono::Datelike;

use crate::base::calendar::Day;
use crate::base::money::Money;
use crate::base::total::Total;

/// An amount reached 1e18, which no column can hold.
#[derive(Debug)]
pub struct OutOfRange;

pub type InRange<T = ()> = Result<T, OutOfRange>;

pub fn times(price: Money, quantity: f64) -> InRange<Money> {
    price.times(quantity).ok_or(OutOfRange)
}

/// One day's part of a monthly amount. The days of a month sum exactly to it.
pub fn part_of_month(monthly: Money, day: Day) -> InRange<Money> {
    let number = i64::from(day.date().day());
    let days = i64::from(day.month().days());
    let until_today = monthly.scaled(number, days).ok_or(OutOfRange)?;
    let until_yesterday = monthly.scaled(number - 1, days).ok_or(OutOfRange)?;
    Ok(until_today - until_yesterday)
}

/// Splits an amount exactly, in proportion to the weights. If none is positive, the last gets it all.
pub fn split(amount: Money, weights: &[f64]) -> InRange<Vec<Money>> {
    if weights.iter().any(|&weight| weight > 0.0) {
        return amount.split(weights).ok_or(OutOfRange);
    }
    let mut shares = vec![Money::ZERO; weights.len()];
    if let Some(last) = shares.last_mut() {
        *last = amount;
    }
    Ok(shares)
}

/// Gives each line its share of what the whole would cost at that line's own price. `None` pays nothing.
pub fn split_at_own_prices(prices: &[Option<Money>], weights: &[f64]) -> InRange<Vec<Money>> {
    let mut splits: BTreeMap<Money, Vec<Money>> = BTreeMap::new();
    let mut shares = vec![Money::ZERO; prices.len()];
    for (line, &price) in prices.iter().enumerate() {
        let Some(price) = price else { continue };
        let at_this_price = match splits.entry(price) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(split(price, weights)?),
        };
        shares[line] = at_this_price[line];
    }
    Ok(shares)
}

/// The weighted mean of the prices that are set.
pub fn mean_price(prices: &[Option<Money>], weights: &[f64]) -> InRange<Option<Money>> {
    let mut weight_by_price: BTreeMap<Money, Total> = BTreeMap::new();
    for (&price, &weight) in prices.iter().zip(weights) {
        if let Some(price) = price {
            weight_by_price.entry(price).or_default().add(weight);
        }
    }
    if weight_by_price.is_empty() {
        return Ok(None);
    }
    let prices: Vec<Option<Money>> = weight_by_price.keys().copied().map(Some).collect();
    let weights: Vec<f64> = weight_by_price.values().map(|total| total.value()).collect();
    let parts = split_at_own_prices(&prices, &weights)?;
    Ok(Some(parts.into_iter().sum()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::costing::fixtures::money;

    #[test]
    fn the_days_of_a_month_sum_exactly_to_its_rate() {
        let parts: Vec<Money> = (1..=31)
            .map(|number| format!("2026-07-{number:02}").parse().unwrap())
            .map(|day| part_of_month(money("100"), day).unwrap())
            .collect();
        assert_eq!(parts[0], money("3.225806451612903"));
        assert_eq!(parts.into_iter().sum::<Money>(), money("100"));
    }

    #[test]
    fn without_any_weight_the_last_line_pays() {
        assert_eq!(split(money("5"), &[0.0, 0.0]).unwrap(), ["0", "5"].map(money));
    }

    #[test]
    fn a_line_without_a_price_pays_nothing_and_is_left_out_of_the_mean() {
        let prices = [Some(money("8")), None, Some(money("40"))];
        let weights = [3.0, 4.0, 1.0];
        assert_eq!(
            split_at_own_prices(&prices, &weights).unwrap(),
            ["3", "0", "5"].map(money)
        );
        assert_eq!(mean_price(&prices, &weights).unwrap(), Some(money("16")));
        assert_eq!(mean_price(&[None], &[1.0]).unwrap(), None);
    }
}
