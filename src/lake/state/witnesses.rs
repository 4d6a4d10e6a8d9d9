//! Witnesses show that a document was stored, so that its loss is noticed.
//!
//! A document that is never deleted gets an empty object beside it, after it is written. One listing shows
//! both, and a witness without its document is damage.

use std::collections::BTreeSet;

use bytes::Bytes;

use crate::base::error::Result;
use crate::lake::objects::{Objects, concurrently};
use crate::lake::store::Body;

const DOCUMENT: &str = ".json";
const WITNESS: &str = ".stored";

/// The keys of the documents that a listing shows or has a witness of, sorted.
pub fn documents_in(listing: &[String]) -> Vec<String> {
    let stems = listing
        .iter()
        .filter_map(|key| key.strip_suffix(DOCUMENT).or(key.strip_suffix(WITNESS)));
    let keys: BTreeSet<String> = stems.map(|stem| format!("{stem}{DOCUMENT}")).collect();
    keys.into_iter().collect()
}

pub fn witness_of(document: &str) -> String {
    format!("{}{WITNESS}", document.trim_end_matches(DOCUMENT))
}

pub async fn add(objects: &Objects, document: &str) -> Result<()> {
    objects
        .store
        .put(&witness_of(document), Body::Bytes(Bytes::new()))
        .await
}

/// Gives each document under the prefix its witness, if a writer stopped short of that or knew none.
pub async fn complete(objects: &Objects, prefix: &str) -> Result<()> {
    let listing = BTreeSet::from_iter(objects.store.list(prefix).await?);
    let without = listing
        .iter()
        .filter(|key| key.ends_with(DOCUMENT) && !listing.contains(&witness_of(key)));
    concurrently(without.map(|key| add(objects, key))).await?;
    Ok(())
}
