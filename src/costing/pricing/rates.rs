//! Looks up the price of one metric: flat, or by a line's labels.

use std::collections::BTreeSet;

use super::model::{Metric, Model, Price, TagPrice};
use crate::base::money::Money;
use crate::costing::summary::{CostType, Labels};

/// A model's rates for one metric and cost type. It remembers which tag rates have given a price.
pub struct MetricRates<'a> {
    pub metric: Metric,
    pub cost_type: CostType,
    /// The sum of the flat rates.
    pub flat: Option<Money>,
    tags: Vec<&'a TagPrice>,
    matched_keys: BTreeSet<&'a str>,
}

impl<'a> MetricRates<'a> {
    /// One for each cost type that has rates for the metric.
    pub fn of(model: &'a Model, metric: Metric) -> Vec<Self> {
        let mut found = Vec::new();
        for cost_type in CostType::ALL {
            let mut rates = Self {
                metric,
                cost_type,
                flat: None,
                tags: Vec::new(),
                matched_keys: BTreeSet::new(),
            };
            for rate in &model.rates {
                if rate.metric == metric && rate.cost_type == cost_type {
                    rates.add(&rate.price);
                }
            }
            if rates.flat.is_some() || !rates.tags.is_empty() {
                found.push(rates);
            }
        }
        found
    }

    fn add(&mut self, price: &'a Price) {
        match price {
            Price::Flat(flat) => self.flat = Some(self.flat.unwrap_or_default() + *flat),
            Price::Tag(tag) => self.tags.push(tag),
        }
    }

    /// The sum of the tag rates for whose key `value_of` has a value, or `None` if it has none.
    /// A value that is neither listed nor covered by a default costs 0.
    pub fn by_tag<'v>(&mut self, value_of: impl Fn(&str) -> Option<&'v str>) -> Option<Money> {
        let mut sum = None;
        for &tag in &self.tags {
            let Some(value) = value_of(&tag.key) else { continue };
            let price = tag.values.get(value).copied().or(tag.default);
            if price.is_some() {
                self.matched_keys.insert(&tag.key);
            }
            *sum.get_or_insert(Money::ZERO) += price.unwrap_or(Money::ZERO);
        }
        sum
    }

    pub fn by_labels(&mut self, labels: Option<&Labels>) -> Option<Money> {
        let labels = labels?;
        self.by_tag(|key| labels.get(key).map(|value| &**value))
    }

    pub fn has_tag_key(&self, key: &str) -> bool {
        self.tags.iter().any(|tag| tag.key == key)
    }

    /// Names the tag rates that have given no price so far.
    pub fn unmatched(&self) -> impl Iterator<Item = String> {
        self.tags
            .iter()
            .filter(|tag| !self.matched_keys.contains(tag.key.as_str()))
            .map(|tag| format!("{} by {:?}", self.metric.name(), tag.key))
    }
}
