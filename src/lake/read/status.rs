//! What the lake holds and what it still waits for, from the receipts and the summaries' footers.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

use super::gaps::{
    Damage, Gap, Gaps, ReceiptsToRead, SourceFacts, read_footers, read_source_facts_with, runs_of,
};
use super::last_upload::last_packaged;
use crate::base::calendar::{Day, Hours, Month};
use crate::base::error::Result;
use crate::lake::choice::{Counts, View};
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::receipt::{CONFLICT, ManifestState, slots_of};
use crate::lake::scope::{DayRange, Orgs, Scope};
use crate::lake::state::markers::Work;
use crate::lake::state::parked::Parked;
use crate::lake::state::sources::Registered;
use crate::lake::writer::Lake;
use crate::tables::reports::{EffectiveUsage, ReportType};

#[derive(Debug, Serialize, JsonSchema)]
pub struct LakeStatus {
    pub format_version: u32,
    pub effective_usage: EffectiveUsage,
    pub sources: Vec<SourceStatus>,
    pub unreadable_sources: Vec<Damage>,
    /// Rejected and parked payloads.
    pub unpublished: Vec<Parked>,
    pub pending_work: usize,
    /// Absent unless a change of the settings has days left to reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repricing: Option<RepricingProgress>,
    /// Uploads that were acknowledged and have no outcome yet.
    pub waiting_uploads: usize,
}

/// How far the changes that are under way have come. Each cluster's days count.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct RepricingProgress {
    pub days: usize,
    pub days_left: usize,
}

