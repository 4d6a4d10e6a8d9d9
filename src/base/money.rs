//! Amounts of money, in decimal. Sums are exact, and a split sums exactly to what was split.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub};
use std::str::FromStr;

use crate::base::ids::stored_as_text;
use crate::base::text::quoted;

/// As Koku's `numeric(33,15)`: 15 decimals, and less than 1e18. That leaves an `i128` room for 100,000
/// of the largest amounts, and sums saturate beyond that.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Money(i128);

const ONE: i128 = 10i128.pow(Money::SCALE);

impl Money {
    pub const PRECISION: u32 = 33;
    pub const SCALE: u32 = 15;
    pub const ZERO: Self = Self(0);

    pub fn from_units(units: i128) -> Self {
        Self(units)
    }

    pub fn units(self) -> i128 {
        self.0
    }

    /// The amount, or `None` if it is too large to store.
    pub fn checked(self) -> Option<Self> {
        (self.0.unsigned_abs() < 10u128.pow(Self::PRECISION)).then_some(self)
    }

    /// The nearest `f64`: for charts and ratios, never for sums.
    pub fn approximate(self) -> f64 {
        self.0 as f64 / ONE as f64
    }

    /// The price of a measured quantity, which counts with 15 significant digits.
    pub fn times(self, quantity: f64) -> Option<Self> {
        let scale = decimal_scale(quantity.abs());
        let digits = (quantity * 10f64.powi(scale)).round();
        if digits.abs() < 9e18 {
            self.scaled(digits as i64, 10i64.pow(scale as u32))
        } else {
            None
        }
    }

    /// `numerator / denominator` of the amount, rounded half away from zero.
    pub fn scaled(self, numerator: i64, denominator: i64) -> Option<Self> {
        let numerator = i128::from(numerator);
        let denominator = i128::from(denominator);
        let whole = self.0.checked_div(denominator)?.checked_mul(numerator)?;
        let rest = self.0 % denominator * numerator;
        let half = rest.signum() * (denominator.abs() / 2);
        Self(whole.checked_add((rest + half) / denominator)?).checked()
    }

    /// A percentage of the amount. The percentage counts with 10 decimals.
    pub fn percent(self, percentage: Self) -> Option<Self> {
        self.scaled((percentage.0 / 100_000).try_into().ok()?, 10i64.pow(12))
    }

    /// Shares in proportion to the weights. `None` if no weight is positive, or the amount is out of range.
    pub fn split(self, weights: &[f64]) -> Option<Vec<Self>> {
        let total: f64 = weights.iter().map(|weight| weight.max(0.0)).sum();
        let scale = 10f64.powi(14 - total.log10().floor().clamp(-280.0, 280.0) as i32);
        let whole = |weight: &f64| (weight.max(0.0) * scale).round() as i64;
        let total = weights
            .iter()
            .try_fold(0i64, |sum, weight| sum.checked_add(whole(weight)))?;
        if total <= 0 {
            return None;
        }
        // Rounding the running total, not each share, is what makes the sum exact.
        let mut running = 0;
        let mut given = Self::ZERO;
        let mut shares = Vec::with_capacity(weights.len());
        for weight in weights {
            running += whole(weight);
            let due = self.scaled(running, total)?;
            shares.push(due - given);
            given = due;
        }
        Some(shares)
    }
}

/// The decimals that give a number of this size 15 significant digits.
fn decimal_scale(magnitude: f64) -> i32 {
    (14.0 - magnitude.log10().floor()).clamp(0.0, 18.0) as i32
}

impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Neg for Money {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Self::add)
    }
}

