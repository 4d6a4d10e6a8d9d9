//! What a summary says about itself.

use std::collections::BTreeMap;

use super::gap::{Damage, Gap};
use crate::base::calendar::Day;
use crate::base::ids::Digest;
use crate::tables::summary::{HOURS_KEY, NO_MODEL, PRICED, PRICING_KEY};
use crate::tables::{FINGERPRINT_KEY, SHARING_KEY};

/// The footer of each day that has a summary.
pub type Footers = BTreeMap<Day, Result<SummaryFooter, Damage>>;

#[derive(Debug, Clone, Default)]
pub struct SummaryFooter {
    pub(super) fingerprint: Option<Digest>,
    pub(super) sharing: Option<Digest>,
    /// The gaps that were known when the summary was written.
    pub(super) gaps: Vec<Gap>,
}

impl SummaryFooter {
    pub fn new<'a>(value_of: impl Fn(&str) -> Option<&'a str>) -> Self {
        let mut gaps = Vec::new();
        if value_of(HOURS_KEY) != Some("24") {
            gaps.push(Gap::PartialDay);
        }
        match value_of(PRICING_KEY) {
            Some(PRICED) => {}
            Some(NO_MODEL) | None => gaps.push(Gap::NoCostModel),
            Some(cause) => gaps.push(Gap::NotPriced {
                cause: cause.to_owned(),
            }),
        }
        Self {
            fingerprint: value_of(FINGERPRINT_KEY).and_then(|text| text.parse().ok()),
            sharing: value_of(SHARING_KEY).and_then(|text| text.parse().ok()),
            gaps,
        }
    }
}
