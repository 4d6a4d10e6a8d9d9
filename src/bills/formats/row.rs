//! One row of an export, read field by field. Every error names its column and value.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde_json::Value;

use super::layout::{Field, Format, Layout};
use crate::base::calendar::{Day, Month};
use crate::base::cells;
use crate::base::money::Money;
use crate::base::text::quoted;
use crate::bills::Tags;
use crate::usage::reports::records::Record;

/// A row with as many cells as its layout has columns.
pub trait Cells {
    fn cell(&self, column: usize) -> &[u8];
}

impl Cells for Record<'_> {
    #[inline]
    fn cell(&self, column: usize) -> &[u8] {
        Record::cell(self, column)
    }
}

impl Cells for Vec<String> {
    fn cell(&self, column: usize) -> &[u8] {
        self[column].as_bytes()
    }
}

pub(super) struct Row<'a, C> {
    pub layout: &'a Layout,
    pub cells: &'a C,
}

impl<'a, C: Cells> Row<'a, C> {
    #[inline]
    fn bytes(&self, field: Field) -> &'a [u8] {
        match self
            .layout
            .column(field)
            .map_or(&[][..], |column| self.cells.cell(column).trim_ascii())
        {
            b"NULL" | b"null" if self.layout.format == Format::Focus => &[],
            bytes => bytes,
        }
    }

    #[cold]
    pub fn fault(&self, field: Field, cause: &str) -> String {
        match (self.layout.name_of(field), self.layout.column(field)) {
            (name, Some(_)) => format!("{name} {} {cause}", quoted(self.bytes(field))),
            (name, None) => format!("this row needs the column {name}, which the export lacks"),
        }
    }

    /// Every descriptive cell has been through `check_text`.
    pub fn text(&self, field: Field) -> &'a str {
        str::from_utf8(self.bytes(field)).unwrap_or_default()
    }

    pub fn check_text(&self) -> Result<(), String> {
        for &column in &self.layout.descriptive {
            let cell = self.cells.cell(column);
            let cause = match str::from_utf8(cell) {
                Ok(text) if text.contains('\0') => "has a NUL character",
                Ok(_) => continue,
                Err(_) => "is not UTF-8 text; save the file as UTF-8",
            };
            return Err(format!("{} {} {cause}", self.layout.name(column), quoted(cell)));
        }
        Ok(())
    }

    #[inline]
    pub fn is_empty(&self, field: Field) -> bool {
        self.bytes(field).is_empty()
    }

    /// An empty cell is 0.
    #[inline]
    pub fn amount(&self, field: Field) -> Result<Money, String> {
        let cell = self.bytes(field);
        short_decimal(cell)
            .or_else(|| str::from_utf8(cell).ok()?.parse().ok())
            .ok_or_else(|| {
                let cause = match cell.contains(&b',') {
                    true => "has a decimal comma or a thousands separator; write numbers as 1234.5",
                    false => "is not a plain number below 1e18, such as -1234.5",
                };
                self.fault(field, cause)
            })
    }

    /// For what sizes a disk, where an empty cell and a correction count as 0.
    pub fn measure(&self, field: Field) -> Result<f64, String> {
        cells::number(
            self.bytes(field)
                .strip_prefix(b"-")
                .map_or(self.bytes(field), |_| b""),
        )
        .map_err(|cause| self.fault(field, cause))
    }

    /// Milliseconds since the epoch.
    #[inline]
    pub fn time(&self, field: Field) -> Result<i64, String> {
        let (cell, is_azure) = (self.bytes(field), self.layout.format == Format::Azure);
        cells::timestamp(cell)
            .ok()
            .or_else(|| month_first(cell).filter(|_| is_azure))
            .ok_or_else(|| {
                let cause = match is_azure {
                    true => "is not a date such as 2026-01-31 or 01/31/2026, with the month first",
                    false => "is not a date and time such as 2026-01-31T23:00:00Z",
                };
                self.fault(field, cause)
            })
    }

    pub fn billing_month(&self) -> Result<Option<Month>, String> {
        // Azure's period ends after the 12th, so this also finds dates that were saved with the day first.
        if !self.is_empty(Field::PeriodEnd) {
            self.time(Field::PeriodEnd)?;
        }
        let text = self.text(Field::PeriodStart);
        match text.split_at_checked(4) {
            _ if text.is_empty() => Ok(None),
            Some((year, month)) if self.layout.format == Format::Gcp => {
                match format!("{year}-{month}").parse() {
                    Ok(month) => Ok(Some(month)),
                    Err(_) => Err(self.fault(Field::PeriodStart, "is not a month such as 202601")),
                }
            }
            _ => Ok(Some(Day::containing(self.time(Field::PeriodStart)?).month())),
        }
    }

    /// A JSON object, with or without its braces, or a list of objects with `key` and `value`.
    pub fn pairs(&self, field: Field) -> Result<Tags, String> {
        let wrong = || self.fault(field, "is not a JSON object, or a list of keys and values");
        let pairs: BTreeMap<String, Value> = match json(self.bytes(field)).ok_or_else(wrong)? {
            Value::Null => BTreeMap::new(),
            Value::Object(object) => object.into_iter().collect(),
            Value::Array(entries) => {
                let pair = |entry: &Value| {
                    let key = entry.get("key").or(entry.get(0))?.as_str()?.to_owned();
                    Some((
                        key,
                        entry.get("value").or(entry.get(1)).cloned().unwrap_or_default(),
                    ))
                };
                entries
                    .iter()
                    .map(pair)
                    .collect::<Option<_>>()
                    .ok_or_else(wrong)?
            }
            _ => return Err(wrong()),
        };
        let as_text = |(key, value)| match value {
            Value::Null => None,
            Value::String(text) => (!text.is_empty()).then_some((key, text)),
            other => Some((key, other.to_string())),
        };
        let pairs: Tags = pairs.into_iter().filter_map(as_text).collect();
        match pairs
            .iter()
            .any(|(key, value)| key.contains('\0') || value.contains('\0'))
        {
            true => Err(self.fault(field, "has a NUL character")),
            false => Ok(pairs),
        }
    }

    pub fn keyed_cells(&self, columns: &[(usize, String)]) -> impl Iterator<Item = (String, String)> {
        columns.iter().filter_map(|(column, key)| {
            let value = String::from_utf8_lossy(self.cells.cell(*column).trim_ascii());
            (!value.is_empty()).then(|| (key.clone(), value.into_owned()))
        })
    }

    /// The sum of GCP's list of credits.
    #[inline]
    pub fn credits(&self) -> Result<Money, String> {
        let cell = self.bytes(Field::Credits);
        if matches!(cell, b"" | b"[]" | b"{}") {
            return Ok(Money::ZERO);
        }
        let amount = |credit: &Value| match credit.get("amount")? {
            Value::String(text) => text.parse::<Money>().ok(),
            Value::Null => Some(Money::ZERO),
            number => number.to_string().parse().ok(),
        };
        let sum = json(cell).and_then(|credits| match &credits {
            Value::Array(credits) => credits.iter().map(amount).sum(),
            one => amount(one),
        });
        sum.ok_or_else(|| self.fault(Field::Credits, "is not a JSON list of objects with an amount"))
    }
}

