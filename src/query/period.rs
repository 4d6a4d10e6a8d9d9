//! Adds up one period of a query. Every row passes through here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::buckets::{Buckets, BucketsBuilder};
use super::charts::{ChartBuilder, ChartData};
use super::day::{ClusterOwners, DaySplit, Layout, LineValues, Position, RolledDay, Value};
use super::groups::{Groups, GroupsBuilder};
use super::key::Key;
use super::question::Question;
use super::reader::is_lasting;
use super::request::days_of;
use super::selection::{SelectedLines, Selection, Shape};
use super::survey::Survey;
use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::{ClusterId, Digest};
use crate::costing::summary::Text;
use crate::lake::DayRange;
use crate::lake::read::gaps::{Damage, Footers};

/// Which of a query's periods is meant.
#[derive(Clone, Copy)]
pub enum PeriodKind {
    Asked,
    Compared(Month),
}

/// One cluster's day, by the cluster's index among the survey's sources.
#[derive(Clone, Copy)]
pub struct SourceDay {
    pub source: usize,
    pub day: Day,
}

/// What the caller's rows showed of one source, whatever the query's filters.
#[derive(Default)]
pub struct SourceFindings {
    pub footers: Footers,
    pub has_visible_rows: bool,
    pub days_without_namespace_labels: Vec<Day>,
}

/// What the caller's rows showed of a label key that the query names.
#[derive(Default)]
pub struct LabelFindings {
    pub is_found: bool,
    pub near: BTreeSet<Text>,
}

/// All that a period yields beside its figures.
pub struct Findings {
    pub survey: Arc<Survey>,
    /// In the order of the survey's sources.
    pub sources: Vec<SourceFindings>,
    pub labels: BTreeMap<Key, LabelFindings>,
    /// The teams or cost centres of the caller's rows, for each of the two keys that the query filters by.
    pub owners: BTreeMap<Key, BTreeSet<Text>>,
    /// The clusters that have selected rows.
    pub clusters: BTreeSet<ClusterId>,
    /// The days that have selected rows.
    pub days: BTreeSet<Day>,
    /// The version of the listing under which it would come out the same. `None` if a day could change unseen.
    pub lasts_for: Option<Digest>,
}

impl Findings {
    /// The days that were read of the clusters that have selected rows.
    pub fn received_days(&self) -> BTreeSet<Day> {
        let mut days = BTreeSet::new();
        for (facts, found) in self.survey.sources.iter().zip(&self.sources) {
            if self.clusters.contains(&facts.registered.cluster_id) {
                let read = found.footers.iter().filter(|(_, footer)| footer.is_ok());
                days.extend(read.map(|(&day, _)| day));
            }
        }
        days
    }
}

pub struct Period {
    pub findings: Findings,
    pub groups: Groups,
    /// A breakdown has these in place of groups.
    pub buckets: Buckets,
    pub charts: ChartData,
}

pub struct PeriodBuilder {
    question: Arc<Question>,
    layout: Arc<Layout>,
    kind: PeriodKind,
    findings: Findings,
    /// Those of the source and the month that were added last, since days come in that order.
    owners: Option<((usize, Month), ClusterOwners)>,
    /// That of the day that was added last.
    selection: Option<Selection>,
    /// The day and the month that each day with selected rows counts in.
    times: HashMap<Day, [Value; 2]>,
    groups: GroupsBuilder,
    buckets: Option<BucketsBuilder>,
    charts: Option<ChartBuilder>,
}

