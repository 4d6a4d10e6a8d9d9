//! The types of a table's columns, and one value of any of them.

use std::borrow::Cow;

use crate::calendar::Day;
use crate::money::Money;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Timestamp,
    Date,
    Integer,
    Double,
    Money,
    Text,
}

impl Type {
    /// The name in Trino, Hive and DuckDB.
    pub fn sql_type(self) -> &'static str {
        match self {
            Self::Timestamp => "timestamp",
            Self::Date => "date",
            Self::Integer => "integer",
            Self::Double => "double",
            Self::Money => "decimal(33,15)",
            Self::Text => "varchar",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Null,
    Date(Day),
    Integer(i32),
    Double(f64),
    Money(Money),
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    pub fn text(text: Option<&'a str>) -> Self {
        text.map_or(Self::Null, |text| Self::Text(text.into()))
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Null counts as nothing.
    pub fn as_double(&self) -> f64 {
        if let Self::Double(number) = self { *number } else { 0.0 }
    }

    pub fn as_money(&self) -> Money {
        if let Self::Money(amount) = self { *amount } else { Money::ZERO }
    }
}

/// A sum that keeps what rounding takes, so that it does not depend on the order of its terms.
#[derive(Debug, Clone, Copy, Default)]
pub struct Total {
    sum: f64,
    rounding: f64,
}

impl Total {
    #[inline]
    pub fn add(&mut self, term: f64) {
        let sum = self.sum + term;
        let added = sum - self.sum;
        self.rounding += (self.sum - (sum - added)) + (term - added);
        self.sum = sum;
    }

    pub fn absorb(&mut self, other: Self) {
        self.add(other.sum);
        self.rounding += other.rounding;
    }

    pub fn value(self) -> f64 {
        self.sum + self.rounding
    }

    pub fn of(terms: impl IntoIterator<Item = f64>) -> f64 {
        let mut total = Self::default();
        terms.into_iter().for_each(|term| total.add(term));
        total.value()
    }
}
