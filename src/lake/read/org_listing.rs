//! An organisation as a few small listings show it, for a reader that keeps things in memory.
//!
//! Each source gets a version, so that only those that changed are read again. For a settled source the listing
//! of the roll-ups is enough. Any other has its own state and tables listed as well.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::gaps::{
    Damage, OrgTerms, RolledUpSource, SourceFacts, facts_from_receipts, facts_from_roll_ups, roll_ups_hold,
};
use super::versions::{QueriedTable, SourceVersions, source_versions};
use crate::base::calendar::Month;
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::lake::choice::Retention;
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::lake::scope::{DayRange, Orgs, Scope};
use crate::lake::state::markers::{Markers, Work};
use crate::lake::state::retractions::retention_in;
use crate::lake::state::sharing::SharedDays;
use crate::lake::state::sources::Registered;
use crate::tables::summary;

pub struct OrgListing {
    /// Changes with all that a query of the organisation depends on.
    pub version: Digest,
    pub records: Arc<OrgRecords>,
    /// By cluster.
    pub sources: Vec<ListedSource>,
    pub shared_days: SharedDays,
    /// What the lake's markers name, by their id.
    pending: BTreeMap<String, Work>,
}

/// The documents of an organisation that seldom change.
pub struct OrgRecords {
    version: Digest,
    sources: Vec<Registered>,
    pub unreadable_sources: Vec<Damage>,
    pub terms: Result<OrgTerms, Damage>,
    /// Changes with the bills and the links.
    bills_version: Digest,
}

pub struct ListedSource {
    pub registered: Registered,
    /// Changes with all that [`ListedSource::read`] depends on.
    pub version: Digest,
    /// Those that have a roll-up.
    pub months: BTreeSet<Month>,
    /// Whether its roll-ups may stand in for its receipts.
    is_settled: bool,
    retention: Retention,
}

/// What a comparison of a source's roll-ups with its receipts found.
#[derive(Clone, Copy)]
pub struct Audit {
    /// A digest of the listings that it holds for.
    listed: Digest,
    roll_ups_hold: bool,
}

pub type Audits = BTreeMap<Source, Audit>;

impl OrgListing {
    /// Reads only those documents that `previous` does not have.
    pub async fn read(
        lake: &LakeReader,
        org: &OrgId,
        previous: Option<&Self>,
        audits: &Audits,
    ) -> Result<Self> {
        // The markers come first: work whose marker has gone is then seen in the roll-ups.
        let markers_and_roll_ups = async {
            let pending = pending_work(lake, previous).await?;
            Ok((pending, lake.objects.store.versions(&keys::roll_ups(org)).await?))
        };
        let ((pending, roll_ups), records, retractions, rule) = futures::try_join!(
            markers_and_roll_ups,
            OrgRecords::read(lake, org, previous),
            lake.retractions.list(org),
            lake.format.read_rule()
        )?;
        let evidence = Evidence {
            work: pending
                .values()
                .filter(|work| work.org().is_none_or(|other| other == org))
                .collect(),
            roll_ups,
            common: Digest::of(json::to_bytes(&(rule, &retractions, records.bills_version))),
            retractions,
            audits,
        };
        let (sources, shared_days) = futures::try_join!(
            concurrently(records.sources.iter().map(|each| evidence.source(lake, each))),
            OrgTerms::shared_days(&records.terms, lake)
        )?;
        let versions: Vec<Digest> = sources.iter().map(|source| source.version).collect();
        Ok(Self {
            version: Digest::of(json::to_bytes(&(rule, records.version, versions, &shared_days))),
            records,
            sources,
            shared_days,
            pending,
        })
    }
}

async fn pending_work(lake: &LakeReader, previous: Option<&OrgListing>) -> Result<BTreeMap<String, Work>> {
    let markers = &Markers::new(lake.objects.clone());
    let leftovers = markers.leftovers().await?;
    let reads = leftovers.iter().map(|leftover| async move {
        match previous.and_then(|listing| listing.pending.get(&leftover.id)) {
            Some(known) => Ok(Some(known.clone())),
            None => markers.work_of(leftover).await,
        }
    });
    let mut pending = BTreeMap::new();
    for (leftover, work) in leftovers.iter().zip(concurrently(reads).await?) {
        if let Some(work) = work {
            pending.insert(leftover.id.clone(), work);
        }
    }
    Ok(pending)
}

impl OrgRecords {
    async fn read(lake: &LakeReader, org: &OrgId, previous: Option<&OrgListing>) -> Result<Arc<Self>> {
        let prefixes = [
            keys::sources(&Orgs::One(org.clone())),
            keys::settings(org),
            keys::bills::index(org),
        ];
        let state = keys::org_state(org);
        let (listed, folders) = futures::try_join!(
            digest_of_listings(lake, &prefixes),
            lake.objects.store.folders(&state)
        )?;
        let version = Digest::of(json::to_bytes(&(listed, folders)));
        if let Some(previous) = previous.filter(|listing| listing.records.version == version) {
            return Ok(previous.records.clone());
        }
        let scope = Scope::of_org(org);
        let (sources, terms) = futures::try_join!(lake.sources.list(&scope), OrgTerms::read(lake, org))?;
        let bills = terms.as_ref().ok().map(|terms| &*terms.bills);
        Ok(Arc::new(Self {
            version,
            sources: sources.sound,
            unreadable_sources: sources
                .damaged
                .into_iter()
                .map(Damage::of)
                .collect::<Result<_>>()?,
            bills_version: Digest::of(json::to_bytes(&bills)),
            terms,
        }))
    }
}

