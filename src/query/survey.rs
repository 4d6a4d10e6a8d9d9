//! What a query knows of an organisation before it reads a summary, and for how long that holds.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;

use super::cache::bounded_cache;
use super::listings::{Intervals, Listings};
use crate::base::calendar::Month;
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::threads::blocking;
use crate::lake::read::MonthBills;
use crate::lake::read::gaps::{Damage, OrgTerms, ScopeFacts, SourceFacts, read_source_facts};
use crate::lake::read::org_listing::{ListedSource, OrgListing};
use crate::lake::read::versions::{FileVersions, SourceVersions};
use crate::lake::{DayRange, LakeReader, OrgSettings, Scope};
use crate::tables::reports::EffectiveUsage;

/// Estimates of what the facts take in memory.
const BYTES_PER_DAY: u64 = 1 << 10;
const BYTES_PER_SOURCE: u64 = 8 << 10;
/// Each source has a few requests in flight, or many if it has no roll-ups to go by.
const SETTLED_SOURCES_AT_ONCE: usize = 64;
const OTHER_SOURCES_AT_ONCE: usize = 8;

/// It covers every cluster of its scope, whoever asks.
pub struct Survey {
    /// By cluster.
    pub sources: Vec<SourceFacts>,
    pub unreadable_sources: Vec<Damage>,
    pub settings: OrgSettings,
    pub effective_usage: EffectiveUsage,
    /// The version of the listing that it was made by. `None` unless days are cached.
    pub listing: Option<Digest>,
    /// Empty unless days are cached.
    pub versions: FileVersions,
    /// The months that have a roll-up. Empty unless days are cached.
    pub roll_ups: HashMap<Source, BTreeSet<Month>>,
    /// Read when first needed, and only for a survey of one month.
    pub bills: OnceCell<MonthBills>,
}

impl Survey {
    pub async fn read(lake: &LakeReader, org: &OrgId, scope: &Scope) -> Result<Self> {
        let ScopeFacts { sources, unreadable } = read_source_facts(lake, scope).await?;
        let settings = match lake.settings.current(org).await {
            // Each source has the damage among its gaps.
            Err(error) if error.is_damage() => OrgSettings::default(),
            result => result?,
        };
        Ok(Self {
            sources,
            unreadable_sources: unreadable,
            settings,
            effective_usage: lake.format.rule(),
            listing: None,
            versions: FileVersions::default(),
            roll_ups: HashMap::default(),
            bills: OnceCell::new(),
        })
    }
}

/// What a survey takes from one source alone.
struct SourceSurvey {
    facts: SourceFacts,
    versions: Arc<SourceVersions>,
}

/// `version` is that of the organisation's listing, or of one source in it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SurveyKey {
    org: OrgId,
    days: DayRange,
    version: Digest,
}

#[derive(Clone)]
struct SurveyBytes;

fn bytes_of(facts: &SourceFacts) -> u64 {
    BYTES_PER_SOURCE + facts.days().count() as u64 * BYTES_PER_DAY
}

impl Weighter<SurveyKey, Arc<Survey>> for SurveyBytes {
    fn weight(&self, _: &SurveyKey, survey: &Arc<Survey>) -> u64 {
        BYTES_PER_SOURCE + survey.sources.iter().map(bytes_of).sum::<u64>()
    }
}

impl Weighter<SurveyKey, Arc<SourceSurvey>> for SurveyBytes {
    fn weight(&self, _: &SurveyKey, survey: &Arc<SourceSurvey>) -> u64 {
        bytes_of(&survey.facts)
    }
}

/// Keeps surveys for as long as a listing shows no change, and then reads the sources that changed.
pub struct SurveyCache {
    lake: Arc<LakeReader>,
    listings: Listings,
    surveys: Cache<SurveyKey, Arc<Survey>, SurveyBytes>,
    sources: Cache<SurveyKey, Arc<SourceSurvey>, SurveyBytes>,
    unsettled_reads: tokio::sync::Semaphore,
}

impl SurveyCache {
    pub fn new(lake: Arc<LakeReader>, bytes: u64, intervals: Intervals) -> Self {
        Self {
            listings: Listings::new(lake.clone(), intervals),
            lake,
            surveys: bounded_cache(bytes / 2, SurveyBytes),
            sources: bounded_cache(bytes / 2, SurveyBytes),
            unsettled_reads: tokio::sync::Semaphore::new(OTHER_SOURCES_AT_ONCE),
        }
    }

    pub async fn get(&self, org: &OrgId, days: DayRange) -> Result<Arc<Survey>> {
        let listing = self.listings.get(org).await?;
        let key = SurveyKey {
            org: org.clone(),
            days,
            version: listing.version,
        };
        let read = async {
            self.surveys
                .retain(|other, _| other.org != key.org || other.version == key.version);
            self.read(&listing, days).await
        };
        self.surveys.get_or_insert_async(&key, read).await
    }

    /// It changes with anything that a survey of the organisation would show.
    pub async fn listing_version(&self, org: &OrgId) -> Result<Digest> {
        Ok(self.listings.get(org).await?.version)
    }

    pub fn notice_change(&self, org: &OrgId) {
        self.listings.notice_change(org);
    }

    /// Call it after an answer, which the audit would otherwise slow down.
    pub fn audit_if_due(&self, org: &OrgId) {
        self.listings.audit_if_due(org);
    }

    async fn read(&self, listing: &Arc<OrgListing>, days: DayRange) -> Result<Arc<Survey>> {
        let mut reads = Vec::new();
        for listed in &listing.sources {
            reads.push(self.source(listing, listed, days));
        }
        let reads = futures::stream::iter(reads).buffered(SETTLED_SOURCES_AT_ONCE);
        let parts: Vec<Arc<SourceSurvey>> = reads.try_collect().await?;
        let listing = listing.clone();
        let effective_usage = self.lake.format.rule();
        blocking(move || {
            let records = &listing.records;
            let settings = records.terms.as_ref().map(|terms| terms.settings.clone());
            let mut survey = Survey {
                sources: Vec::new(),
                unreadable_sources: records.unreadable_sources.clone(),
                // If they are damaged, each source has that among its gaps.
                settings: settings.unwrap_or_default(),
                effective_usage,
                listing: Some(listing.version),
                versions: FileVersions::default(),
                roll_ups: HashMap::default(),
                bills: OnceCell::new(),
            };
            for (listed, part) in listing.sources.iter().zip(parts) {
                let source = &listed.registered.source;
                survey.sources.push(part.facts.clone());
                survey.versions.0.insert(source.clone(), part.versions.clone());
                survey.roll_ups.insert(source.clone(), listed.months.clone());
            }
            OrgTerms::complete(&records.terms, &listing.shared_days, &mut survey.sources);
            Ok(Arc::new(survey))
        })
        .await
    }

    async fn source(
        &self,
        listing: &OrgListing,
        listed: &ListedSource,
        days: DayRange,
    ) -> Result<Arc<SourceSurvey>> {
        let key = SurveyKey {
            org: listed.registered.source.org_id.clone(),
            days,
            version: listed.version,
        };
        let read = async {
            let read = listed.read(&self.lake, &listing.records, days, &self.unsettled_reads);
            let (facts, versions) = Box::pin(read).await?;
            let versions = Arc::new(versions);
            Ok(Arc::new(SourceSurvey { facts, versions }))
        };
        self.sources.get_or_insert_async(&key, read).await
    }
}
