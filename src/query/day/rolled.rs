//! A rolled-up day, in the compact form that the cache holds.

use std::collections::BTreeMap;

use super::details::DayDetails;
use crate::base::ids::Digest;
use crate::base::json;
use crate::costing::summary::Text;
use crate::lake::read::gaps::SummaryFooter;
use crate::query::figures::{Cost, OfferedHours, Quantities};
use crate::query::priced::PricedSums;

/// A key's value, or `None` for a row that has no such node, category or label.
pub type Value = Option<Text>;

/// A summary with one line for each combination of values. It holds every project, whoever asks.
#[derive(Default)]
pub struct RolledDay {
    pub footer: SummaryFooter,
    pub lines: Vec<RolledLine>,
    /// The sum of all rows in their stored order, which is the same to the last bit for every layout.
    pub total: Quantities,
    /// Whether the layout needs the day's table of namespace labels, and there was none.
    pub lacks_namespace_labels: bool,
    pub values: LineValues,
    /// By line, the value of the label that names its namespace's team. Empty unless the layout has one.
    pub(super) owner_labels: Vec<Value>,
    /// A digest of the values and the owners' labels.
    pub(super) values_digest: Digest,
    pub costs: Vec<LineCost>,
    /// By line. Empty unless the layout has rates.
    pub priced: BTreeMap<usize, PricedSums>,
    /// One for each node if the layout has nodes, and otherwise one for the cluster.
    pub capacities: Vec<OfferedHours>,
    pub near_labels: Vec<NearLabel>,
    pub details: DayDetails,
    /// What the distinct texts take.
    pub(super) text_bytes: usize,
}

/// Each line's values in turn, in the order of the layout's keys.
#[derive(Default)]
pub struct LineValues {
    all: Vec<Value>,
    line_count: usize,
}

pub struct RolledLine {
    pub quantities: Quantities,
    /// An index into the day's capacities.
    pub capacity: usize,
}

pub struct LineCost {
    pub line: usize,
    pub currency: Text,
    pub cost: Cost,
}

/// A label key that a project has, and that is like one of the layout's.
#[derive(Clone)]
pub struct NearLabel {
    /// An index into the layout's keys.
    pub asked: usize,
    pub project: Text,
    pub label: Text,
}

impl LineValues {
    /// Adds a line. All have equally many values.
    pub(super) fn push<'a>(&mut self, values: impl IntoIterator<Item = &'a Value>) {
        self.all.extend(values.into_iter().cloned());
        self.line_count += 1;
    }

    pub fn line_count(&self) -> usize {
        self.line_count
    }

    pub fn of(&self, line: usize) -> &[Value] {
        let width = self.all.len() / self.line_count;
        &self.all[line * width..][..width]
    }

    pub fn project(&self, line: usize) -> &str {
        self.of(line)[0].as_deref().unwrap_or_default()
    }
}

impl RolledDay {
    /// Days of one layout that have the same digest differ in their figures alone.
    pub fn values_digest(&self) -> Digest {
        self.values_digest
    }

    pub(super) fn digest_values(&mut self) {
        let texts = [&self.values.all, &self.owner_labels]
            .map(|values| Vec::from_iter(values.iter().map(Option::as_deref)));
        self.values_digest = Digest::of(json::to_bytes(&texts));
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.lines)
            + size_of_val(&*self.values.all)
            + size_of_val(&*self.owner_labels)
            + size_of_val(&*self.costs)
            + size_of_val(&*self.capacities)
            + size_of_val(&*self.near_labels)
            + self.priced.values().map(PricedSums::bytes).sum::<usize>()
            + self.details.bytes()
            + self.text_bytes
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.lines.shrink_to_fit();
        self.values.all.shrink_to_fit();
        self.costs.shrink_to_fit();
        self.capacities.shrink_to_fit();
        self.near_labels.shrink_to_fit();
    }
}