impl PeriodBuilder {
    pub fn new(question: Arc<Question>, survey: Arc<Survey>, layout: Arc<Layout>, kind: PeriodKind) -> Self {
        let positions =
            |keys: &[Key]| -> Vec<Position> { keys.iter().map(|key| layout.position(key)).collect() };
        let label_keys = layout.keys.iter().filter(|key| key.label().is_some());
        let owner_keys = question.query.filters.keys().filter(|key| key.is_owner());
        let wants_charts = question.query.wants_charts && matches!(kind, PeriodKind::Asked);
        let buckets = question.query.detail.as_ref().map(|detail| {
            BucketsBuilder::new(
                detail.clone(),
                positions(&question.query.group_by),
                positions(&detail.listed),
            )
        });
        Self {
            buckets,
            owners: None,
            selection: None,
            times: HashMap::default(),
            findings: Findings {
                sources: std::iter::repeat_with(SourceFindings::default)
                    .take(survey.sources.len())
                    .collect(),
                labels: label_keys
                    .map(|key| (key.clone(), LabelFindings::default()))
                    .collect(),
                owners: owner_keys.map(|key| (key.clone(), BTreeSet::new())).collect(),
                clusters: BTreeSet::new(),
                days: BTreeSet::new(),
                lasts_for: survey.listing,
                survey,
            },
            groups: GroupsBuilder::new(positions(&question.query.group_by)),
            charts: wants_charts.then(|| ChartBuilder::new(positions(&question.query.series_keys()))),
            question,
            layout,
            kind,
        }
    }

    /// The days to read. Added in this order, quantities are rounded alike every time.
    pub fn wanted_days(&self) -> Result<Vec<SourceDay>> {
        let question = &self.question;
        let mut wanted = Vec::new();
        for (source, facts) in self.findings.survey.sources.iter().enumerate() {
            if question.needs(&facts.registered.cluster_id) {
                let days = facts.days().filter(|&day| question.query.selects_day(day));
                wanted.extend(days.map(|day| SourceDay { source, day }));
            }
        }
        let days: BTreeSet<Day> = wanted.iter().map(|each| each.day).collect();
        if days.len() > question.limits.days {
            return Err(question.limits.too_many_days());
        }
        Ok(wanted)
    }

    /// Takes what came of reading a day. Damage becomes a gap, and any other error is passed on.
    pub fn add(&mut self, place: SourceDay, read: Result<Option<Arc<RolledDay>>>) -> Result<()> {
        let survey = &self.findings.survey;
        let versions = survey
            .versions
            .of(&survey.sources[place.source].registered.source, place.day);
        if !matches!(&read, Ok(Some(day)) if is_lasting(day, versions)) {
            self.findings.lasts_for = None;
        }
        let found = &mut self.findings.sources[place.source];
        match read {
            Ok(Some(rolled)) => {
                found.footers.insert(place.day, Ok(rolled.footer.clone()));
                if rolled.lacks_namespace_labels {
                    found.days_without_namespace_labels.push(place.day);
                }
                let selection = self.selection_for(place, &rolled);
                self.search_labels(&rolled, &selection);
                self.add_lines(place, &rolled, &selection);
                self.selection = Some(selection);
            }
            Ok(None) => {}
            Err(error) => {
                found.footers.insert(place.day, Err(Damage::of(error)?));
            }
        }
        let bucket_count = self.buckets.as_ref().map_or(0, BucketsBuilder::count);
        if self.groups.group_count() + bucket_count > self.question.limits.groups {
            return Err(self.question.limits.too_many_groups());
        }
        Ok(())
    }

    /// That of the day before if it fits. What a new one shows goes to the findings.
    fn selection_for(&mut self, place: SourceDay, rolled: &RolledDay) -> Selection {
        let shape = Shape {
            source: place.source,
            month: place.day.month(),
            values: rolled.values_digest(),
        };
        if let Some(last) = self.selection.take().filter(|last| last.shape == shape) {
            return last;
        }
        let split = self.split_among_owners(shape, rolled);
        let cluster = &self.findings.survey.sources[place.source].registered.cluster_id;
        let selection = Selection::new(&self.question, &self.layout, cluster, shape, rolled, split);
        if !selection.selected.is_empty() {
            self.findings.clusters.insert(cluster.clone());
        }
        self.findings.sources[place.source].has_visible_rows |= !selection.visible.is_empty();
        self.record_owners(selection.values(rolled), &selection.visible);
        selection
    }

