//! One value of an export. A typed value means exactly what its text would mean in a CSV.

use std::borrow::Cow;
use std::ops::Range;

use chrono::DateTime;

use crate::base::cells;
use crate::base::money::Money;

/// The years 1 to 9999, in milliseconds since the epoch.
const VALID_MILLIS: Range<i64> = -62_135_596_800_000..253_402_300_800_000;

/// Up to 10^18, the largest that fits.
const POWERS_OF_TEN: [i64; 19] = {
    let mut powers = [1; 19];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A row with as many cells as its layout has columns.
pub trait Cells {
    fn cell(&self, column: usize) -> Cell<'_>;
}

#[derive(Debug, Clone)]
pub enum Cell<'a> {
    /// Not yet known to be UTF-8. A null is empty text.
    Text(&'a [u8]),
    /// A list or a map of a Parquet file, as JSON.
    Json(String),
    Decimal(Decimal),
    Double(f64),
    /// Milliseconds since the epoch.
    Time(i64),
}

impl<'a> Cell<'a> {
    pub const EMPTY: Self = Self::Text(b"");

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Text(b""))
    }

    /// The value as a CSV would spell it.
    #[inline]
    pub fn into_text(self) -> Cow<'a, [u8]> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            typed => Cow::Owned(typed.spell()),
        }
    }

    /// Kept apart from `into_text`, so that plain text costs no call.
    #[cold]
    fn spell(self) -> Vec<u8> {
        let spelled = match self {
            Self::Text(text) => return text.to_vec(),
            Self::Json(json) => json,
            Self::Decimal(decimal) => Decimal::spell(&decimal.units.to_string(), decimal.scale),
            Self::Double(number) => number.to_string(),
            Self::Time(millis) => match DateTime::from_timestamp_millis(millis) {
                Some(time) => time.to_rfc3339(),
                None => millis.to_string(),
            },
        };
        spelled.into_bytes()
    }

    /// The value as an amount. An empty cell is 0.
    #[inline]
    pub(super) fn into_money(self) -> Option<Money> {
        let short = match self {
            Self::Text(b"") => return Some(Money::ZERO),
            Self::Text(text) => Decimal::of_short_text(text),
            Self::Decimal(decimal) => Some(decimal),
            Self::Double(number) => Decimal::of_short_double(number),
            Self::Json(_) | Self::Time(_) => None,
        };
        match short.and_then(Decimal::to_money) {
            Some(amount) => Some(amount),
            None => str::from_utf8(&self.into_text()).ok()?.parse().ok(),
        }
    }

    /// The value as a measurement. An empty cell and a negative number are 0.
    #[inline]
    pub(super) fn into_measure(self) -> Result<f64, &'static str> {
        let typed = match self {
            Self::Decimal(decimal) => decimal.to_double(),
            Self::Double(number) => Some(number),
            Self::Text(_) | Self::Json(_) | Self::Time(_) => None,
        };
        if let Some(number) = typed
            && (0.0..=1e18).contains(&number)
        {
            return Ok(number);
        }
        let text = self.into_text();
        if text.starts_with(b"-") {
            Ok(0.0)
        } else {
            cells::number(&text)
        }
    }

    /// The value as milliseconds since the epoch.
    #[inline]
    pub(super) fn to_millis(&self) -> Option<i64> {
        match self {
            Self::Text(text) => cells::timestamp(text).ok(),
            Self::Time(millis) => VALID_MILLIS.contains(millis).then_some(*millis),
            Self::Json(_) | Self::Decimal(_) | Self::Double(_) => None,
        }
    }
}

/// The number `units / 10^scale`.
#[derive(Debug, Clone, Copy)]
pub struct Decimal {
    pub units: i128,
    pub scale: u8,
}

impl Decimal {
    /// Puts the decimal point into the text of a whole number of units.
    pub fn spell(units: &str, scale: u8) -> String {
        if scale == 0 {
            return units.to_owned();
        }
        let scale = usize::from(scale);
        let sign = if units.starts_with('-') { "-" } else { "" };
        let digits = units.trim_start_matches('-');
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        format!("{sign}{whole}.{fraction:0>scale$}")
    }

    /// Reads plain digits that fit 64 bits, as nearly every amount does, several times faster than `Money`.
    #[inline]
    fn of_short_text(text: &[u8]) -> Option<Self> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        if digits.len() > 18 || matches!(text, b"-" | b"." | b"-.") {
            return None;
        }
        let mut units = 0i64;
        let mut scale = None;
        for (position, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => units = units * 10 + i64::from(byte - b'0'),
                b'.' if scale.is_none() => scale = Some((digits.len() - position - 1) as u8),
                _ => return None,
            }
        }
        if text.starts_with(b"-") {
            units = -units;
        }
        Some(Self {
            units: units.into(),
            scale: scale.unwrap_or(0),
        })
    }

    /// Finds the decimal that a double prints as, if that has at most ten decimals, as AWS's amounts do.
    ///
    /// No two decimals of up to 15 digits give the same double, so one that gives this double is the one.
    #[inline]
    fn of_short_double(number: f64) -> Option<Self> {
        let units = (number * 1e10).round();
        let is_exact = units.abs() < 1e15 && units / 1e10 == number;
        is_exact.then_some(Self {
            units: i128::from(units as i64),
            scale: 10,
        })
    }

    /// `None` if it would have to be rounded, or is too large.
    #[inline]
    fn to_money(self) -> Option<Money> {
        let missing_decimals = Money::SCALE.checked_sub(self.scale.into())?;
        let factor = POWERS_OF_TEN[missing_decimals as usize];
        Money::from_units(self.units.checked_mul(factor.into())?).checked()
    }

    /// The nearest double, if one division of two exact doubles gives it.
    fn to_double(self) -> Option<f64> {
        let divisor = *POWERS_OF_TEN.get(usize::from(self.scale))?;
        let is_exact = self.units.unsigned_abs() < 1 << f64::MANTISSA_DIGITS;
        is_exact.then(|| self.units as i64 as f64 / divisor as f64)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_number() -> impl Strategy<Value = Cell<'static>> {
        let decimals = (any::<i128>(), 0..128u32, 0..39u8).prop_map(|(units, shift, scale)| {
            Cell::Decimal(Decimal {
                units: units >> shift,
                scale,
            })
        });
        let round_doubles = (any::<i64>(), 0..64u32, 0..18i32)
            .prop_map(|(units, shift, scale)| Cell::Double((units >> shift) as f64 / 10f64.powi(scale)));
        prop_oneof![
            decimals,
            round_doubles,
            prop::num::f64::ANY.prop_map(Cell::Double)
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn short_text_is_the_amount_that_money_reads(text in "-?[0-9]{0,19}\\.?[0-9.]{0,17}") {
            prop_assume!(!text.is_empty());
            prop_assert_eq!(Cell::Text(text.as_bytes()).into_money(), text.parse().ok());
        }

        #[test]
        fn a_typed_number_means_what_its_text_does(cell in any_number()) {
            let text = String::from_utf8(cell.clone().into_text().into_owned()).unwrap();
            prop_assert_eq!(cell.clone().into_money(), text.parse().ok());
            prop_assert_eq!(cell.into_measure(), Cell::Text(text.as_bytes()).into_measure());
        }

        #[test]
        fn a_typed_time_means_what_its_text_does(millis in any::<i64>(), shift in 0..32u32) {
            let cell = Cell::Time(millis >> shift);
            prop_assert_eq!(cell.to_millis(), Cell::Text(&cell.clone().into_text()).to_millis());
        }
    }
}
