//! The types of a table's columns, and one value of any of them.

use std::borrow::Cow;

use crate::base::calendar::Day;
use crate::base::money::Money;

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
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// Null counts as nothing.
    pub fn as_double(&self) -> f64 {
        if let Self::Double(number) = self {
            *number
        } else {
            0.0
        }
    }

    pub fn as_money(&self) -> Money {
        if let Self::Money(amount) = self {
            *amount
        } else {
            Money::ZERO
        }
    }
}
