//! All that a day's summary depends on, and the fingerprint of that.
//!
//! A tagged bill line can be shared by several clusters, so on a day with a bill a summary is stamped with two
//! things: the fingerprint of its own inputs, and how the others bore on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::intact::require_intact;
use super::snapshot::{Snapshot, snapshot};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::bills::billing_months_of;
use crate::costing::matching::NodeCount;
use crate::costing::pricing::Model;
use crate::costing::summary::{DaySummary, SummaryBuilder};
use crate::lake::choice::{Choice, View};
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::org_settings::{MonthSettings, OrgSettings};
use crate::lake::reader::LakeReader;
use crate::lake::receipt::{Slot, every_report_of};
use crate::lake::scope::Scope;
use crate::lake::state::bills::OrgBills;
use crate::lake::state::sources::Registered;
use crate::tables::Footer;
use crate::tables::reports::EffectiveUsage;

/// Raise this when the same rows and settings should give another summary.
pub const CALCULATION_VERSION: u32 = 2;

/// The fingerprint of each report's choice on one day, in the order of [`SummaryBuilder::ORDER`].
pub type UsageFingerprints = [Option<Digest>; 6];

/// Its JSON is what the fingerprint hashes, so its field names and their order are the stored format.
#[derive(Clone, Serialize)]
pub struct SummaryInputs {
    version: u32,
    pub registered: Registered,
    pub day: Day,
    pub rule: EffectiveUsage,
    pub settings: MonthSettings,
    pub fingerprints: UsageFingerprints,
    /// The fingerprint of the day's bills and of the cluster's link, if a bill may charge it.
    #[serde(skip_serializing_if = "Option::is_none")]
    cloud: Option<Digest>,
    /// Set for a reader that works the shares out from the usage of all the clusters.
    #[serde(skip)]
    pub billed_day: Option<Arc<BilledDay>>,
    /// In the order of [`SummaryBuilder::ORDER`].
    #[serde(skip)]
    pub choices: [Choice; 6],
    /// What the choices were made from.
    #[serde(skip)]
    snapshot: Arc<Snapshot>,
}

impl SummaryInputs {
    pub(in crate::lake) fn new(
        registered: &Registered,
        day: Day,
        snapshot: &Arc<Snapshot>,
        settings: &OrgSettings,
        preview: Option<&Model>,
    ) -> Self {
        let view = &snapshot.view;
        let choices = SummaryBuilder::ORDER.map(|report| view.choose(Slot { day, report }));
        Self {
            version: CALCULATION_VERSION,
            registered: registered.clone(),
            day,
            rule: view.rule,
            settings: settings.for_month(&registered.cluster_id, day.month(), preview),
            fingerprints: choices.each_ref().map(Choice::fingerprint),
            cloud: None,
            billed_day: None,
            choices,
            snapshot: snapshot.clone(),
        }
    }

    /// Inputs that give the summary's fingerprint, and from which no summary can be built.
    pub(super) fn of_fingerprints(
        registered: &Registered,
        day: Day,
        rule: EffectiveUsage,
        fingerprints: UsageFingerprints,
        settings: &OrgSettings,
    ) -> Self {
        let nothing = Arc::new(Snapshot {
            view: View::default(),
            pieces: Vec::new(),
        });
        Self {
            rule,
            fingerprints,
            ..Self::new(registered, day, &nothing, settings, None)
        }
    }

    pub fn source(&self) -> &Source {
        &self.registered.source
    }

    fn has_rows(&self) -> bool {
        self.fingerprints.iter().any(Option::is_some)
    }

    /// What the summary is stamped with, unless a bill may charge it. `None` when the day has no rows, and so no summary.
    pub fn fingerprint(&self) -> Option<Digest> {
        self.has_rows().then(|| Digest::of(json::to_bytes(self)))
    }

    /// The fingerprint, if the cluster takes part in sharing the day's bills.
    pub fn billed_fingerprint(&self) -> Option<Digest> {
        self.cloud.and_then(|_| self.fingerprint())
    }

    /// Makes the bills part of the inputs, if they may charge the cluster.
    pub fn apply_bills(&mut self, bills: &OrgBills) {
        let link = bills.link_in(&self.registered.cluster_id, self.day.month());
        self.cloud = self
            .may_be_charged_by(bills)
            .then(|| Digest::of(json::to_bytes(&(bills.fingerprint_on(self.day), link))));
    }

    pub fn key(&self) -> String {
        keys::summary_object(self.source(), self.day)
    }

    /// Fails if they rest on damage. `footer` is that of the stored summary.
    pub async fn require_intact(&self, lake: &LakeReader, footer: Option<&Footer>) -> Result<()> {
        let slots = SummaryBuilder::ORDER.map(|report| Slot {
            day: self.day,
            report,
        });
        require_intact(lake, self.source(), &self.snapshot, &slots, footer).await
    }

    pub fn piece_names(&self) -> Vec<String> {
        self.choices.iter().flat_map(Choice::piece_names).collect()
    }

    pub fn may_be_charged_by(&self, bills: &OrgBills) -> bool {
        bills.may_charge(&self.registered.cluster_id, self.day)
    }
}

/// The usage of all of an organisation's clusters, day by day, as it would be without any bill.
pub struct OrgUsage {
    pub inputs: Vec<SummaryInputs>,
    /// One error for each source that is left out because it cannot be read.
    pub damaged: Vec<Error>,
}

