//! The gaps that receipts show. A flawed payload is no gap once a sound one has taken its place.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::gap::{Gap, Gaps};
use crate::base::calendar::{Day, Hours};
use crate::lake::choice::{Choice, View};
use crate::lake::receipt::{ManifestState, Slot, slots_of};
use crate::lake::scope::DayRange;
use crate::tables::reports::ReportType;

pub fn gaps_in_payloads(view: &View, range: DayRange) -> Gaps {
    let mut gaps = Gaps::new();
    for (&manifest, state) in &view.manifests {
        let mut found = Vec::new();
        for flaw in undated_flaws(state) {
            for day in days_that_rely_on(view, manifest, state) {
                found.push((flaw.clone(), day));
            }
        }
        for day in days_with_lost_rows(view, manifest, state) {
            found.push((Gap::RejectedRows, day));
        }
        for (gap, day) in found {
            if range.contains(day) && !view.is_retracted(manifest, day) {
                gaps.entry(gap).or_default().insert(day);
            }
        }
    }
    gaps
}

/// What a manifest lacks, where nothing says which of its days that concerns.
fn undated_flaws(state: &ManifestState) -> Vec<Gap> {
    let mut flaws = Vec::new();
    if !state.is_complete() {
        flaws.push(Gap::MissingPart);
    }
    for file in &state.counted {
        if file.undated_rejections > 0 {
            flaws.push(Gap::RejectedRows);
        }
        if file.report.is_none() && file.problem.is_some() {
            flaws.push(Gap::UnrecognisedFile);
        }
    }
    flaws
}

/// The days of which the manifest supplies an hour. One without dated rows is taken to concern the day
/// on which it was packaged, unless others have filled that.
fn days_that_rely_on(view: &View, manifest: Uuid, state: &ManifestState) -> BTreeSet<Day> {
    let mut days = BTreeSet::new();
    let slots = slots_of(&state.counted);
    if slots.is_empty()
        && let Some(day) = state.last_day()
    {
        let report = ReportType::PodUsage;
        if view.choose(Slot { day, report }).hours().count() < 24 {
            days.insert(day);
        }
    }
    for slot in slots {
        if hours_by_manifest(&view.choose(slot)).contains_key(&manifest) {
            days.insert(slot.day);
        }
    }
    days
}

/// The days on which the manifest has rejected rows in an hour that no other manifest supplies.
fn days_with_lost_rows(view: &View, manifest: Uuid, state: &ManifestState) -> BTreeSet<Day> {
    let mut days = BTreeSet::new();
    for file in &state.counted {
        let Some(report) = file.report else { continue };
        for (&day, tally) in &file.days {
            let flawed: Hours = (0..24).filter(|&hour| tally.rejected[hour] > 0).collect();
            if flawed.is_empty() {
                continue;
            }
            let mut others = hours_by_manifest(&view.choose(Slot { day, report }));
            others.remove(&manifest);
            let replaced = others.into_values().fold(Hours::default(), Hours::union);
            if flawed.iter().any(|hour| !replaced.contains(hour)) {
                days.insert(day);
            }
        }
    }
    days
}

fn hours_by_manifest(choice: &Choice) -> BTreeMap<Uuid, Hours> {
    let mut supplied: BTreeMap<Uuid, Hours> = BTreeMap::new();
    for chosen in &choice.pieces {
        let hours = supplied.entry(chosen.piece.manifest).or_default();
        *hours = hours.union(chosen.hours);
    }
    supplied
}
