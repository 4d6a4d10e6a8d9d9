//! How types of the lower folders are spelled on the command line.

use clap::ValueEnum;
use clap::builder::PossibleValue;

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