/// Exact and without trailing zeros, or rounded to the precision that the format asks for.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut decimals = f
            .precision()
            .map_or(Self::SCALE, |asked| Self::SCALE.min(asked as u32));
        let step = 10u128.pow(Self::SCALE - decimals);
        let rounded = (self.0.unsigned_abs() + step / 2) / step;
        let whole = rounded / 10u128.pow(decimals);
        let mut fraction = (rounded % 10u128.pow(decimals)) as u64;
        while f.precision().is_none() && decimals > 0 && fraction.is_multiple_of(10) {
            fraction /= 10;
            decimals -= 1;
        }
        write!(f, "{}{whole}", if self.0 < 0 && rounded > 0 { "-" } else { "" })?;
        if decimals > 0 {
            write!(f, ".{fraction:0width$}", width = decimals as usize)
        } else {
            Ok(())
        }
    }
}

/// A decimal number, with or without an exponent. Decimals past the 15th are rounded.
impl FromStr for Money {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text.trim()).ok_or_else(|| {
            format!(
                "{} is not a decimal number below 1e18, such as 12.50",
                quoted(text)
            )
        })
    }
}

fn parse(text: &str) -> Option<Money> {
    const LIMIT: u128 = 10u128.pow(Money::PRECISION);
    let (number, exponent) = match text.bytes().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => (&text[..at], text[at + 1..].parse::<i16>().ok()?),
        None => (text, 0),
    };
    let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
    let (whole, fraction) = match unsigned.bytes().position(|byte| byte == b'.') {
        Some(at) => (&unsigned[..at], &unsigned[at + 1..]),
        None => (unsigned, ""),
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut units = 0u128;
    // How many more digits count in full. The one after them rounds.
    let mut kept = whole.len() as i64 + i64::from(exponent) + i64::from(Money::SCALE);
    for digit in whole.bytes().chain(fraction.bytes()) {
        let digit = u128::from(char::from(digit).to_digit(10)?);
        match kept {
            1.. => units = units * 10 + digit,
            0 => units += u128::from(digit >= 5),
            _ => {}
        }
        if units >= LIMIT {
            return None;
        }
        kept -= 1;
    }
    if units > 0 && kept > 0 {
        units = units.checked_mul(10u128.checked_pow(kept.try_into().ok()?)?)?;
    }
    let units = i128::try_from(units).ok()?;
    Money(if number.starts_with('-') { -units } else { units }).checked()
}

stored_as_text!(Money);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn money(text: &str) -> Money {
        text.parse().unwrap()
    }

    #[test]
    fn text_is_read_and_written_exactly() {
        for (text, shown) in [
            ("0.10", "0.1"),
            ("-12", "-12"),
            ("1.5E-7", "0.00000015"),
            (".5", "0.5"),
            ("2e3", "2000"),
            ("0.0000000000000005", "0.000000000000001"),
            ("1e-40", "0"),
        ] {
            assert_eq!(money(text).to_string(), shown);
        }
        assert_eq!(
            format!("{:.2} {:.2} {:.2}", money("1.005"), money("-0.004"), money("3")),
            "1.01 0.00 3.00"
        );
        for text in ["", ".", "1,5", "1e18", "NaN", "--1", "1e", "1.2.3"] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }

    #[test]
    fn round_figures_stay_round() {
        assert_eq!(money("0.05").times(0.1 + 0.2), Some(money("0.015")));
        assert_eq!(money("4.80").percent(money("-10")), Some(money("-0.48")));
        assert_eq!(
            money("0.15").split(&[20.0, 0.0, 30.0]),
            Some(vec![money("0.06"), Money::ZERO, money("0.09")])
        );
        assert_eq!(money("1").split(&[0.0, -1.0]), None);
        assert_eq!(money("1e9").times(1e10), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_split_is_exact_and_proportional(units in -(10i128.pow(30))..10i128.pow(30), weights in prop::collection::vec(1e-9..1e12f64, 1..20)) {
            let shares = Money(units).split(&weights).unwrap();
            prop_assert_eq!(shares.iter().copied().sum::<Money>(), Money(units));
            for (share, weight) in shares.iter().zip(&weights) {
                let due = units as f64 * weight / weights.iter().sum::<f64>();
                prop_assert!((share.0 as f64 - due).abs() <= 1.0 + units.abs() as f64 * 1e-12);
            }
        }
    }
}
