//! From what is known of a source to its gaps. Nothing here reads the store.

use std::collections::{BTreeMap, BTreeSet};

use super::footer::Footers;
use super::gap::{Damage, Gap, Gaps, or_damage};
use super::usage::Usage;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::Digest;
use crate::base::json;
use crate::bills::Account;
use crate::costing::summary::SummaryBuilder;
use crate::lake::choice::View;
use crate::lake::read::sharing::stamp_of;
use crate::lake::scope::DayRange;
use crate::lake::state::sources::Registered;
use crate::tables::reports::ReportType;

/// The summary that a day should have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Expected {
    Summary(Digest),
    /// One with shares of a bill.
    Billed {
        /// The fingerprint of the cluster's own inputs.
        own: Digest,
        /// That of all the clusters' inputs.
        day: Digest,
        /// Whether a writer has recorded that every cluster's shares follow from those.
        is_shared: bool,
    },
    /// No row of the day counts.
    Nothing,
    Unknown(Damage),
}

/// All that one source's gaps follow from, except its summaries' footers.
#[derive(Clone)]
pub struct SourceFacts {
    pub registered: Registered,
    pub(super) range: DayRange,
    /// The last day on which usage is due. `None` if no cluster has any.
    pub(in crate::lake::read) range_end: Option<Day>,
    /// The days that have usage or a summary, in the range or not.
    pub(super) stored_days: BTreeSet<Day>,
    /// The days that have a summary, in the range or not.
    pub(super) summarized_days: BTreeSet<Day>,
    pub(super) usage: Result<Usage, Damage>,
    /// The receipts themselves, if they are sound and the caller asked for them.
    pub(in crate::lake::read) view: Option<View>,
    /// For each stored day in the range.
    pub(super) expected: BTreeMap<Day, Expected>,
    /// The accounts that the cluster runs on, and the days that their bills cover.
    pub(in crate::lake::read) billed_days: BTreeMap<Account, BTreeSet<Day>>,
    /// Whether the source was removed, so that no usage is due after its last.
    pub(super) is_removed: bool,
}

impl SourceFacts {
    /// Facts that have yet to meet the organisation's terms.
    pub(super) fn new(
        registered: &Registered,
        range: DayRange,
        stored_days: BTreeSet<Day>,
        summarized_days: BTreeSet<Day>,
        usage: Result<Usage, Damage>,
    ) -> Self {
        Self {
            registered: registered.clone(),
            range,
            range_end: None,
            stored_days,
            summarized_days,
            usage,
            view: None,
            expected: BTreeMap::new(),
            billed_days: BTreeMap::new(),
            is_removed: false,
        }
    }

    /// The same from the receipts, or from the damage that kept them from being read.
    pub(super) fn of_view(
        registered: &Registered,
        range: DayRange,
        stored_days: BTreeSet<Day>,
        summarized_days: BTreeSet<Day>,
        view: Result<View>,
    ) -> Result<Self> {
        let view = or_damage(view.and_then(View::require_sound))?;
        let usage = match &view {
            Ok(view) => Ok(Usage::of(view, stored_days.iter().copied(), range)),
            Err(damage) => Err(damage.clone()),
        };
        Ok(Self {
            view: view.ok(),
            ..Self::new(registered, range, stored_days, summarized_days, usage)
        })
    }

    /// The days in the range that have usage or a summary.
    pub fn days(&self) -> impl Iterator<Item = Day> {
        let range = self.range;
        self.stored_days
            .iter()
            .copied()
            .filter(move |&day| range.contains(day))
    }

    /// Whether rows of that report count on the day, as far as the receipts can be read.
    pub fn has_rows_of(&self, day: Day, report: ReportType) -> bool {
        let usage = self.usage.as_ref().ok();
        let Some(fingerprints) = usage.and_then(|usage| usage.fingerprints.get(&day)) else {
            return false;
        };
        let mut reports = SummaryBuilder::ORDER.iter().zip(fingerprints);
        reports.any(|(&other, fingerprint)| other == report && fingerprint.is_some())
    }

