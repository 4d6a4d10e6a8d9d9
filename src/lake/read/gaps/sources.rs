//! Reads the facts of the sources in a scope. Each source is read once, however many share a bill.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt};
use uuid::Uuid;

use super::accounted::read_accounted;
use super::gap::Damage;
use super::rules::{SourceFacts, range_end};
use super::terms::OrgTerms;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{OrgId, Source};
use crate::base::threads::blocking;
use crate::lake::choice::View;
use crate::lake::keys;
use crate::lake::objects::{CONCURRENT_SMALL_READS, at_most, concurrently};
use crate::lake::read::snapshot::{snapshot, survey};
use crate::lake::reader::LakeReader;
use crate::lake::receipt::{ManifestState, every_report_of};
use crate::lake::scope::{DayRange, Scope};
use crate::lake::state::sources::Registered;
use crate::tables::summary;

/// Each source has many requests of its own in flight.
const SOURCES_AT_ONCE: usize = 8;
/// Each may have a summary on the scratch disk.
const LINKS_AT_ONCE: usize = 32;
const MOST_ORGS_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub enum ReceiptsToRead {
    /// Those with rows in the range or with something kept aside, so that the cost follows the range.
    OfRange,
    /// Also those of the latest day and those without rows, so that every row of the range is accounted for.
    Accounting,
}

pub struct ScopeFacts {
    /// By organisation and cluster.
    pub sources: Vec<SourceFacts>,
    /// The sources that may be in the scope, but whose records cannot be read.
    pub unreadable: Vec<Damage>,
}

/// The facts of each source in the scope. Damage is one of the facts.
pub async fn read_source_facts(lake: &LakeReader, scope: &Scope) -> Result<ScopeFacts> {
    read_source_facts_with(lake, scope, ReceiptsToRead::OfRange).await
}

pub async fn read_source_facts_with(
    lake: &LakeReader,
    scope: &Scope,
    receipts: ReceiptsToRead,
) -> Result<ScopeFacts> {
    let every_cluster = Scope {
        cluster: None,
        ..scope.clone()
    };
    let listing = lake.sources.list(&every_cluster).await?;
    let reading = Reading {
        lake,
        scope,
        receipts,
    };
    let orgs = listing
        .sound
        .chunk_by(|one, next| one.source.org_id == next.source.org_id);
    let largest = orgs.clone().map(<[_]>::len).max().unwrap_or(1);
    let orgs_at_once = (CONCURRENT_SMALL_READS / 2 / largest).clamp(1, MOST_ORGS_AT_ONCE);
    let reads = orgs.map(|of_org| reading.org(&of_org[0].source.org_id, of_org));
    let sources: Vec<SourceFacts> = at_most(orgs_at_once, reads)
        .await?
        .into_iter()
        .flatten()
        .collect();
    let mut unreadable = Vec::new();
    if scope.cluster.is_none() || sources.is_empty() {
        for error in listing.damaged {
            unreadable.push(Damage::of(error)?);
        }
    }
    Ok(ScopeFacts { sources, unreadable })
}

struct Reading<'a> {
    lake: &'a LakeReader,
    scope: &'a Scope,
    receipts: ReceiptsToRead,
}

impl Reading<'_> {
    fn selects(&self, registered: &Registered) -> bool {
        let cluster = self.scope.cluster.as_ref();
        cluster.is_none_or(|cluster| *cluster == registered.cluster_id)
    }

    async fn org(&self, org: &OrgId, sources: &[Registered]) -> Result<Vec<SourceFacts>> {
        let (selected, others): (Vec<_>, Vec<_>) = sources.iter().partition(|each| self.selects(each));
        if selected.is_empty() {
            return Ok(Vec::new());
        }
        let (mut all, terms) = futures::try_join!(self.sources(&selected), OrgTerms::read(self.lake, org))?;
        let latest = all.iter().filter_map(|facts| facts.stored_days.last()).max();
        let today = Day::from(self.lake.objects.clock.now().date_naive());
        let end = range_end(self.scope.days, latest.copied(), today);
        for facts in &mut all {
            facts.range_end = end;
        }

        let selected_count = all.len();
        if let Ok(terms) = &terms {
            at_most(
                LINKS_AT_ONCE,
                all.iter_mut().map(|facts| terms.link(self.lake, facts)),
            )
            .await?;
            // The summary of a billed day depends on the clusters that were not asked for, too.
            let is_billed = |facts: &SourceFacts| {
                let cluster = &facts.registered.cluster_id;
                facts.days().any(|day| terms.bills.may_charge(cluster, day))
            };
            if all.iter().any(is_billed) {
                all.extend(self.sources(&others).await?);
            }
        }
        let shared_days = OrgTerms::shared_days(&terms, self.lake).await?;
        blocking(move || {
            OrgTerms::complete(&terms, &shared_days, &mut all);
            all.truncate(selected_count);
            Ok(all)
        })
        .await
    }

    async fn sources(&self, sources: &[&Registered]) -> Result<Vec<SourceFacts>> {
        if let ReceiptsToRead::Accounting = self.receipts {
            return read_accounted(self.lake, sources, self.scope.days).await;
        }
        let mut reads = Vec::new();
        for registered in sources {
            reads.push(read_source(self.lake, registered, self.scope.days));
        }
        futures::stream::iter(reads)
            .buffered(SOURCES_AT_ONCE)
            .try_collect()
            .await
    }
}

/// The facts that follow from one source alone, without the receipts that they were read from.
pub async fn facts_from_receipts(
    lake: &LakeReader,
    registered: &Registered,
    range: DayRange,
) -> Result<SourceFacts> {
    let facts = read_source(lake, registered, range).await?;
    Ok(SourceFacts { view: None, ..facts })
}

async fn read_source(lake: &LakeReader, registered: &Registered, range: DayRange) -> Result<SourceFacts> {
    let source = &registered.source;
    let (mut stored_days, summarized_days) = futures::try_join!(
        lake.receipts.days_with_rows(source),
        lake.tables.days(source, summary::NAME)
    )?;
    stored_days.extend(&summarized_days);
    let view = if range == DayRange::ALL {
        survey(lake, source).await
    } else {
        let days: Vec<Day> = stored_days
            .iter()
            .copied()
            .filter(|&day| range.contains(day))
            .collect();
        view_of_days(lake, source, days).await
    };
    SourceFacts::of_view(registered, range, stored_days, summarized_days, view)
}

pub(super) async fn view_of_days(
    lake: &LakeReader,
    source: &Source,
    days: impl IntoIterator<Item = Day>,
) -> Result<View> {
    let slots = every_report_of(days);
    let mut view = snapshot(lake, source, &slots, None).await?.view;
    // A manifest whose rows of a day were all rejected has no piece there.
    view.manifests.extend(flawed_manifests(lake, source).await?);
    Ok(View::new(view.rule, view.retention, view.manifests))
}

/// The manifests that have something kept aside.
pub(super) async fn flawed_manifests(
    lake: &LakeReader,
    source: &Source,
) -> Result<BTreeMap<Uuid, ManifestState>> {
    let kept = lake.objects.store.list(&keys::all_kept(source)).await?;
    let flawed: BTreeSet<_> = kept.iter().filter_map(|key| keys::manifest_of(key)).collect();
    let states = concurrently(flawed.iter().map(|&uuid| lake.receipts.manifest(source, uuid))).await?;
    Ok(flawed.into_iter().zip(states).collect())
}
