//! The facts that follow from an organisation's settings and bills.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::gap::{Damage, or_damage};
use super::links::{DaysByAccount, covered_days, linked_accounts};
use super::rules::{Expected, SourceFacts};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::lake::org_settings::{OrgSettings, SourceState};
use crate::lake::read::summary_inputs::{SummaryInputs, day_fingerprint};
use crate::lake::reader::LakeReader;
use crate::lake::state::bills::OrgBills;
use crate::lake::state::sharing::SharedDays;
use crate::tables::summary;

/// All that an organisation's summaries depend on beside usage.
pub struct OrgTerms {
    org: OrgId,
    pub settings: OrgSettings,
    pub(in crate::lake::read) bills: Arc<OrgBills>,
    covered: DaysByAccount,
}

impl OrgTerms {
    pub(in crate::lake::read) async fn read(lake: &LakeReader, org: &OrgId) -> Result<Result<Self, Damage>> {
        let read = or_damage(futures::try_join!(
            lake.settings.current(org),
            lake.bills.all(org)
        ))?;
        Ok(read.map(|(settings, bills)| Self {
            org: org.clone(),
            settings,
            covered: covered_days(&bills),
            bills: Arc::new(bills),
        }))
    }

    /// The days whose bills are shared out. They change with every payload, so they are no part of the terms.
    pub(in crate::lake::read) async fn shared_days(
        terms: &Result<Self, Damage>,
        lake: &LakeReader,
    ) -> Result<SharedDays> {
        match terms {
            Ok(terms) if !terms.bills.bills.is_empty() => lake.sharing.shared_days(&terms.org).await,
            _ => Ok(SharedDays::new()),
        }
    }

    /// Records the accounts that the cluster runs on.
    pub(super) async fn link(&self, lake: &LakeReader, facts: &mut SourceFacts) -> Result<()> {
        facts.billed_days = linked_accounts(lake, facts, &self.bills, &self.covered).await?;
        Ok(())
    }

    /// The same for facts that may know of no summaries outside their range.
    pub(in crate::lake::read) async fn link_alone(
        &self,
        lake: &LakeReader,
        facts: &mut SourceFacts,
    ) -> Result<()> {
        if !self.covered.is_empty() {
            facts.summarized_days = lake.tables.days(&facts.registered.source, summary::NAME).await?;
        }
        self.link(lake, facts).await
    }

    /// Records which summaries the sources should have. `all` must hold every source that shares a bill with one.
    pub fn complete(terms: &Result<Self, Damage>, shared_days: &SharedDays, all: &mut [SourceFacts]) {
        match terms {
            Ok(terms) => {
                for facts in all.iter_mut() {
                    let state = terms.settings.state_of(facts.registered.source.source_uuid);
                    facts.is_removed = state == SourceState::Removed;
                }
                let days: BTreeSet<Day> = all.iter().flat_map(SourceFacts::days).collect();
                for day in days {
                    expect_summaries(day, &terms.settings, &terms.bills, shared_days, all);
                }
            }
            Err(damage) => {
                for facts in all {
                    let unknown = |day| (day, Expected::Unknown(damage.clone()));
                    facts.expected = facts.days().map(unknown).collect();
                }
            }
        }
    }
}

/// Records which summary each of an organisation's sources should have on one day.
fn expect_summaries(
    day: Day,
    settings: &OrgSettings,
    bills: &OrgBills,
    shared_days: &SharedDays,
    all: &mut [SourceFacts],
) {
    let mut sound = Vec::new();
    let mut usage = Vec::new();
    let mut damage_under_bill: Option<Damage> = None;
    for facts in all {
        if !facts.stored_days.contains(&day) {
            continue;
        }
        match &facts.usage {
            Ok(own) => {
                let fingerprints = own.fingerprints.get(&day).copied().unwrap_or_default();
                usage.push(SummaryInputs::of_fingerprints(
                    &facts.registered,
                    day,
                    own.rule,
                    fingerprints,
                    settings,
                ));
                sound.push(facts);
            }
            Err(damage) => {
                if bills.may_charge(&facts.registered.cluster_id, day) {
                    damage_under_bill = Some(damage.clone());
                }
                facts.expected.insert(day, Expected::Unknown(damage.clone()));
            }
        }
    }
    for inputs in &mut usage {
        inputs.apply_bills(bills);
    }
    let billed: Vec<_> = usage.iter().map(SummaryInputs::billed_fingerprint).collect();
    let of_all = day_fingerprint(billed.iter().flatten().copied());
    for ((facts, inputs), billed) in sound.into_iter().zip(usage).zip(billed) {
        let expected = match (billed, &damage_under_bill) {
            (None, _) => inputs.fingerprint().map_or(Expected::Nothing, Expected::Summary),
            (Some(_), Some(damage)) => Expected::Unknown(damage.clone()),
            (Some(own), None) => Expected::Billed {
                own,
                day: of_all,
                is_shared: shared_days.contains(&(day, of_all)),
            },
        };
        facts.expected.insert(day, expected);
    }
}
