//! Cost models, and the costs that they add to a day's summary.

mod claims;
mod day;
mod distribution;
mod gpus;
mod kokus_form;
mod ledger;
mod model;
mod moves;
mod nodes;
mod parse;
mod price_list;
mod projects;
mod quantities;
mod rates;
mod shares;
mod tariff;
mod vms;

#[cfg(test)]
pub use day::price;
pub use day::{Pricing, price_in_parts, pricing_bytes};
pub use kokus_form::{rate_json, to_kokus_form};
pub use model::{Metric, Model, Rate};
pub use parse::{ModelDraft, parse, parse_draft, parse_price_list};
pub use price_list::{ListedRate, PriceList, PricePeriod, price_periods};
