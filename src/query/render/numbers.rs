//! Numbers as people read them.

use crate::base::money::Money;

/// A ratio in whole percent, or a dash if there is none.
pub fn percent(ratio: Option<f64>) -> String {
    match ratio {
        Some(ratio) => format!("{:.0}%", ratio * 100.0),
        None => "-".to_owned(),
    }
}

/// An amount with two decimals and thousands separators.
pub fn amount(money: Money) -> String {
    let mut text = format!("{money:.2}");
    let first_digit = usize::from(text.starts_with('-'));
    let mut group_start = text.len() - ".00".len();
    while group_start > first_digit + 3 {
        group_start -= 3;
        text.insert(group_start, ',');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_separated_after_rounding_and_never_from_the_sign() {
        for (exact, shown) in [
            ("0", "0.00"),
            ("-999.99", "-999.99"),
            ("999.995", "1,000.00"),
            ("-123456", "-123,456.00"),
            ("1234567.891", "1,234,567.89"),
        ] {
            assert_eq!(amount(exact.parse().unwrap()), shown);
        }
    }
}