impl RepricingProgress {
    fn add(&mut self, facts: &SourceFacts, gaps: &Gaps, under_way: &[Scope]) {
        let registered = &facts.registered;
        let is_under_way = |day: &Day| {
            under_way.iter().any(|scope| {
                let cluster = scope.cluster.as_ref();
                scope.orgs.contains(&registered.source.org_id)
                    && cluster.is_none_or(|cluster| *cluster == registered.cluster_id)
                    && scope.days.contains(*day)
            })
        };
        self.days += facts.days().filter(is_under_way).count();
        let stale = gaps.get(&Gap::NotApplied).into_iter().flatten();
        self.days_left += stale.copied().filter(is_under_way).count();
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SourceStatus {
    #[serde(flatten)]
    pub registered: Registered,
    pub forgotten: bool,
    pub retained_from: Option<Month>,
    pub rows: Counts,
    pub days: Vec<DayStatus>,
    /// Runs of days, first to last, on which nothing is published.
    pub missing_days: Vec<[Day; 2]>,
    pub incomplete_manifests: Vec<Incomplete>,
    pub problems: Vec<Problem>,
    /// When the newest payload was packaged, whatever the range.
    pub last_upload: Option<DateTime<Utc>>,
    pub coverage: Coverage,
    pub gaps: Vec<GapStatus>,
}

/// How much of the range a source has.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Coverage {
    /// The days that have usage or a summary.
    pub days: usize,
    /// The hours without pod usage, from the source's first day to the range's end. `None` if the
    /// receipts are damaged.
    pub missing_hours: Option<usize>,
    /// The days whose summary has prices and is known to be current.
    pub priced_days: usize,
    /// The days that have the bills of all the cluster's accounts. `None` if it runs on none.
    pub billed_days: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct GapStatus {
    #[serde(flatten)]
    pub gap: Gap,
    /// Runs of days, first to last.
    pub days: Vec<[Day; 2]>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DayStatus {
    pub day: Day,
    pub report: ReportType,
    pub hours: Hours,
    pub missing_hours: Hours,
    #[serde(flatten)]
    pub rows: Counts,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Incomplete {
    pub manifest: Uuid,
    pub missing_files: BTreeSet<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Problem {
    pub manifest: Uuid,
    pub file: String,
    pub problem: String,
    /// The key of the rejected rows, or of the file that was not recognised.
    pub kept: Option<String>,
}

pub async fn status(lake: &Lake, scope: &Scope) -> Result<LakeStatus> {
    let pending = pending_work(lake, &scope.orgs).await?;
    let mut under_way = Vec::new();
    for work in &pending {
        if let Work::Scope(stored) = work {
            under_way.push(stored.to_scope());
        }
    }
    let mut repricing = RepricingProgress::default();
    let mut sources = Vec::new();
    let scope_facts = read_source_facts_with(&lake.reader, scope, ReceiptsToRead::Accounting).await?;
    let (footers, unpublished, inbox) = futures::try_join!(
        read_footers(&lake.reader, &scope_facts.sources),
        lake.parked.list(&scope.orgs),
        lake.inbox.list(&scope.orgs)
    )?;
    for (facts, footers) in scope_facts.sources.into_iter().zip(footers) {
        let gaps = facts.gaps(&footers);
        repricing.add(&facts, &gaps, &under_way);
        sources.push(SourceStatus::of(&facts, gaps, scope.days));
    }
    Ok(LakeStatus {
        format_version: lake.reader.format.version(),
        effective_usage: lake.reader.format.rule(),
        sources,
        unreadable_sources: scope_facts.unreadable,
        unpublished,
        pending_work: pending.len(),
        repricing: (repricing.days_left > 0).then_some(repricing),
        waiting_uploads: inbox.waiting.len(),
    })
}

/// The work under way, apart from that of other organisations.
async fn pending_work(lake: &Lake, orgs: &Orgs) -> Result<Vec<Work>> {
    let leftovers = lake.markers.leftovers().await?;
    let works = concurrently(leftovers.iter().map(|leftover| lake.markers.work_of(leftover))).await?;
    let is_ours = |work: &Work| work.org().is_none_or(|org| orgs.contains(org));
    Ok(works.into_iter().flatten().filter(is_ours).collect())
}

impl Coverage {
    fn of(facts: &SourceFacts, gaps: &Gaps, range: DayRange) -> Self {
        let mut absent = 0;
        let mut priced: BTreeSet<Day> = facts.days().collect();
        let mut billed = priced.clone();
        for (gap, days) in gaps {
            match gap {
                Gap::NoUsage | Gap::Stopped => {
                    absent += days.len();
                    priced = &priced - days;
                    billed = &billed - days;
                }
                Gap::NotSummarized
                | Gap::NoCostModel
                | Gap::NotPriced { .. }
                | Gap::NotApplied
                | Gap::Unreadable(_)
                | Gap::UnreadableSource(_)
                | Gap::DamagedState(_) => priced = &priced - days,
                Gap::NoBill { .. } => billed = &billed - days,
                Gap::PartialDay | Gap::MissingPart | Gap::RejectedRows | Gap::UnrecognisedFile => {}
            }
        }
        let view = facts.view.as_ref();
        Self {
            days: facts.days().count(),
            missing_hours: view.map(|view| 24 * absent + hours_missing_within_days(facts, view, range)),
            priced_days: priced.len(),
            billed_days: (!facts.billed_days.is_empty()).then_some(billed.len()),
        }
    }
}

/// The hours without pod usage on the days that have rows. An open range ends with its last hour of usage.
fn hours_missing_within_days(facts: &SourceFacts, view: &View, range: DayRange) -> usize {
    let mut pod_hours: BTreeMap<Day, Hours> = BTreeMap::new();
    for slot in view.slots().into_iter().filter(|slot| range.contains(slot.day)) {
        let hours = view.choose(slot).hours();
        if hours.is_empty() {
            continue;
        }
        let of_day = pod_hours.entry(slot.day).or_default();
        if slot.report == ReportType::PodUsage {
            *of_day = hours;
        }
    }
    let mut missing = 0;
    for (day, hours) in pod_hours {
        let is_open_end = range.to.is_none() && Some(day) == facts.range_end;
        let due = match hours.iter().last() {
            Some(last) if is_open_end => last + 1,
            _ => 24,
        };
        missing += due - hours.count() as usize;
    }
    missing
}

impl SourceStatus {
    /// A source with damaged receipts shows no rows, and a gap that says why.
    fn of(facts: &SourceFacts, gaps: Gaps, range: DayRange) -> Self {
        let nothing = View::default();
        let view = facts.view.as_ref().unwrap_or(&nothing);
        let mut status = Self {
            registered: facts.registered.clone(),
            forgotten: view.retention.source_is_forgotten,
            retained_from: view.retention.floor,
            rows: Counts::default(),
            days: Vec::new(),
            missing_days: Vec::new(),
            incomplete_manifests: Vec::new(),
            problems: Vec::new(),
            last_upload: last_packaged(view),
            coverage: Coverage::of(facts, &gaps, range),
            gaps: Vec::new(),
        };
        for (gap, days) in gaps {
            let days = runs_of(&days);
            status.gaps.push(GapStatus { gap, days });
        }
        status.add_days(view, range);
        for (&manifest, state) in &view.manifests {
            let slots = slots_of(state.files());
            if slots.is_empty() || slots.iter().any(|slot| range.contains(slot.day)) {
                status.add_manifest(view, manifest, state);
            }
        }
        status
    }

    fn add_days(&mut self, view: &View, range: DayRange) {
        for slot in view.slots().into_iter().filter(|slot| range.contains(slot.day)) {
            let choice = view.choose(slot);
            let hours = choice.hours();
            let rows = view.account_for_all(slot, &choice);
            self.rows += rows;
            if !view.retention.has_expired(slot.day) && !self.forgotten {
                let missing_hours = (0..24).filter(|&hour| !hours.contains(hour)).collect();
                self.days.push(DayStatus {
                    day: slot.day,
                    report: slot.report,
                    hours,
                    missing_hours,
                    rows,
                });
            }
        }
        let published: Vec<Day> = self
            .days
            .iter()
            .filter(|day| !day.hours.is_empty())
            .map(|day| day.day)
            .collect();
        let between = published
            .windows(2)
            .map(|pair| [pair[0].next(), pair[1].previous()]);
        self.missing_days = between.filter(|[first, last]| first <= last).collect();
    }

    fn add_manifest(&mut self, view: &View, manifest: Uuid, state: &ManifestState) {
        self.rows += Counts::rejected(state.files().map(|file| file.undated_rejections).sum());
        if view.is_wholly_retracted(manifest) {
            return;
        }
        if !state.is_complete() {
            self.incomplete_manifests.push(Incomplete {
                manifest,
                missing_files: state.missing.clone(),
            });
        }
        for file in &state.counted {
            if let Some(problem) = &file.problem {
                let kept = keys::kept_file(&self.registered.source, manifest, file.id(), file.report);
                self.problems.push(Problem {
                    manifest,
                    file: file.name.clone(),
                    problem: problem.clone(),
                    kept: Some(kept),
                });
            }
        }
        for file in &state.conflicts {
            self.problems.push(Problem {
                manifest,
                file: file.clone(),
                problem: CONFLICT.to_owned(),
                kept: None,
            });
        }
    }
}
