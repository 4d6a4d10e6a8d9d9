//! How the other clusters bear on each one's summary of a billed day, and the fingerprints of that.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::summary_inputs::SummaryInputs;
use crate::base::ids::{Digest, Source};
use crate::base::json;
use crate::bills::BillLine;
use crate::costing::matching::Outline;
use crate::costing::sharing::{BilledCluster, standings_of};
use crate::costing::summary::DaySummary;
use crate::lake::state::bills::OrgBills;
use crate::lake::state::sharing::Entry;

/// One cluster's part in a day's bills.
#[derive(Debug, Clone)]
pub struct Sharing {
    /// The fingerprint of its own inputs.
    pub own: Digest,
    pub outline: Digest,
    /// Changes whenever something other than its own inputs changes its shares.
    pub digest: Digest,
    /// The clusters whose usage its shares depend on.
    pub partners: Vec<Source>,
}

impl Sharing {
    pub fn entry(&self) -> Entry {
        Entry::Billed {
            own: self.own,
            outline: self.outline,
            sharing: self.digest,
        }
    }
}

/// The fingerprint of a summary of a billed day.
pub fn stamp_of(own: Digest, sharing: Digest) -> Digest {
    Digest::of(json::to_bytes(&(own, sharing)))
}

/// The order decides how a shared line is rounded.
pub fn in_matching_order(outlines: &BTreeMap<Source, Arc<Outline>>) -> Vec<(&Source, &Outline)> {
    let mut order: Vec<_> = outlines
        .iter()
        .map(|(source, outline)| (source, &**outline))
        .collect();
    order.sort_by_key(|&(source, outline)| (&outline.id, source));
    order
}

/// Matches the lines with the outlines. `terms` is the fingerprint of the day's bills.
pub fn sharings_of(
    lines: &[BillLine],
    terms: Digest,
    outlines: &BTreeMap<Source, Arc<Outline>>,
    own_of: impl Fn(&Source) -> Digest,
) -> BTreeMap<Source, Sharing> {
    let (sources, outlines): (Vec<_>, Vec<_>) = in_matching_order(outlines).into_iter().unzip();
    let mut sharings = BTreeMap::new();
    for (position, standing) in standings_of(lines, &outlines).into_iter().enumerate() {
        let partners: Vec<Source> = standing
            .partners
            .iter()
            .map(|&other| sources[other].clone())
            .collect();
        let of_partners: Vec<Digest> = partners.iter().map(&own_of).collect();
        let sharing = Sharing {
            own: own_of(sources[position]),
            outline: outlines[position].digest(),
            digest: Digest::of(json::to_bytes(&(terms, standing.shares, of_partners))),
            partners,
        };
        sharings.insert(sources[position].clone(), sharing);
    }
    sharings
}

pub fn billed_cluster<'a>(
    inputs: &'a SummaryInputs,
    bills: &OrgBills,
    summary: DaySummary,
) -> BilledCluster<'a> {
    let id = &inputs.registered.cluster_id;
    BilledCluster {
        id: id.to_string(),
        alias: inputs.registered.alias_or_id(),
        link: bills.link_in(id, inputs.day.month()).cloned().unwrap_or_default(),
        label_rules: &inputs.settings.labels,
        model: inputs.settings.model.as_ref(),
        summary,
    }
}