/// All that the listings of an organisation say of its sources.
struct Evidence<'a> {
    work: Vec<&'a Work>,
    roll_ups: BTreeMap<String, Digest>,
    retractions: Vec<String>,
    /// A digest of what every source depends on.
    common: Digest,
    audits: &'a Audits,
}

impl Evidence<'_> {
    async fn source(&self, lake: &LakeReader, registered: &Registered) -> Result<ListedSource> {
        let source = &registered.source;
        let prefix = keys::roll_ups_of(source);
        let from_prefix = self.roll_ups.range(prefix.clone()..);
        let own: Vec<_> = from_prefix
            .take_while(|(key, _)| key.starts_with(&prefix))
            .collect();
        let months: BTreeSet<Month> = own
            .iter()
            .filter_map(|(key, _)| keys::month_of_roll_up(key))
            .collect();

        let is_receiving = self
            .work
            .iter()
            .any(|work| matches!(work, Work::Manifest { source: named, .. } if named == source));
        let lacks_roll_ups = months.is_empty() || is_receiving;
        let mut prefixes = Vec::new();
        if lacks_roll_ups {
            prefixes = state_and_tables(source);
        } else if self
            .work
            .iter()
            .any(|work| may_change_summaries(work, registered))
        {
            prefixes.push(keys::table_of_source(source, summary::NAME));
        }
        let listed = digest_of_listings(lake, &prefixes).await?;
        let failed_audit = self.audits.get(source).filter(|audit| !audit.roll_ups_hold);
        let doubted = failed_audit.map(|audit| audit.listed);
        Ok(ListedSource {
            registered: registered.clone(),
            version: Digest::of(json::to_bytes(&(self.common, registered, own, listed, doubted))),
            months,
            is_settled: !lacks_roll_ups && doubted.is_none(),
            retention: retention_in(&self.retractions, source),
        })
    }
}

/// Whether work on more than one manifest may write the cluster's summaries ahead of its roll-ups.
fn may_change_summaries(work: &Work, registered: &Registered) -> bool {
    match work {
        Work::Manifest { .. } => false,
        Work::Scope(stored) => stored
            .to_scope()
            .cluster
            .is_none_or(|cluster| cluster == registered.cluster_id),
        Work::Summaries { .. } | Work::Bill { .. } => true,
    }
}

fn state_and_tables(source: &Source) -> Vec<String> {
    let mut prefixes = vec![keys::source_state(source)];
    prefixes.extend(QueriedTable::VERSIONED.map(|table| table.prefix(source)));
    prefixes
}

async fn digest_of_listings(lake: &LakeReader, prefixes: &[String]) -> Result<Digest> {
    let listings = concurrently(prefixes.iter().map(|prefix| lake.objects.store.versions(prefix))).await?;
    Ok(Digest::of(json::to_bytes(&listings)))
}

impl ListedSource {
    /// The facts that follow from this source alone, for [`OrgTerms::complete`], and the versions of its files.
    ///
    /// Reading the receipts takes many requests at once, and one of the `turns`.
    pub async fn read(
        &self,
        lake: &LakeReader,
        records: &OrgRecords,
        range: DayRange,
        turns: &Semaphore,
    ) -> Result<(SourceFacts, SourceVersions)> {
        let mut rolled_up = None;
        if self.is_settled {
            rolled_up = facts_from_roll_ups(lake, &self.rolled_up(), range).await?;
        }
        let (mut facts, versions) = match rolled_up {
            Some(read) => read,
            None => {
                let _turn = turns.acquire().await;
                futures::try_join!(
                    facts_from_receipts(lake, &self.registered, range),
                    source_versions(lake, &self.registered.source, range)
                )?
            }
        };
        if let Ok(terms) = &records.terms {
            terms.link_alone(lake, &mut facts).await?;
        }
        Ok((facts, versions))
    }

    /// Looks for damage behind the roll-ups, which no small listing shows. It reads documents only if the
    /// source has changed since `last`, or failed then.
    pub async fn audit(&self, lake: &LakeReader, last: Option<Audit>) -> Result<Audit> {
        let listed = digest_of_listings(lake, &state_and_tables(&self.registered.source)).await?;
        if let Some(last) = last.filter(|last| last.roll_ups_hold && last.listed == listed) {
            return Ok(last);
        }
        Ok(Audit {
            listed,
            roll_ups_hold: roll_ups_hold(lake, &self.rolled_up()).await?,
        })
    }

    fn rolled_up(&self) -> RolledUpSource<'_> {
        RolledUpSource {
            registered: &self.registered,
            retention: self.retention,
            months: &self.months,
        }
    }
}