/// Nearly every amount of a bill fits 64 bits, where it is read several times faster.
#[inline]
fn short_decimal(cell: &[u8]) -> Option<Money> {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    if digits.len() > 18 || matches!(cell, b"-" | b"." | b"-.") {
        return None;
    }
    let (mut value, mut point) = (0i64, None);
    for (position, &byte) in digits.iter().enumerate() {
        match byte {
            b'0'..=b'9' => value = value * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(position + 1),
            _ => return None,
        }
    }
    let decimals = point.map_or(0, |point| digits.len() - point) as u32;
    let units = i128::from(value) * i128::from(10i64.pow(Money::SCALE.checked_sub(decimals)?));
    Some(Money::from_units(if digits.len() < cell.len() {
        -units
    } else {
        units
    }))
}

fn month_first(cell: &[u8]) -> Option<i64> {
    let date = str::from_utf8(cell).ok()?.split(' ').next()?;
    let [month, day, year] = date.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    let date = NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)?;
    (year.len() == 4 && !year.starts_with('-')).then(|| Day::from(date).start_millis())
}

/// Also takes Python's spelling, in which scripts that query BigQuery write nested values.
fn json(cell: &[u8]) -> Option<Value> {
    let text = str::from_utf8(cell).ok()?;
    let parse = |text: &str| serde_json::from_str(text).ok();
    match text.as_bytes() {
        b"" | b"\"\"" => Some(Value::Null),
        [b'"', ..] => parse(&format!("{{{text}}}")),
        _ => parse(text).or_else(|| parse(&python_as_json(text)?)),
    }
}

fn python_as_json(mut rest: &str) -> Option<String> {
    let mut json = String::new();
    while let Some(start) = rest.find(['\'', '"']) {
        let (quote, inside) = rest[start..].split_at(1);
        let (text, after) = inside.split_once(quote)?;
        json += &rest[..start].replace("None", "null");
        json += &Value::from(text).to_string();
        rest = after;
    }
    Some(json + &rest.replace("None", "null"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_short_way_reads_what_the_long_way_does(text in "-?[0-9]{0,19}\\.?[0-9.]{0,17}") {
            if let Some(amount) = short_decimal(text.as_bytes()).filter(|_| !text.is_empty()) {
                prop_assert_eq!(Ok(amount), text.parse());
            }
        }
    }
}
