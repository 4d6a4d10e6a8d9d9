//! What the lake holds and what it still waits for, from the receipts alone.

use std::collections::BTreeSet;

use serde::Serialize;
use uuid::Uuid;

use super::choice::{Counts, View};
use super::receipt::slots_of;
use super::settings::FORMAT_VERSION;
use super::{Lake, Parked, Registered, Selection, keys};
use crate::base::calendar::{Day, Hours, Month};
use crate::base::error::Result;
use crate::tables::reports::{EffectiveUsage, ReportType};

#[derive(Debug, Serialize)]
pub struct Status {
    pub format_version: u32,
    pub effective_usage: EffectiveUsage,
    pub sources: Vec<SourceStatus>,
    /// Rejected and parked payloads.
    pub unpublished: Vec<Parked>,
    pub pending_work: usize,
}

#[derive(Debug, Serialize)]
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
}

#[derive(Debug, Serialize)]
pub struct DayStatus {
    pub day: Day,
    pub report: ReportType,
    pub hours: Hours,
    pub missing_hours: Hours,
    #[serde(flatten)]
    pub rows: Counts,
}

#[derive(Debug, Serialize)]
pub struct Incomplete {
    pub manifest: Uuid,
    pub missing_files: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub manifest: Uuid,
    pub file: String,
    pub problem: String,
    /// The key of the rejected rows, or of the file that was not recognised.
    pub kept: Option<String>,
}

impl Lake {
    pub async fn status(&self, selection: &Selection) -> Result<Status> {
        let mut sources = Vec::new();
        for registered in self.sources(selection).await? {
            let view = self.survey(&registered.source).await?;
            sources.push(SourceStatus::of(registered, &view, selection));
        }
        Ok(Status {
            format_version: FORMAT_VERSION,
            effective_usage: self.rule(),
            sources,
            unpublished: self.parked(selection.org_id.as_ref()).await?,
            pending_work: self.leftovers().await?.len(),
        })
    }
}

impl SourceStatus {
    fn of(registered: Registered, view: &View, selection: &Selection) -> Self {
        let mut status = Self {
            registered,
            forgotten: view.policy.source_is_forgotten,
            retained_from: view.policy.floor,
            rows: Counts::default(),
            days: Vec::new(),
            missing_days: Vec::new(),
            incomplete_manifests: Vec::new(),
            problems: Vec::new(),
        };
        status.add_days(view, selection);
        status.add_manifests(view, selection);
        status
    }

    fn add_days(&mut self, view: &View, selection: &Selection) {
        for slot @ (day, report) in view
            .slots()
            .into_iter()
            .filter(|&(day, _)| selection.has_day(day))
        {
            let choice = view.choose(slot);
            let (hours, rows) = (choice.hours(), view.account_for_all(slot, &choice));
            self.rows += rows;
            if !view.policy.has_expired(day) && !self.forgotten {
                let missing_hours = (0..24).filter(|&hour| !hours.contains(hour)).collect();
                self.days.push(DayStatus {
                    day,
                    report,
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
        let gaps = published
            .windows(2)
            .map(|pair| [pair[0].next(), pair[1].previous()]);
        self.missing_days = gaps.filter(|[first, last]| first <= last).collect();
    }

    fn add_manifests(&mut self, view: &View, selection: &Selection) {
        for (&manifest, state) in &view.manifests {
            let slots = slots_of(state.files());
            if !slots.is_empty() && !slots.iter().any(|&(day, _)| selection.has_day(day)) {
                continue;
            }
            self.rows += Counts::rejected(state.files().map(|file| file.undated_rejections).sum());
            if view.is_wholly_retracted(manifest) {
                continue;
            }
            if !state.is_complete() {
                self.incomplete_manifests.push(Incomplete {
                    manifest,
                    missing_files: state.missing.clone(),
                });
            }
            for file in &state.counted {
                let kept = Some(keys::kept_file(
                    &self.registered.source,
                    manifest,
                    file.id(),
                    file.report.is_some(),
                ));
                let problem = file.problem.clone().map(|problem| Problem {
                    manifest,
                    file: file.name.clone(),
                    problem,
                    kept,
                });
                self.problems.extend(problem);
            }
            for file in state.conflicts.iter().cloned() {
                self.problems.push(Problem {
                    manifest,
                    file,
                    problem: super::CONFLICT.to_owned(),
                    kept: None,
                });
            }
        }
    }
}
