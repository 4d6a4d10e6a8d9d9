//! Usage and cost by project, node, cluster, day or label, added up from the daily summaries.

mod gather;
mod html;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

pub use gather::gather;
pub use html::html;
pub use text::{csv, table};

use crate::base::calendar::Day;
use crate::base::ids::OrgId;
use crate::base::money::Money;
use crate::tables::reports::EffectiveUsage;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GroupBy {
    Project,
    Node,
    Cluster,
    Day,
    Label(String),
}

impl FromStr for GroupBy {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = [Self::Project, Self::Node, Self::Cluster, Self::Day]
            .into_iter()
            .find(|each| each.to_string() == text);
        let label = text
            .strip_prefix("label:")
            .filter(|key| !key.is_empty())
            .map(|key| Self::Label(key.to_owned()));
        plain
            .or(label)
            .ok_or("expected project, node, cluster, day or label:KEY")
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project => f.write_str("project"),
            Self::Node => f.write_str("node"),
            Self::Cluster => f.write_str("cluster"),
            Self::Day => f.write_str("day"),
            Self::Label(key) => write!(f, "label:{key}"),
        }
    }
}

/// Usage and requests are the workloads' own; what they leave of the nodes is `idle`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Figures {
    pub cpu_core_hours: Resource,
    pub memory_gib_hours: Resource,
    pub storage_gib_months: Resource,
    /// By currency, since those are never added together.
    pub costs: BTreeMap<String, Cost>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Resource {
    pub usage: f64,
    pub request: f64,
    /// Usage over request, if anything was requested.
    pub efficiency: Option<f64>,
    pub effective: f64,
    pub idle: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Cost {
    pub before_distribution: Money,
    pub after_distribution: Money,
}

impl Resource {
    fn add(&mut self, other: &Self) {
        self.usage += other.usage;
        self.request += other.request;
        self.effective += other.effective;
        self.idle += other.idle;
        self.efficiency = (self.request > 0.0).then(|| self.usage / self.request);
    }
}

impl Figures {
    fn add(&mut self, other: &Self) {
        self.cpu_core_hours.add(&other.cpu_core_hours);
        self.memory_gib_hours.add(&other.memory_gib_hours);
        self.storage_gib_months.add(&other.storage_gib_months);
        other
            .costs
            .iter()
            .for_each(|(currency, cost)| self.add_cost(currency, *cost));
    }

    fn add_cost(&mut self, currency: &str, cost: Cost) {
        match self.costs.get_mut(currency) {
            Some(sum) => {
                sum.before_distribution += cost.before_distribution;
                sum.after_distribution += cost.after_distribution;
            }
            None => drop(self.costs.insert(currency.to_owned(), cost)),
        }
    }

    fn cost(&self, currency: &str) -> Cost {
        self.costs.get(currency).copied().unwrap_or_default()
    }
}

#[derive(Debug, Serialize)]
pub struct Row {
    /// `None` for what has no such node or label.
    pub group: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub org_id: OrgId,
    pub group_by: String,
    pub from: Option<Day>,
    pub to: Option<Day>,
    pub clusters: BTreeSet<String>,
    pub effective_usage: EffectiveUsage,
    /// What limits the figures: partial days, no cost model and the like.
    pub notes: Vec<String>,
    pub rows: Vec<Row>,
    pub total: Figures,
    #[serde(skip)]
    pub projects_by_day: BTreeMap<Day, BTreeMap<String, Figures>>,
}

impl Row {
    fn name(&self) -> &str {
        self.group.as_deref().unwrap_or("(none)")
    }
}

fn percent(ratio: Option<f64>) -> String {
    ratio.map_or("-".to_owned(), |ratio| format!("{:.0}%", ratio * 100.0))
}
