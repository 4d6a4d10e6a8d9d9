//! A month's cost, item by item, for those who bill it. It covers the whole organisation, whoever asks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tempfile::TempPath;
use tokio::sync::Semaphore;

use super::cache::bounded_cache;
use super::day::{CostItems, ItemKey, ItemSum, OwnerLabels};
use super::reader::{files_at_once, naming_damage};
use super::survey::Survey;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest, OrgId, Source};
use crate::base::json;
use crate::base::money::Money;
use crate::base::threads::blocking;
use crate::costing::summary::{LabelRules, Text};
use crate::lake::LakeReader;
use crate::lake::read::gaps::{Damage, Footers, Gap, SourceFacts, SummaryFooter};
use crate::lake::read::versions::QueriedTable;
use crate::lake::read::{MonthBills, month_bills};
use crate::tables::reports::ReportType;

const CLUSTERS_AT_ONCE: usize = 4;
const DAYS_AT_ONCE: usize = 16;
/// An estimate of what an item takes in memory, with its share of the texts.
const BYTES_PER_ITEM: u64 = 256;

/// What is known of a month before a summary is read.
pub struct MonthSurvey {
    month: Month,
    survey: Arc<Survey>,
    bills: Result<MonthBills, Damage>,
}

impl MonthSurvey {
    /// `survey` must be of that month and of all clusters.
    pub(super) async fn new(
        lake: &LakeReader,
        org: &OrgId,
        month: Month,
        survey: Arc<Survey>,
    ) -> Result<Self> {
        let bills = match survey
            .bills
            .get_or_try_init(|| month_bills(lake, org, month))
            .await
        {
            Ok(bills) => Ok(bills.clone()),
            Err(error) => Err(Damage::of(error)?),
        };
        Ok(Self { month, survey, bills })
    }

    /// For each source that has days in the month, a digest of all that its summaries should be made from.
    /// `None` if damage hides one.
    pub fn fingerprints(&self) -> Option<BTreeMap<String, Digest>> {
        let mut fingerprints = BTreeMap::new();
        for facts in &self.survey.sources {
            if facts.days().next().is_some() {
                let source = facts.registered.source.source_uuid.to_string();
                fingerprints.insert(source, facts.fingerprint()?);
            }
        }
        self.survey.unreadable_sources.is_empty().then_some(fingerprints)
    }

    /// It changes with anything that the month's cost follows from. `None` if damage hides some of that.
    pub fn fingerprint(&self) -> Option<Digest> {
        let billed = Vec::from_iter(&self.bills.as_ref().ok()?.net);
        Some(Digest::of(json::to_bytes(&(self.fingerprints()?, billed))))
    }

    /// The earliest month whose cloud bill has lines in this one.
    pub fn first_billing_month(&self) -> Option<Month> {
        self.bills.as_ref().ok()?.first_billing_month
    }
}

pub struct MonthCosts {
    pub clusters: Vec<(ClusterId, Arc<ClusterCosts>)>,
    /// What the bills charge beyond what the clusters took of them.
    pub unmatched: Vec<UnmatchedCost>,
    pub gaps: BTreeMap<Gap, BTreeMap<ClusterId, BTreeSet<Day>>>,
}

pub struct UnmatchedCost {
    pub account: String,
    pub currency: String,
    pub amount: Money,
}

#[derive(Default)]
pub struct ClusterCosts {
    /// Sorted, so a project's items are adjacent.
    pub items: Vec<(ItemKey, ItemSum)>,
    matched: BTreeMap<(Text, Text), Money>,
    footers: Footers,
    /// Those that lack a table of namespace labels, though the owners need one.
    days_without_labels: Vec<Day>,
}

impl ClusterCosts {
    /// The days whose summaries were read.
    pub fn days(&self) -> BTreeSet<Day> {
        let read = self.footers.iter().filter(|(_, footer)| footer.is_ok());
        read.map(|(&day, _)| day).collect()
    }

