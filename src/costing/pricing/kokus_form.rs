//! A stored model in Koku's form, which `parse` reads back.

use serde_json::{Value, json};

use super::model::{Model, Price, Rate};
use crate::base::money::Money;

/// Koku's form has no default without a value. Labels cannot hold brackets, so this one names nothing.
const OTHER_VALUES: &str = "(other)";

pub fn to_kokus_form(model: &Model) -> Value {
    let rate = |Rate {
                    metric,
                    cost_type,
                    price,
                }: &Rate| {
        let mut rate = json!({"metric": {"name": metric}, "cost_type": cost_type});
        let entry = |value: &str, price: Money, is_default| json!({"tag_value": value, "value": price, "unit": model.currency, "default": is_default});
        match price {
            Price::Flat(price) => rate["tiered_rates"] = json!([{"value": price, "unit": model.currency}]),
            Price::Tag(tag) => {
                let default = tag
                    .values
                    .iter()
                    .find(|&(_, &price)| Some(price) == tag.default)
                    .map(|(value, _)| value);
                let listed = tag
                    .values
                    .iter()
                    .map(|(value, &price)| entry(value, price, Some(value) == default));
                let other = tag
                    .default
                    .filter(|_| default.is_none())
                    .map(|price| entry(OTHER_VALUES, price, true));
                rate["tag_rates"] =
                    json!({"tag_key": tag.key, "tag_values": listed.chain(other).collect::<Vec<_>>()});
            }
        }
        rate
    };
    json!({
        "name": model.name,
        "description": "",
        "source_type": "OCP",
        "currency": model.currency,
        "markup": {"value": model.markup_percent, "unit": "percent"},
        "distribution_info": model.distribution,
        "rates": model.rates.iter().map(rate).collect::<Vec<_>>(),
    })
}
