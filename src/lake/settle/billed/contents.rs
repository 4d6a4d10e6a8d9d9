//! A billed day in memory: its lines, every party's outline, and the usage of some.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::look::{DayLook, Party};
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::base::threads::blocking;
use crate::bills::BillLine;
use crate::costing::matching::{BilledTags, NodeCount, Outline};
use crate::costing::sharing::{Sharer, outline_of, share_with_outlines};
use crate::costing::summary::DaySummary;
use crate::lake::read::pieces::FreshPieces;
use crate::lake::read::sharing::{Sharing, billed_cluster, in_matching_order, sharings_of};
use crate::lake::read::summaries::summarize_usage;
use crate::lake::read::summary_inputs::SummaryInputs;
use crate::lake::reader::LakeReader;
use crate::lake::state::bills::StoredBill;
use crate::lake::state::sharing::Outlines;

/// Where the members' pieces come from.
#[derive(Clone, Copy)]
pub struct Supply<'a> {
    pub lake: &'a LakeReader,
    /// A source's pieces that are still on the scratch disk.
    pub fresh: Option<(&'a Source, &'a FreshPieces)>,
}

impl Supply<'_> {
    async fn usage_of(self, inputs: &SummaryInputs) -> Result<DaySummary> {
        let none = FreshPieces::default();
        let fresh = self.fresh.filter(|(source, _)| *source == inputs.source());
        let workspace = self.lake.scratch().workspace()?;
        let fresh = fresh.map_or(&none, |(_, fresh)| fresh);
        summarize_usage(self.lake, inputs, fresh, workspace.path()).await
    }
}

pub struct Contents {
    lines: Vec<BillLine>,
    outlines: BTreeMap<Source, Arc<Outline>>,
    usage: BTreeMap<Source, DaySummary>,
    pub sharings: BTreeMap<Source, Sharing>,
}

/// The parties that have no stored outline, and are no members either.
pub struct Needed(pub BTreeSet<Source>);

impl Contents {
    /// Takes each outline from those that are stored, or else from the usage, and stores what is new.
    pub async fn read(
        supply: Supply<'_>,
        look: &DayLook,
        parties: BTreeMap<Source, Party>,
    ) -> Result<Result<Self, Needed>> {
        let DayLook { org, day, .. } = look;
        let lake = supply.lake;
        let bills: Vec<StoredBill> = look.bills.on(*day).cloned().collect();
        let (lines, stored) = futures::try_join!(
            lake.bills.read_lines(org, &bills, *day),
            lake.sharing.outlines(org, *day)
        )?;
        let mut contents = Self {
            lines,
            outlines: BTreeMap::new(),
            usage: BTreeMap::new(),
            sharings: BTreeMap::new(),
        };
        let mut unoutlined = Vec::new();
        let mut needed = BTreeSet::new();
        for (source, party) in &parties {
            if let Some(outline) = party.outline.and_then(|digest| stored.get(&digest)) {
                contents.outlines.insert(source.clone(), outline.clone());
            } else if let Some(member) = look.members.get(source) {
                unoutlined.push(member.inputs.clone());
            } else {
                needed.insert(source.clone());
            }
        }
        if !needed.is_empty() {
            return Ok(Err(Needed(needed)));
        }
        let mut usage = Vec::new();
        for inputs in unoutlined {
            let summary = supply.usage_of(&inputs).await?;
            usage.push((inputs, summary));
        }

        let bills = look.bills.clone();
        let day = *day;
        let contents = blocking(move || {
            let tags = BilledTags::of(&contents.lines);
            for (inputs, summary) in usage {
                let cluster = billed_cluster(&inputs, &bills, summary);
                let source = inputs.source();
                let outline = Arc::new(outline_of(&cluster, &tags));
                contents.outlines.insert(source.clone(), outline);
                contents.usage.insert(source.clone(), cluster.summary);
            }
            let own = |source: &Source| parties[source].own;
            let terms = bills.fingerprint_on(day);
            contents.sharings = sharings_of(&contents.lines, terms, &contents.outlines, own);
            Ok(contents)
        })
        .await?;

        let mut current = Outlines::new();
        for (source, sharing) in &contents.sharings {
            current.insert(sharing.outline, contents.outlines[source].clone());
        }
        if !current.keys().eq(stored.keys()) {
            lake.sharing.put_outlines(org, day, current).await?;
        }
        Ok(Ok(contents))
    }

    /// The usage of some members with their shares. Those are right for each whose partners are among them.
    pub async fn share_out(
        mut self,
        supply: Supply<'_>,
        look: &DayLook,
        whole: &BTreeSet<Source>,
    ) -> Result<BTreeMap<Source, (DaySummary, NodeCount)>> {
        self.usage.retain(|source, _| whole.contains(source));
        let mut inputs = BTreeMap::new();
        for source in whole {
            let own = look.members[source].inputs.clone();
            if !self.usage.contains_key(source) {
                self.usage.insert(source.clone(), supply.usage_of(&own).await?);
            }
            inputs.insert(source.clone(), own);
        }
        let org = look.org.clone();
        let bills = look.bills.clone();
        blocking(move || {
            let order = in_matching_order(&self.outlines);
            let mut sharers = Vec::new();
            for &(source, outline) in &order {
                sharers.push(match self.usage.remove(source) {
                    Some(summary) => {
                        Sharer::Whole(Box::new(billed_cluster(&inputs[source], &bills, summary)))
                    }
                    None => Sharer::Outlined(outline.stand_in()),
                });
            }
            let parts = share_with_outlines(&org, &self.lines, &bills.markups, sharers);
            let sources = order.into_iter().map(|(source, _)| source.clone());
            let of_whole = sources
                .zip(parts)
                .filter_map(|(source, part)| Some((source, part?)));
            Ok(of_whole.collect())
        })
        .await
    }
}
