//! What limits a report's figures. `render` finds the words.

use std::collections::{BTreeMap, BTreeSet};

use super::key::{Key, NO_VALUE};
use super::near::{is_near, nearest};
use super::period::{Findings, SourceFindings};
use super::question::Question;
use crate::base::calendar::{Day, Month};
use crate::base::ids::ClusterId;
use crate::lake::owners::{Owners, UNASSIGNED};
use crate::lake::read::gaps::{Damage, Gap, Gaps, SourceFacts};
use crate::lake::read::versions::QueriedTable;
use crate::tables::reports::ReportType;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReportNote {
    /// The same thing is the matter with these days of these clusters.
    Gap {
        gap: Gap,
        days: BTreeMap<ClusterId, BTreeSet<Day>>,
    },
    /// Usage is missing from a cluster that shows none of the caller's projects, and so is not named.
    GapElsewhere,
    /// The query names a cluster that the caller has none of.
    UnknownCluster { name: String, near: Vec<String> },
    /// None of the caller's rows in these days has the label.
    UnknownLabel { key: Key, near: Vec<String> },
    /// None of the caller's rows in these days has this team, or this cost centre.
    UnknownOwner {
        key: Key,
        name: String,
        near: Vec<String>,
    },
    /// The query names teams or cost centres, and these months have no owners.
    NoOwners(BTreeSet<Month>),
    /// The owners are not the stored ones.
    OwnersPreview,
    /// The prices are those of a model that is not stored.
    Preview,
    /// The query found no summarised usage.
    NoRows,
    /// The compared month has no summarised usage.
    NothingToCompare(Month),
    /// Overhead was moved to projects whose namespaces lack the label.
    OverheadHasNoLabel,
    /// Only some rows are shown, and the total is that of all.
    Paged { shown: usize, of: usize },
}

type DaysByGap = BTreeMap<Gap, BTreeMap<ClusterId, BTreeSet<Day>>>;

/// The notes on what the lake lacks, for the periods of one query.
pub fn notes_of(question: &Question, periods: &[&Findings]) -> Vec<ReportNote> {
    let mut gaps = DaysByGap::new();
    for findings in periods {
        add_gaps(question, findings, &mut gaps);
        add_unreadable_sources(question, findings, &mut gaps);
    }
    let mut notes = Vec::new();
    for (gap, days) in gaps {
        notes.push(ReportNote::Gap { gap, days });
    }
    if periods
        .iter()
        .any(|findings| has_gap_elsewhere(question, findings))
    {
        notes.push(ReportNote::GapElsewhere);
    }
    notes.extend(unknown_clusters(question, periods));
    notes.extend(unknown_labels(periods));
    notes.extend(unknown_owners(question, periods));
    notes.extend(months_without_owners(question, periods));
    if question.previewed_owners.is_some() {
        notes.push(ReportNote::OwnersPreview);
    }
    if question.preview.is_some() {
        notes.push(ReportNote::Preview);
    }
    notes
}

/// A source with what was read of it.
#[derive(Clone, Copy)]
struct ReadSource<'a> {
    facts: &'a SourceFacts,
    found: &'a SourceFindings,
}

impl ReadSource<'_> {
    fn all_of(findings: &Findings) -> impl Iterator<Item = ReadSource<'_>> {
        let sources = findings.survey.sources.iter().zip(&findings.sources);
        sources.map(|(facts, found)| ReadSource { facts, found })
    }

    fn cluster(&self) -> &ClusterId {
        &self.facts.registered.cluster_id
    }

    fn may_be_named(&self, question: &Question) -> bool {
        self.found.has_visible_rows || question.visibility.reveals(self.cluster())
    }
}

/// Each source's gaps on the days that the query selects. Only these sources say when usage is due.
fn gaps_of(question: &Question, sources: &[ReadSource]) -> Vec<Gaps> {
    let facts: Vec<&SourceFacts> = sources.iter().map(|source| source.facts).collect();
    let last_due_day = SourceFacts::last_due_day(&facts, question.today);
    let mut all = Vec::new();
    for source in sources {
        let mut gaps = source.facts.gaps_until(&source.found.footers, last_due_day);
        if question.preview.is_some() {
            // A preview is made from the lake as it is now, and differs from the stored prices on purpose.
            gaps.remove(&Gap::NotApplied);
        }
        for &day in &source.found.days_without_namespace_labels {
            if source.facts.has_rows_of(day, ReportType::NamespaceLabels) {
                let key = QueriedTable::NamespaceLabels.key(&source.facts.registered.source, day);
                let damage = Damage::missing(key);
                gaps.entry(Gap::DamagedState(damage)).or_default().insert(day);
            }
        }
        gaps.retain(|_, days| {
            let is_undated = days.is_empty();
            days.retain(|&day| question.query.selects_day(day));
            is_undated || !days.is_empty()
        });
        all.push(gaps);
    }
    all
}

