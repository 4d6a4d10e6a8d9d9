//! Reads the footers of stored summaries.

use super::footer::{Footers, SummaryFooter};
use super::gap::or_damage;
use super::rules::SourceFacts;
use crate::base::error::{Error, Result};
use crate::lake::keys;
use crate::lake::objects::widely;
use crate::lake::reader::LakeReader;
use crate::tables::{FOOTER_GUESS, Footer, footer_pairs};

/// Reads the ends of each source's summaries in the range, and none of their rows.
pub async fn read_footers(lake: &LakeReader, sources: &[SourceFacts]) -> Result<Vec<Footers>> {
    let mut reads = Vec::new();
    for (position, facts) in sources.iter().enumerate() {
        for day in facts.days() {
            reads.push(async move {
                let key = keys::summary_object(&facts.registered.source, day);
                Ok((position, day, or_damage(read_footer(lake, &key).await)?))
            });
        }
    }
    let mut footers = vec![Footers::new(); sources.len()];
    for (position, day, footer) in widely(reads).await? {
        if let Some(footer) = footer.transpose() {
            footers[position].insert(day, footer);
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
