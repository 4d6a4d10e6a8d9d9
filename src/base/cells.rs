//! Numbers and timestamps, in the spellings that producers write.

use chrono::NaiveDate;

use crate::base::calendar::Day;

/// An empty cell and `NaN` mean that the metric was missing, and count as 0.
#[inline]
pub fn number(cell: &[u8]) -> Result<f64, &'static str> {
    // Without the operator's six zeros most values fit the parser's exact fast path.
    let digits = match cell.strip_suffix(b".000000") {
        Some(whole) if whole.len() <= 18 && !whole.is_empty() => {
            let (value, all_digits) = whole.iter().fold((0u64, true), |(value, valid), byte| {
                let digit = byte.wrapping_sub(b'0');
                (
                    value.wrapping_mul(10).wrapping_add(u64::from(digit)),
                    valid & (digit < 10),
                )
            });
            if all_digits {
                return Ok(value as i64 as f64);
            }
            cell.trim_ascii()
        }
        _ => cell.trim_ascii(),
    };
    if digits.is_empty() {
        return Ok(0.0);
    }
    match fast_float2::parse::<f64, _>(digits) {
        Ok(value) if value.is_nan() || value == 0.0 => Ok(0.0),
        Ok(value) if value < 0.0 => Err("is negative"),
        Ok(value) if value > 1e18 => Err("exceeds 1e18"),
        Ok(value) => Ok(value),
        Err(_) if digits.contains(&b',') => {
            Err("has a decimal comma or a thousands separator; write numbers as 1234.5")
        }
        Err(_) => Err("is not a number"),
    }
}

/// Milliseconds since the epoch. Without a zone the time is UTC.
pub fn timestamp(cell: &[u8]) -> Result<i64, &'static str> {
    let millis = timestamp_parts(cell).map(|(seconds, nanos)| seconds * 1000 + i64::from(nanos / 1_000_000));
    millis.ok_or("is not a date and time such as 2026-01-31 23:00:00 +0000 UTC or 2026-01-31T23:00:00Z")
}

/// Seconds since the epoch, and nanoseconds, within the years 1 to 9999.
pub fn timestamp_parts(cell: &[u8]) -> Option<(i64, u32)> {
    let mut text = Cursor(cell.trim_ascii());
    let (year, month, day) = (
        text.digits(4)?,
        text.after(b"-")?.digits(2)?,
        text.after(b"-")?.digits(2)?,
    );
    let mut seconds = Day::from(NaiveDate::from_ymd_opt(year as i32, month, day)?).start_millis() / 1000;
    let mut nanos = 0;
    if text.after(b"Tt ").is_some() {
        let (hour, minute) = (text.below(24)?, text.after(b":")?.below(60)?);
        let second = text.after(b":").map_or(Some(0), |text| text.below(60))?;
        nanos = text.after(b".").map_or(Some(0), Cursor::nanoseconds)?;
        seconds += i64::from(hour * 3600 + minute * 60 + second) - text.zone()?;
    }
    (text.0.is_empty() && (-62_135_596_800..253_402_300_800).contains(&seconds)).then_some((seconds, nanos))
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn after(&mut self, any_of: &[u8]) -> Option<&mut Self> {
        let (first, rest) = self.0.split_first()?;
        any_of.contains(first).then(|| {
            self.0 = rest;
            self
        })
    }

    fn digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        let value = digits.iter().try_fold(0, |value, &digit| {
            Some(value * 10 + char::from(digit).to_digit(10)?)
        })?;
        self.0 = rest;
        Some(value)
    }

    fn below(&mut self, limit: u32) -> Option<u32> {
        self.digits(2).filter(|&value| value < limit)
    }

    fn nanoseconds(&mut self) -> Option<u32> {
        let count = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (1..=9)
            .contains(&count)
            .then(|| Some(self.digits(count)? * 10u32.pow(9 - count as u32)))?
    }

    /// Seconds east of UTC.
    fn zone(&mut self) -> Option<i64> {
        self.after(b" ");
        let sign = match self.0 {
            [b'+', ..] => 1,
            [b'-', ..] => -1,
            b"" | b"Z" | b"z" | b"UTC" | b"GMT" => return Some(0).inspect(|_| self.0 = b""),
            _ => return None,
        };
        let hours = self.after(b"+-")?.below(24)?;
        let has_minutes = self.after(b":").is_some() || self.0.first().is_some_and(u8::is_ascii_digit);
        let minutes = if has_minutes { self.below(60)? } else { 0 };
        // Go writes the zone's name after its offset.
        if self.after(b" ").is_some() && self.0.iter().all(u8::is_ascii_uppercase) {
            self.0 = b"";
        }
        Some(sign * i64::from(hours * 3600 + minutes * 60))
    }
}