    /// The days on which the receipts say that there are namespace labels, and no table has them.
    fn days_with_lost_labels(&self, facts: &SourceFacts) -> impl Iterator<Item = Day> {
        let days = self.days_without_labels.iter().copied();
        days.filter(|&day| facts.has_rows_of(day, ReportType::NamespaceLabels))
    }
}

/// The namespaces' label that names their teams, with the month's mappings.
#[derive(Clone, serde::Serialize)]
struct OwnerLabel {
    key: String,
    rules: LabelRules,
}

#[derive(Clone)]
struct ClusterBytes;

impl Weighter<Digest, Arc<ClusterCosts>> for ClusterBytes {
    fn weight(&self, _: &Digest, costs: &Arc<ClusterCosts>) -> u64 {
        (costs.items.len() + costs.footers.len() + 1) as u64 * BYTES_PER_ITEM
    }
}

/// Keeps each cluster's month under the versions of its files, so that an upload costs one cluster's reading.
pub struct ItemReader {
    cache: Cache<Digest, Arc<ClusterCosts>, ClusterBytes>,
    decoders: Semaphore,
}

impl ItemReader {
    pub fn new(cache_bytes: u64) -> Self {
        Self {
            cache: bounded_cache(cache_bytes, ClusterBytes),
            decoders: Semaphore::new(files_at_once()),
        }
    }

    pub async fn read(
        &self,
        lake: &LakeReader,
        month: &MonthSurvey,
        label_key: Option<&str>,
        today: Day,
    ) -> Result<MonthCosts> {
        let survey = &month.survey;
        let label = label_key.map(|key| OwnerLabel {
            key: key.to_owned(),
            rules: survey.settings.labels_in(month.month).clone(),
        });
        let mut reads = Vec::new();
        for facts in &survey.sources {
            reads.push(self.cluster(lake, survey, facts, label.as_ref()));
        }
        let read: Vec<Arc<ClusterCosts>> = futures::stream::iter(reads)
            .buffered(CLUSTERS_AT_ONCE)
            .try_collect()
            .await?;
        let ids = survey
            .sources
            .iter()
            .map(|facts| facts.registered.cluster_id.clone());
        Ok(MonthCosts {
            unmatched: month
                .bills
                .as_ref()
                .map_or(Vec::new(), |bills| unmatched_of(bills, &read)),
            gaps: gaps_of(month, &read, today),
            clusters: ids.zip(read).collect(),
        })
    }

    async fn cluster(
        &self,
        lake: &LakeReader,
        survey: &Survey,
        facts: &SourceFacts,
        label: Option<&OwnerLabel>,
    ) -> Result<Arc<ClusterCosts>> {
        let key = cache_key(survey, facts, label);
        if let Some(cached) = key.and_then(|key| self.cache.get(&key)) {
            return Ok(cached);
        }
        let workspace = lake.scratch().workspace()?;
        let folder = workspace.path();
        let source = &facts.registered.source;
        let mut reads = Vec::new();
        for day in facts.days() {
            reads.push(async move { (day, self.day(lake, source, day, label, folder).await) });
        }
        let mut days = futures::stream::iter(reads).buffered(DAYS_AT_ONCE);
        let mut costs = ClusterCosts::default();
        let mut items = CostItems::default();
        while let Some((day, read)) = days.next().await {
            match read {
                Ok(None) => {}
                Ok(Some(read)) => {
                    items.add_all(read.items);
                    costs.footers.insert(day, Ok(read.footer));
                    costs.days_without_labels.extend(read.lacks_labels.then_some(day));
                }
                Err(error) => {
                    costs.footers.insert(day, Err(Damage::of(error)?));
                }
            }
        }
        costs.items = items.sums.into_iter().collect();
        costs
            .items
            .sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        costs.matched = items.matched;

        let costs = Arc::new(costs);
        // What is lost or damaged may come back under the same version.
        let is_sound =
            costs.days().len() == facts.days().count() && costs.days_with_lost_labels(facts).next().is_none();
        if is_sound && let Some(key) = key {
            self.cache.insert(key, costs.clone());
        }
        Ok(costs)
    }