/// All that the sharing of one organisation's bills on one day depends on.
pub struct BilledDay {
    pub org: OrgId,
    pub day: Day,
    pub bills: Arc<OrgBills>,
    /// Those that have usage and may run on one of the day's accounts.
    pub clusters: Vec<SummaryInputs>,
    /// Those that would take part if they had usage, which may be lost.
    idle: Vec<SummaryInputs>,
    /// Set if a source cannot be read, which may be one that takes part.
    damage: Option<Error>,
    pub fingerprint: Digest,
    /// The digest of how the others bear on each cluster. Empty until the day is matched.
    pub sharings: Mutex<BTreeMap<Source, Digest>>,
    /// One matching serves all of the clusters, and each takes its part from here.
    pub unclaimed: Mutex<BTreeMap<Source, (DaySummary, NodeCount)>>,
}

impl BilledDay {
    pub fn new(org: &OrgId, day: Day, bills: &Arc<OrgBills>, all_usage: &OrgUsage) -> Self {
        let on_the_accounts = all_usage
            .inputs
            .iter()
            .filter(|inputs| inputs.day == day && inputs.may_be_charged_by(bills));
        let (mut clusters, idle): (Vec<_>, Vec<_>) =
            on_the_accounts.cloned().partition(SummaryInputs::has_rows);
        clusters.sort_by_key(|inputs| (inputs.registered.cluster_id.clone(), inputs.source().clone()));

        for inputs in &mut clusters {
            inputs.apply_bills(bills);
        }
        Self {
            org: org.clone(),
            day,
            bills: bills.clone(),
            fingerprint: day_fingerprint(clusters.iter().filter_map(SummaryInputs::fingerprint)),
            sharings: Mutex::default(),
            clusters,
            idle,
            damage: all_usage.damaged.first().cloned(),
            unclaimed: Mutex::default(),
        }
    }

    /// Fails if any cluster's usage is damaged, since the others would be charged its part of the bill.
    pub async fn require_intact(&self, lake: &LakeReader) -> Result<()> {
        if let Some(damage) = &self.damage {
            return Err(damage.clone());
        }
        for inputs in self.clusters.iter().chain(&self.idle) {
            inputs
                .require_intact(lake, lake.tables.footer(&inputs.key()).await?.as_ref())
                .await?;
        }
        Ok(())
    }
}

/// The fingerprint of a billed day, from those of its clusters' own inputs in any order.
pub fn day_fingerprint(own: impl IntoIterator<Item = Digest>) -> Digest {
    Digest::of(json::to_bytes(&BTreeSet::from_iter(own)))
}

/// Gives each of `inputs` that a bill may charge its day's [`BilledDay`].
pub fn attach_bills(org: &OrgId, bills: &Arc<OrgBills>, all_usage: &OrgUsage, inputs: &mut [SummaryInputs]) {
    let mut days: BTreeMap<Day, Arc<BilledDay>> = BTreeMap::new();
    for inputs in inputs.iter_mut().filter(|inputs| inputs.may_be_charged_by(bills)) {
        inputs.apply_bills(bills);
        let new = || Arc::new(BilledDay::new(org, inputs.day, bills, all_usage));
        inputs.billed_day = Some(days.entry(inputs.day).or_insert_with(new).clone());
    }
}

/// The bills that can have lines on these days.
pub async fn bills_of_days(lake: &LakeReader, org: &OrgId, days: &BTreeSet<Day>) -> Result<Arc<OrgBills>> {
    let months: BTreeSet<Month> = days.iter().copied().flat_map(billing_months_of).collect();
    let bills = lake.bills.to_charge(org, |month| months.contains(&month)).await?;
    Ok(Arc::new(bills))
}

/// The inputs of one source's days, as they would be without any bill.
pub async fn usage_of_source(
    lake: &LakeReader,
    source: &Source,
    days: &BTreeSet<Day>,
    preview: Option<&Model>,
) -> Result<Vec<SummaryInputs>> {
    let slots = every_report_of(days.iter().copied());
    let (registered, snapshot, settings) = futures::try_join!(
        lake.sources.get(source),
        snapshot(lake, source, &slots, None),
        lake.settings.current(&source.org_id)
    )?;
    let snapshot = Arc::new(snapshot);
    let inputs_of = |&day| SummaryInputs::new(&registered, day, &snapshot, &settings, preview);
    Ok(days.iter().map(inputs_of).collect())
}

pub async fn usage_of_org(lake: &LakeReader, org: &OrgId, days: &BTreeSet<Day>) -> Result<OrgUsage> {
    let sources = lake.sources.list(&Scope::of_org(org)).await?;
    let reads = sources
        .sound
        .iter()
        .map(|each| usage_of_source(lake, &each.source, days, None));
    let mut inputs = concurrently(reads).await?.concat();
    inputs.sort_by_key(|inputs| inputs.day);
    Ok(OrgUsage {
        inputs,
        damaged: sources.damaged,
    })
}

/// The whole inputs of one summary, with its bills and the clusters that share them.
pub async fn inputs_of_day(
    lake: &LakeReader,
    source: &Source,
    day: Day,
    preview: Option<&Model>,
) -> Result<SummaryInputs> {
    let org = &source.org_id;
    let days = BTreeSet::from([day]);
    let (mut own, bills) = futures::try_join!(
        usage_of_source(lake, source, &days, preview),
        bills_of_days(lake, org, &days)
    )?;
    if own[0].may_be_charged_by(&bills) {
        let mut all_usage = usage_of_org(lake, org, &days).await?;
        all_usage.inputs.retain(|inputs| inputs.source() != source);
        all_usage.inputs.extend_from_slice(&own);
        attach_bills(org, &bills, &all_usage, &mut own);
    }
    Ok(own.remove(0))
}
