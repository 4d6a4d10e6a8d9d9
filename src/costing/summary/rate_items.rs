//! Which rates a charge is made of, so that a cost can be shown as quantity × price.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::money::Money;

/// One price of a cost model. A tag rate has one for each value.
#[derive(Debug, PartialEq, Eq)]
pub struct NamedPrice {
    pub name: String,
    /// The label's value, if a tag rate lists it.
    pub tag_value: Option<String>,
    pub unit: &'static str,
    pub price: Money,
}

/// What one price adds to a charge.
#[derive(Debug, Clone, PartialEq)]
pub struct RateItem {
    pub price: Arc<NamedPrice>,
    pub amount: Money,
}

/// An item as the summary's column `cost_model_rates` holds it, in a JSON array. This is the stored format.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredRateItem<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    pub tag_value: Option<Cow<'a, str>>,
    pub quantity: f64,
    #[serde(borrow)]
    pub unit: Cow<'a, str>,
    #[serde(deserialize_with = "uncopied_money")]
    pub price: Money,
    #[serde(deserialize_with = "uncopied_money")]
    pub amount: Money,
}

/// A closing reads millions of these.
fn uncopied_money<'de, D: serde::Deserializer<'de>>(text: D) -> Result<Money, D::Error> {
    <&str>::deserialize(text)?
        .parse()
        .map_err(serde::de::Error::custom)
}

impl RateItem {
    /// Every rate is a price times a quantity, so the quantity follows from the amount. A line that shares
    /// a node thereby has its share of that node's month.
    fn quantity(&self) -> f64 {
        const DECIMALS: f64 = 1e12;
        (self.amount.approximate() / self.price.price.approximate() * DECIMALS).round() / DECIMALS
    }
}

#[cfg(test)]
pub fn rate_items_as_json(items: &[RateItem]) -> String {
    let mut json = Vec::new();
    write_rate_items(items, &mut json);
    String::from_utf8(json).unwrap()
}

pub fn write_rate_items(items: &[RateItem], out: &mut Vec<u8>) {
    let mut stored = Vec::with_capacity(items.len());
    for item in items {
        stored.push(StoredRateItem {
            name: Cow::Borrowed(&item.price.name),
            tag_value: item.price.tag_value.as_deref().map(Cow::Borrowed),
            quantity: item.quantity(),
            unit: Cow::Borrowed(item.price.unit),
            price: item.price.price,
            amount: item.amount,
        });
    }
    serde_json::to_writer(out, &stored).expect("items have no keys, so they always serialise");
}

pub fn parse_rate_items(cell: &str) -> Result<Vec<StoredRateItem<'_>>> {
    serde_json::from_str(cell).map_err(Error::unreadable)
}