fn add_gaps(question: &Question, findings: &Findings, all: &mut DaysByGap) {
    let sources: Vec<ReadSource> = ReadSource::all_of(findings)
        .filter(|source| source.may_be_named(question) && question.query.selects_cluster(source.cluster()))
        .collect();
    for (source, gaps) in sources.iter().zip(gaps_of(question, &sources)) {
        for (gap, days) in gaps {
            let clusters = all.entry(question.visibility.shown_gap(gap)).or_default();
            clusters.entry(source.cluster().clone()).or_default().extend(days);
        }
    }
}

fn add_unreadable_sources(question: &Question, findings: &Findings, all: &mut DaysByGap) {
    let sources = || ReadSource::all_of(findings);
    let is_asked_cluster_known = sources().any(|source| {
        question.query.cluster.as_ref() == Some(source.cluster()) && source.may_be_named(question)
    });
    let readable = sources().map(|source| source.cluster().clone()).collect();
    if is_asked_cluster_known || !question.visibility.reaches_beyond(&readable) {
        return;
    }
    for damage in &findings.survey.unreadable_sources {
        let gap = question
            .visibility
            .shown_gap(Gap::UnreadableSource(damage.clone()));
        all.entry(gap).or_default();
    }
}

/// Whether the caller's projects may have run, unseen, on a cluster that cannot be named.
fn has_gap_elsewhere(question: &Question, findings: &Findings) -> bool {
    let unnamed: Vec<ReadSource> = ReadSource::all_of(findings)
        .filter(|source| question.needs(source.cluster()) && !source.may_be_named(question))
        .collect();
    let gaps = gaps_of(question, &unnamed);
    gaps.iter().flatten().any(|(gap, days)| match gap {
        Gap::NoCostModel | Gap::NotPriced { .. } | Gap::NoBill { .. } => false,
        // The note names no day, so it would tell of today's missing hours on every day.
        Gap::PartialDay | Gap::Stopped => days.iter().any(|&day| day < question.today),
        _ => true,
    })
}

fn unknown_clusters(question: &Question, periods: &[&Findings]) -> Vec<ReportNote> {
    let mut aliases = BTreeMap::new();
    for source in periods.iter().flat_map(|findings| ReadSource::all_of(findings)) {
        if source.may_be_named(question) {
            aliases.insert(
                source.cluster().to_string(),
                source.facts.registered.alias_or_id(),
            );
        }
    }
    let mut notes = Vec::new();
    for name in question.query.named_clusters() {
        if aliases.contains_key(&name) {
            continue;
        }
        let near = aliases
            .iter()
            .filter(|(id, alias)| is_near(&name, id) || is_near(&name, alias))
            .map(|(id, _)| id.clone());
        let near = nearest(&name, near);
        notes.push(ReportNote::UnknownCluster { name, near });
    }
    notes
}

fn unknown_labels(periods: &[&Findings]) -> Vec<ReportNote> {
    let mut sources = periods.iter().flat_map(|findings| &findings.sources);
    if !sources.any(|source| source.has_visible_rows) {
        return Vec::new();
    }
    let mut notes = Vec::new();
    for key in periods[0].labels.keys() {
        let searches = || periods.iter().filter_map(|findings| findings.labels.get(key));
        if searches().any(|search| search.is_found) {
            continue;
        }
        let near: BTreeSet<String> = searches()
            .flat_map(|search| &search.near)
            .map(ToString::to_string)
            .collect();
        notes.push(ReportNote::UnknownLabel {
            key: key.clone(),
            near: nearest(key.label().unwrap_or_default(), near),
        });
    }
    notes
}

fn unknown_owners(question: &Question, periods: &[&Findings]) -> Vec<ReportNote> {
    let mut sources = periods.iter().flat_map(|findings| &findings.sources);
    if !sources.any(|source| source.has_visible_rows) {
        return Vec::new();
    }
    let mut notes = Vec::new();
    for key in periods[0].owners.keys() {
        let seen = || periods.iter().flat_map(|findings| &findings.owners[key]);
        for name in question.query.named_values(key) {
            if [UNASSIGNED, NO_VALUE].contains(&name) || seen().any(|known| **known == *name) {
                continue;
            }
            let near = seen().filter(|known| is_near(name, known));
            let near: BTreeSet<String> = near.map(ToString::to_string).collect();
            notes.push(ReportNote::UnknownOwner {
                key: key.clone(),
                name: name.to_owned(),
                near: nearest(name, near),
            });
        }
    }
    notes
}

fn months_without_owners(question: &Question, periods: &[&Findings]) -> Option<ReportNote> {
    if !question.query.names_owners() {
        return None;
    }
    let mut months = BTreeSet::new();
    for findings in periods {
        for month in findings.days.iter().map(|day| day.month()) {
            if question.owners_in(&findings.survey.settings, month) == Some(Owners::none()) {
                months.insert(month);
            }
        }
    }
    (!months.is_empty()).then_some(ReportNote::NoOwners(months))
}
