//! What a summary says about itself.

use std::collections::BTreeMap;

use super::{Damage, Gap, SourceFacts, or_damage};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::tables::summary::{HOURS_KEY, NO_MODEL, PRICED, PRICING_KEY};
use crate::tables::{FINGERPRINT_KEY, FOOTER_GUESS, Footer, footer_pairs};

/// The footer of each day that has a summary.
pub type Footers = BTreeMap<Day, Result<SummaryFooter, Damage>>;

#[derive(Debug, Clone, Default)]
pub struct SummaryFooter {
    pub(super) fingerprint: Option<Digest>,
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
            gaps,
        }
    }
}

/// Reads the ends of the source's summaries in the range, and none of their rows.
pub async fn read_footers(lake: &LakeReader, facts: &SourceFacts) -> Result<Footers> {
    let reads = facts.days().map(|day| async move {
        let key = keys::summary_object(&facts.registered.source, day);
        or_damage(read_footer(lake, &key).await)
    });
    let mut footers = Footers::new();
    for (day, footer) in facts.days().zip(concurrently(reads).await?) {
        if let Some(footer) = footer.transpose() {
            footers.insert(day, footer);
        }
    }
    Ok(footers)
}

async fn read_footer(lake: &LakeReader, key: &str) -> Result<Option<SummaryFooter>> {
    let store = &lake.objects.store;
    let mut tail = store.tail(key, FOOTER_GUESS).await?;
    if let Some(Footer::Longer(length)) = tail.as_deref().map(Footer::read) {
        tail = store.tail(key, length).await?;
    }
    let Some(tail) = tail else {
        return Ok(None);
    };
    let pairs = footer_pairs(&tail).ok_or_else(|| Error::damaged(key, "it is unreadable"))?;
    Ok(Some(SummaryFooter::new(|key| pairs.get(key).map(String::as_str))))
}