    /// `None` if neither the query nor the grant depends on owners.
    fn split_among_owners(&mut self, shape: Shape, rolled: &RolledDay) -> Option<DaySplit> {
        let survey = &self.findings.survey;
        let wanted = (shape.source, shape.month);
        if self.owners.as_ref().is_none_or(|(known, _)| *known != wanted) {
            let owners = self.question.owners_in(&survey.settings, shape.month)?;
            let cluster = &survey.sources[shape.source].registered.cluster_id;
            self.owners = Some((wanted, ClusterOwners::new(owners, cluster)));
        }
        let (_, owners) = self.owners.as_mut()?;
        Some(owners.split(rolled))
    }

    fn add_lines(&mut self, place: SourceDay, rolled: &RolledDay, selection: &Selection) {
        if selection.selected.is_empty() {
            return;
        }
        if !self.times.contains_key(&place.day) {
            let day = self.shown_day(place.day).to_string();
            let month = self.shown_month(place.day).to_string();
            self.times
                .insert(place.day, [Some(day.into()), Some(month.into())]);
            self.findings.days.insert(place.day);
        }
        let [day, month] = &self.times[&place.day];
        let split = selection
            .split
            .as_ref()
            .and_then(|split| split.figures_of(rolled));
        let selected = SelectedLines {
            selection,
            rolled: split.as_ref().unwrap_or(rolled),
            day,
            month,
        };
        match &mut self.buckets {
            Some(buckets) => buckets.add(place.source, place.day, &selected),
            None => self.groups.add(&selected),
        }
        if let Some(charts) = &mut self.charts {
            charts.add(place.day, &selected);
        }
    }

    /// Records which of the query's labels the visible lines have, and the near ones of the others.
    fn search_labels(&mut self, rolled: &RolledDay, selection: &Selection) {
        let values = selection.values(rolled);
        let lines = &selection.visible;
        for (index, key) in self.layout.keys.iter().enumerate() {
            let Some(label) = self.findings.labels.get_mut(key) else {
                continue;
            };
            if label.is_found || lines.iter().any(|&line| values.of(line)[index].is_some()) {
                label.is_found = true;
                continue;
            }
            for near in &rolled.near_labels {
                let is_visible = || lines.iter().any(|&line| values.project(line) == &*near.project);
                if near.asked == index && !label.near.contains(&near.label) && is_visible() {
                    label.near.insert(near.label.clone());
                }
            }
        }
    }

    fn record_owners(&mut self, values: &LineValues, lines: &[usize]) {
        for (key, seen) in &mut self.findings.owners {
            let Position::InLine(index) = self.layout.position(key) else {
                continue;
            };
            for value in lines.iter().filter_map(|&line| values.of(line)[index].as_ref()) {
                if !seen.contains(value) {
                    seen.insert(value.clone());
                }
            }
        }
    }

    /// The day whose row a day counts in: the nth of a compared month meets the nth of the asked period.
    /// If that period is shorter, it keeps its own date.
    fn shown_day(&self, day: Day) -> Day {
        let asked = self.question.query.period(self.question.today);
        let (PeriodKind::Compared(month), Some(first)) = (self.kind, asked.from) else {
            return day;
        };
        let offset = day.start_millis() - month.first_day().start_millis();
        let counterpart = Day::containing(first.start_millis() + offset);
        if asked.contains(counterpart) {
            counterpart
        } else {
            day
        }
    }

    /// A compared month meets the asked period's first.
    fn shown_month(&self, day: Day) -> Month {
        match (self.kind, self.question.query.period(self.question.today).from) {
            (PeriodKind::Compared(_), Some(first)) => first.month(),
            _ => day.month(),
        }
    }

    pub fn finish(self) -> Period {
        let charts = self.charts.map(|charts| charts.finish(&self.question.query));
        Period {
            findings: self.findings,
            groups: self.groups.finish(),
            buckets: self.buckets.map(BucketsBuilder::finish).unwrap_or_default(),
            charts: charts.unwrap_or_default(),
        }
    }
}

impl PeriodKind {
    pub fn days(self, question: &Question) -> DayRange {
        match self {
            Self::Asked => question.query.period(question.today),
            Self::Compared(month) => days_of(month),
        }
    }
}
