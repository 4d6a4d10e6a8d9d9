//! How values are spelled on the command line.

use std::str::FromStr;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::base::calendar::Month;
use crate::tables::reports::{EffectiveUsage, ReportType};

impl ValueEnum for ReportType {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl ValueEnum for EffectiveUsage {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Min, Self::Max]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let meaning = match self {
            Self::Min => "The lesser of usage and request",
            Self::Max => "The greater of usage and request, as Koku and OpenCost bill",
        };
        Some(PossibleValue::new(self.to_string()).help(meaning))
    }
}

/// The month from which a setting applies.
#[derive(Clone, Copy)]
pub enum FirstMonth {
    All,
    Month(Month),
}

impl FromStr for FirstMonth {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "all" {
            return Ok(Self::All);
        }
        Ok(Self::Month(text.parse()?))
    }
}