    /// A digest of all that the summaries in the range should be made from. `None` if damage hides some of it.
    pub fn fingerprint(&self) -> Option<Digest> {
        let mut days = Vec::new();
        for (day, expected) in &self.expected {
            match expected {
                Expected::Summary(fingerprint) => days.push((day.since_epoch(), *fingerprint)),
                Expected::Billed { own, day: of_all, .. } => {
                    days.push((day.since_epoch(), stamp_of(*own, *of_all)))
                }
                Expected::Nothing => {}
                Expected::Unknown(_) => return None,
            }
        }
        Some(Digest::of(json::to_bytes(&days)))
    }

    /// The cloud accounts that the cluster runs on.
    pub fn accounts(&self) -> impl Iterator<Item = &Account> {
        self.billed_days.keys()
    }

    /// The last day on which usage is due from these sources, whatever others were read with them.
    pub fn last_due_day(sources: &[&Self], today: Day) -> Option<Day> {
        let latest = sources.iter().filter_map(|facts| facts.stored_days.last()).max();
        range_end(sources.first()?.range, latest.copied(), today)
    }

    pub fn gaps(&self, footers: &Footers) -> Gaps {
        self.gaps_until(footers, self.range_end)
    }

    pub fn gaps_until(&self, footers: &Footers, last_due_day: Option<Day>) -> Gaps {
        let mut gaps = Gaps::new();
        let mut days_with_usage = self.stored_days.clone();
        for (&day, expected) in &self.expected {
            if *expected == Expected::Nothing && !footers.contains_key(&day) {
                days_with_usage.remove(&day);
                continue;
            }
            for gap in self.gaps_of_day(day, expected, footers) {
                gaps.entry(gap).or_default().insert(day);
            }
        }
        match &self.usage {
            Ok(usage) if usage.source_is_forgotten => return gaps,
            Ok(usage) => gaps.extend(usage.payload_gaps.clone()),
            Err(damage) => {
                gaps.entry(Gap::DamagedState(damage.clone())).or_default();
            }
        }
        gaps.extend(self.days_without_usage(&days_with_usage, last_due_day));
        gaps
    }

    fn gaps_of_day(&self, day: Day, expected: &Expected, footers: &Footers) -> Vec<Gap> {
        let mut gaps = Vec::new();
        match footers.get(&day) {
            None => gaps.push(Gap::NotSummarized),
            Some(Err(damage)) => gaps.push(Gap::Unreadable(damage.clone())),
            Some(Ok(footer)) => {
                gaps.extend_from_slice(&footer.gaps);
                let is_stale = match expected {
                    Expected::Summary(fingerprint) => footer.fingerprint != Some(*fingerprint),
                    Expected::Billed { own, is_shared, .. } => {
                        let stamp = footer.sharing.map(|sharing| stamp_of(*own, sharing));
                        !is_shared || stamp.is_none() || footer.fingerprint != stamp
                    }
                    Expected::Nothing => true,
                    Expected::Unknown(_) => false,
                };
                if is_stale {
                    gaps.push(Gap::NotApplied);
                }
            }
        }
        if let Expected::Unknown(damage) = expected {
            gaps.push(Gap::DamagedState(damage.clone()));
        }
        for (account, billed) in &self.billed_days {
            if !billed.contains(&day) {
                gaps.push(Gap::NoBill {
                    account: account.clone(),
                });
            }
        }
        gaps
    }

    /// The days before a cluster's first are no gap: it may not have existed.
    fn days_without_usage(&self, days_with_usage: &BTreeSet<Day>, last_due_day: Option<Day>) -> Gaps {
        let mut gaps = Gaps::new();
        let (Some(&first), Some(&last), Some(end)) =
            (days_with_usage.first(), days_with_usage.last(), last_due_day)
        else {
            return gaps;
        };
        let mut day = self.range.from.map_or(first, |from| from.max(first));
        let end = if self.is_removed { end.min(last) } else { end };
        while day <= end {
            if !days_with_usage.contains(&day) {
                let gap = if day < last { Gap::NoUsage } else { Gap::Stopped };
                gaps.entry(gap).or_default().insert(day);
            }
            day = day.next();
        }
        gaps
    }
}

/// The last day on which usage is due. An open range ends with the `latest` day of any of its clusters,
/// and days that are yet to come are never due.
pub(super) fn range_end(range: DayRange, latest: Option<Day>, today: Day) -> Option<Day> {
    let latest = latest?;
    Some(match range.to {
        Some(to) => to.min(latest.max(today)),
        None => latest,
    })
}
