//! Splits an amount among lines.

use std::collections::BTreeMap;

use super::OutOfRange;
use crate::base::money::Money;
use crate::base::total::Total;

/// In proportion to the weights, or all to the last if none is positive. The shares sum exactly to the amount.
pub fn split(amount: Money, weights: &[f64]) -> Result<Vec<Money>, OutOfRange> {
    if weights.iter().any(|&weight| weight > 0.0) {
        return amount.split(weights).ok_or(OutOfRange);
    }
    Ok((1..=weights.len())
        .map(|place| {
            if place == weights.len() {
                amount
            } else {
                Money::ZERO
            }
        })
        .collect())
}

/// Each line pays its share of what the whole costs at that line's own price. `None` pays nothing.
pub fn at_own_prices(prices: &[Option<Money>], weights: &[f64]) -> Result<Vec<Money>, OutOfRange> {
    let mut by_price = BTreeMap::new();
    for &price in prices.iter().flatten() {
        if let std::collections::btree_map::Entry::Vacant(entry) = by_price.entry(price) {
            entry.insert(split(price, weights)?);
        }
    }
    Ok(prices
        .iter()
        .enumerate()
        .map(|(index, price)| price.map_or(Money::ZERO, |price| by_price[&price][index]))
        .collect())
}

/// The mean of the prices that are set, by weight.
pub fn mean_price(prices: &[Option<Money>], weights: &[f64]) -> Result<Option<Money>, OutOfRange> {
    let mut by_price: BTreeMap<Money, Total> = BTreeMap::new();
    for (price, &weight) in prices
        .iter()
        .zip(weights)
        .filter_map(|(price, weight)| Some(((*price)?, weight)))
    {
        by_price.entry(price).or_default().add(weight);
    }
    let weights: Vec<f64> = by_price.values().map(|total| total.value()).collect();
    let parts = at_own_prices(&by_price.keys().copied().map(Some).collect::<Vec<_>>(), &weights)?;
    Ok((!parts.is_empty()).then(|| parts.into_iter().sum()))
}
