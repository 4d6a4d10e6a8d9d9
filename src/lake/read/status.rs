//! What the lake holds and what it still waits for, from the receipts alone.

use std::collections::BTreeSet;

use serde::Serialize;
use uuid::Uuid;

use super::snapshot::survey;
use crate::base::calendar::{Day, Hours, Month};
use crate::base::error::Result;
use crate::lake::choice::{Counts, View};
use crate::lake::keys;
use crate::lake::receipt::{CONFLICT, ManifestState, slots_of};
use crate::lake::scope::{DayRange, Scope};
use crate::lake::state::parked::Parked;
use crate::lake::state::sources::Registered;
use crate::lake::writer::Lake;
use crate::tables::reports::{EffectiveUsage, ReportType};

#[derive(Debug, Serialize)]
pub struct LakeStatus {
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

pub async fn status(lake: &Lake, scope: &Scope) -> Result<LakeStatus> {
    let mut sources = Vec::new();
    for registered in lake.reader.sources.list(scope).await?.sound {
        let view = survey(&lake.reader, &registered.source).await?;
        sources.push(SourceStatus::of(registered, &view, scope.days));
    }
    Ok(LakeStatus {
        format_version: lake.reader.format.version(),
        effective_usage: lake.reader.format.rule(),
        sources,
        unpublished: lake.parked.list(&scope.orgs).await?,
        pending_work: lake.markers.leftovers().await?.len(),
    })
}

impl SourceStatus {
    fn of(registered: Registered, view: &View, range: DayRange) -> Self {
        let mut status = Self {
            registered,
            forgotten: view.retention.source_is_forgotten,
            retained_from: view.retention.floor,
            rows: Counts::default(),
            days: Vec::new(),
            missing_days: Vec::new(),
            incomplete_manifests: Vec::new(),
            problems: Vec::new(),
        };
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
