//! The one way in which pages write amounts, quantities and dates.

use chrono::{DateTime, Utc};

use super::bar::Tone;
use crate::base::calendar::{Day, Month};
use crate::base::currency::{self, with_thousands};
use crate::base::money::Money;
use crate::query::render::round_to_total;

/// Stands where there is no figure.
pub const NONE: &str = "–";

#[derive(Clone)]
pub struct Currency {
    pub code: String,
    decimals: u32,
}

impl From<currency::Currency> for Currency {
    fn from(currency: currency::Currency) -> Self {
        Self::new(currency.code())
    }
}

impl Currency {
    pub fn new(code: &str) -> Self {
        Self {
            code: code.to_owned(),
            decimals: code.parse().map_or(2, currency::Currency::decimals),
        }
    }

    pub fn amount(&self, money: Money) -> String {
        let decimals = self.decimals as usize;
        written(&format!("{money:.decimals$}"))
    }

    /// An amount with its sign.
    pub fn change(&self, money: Money) -> String {
        let plus = if self.tone_of(money) == Tone::Bad { "+" } else { "" };
        format!("{plus}{}", self.amount(money))
    }

    /// A rise in cost is unwelcome. What rounds to nothing is no change.
    pub fn tone_of(&self, change: Money) -> Tone {
        if self.amount(change) == self.amount(Money::ZERO) {
            Tone::Quiet
        } else if change > Money::ZERO {
            Tone::Bad
        } else {
            Tone::Good
        }
    }

    /// The parts rounded as `report` does, so that they sum to the total as it is written.
    pub fn rounded(&self, parts: impl IntoIterator<Item = Money>, total: Money) -> Vec<Money> {
        round_to_total(&Vec::from_iter(parts), total, self.decimals)
    }

    /// A column's heading.
    pub fn heading(&self, name: &str) -> String {
        format!("{name}, {}", self.code)
    }
}

/// A decimal number with thousands separators, whether or not it had them, and a minus sign that is as wide as a plus.
pub fn written(decimal: &str) -> String {
    with_thousands(&decimal.replace(',', "")).replace('-', "−")
}

/// A price, which is never rounded.
pub fn price(money: Money) -> String {
    let exact = money.to_string();
    let in_cents = format!("{money:.2}");
    written(if exact.len() > in_cents.len() {
        &exact
    } else {
        &in_cents
    })
}

pub fn quantity(value: f64) -> String {
    written(&format!("{value:.1}"))
}

/// What a rate has charged for, which can be a small part of a node's month.
pub fn priced_quantity(value: f64) -> String {
    written(&format!("{value:.3}"))
}

pub fn percent(ratio: Option<f64>) -> String {
    match ratio {
        Some(ratio) => written(&((ratio * 100.0).round() as i64).to_string()) + "%",
        None => NONE.to_owned(),
    }
}

pub fn signed_percent(ratio: Option<f64>) -> String {
    let plus = if ratio >= Some(0.005) { "+" } else { "" };
    format!("{plus}{}", percent(ratio))
}

/// One amount as a fraction of another, if that is positive.
pub fn share(part: Money, whole: Money) -> Option<f64> {
    (whole > Money::ZERO).then(|| part.approximate() / whole.approximate())
}

/// "12% of the cost", as the start of a sentence.
pub fn share_of_cost(part: Money, whole: Money) -> String {
    match share(part, whole) {
        None => "None of the cost".to_owned(),
        ratio => format!("{} of the cost", percent(ratio)),
    }
}

pub fn count(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", written(&count.to_string()))
}

pub fn month_name(month: Month) -> String {
    month.first_day().date().format("%B %Y").to_string()
}

pub fn day_name(day: Day) -> String {
    day.date().format("%-d %b %Y").to_string()
}

pub fn days_name(first: Day, last: Day) -> String {
    if first == last {
        day_name(last)
    } else if first.month() == last.month() {
        format!("{}–{}", first.date().format("%-d"), day_name(last))
    } else {
        format!("{} – {}", day_name(first), day_name(last))
    }
}

pub fn time_name(time: DateTime<Utc>) -> String {
    time.format("%-d %b %Y, %H:%M UTC").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_has_a_sign_unless_it_rounds_to_nothing() {
        let dollars = Currency::new("USD");
        let changes =
            ["1234.5", "-1234.5", "0.004", "-0.004"].map(|text| dollars.change(text.parse().unwrap()));
        assert_eq!(changes, ["+1,234.50", "−1,234.50", "0.00", "0.00"]);
        let percents = [Some(12.345), Some(-0.004), None].map(signed_percent);
        assert_eq!(percents, ["+1,235%", "0%", NONE]);
    }

    #[test]
    fn a_price_keeps_all_its_decimals() {
        let prices = ["1500", "0.1", "0.00425"].map(|text| price(text.parse().unwrap()));
        assert_eq!(prices, ["1,500.00", "0.10", "0.00425"]);
        assert_eq!(written("-9,000,000.00"), "−9,000,000.00");
    }
}
