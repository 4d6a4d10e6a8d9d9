//! What a writer changed in the tables.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::costing::pricing::Pricing;

/// One table object that was replaced or removed.
#[derive(Debug, Clone, Serialize)]
pub struct Written {
    pub key: String,
    /// `None` if the object was removed.
    pub bytes: Option<u64>,
    /// How the day was priced, if the object is a summary.
    #[serde(skip)]
    pub pricing: Option<Pricing>,
}

/// A warning for each day that has a cost model and could not be priced.
pub fn pricing_errors(written: &[Written]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (key, pricing) in priced_by_a_model(written) {
        if let Some(error) = &pricing.error {
            warnings.push(format!("{key} has no costs: {error}"));
        }
    }
    warnings
}

/// A warning for each tag rate that matched on none of the days.
pub fn unmatched_tag_rates(written: &[Written]) -> Vec<String> {
    let on_every_day: Option<BTreeSet<String>> = priced_by_a_model(written)
        .map(|(_, pricing)| pricing.unmatched_tag_rates.clone())
        .reduce(|so_far, on_day| &so_far & &on_day);
    let rates = on_every_day.unwrap_or_default().into_iter();
    rates
        .map(|rate| format!("the tag rate for {rate} matches nothing"))
        .collect()
}

fn priced_by_a_model(written: &[Written]) -> impl Iterator<Item = (&str, &Pricing)> {
    let summaries = written
        .iter()
        .filter_map(|object| Some((object.key.as_str(), object.pricing.as_ref()?)));
    summaries.filter(|(_, pricing)| pricing.has_model)
}
