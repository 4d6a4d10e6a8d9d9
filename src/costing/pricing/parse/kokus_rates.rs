//! The rates of a model in Koku's form: a list under `rates`. Keys that only an export has are ignored.

use super::field::JsonField;
use super::rate_list::{add_rate, add_tag_value};
use crate::base::error::{Code, Result};
use crate::base::money::Money;
use crate::costing::pricing::model::{Metric, Price, Rate, TagPrice};

pub fn read(model: &JsonField, currency: &str) -> Result<Vec<Rate>> {
    if let Some(source_type) = model.get("source_type") {
        source_type.one_of(&[("OCP", ()), ("OpenShift Container Platform", ())])?;
    }
    let listed = model.optional("rates", JsonField::items)?.unwrap_or_default();
    let price_lists = model
        .get_filled("price_lists")
        .or_else(|| model.get_filled("price_list_uuids"));
    if listed.is_empty()
        && let Some(price_lists) = price_lists
    {
        let refusal = price_lists.refuse("price lists are not read; copy their rates into \"rates\"");
        return Err(refusal.with_code(Code::PriceListNotRead));
    }
    let mut rates = Vec::new();
    for field in listed {
        add_rate(&mut rates, read_rate(&field, currency)?, &field)?;
    }
    Ok(rates)
}

fn read_rate(rate: &JsonField, currency: &str) -> Result<Rate> {
    let metric = rate.required("metric")?.required("name")?.metric()?;
    let cost_type = rate.optional("cost_type", JsonField::cost_type)?;
    let price = match (rate.get_filled("tiered_rates"), rate.get_filled("tag_rates")) {
        (Some(tiers), None) => Price::Flat(read_only_tier(&tiers, currency)?),
        (None, Some(tags)) => Price::Tag(read_tag_price(&tags, metric, currency)?),
        _ => return Err(rate.refuse("it needs exactly one of tiered_rates and tag_rates")),
    };
    Ok(Rate {
        metric,
        cost_type: cost_type.unwrap_or(metric.default_cost_type()),
        price,
    })
}

fn read_only_tier(tiers: &JsonField, currency: &str) -> Result<Money> {
    match tiers.items()?.as_slice() {
        [tier] => read_price(tier, currency),
        _ => Err(tiers.refuse("it has several tiers, of which Koku only ever charges the first; keep one")),
    }
}

fn read_tag_price(tags: &JsonField, metric: Metric, currency: &str) -> Result<TagPrice> {
    let mut tag = TagPrice::new(tags.required("tag_key")?.text()?);
    for entry in tags.required("tag_values")?.items()? {
        let is_default = entry.optional("default", JsonField::flag)? == Some(true);
        let value = entry.required("tag_value")?.text()?;
        let price = read_price(&entry, currency)?;
        if is_default {
            if tag.default.is_some() {
                return Err(entry.refuse("it is a second default; keep one"));
            }
            tag.default = Some(price);
        }
        add_tag_value(&mut tag, metric, value, price, &entry)?;
    }
    Ok(tag)
}

/// The price of a tier or of a tag's value.
fn read_price(entry: &JsonField, currency: &str) -> Result<Money> {
    if let Some(unit) = entry.get("unit")
        && !unit.text()?.eq_ignore_ascii_case(currency)
    {
        return Err(unit.refuse(format!("it must be the model's currency, {currency}")));
    }
    entry.required("value")?.rate()
}
