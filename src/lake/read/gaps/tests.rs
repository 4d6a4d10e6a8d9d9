use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::payloads::gaps_in_payloads;
use super::rules::{Expected, range_end};
use super::usage::Usage;
use super::*;
use crate::base::calendar::Day;
use crate::base::ids::{Digest, Source};
use crate::lake::choice::{Retention, View};
use crate::lake::receipt::{FileReceipt, ManifestState};
use crate::lake::scope::DayRange;
use crate::lake::state::sources::Registered;
use crate::tables::reports::{EffectiveUsage, ReportType};
use crate::tables::summary::{HOURS_KEY, NO_MODEL, PRICED};
use crate::usage::payload::Tally;

const CURRENT: Digest = Digest(1);

fn june(day: u32) -> Day {
    format!("2026-06-{day:02}").parse().unwrap()
}

fn on(gap: Gap, days: &[u32]) -> (Gap, BTreeSet<Day>) {
    (gap, days.iter().copied().map(june).collect())
}

/// A source with usage on these days, in a range that ends with the last of them.
fn source_with(days: &[u32]) -> SourceFacts {
    let days: BTreeSet<Day> = days.iter().copied().map(june).collect();
    SourceFacts {
        is_removed: false,
        registered: Registered {
            source: Source {
                org_id: "1".parse().unwrap(),
                source_uuid: Uuid::nil(),
            },
            cluster_id: "prod".parse().unwrap(),
            alias: None,
        },
        range: DayRange::ALL,
        range_end: days.last().copied(),
        summarized_days: days.clone(),
        usage: Ok(Usage::default()),
        view: None,
        expected: days
            .iter()
            .map(|&day| (day, Expected::Summary(CURRENT)))
            .collect(),
        stored_days: days,
        billed_days: BTreeMap::new(),
    }
}

fn current_footers(facts: &SourceFacts) -> Footers {
    let footer = SummaryFooter {
        fingerprint: Some(CURRENT),
        sharing: None,
        gaps: Vec::new(),
    };
    facts.days().map(|day| (day, Ok(footer.clone()))).collect()
}

#[test]
fn a_whole_and_current_range_has_no_gap() {
    let facts = source_with(&[1, 2]);
    assert_eq!(facts.gaps(&current_footers(&facts)), Gaps::new());
}

#[test]
fn days_between_and_after_a_clusters_own_are_gaps_and_days_before_are_not() {
    let facts = SourceFacts {
        range: DayRange::between(june(1), june(7)),
        range_end: Some(june(7)),
        ..source_with(&[3, 5])
    };
    assert_eq!(
        facts.gaps(&current_footers(&facts)),
        [on(Gap::NoUsage, &[4]), on(Gap::Stopped, &[6, 7])].into()
    );
}

#[test]
fn a_range_ends_where_it_says_or_with_the_latest_cluster_and_never_after_today() {
    let until = |day| DayRange::between(june(1), june(day));
    assert_eq!(range_end(DayRange::ALL, Some(june(5)), june(20)), Some(june(5)));
    assert_eq!(range_end(until(9), Some(june(5)), june(20)), Some(june(9)));
    assert_eq!(range_end(until(30), Some(june(5)), june(20)), Some(june(20)));
}

#[test]
fn a_summary_is_compared_with_the_one_that_is_expected() {
    let damage = Damage {
        object: Some("key".to_owned()),
        cause: "it is empty".to_owned(),
    };
    let mut facts = source_with(&[1, 2, 3, 4, 5]);
    let mut footers = current_footers(&facts);
    facts.expected.insert(june(1), Expected::Summary(Digest(2)));
    facts.expected.insert(june(2), Expected::Nothing);
    facts.expected.insert(june(3), Expected::Unknown(damage.clone()));
    footers.insert(june(4), Err(damage.clone()));
    footers.remove(&june(5));
    let expected = [
        on(Gap::NotApplied, &[1, 2]),
        on(Gap::DamagedState(damage.clone()), &[3]),
        on(Gap::Unreadable(damage), &[4]),
        on(Gap::NotSummarized, &[5]),
    ];
    assert_eq!(facts.gaps(&footers), expected.into());
}

#[test]
fn only_a_whole_and_priced_day_has_no_gap_in_its_footer() {
    let gaps_of = |hours: &'static str, pricing: &'static str| {
        SummaryFooter::new(|key| Some(if key == HOURS_KEY { hours } else { pricing })).gaps
    };
    assert_eq!(gaps_of("24", PRICED), []);
    assert_eq!(gaps_of("23", NO_MODEL), [Gap::PartialDay, Gap::NoCostModel]);
    let cause = "too large".to_owned();
    assert_eq!(gaps_of("24", "too large"), [Gap::NotPriced { cause }]);
}

/// A complete manifest with one pod row in each hour of 1 June.
fn sound_manifest() -> ManifestState {
    let tally = Tally {
        accepted: [1; 24],
        rejected: [0; 24],
    };
    ManifestState {
        counted: vec![FileReceipt {
            name: "pods.csv".to_owned(),
            content: Digest(0),
            report: Some(ReportType::PodUsage),
            problem: None,
            days: [(june(1), tally)].into(),
            undated_rejections: 0,
        }],
        ..ManifestState::default()
    }
}

/// A later manifest wins a tie.
fn gaps_among(manifests: &[&ManifestState]) -> Gaps {
    let numbered = (0..).map(Uuid::from_u128).zip(manifests.iter().copied().cloned());
    let view = View::new(EffectiveUsage::Min, Retention::default(), numbered.collect());
    gaps_in_payloads(&view, DayRange::ALL)
}

#[test]
fn a_flawed_payload_is_a_gap_until_it_is_replaced_or_forgotten() {
    let mut incomplete = sound_manifest();
    incomplete.missing.insert("nodes.csv".to_owned());
    let mut rejected = sound_manifest();
    rejected.counted[0].days.get_mut(&june(1)).unwrap().rejected[7] = 1;
    let mut undated = sound_manifest();
    undated.counted[0].undated_rejections = 1;

    for (mut flawed, gap) in [
        (incomplete, Gap::MissingPart),
        (rejected, Gap::RejectedRows),
        (undated, Gap::RejectedRows),
    ] {
        assert_eq!(gaps_among(&[&flawed]), [on(gap, &[1])].into());
        assert_eq!(gaps_among(&[&flawed, &sound_manifest()]), Gaps::new());
        flawed.is_forgotten = true;
        assert_eq!(gaps_among(&[&flawed]), Gaps::new());
    }
}

#[test]
fn rows_rejected_in_an_hour_that_nobody_supplies_are_a_gap() {
    let mut flawed = sound_manifest();
    let tally = flawed.counted[0].days.get_mut(&june(1)).unwrap();
    tally.accepted = [0; 24];
    tally.rejected[7] = 1;
    assert_eq!(gaps_among(&[&flawed]), [on(Gap::RejectedRows, &[1])].into());
}