    /// `None` if the day has no summary.
    async fn day(
        &self,
        lake: &LakeReader,
        source: &Source,
        day: Day,
        label: Option<&OwnerLabel>,
        folder: &Path,
    ) -> Result<Option<ReadDay>> {
        let fetch = async |table: QueriedTable| -> Result<_> {
            let path =
                TempPath::try_from_path(folder.join(format!("{table:?}-{day}"))).map_err(Error::scratch)?;
            let is_stored = table.fetch(lake, source, day, &path).await?;
            Ok(is_stored.then(|| (table.key(source, day), path)))
        };
        let Some((summary_key, summary)) = fetch(QueriedTable::Summary).await? else {
            return Ok(None);
        };
        let mut labels_file = None;
        if label.is_some() {
            labels_file = fetch(QueriedTable::NamespaceLabels).await?;
        }
        let label = label.cloned();
        let _decoder = self.decoders.acquire().await;
        blocking(move || {
            let lacks_labels = label.is_some() && labels_file.is_none();
            let labels = match label.zip(labels_file) {
                Some((label, (key, path))) => {
                    naming_damage(&key, OwnerLabels::read(&path, &label.key, &label.rules))?
                }
                None => OwnerLabels::default(),
            };
            let (items, footer) = naming_damage(&summary_key, CostItems::read(&summary, &labels))?;
            Ok(Some(ReadDay {
                items,
                footer,
                lacks_labels,
            }))
        })
        .await
    }
}

struct ReadDay {
    items: CostItems,
    footer: SummaryFooter,
    lacks_labels: bool,
}

/// `None` if the survey lacks the version of a summary.
fn cache_key(survey: &Survey, facts: &SourceFacts, label: Option<&OwnerLabel>) -> Option<Digest> {
    let source = &facts.registered.source;
    let mut files = Vec::new();
    for day in facts.days() {
        let versions = survey.versions.of(source, day)?;
        files.push((day.since_epoch(), versions.summary?, versions.namespace_labels));
    }
    Some(Digest::of(json::to_bytes(&(source, label, files))))
}

fn unmatched_of(bills: &MonthBills, clusters: &[Arc<ClusterCosts>]) -> Vec<UnmatchedCost> {
    let mut unmatched = Vec::new();
    for ((account, currency), &net) in &bills.net {
        let account = account.to_string();
        let key = (Text::from(account.as_str()), Text::from(currency.as_str()));
        let matched = clusters
            .iter()
            .filter_map(|costs| costs.matched.get(&key).copied())
            .sum();
        if net != matched {
            unmatched.push(UnmatchedCost {
                account,
                currency: currency.clone(),
                amount: net - matched,
            });
        }
    }
    unmatched
}

fn gaps_of(
    month: &MonthSurvey,
    clusters: &[Arc<ClusterCosts>],
    today: Day,
) -> BTreeMap<Gap, BTreeMap<ClusterId, BTreeSet<Day>>> {
    let survey = &month.survey;
    let last_due_day = SourceFacts::last_due_day(&Vec::from_iter(&survey.sources), today);
    let mut all: BTreeMap<Gap, BTreeMap<ClusterId, BTreeSet<Day>>> = BTreeMap::new();
    for (facts, costs) in survey.sources.iter().zip(clusters) {
        let mut gaps = facts.gaps_until(&costs.footers, last_due_day);
        for day in costs.days_with_lost_labels(facts) {
            let key = QueriedTable::NamespaceLabels.key(&facts.registered.source, day);
            gaps.entry(Gap::DamagedState(Damage::missing(key)))
                .or_default()
                .insert(day);
        }
        for (gap, days) in gaps {
            let cluster = facts.registered.cluster_id.clone();
            all.entry(gap)
                .or_default()
                .entry(cluster)
                .or_default()
                .extend(days);
        }
    }
    for damage in &survey.unreadable_sources {
        all.entry(Gap::UnreadableSource(damage.clone())).or_default();
    }
    if let Err(damage) = &month.bills {
        all.entry(Gap::DamagedState(damage.clone())).or_default();
    }
    all
}
