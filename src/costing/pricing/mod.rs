//! Prices a day's summary by a cost model. Plain functions over data.

pub mod cloud;
mod distribution;
mod gpus;
mod kokus_form;
mod model;
mod parse;
mod rates;
mod shares;
#[cfg(test)]
mod tests;

pub use kokus_form::to_kokus_form;
pub use model::Model;
pub use parse::parse;
#[cfg(test)]
pub use {model::Metric, parse::SIMPLE_KEYS};

use std::collections::BTreeSet;

use self::model::Distribution;
use self::rates::Pricer;
use crate::costing::matching::NodeCount;
use crate::costing::summary::Summary;

/// What a person should know about how a day was priced.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pricing {
    pub has_model: bool,
    pub unmatched_tag_rates: BTreeSet<String>,
    /// If set, the day has its usage and none of the model's costs.
    pub error: Option<String>,
    /// All 0 unless the cluster runs on an account that has a bill for the day.
    pub nodes: NodeCount,
}

/// An amount of 1e18 or more.
#[derive(Debug)]
struct OutOfRange;

/// Adds the charges: rates, then markup, then distribution.
pub fn price(summary: &mut Summary, model: Option<&Model>) -> Pricing {
    let before: Vec<usize> = summary.lines.iter().map(|line| line.charges.len()).collect();
    let mut pricing = Pricing {
        has_model: model.is_some(),
        ..Pricing::default()
    };
    let unpriced = Model {
        distribution: Distribution::WITHOUT_MODEL,
        ..Model::default()
    };
    match apply(summary, model.unwrap_or(&unpriced)) {
        Ok(unmatched) => pricing.unmatched_tag_rates = unmatched,
        Err(OutOfRange) => {
            summary.lines.truncate(before.len());
            summary
                .lines
                .iter_mut()
                .zip(before)
                .for_each(|(line, charges)| line.charges.truncate(charges));
            pricing.error =
                Some("a cost reaches 1e18, so a rate or a reported quantity must be wrong".to_owned());
        }
    }
    pricing
}

fn apply(summary: &mut Summary, model: &Model) -> Result<BTreeSet<String>, OutOfRange> {
    let mut pricer = Pricer::new(summary, model);
    pricer.price_all()?;
    let idle_gpus = gpus::price(&mut pricer)?;
    let unmatched = pricer.unmatched();
    // Markup is on cloud cost alone, as in Koku.
    for cloud in summary
        .lines
        .iter_mut()
        .flat_map(|line| &mut line.charges)
        .filter_map(|charge| charge.cloud.as_mut())
    {
        cloud.markup = cloud.raw.percent(model.markup_percent).ok_or(OutOfRange)?;
    }
    distribution::distribute(summary, &model.distribution, &idle_gpus)?;
    let mut amounts = summary
        .lines
        .iter()
        .flat_map(|line| &line.charges)
        .flat_map(|charge| [charge.total(), charge.distributed]);
    if amounts.all(|amount| amount.checked().is_some()) {
        Ok(unmatched)
    } else {
        Err(OutOfRange)
    }
}
