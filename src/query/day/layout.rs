//! Which keys a day is rolled up to.

use crate::base::calendar::Month;
use crate::base::ids::Digest;
use crate::base::json;
use crate::costing::summary::{Categories, LabelRules};
use crate::lake::OrgSettings;
use crate::lake::owners::Owners;
use crate::query::detail::Subject;
use crate::query::key::{Field, Key};
use crate::query::request::Query;

/// All that a rolled-up day depends on, apart from its files. Queries of one layout share their days.
pub struct Layout {
    /// The keys whose values differ within a summary. The project is always the first, since grants need it.
    pub keys: Vec<Key>,
    /// Set for a breakdown.
    pub subject: Option<Subject>,
    pub label_rules: LabelRules,
    pub categories: Categories,
    /// The namespaces' label that names their teams, if the query needs owners and they have one.
    pub owner_label: Option<String>,
    pub digest: Digest,
}

/// Where a key's value is found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Cluster,
    Day,
    Month,
    /// Among each line's values.
    InLine(usize),
}

impl Layout {
    /// The layouts of all months have the same keys, and differ in the rules that held then.
    pub fn new(query: &Query, settings: &OrgSettings, month: Month, owners: Option<&Owners>) -> Self {
        let mut keys = vec![Key::Project];
        for key in query.keys() {
            if !matches!(key, Key::Project | Key::Cluster | Key::Day | Key::Month) && !key.is_owner() {
                keys.push(key.clone());
            }
        }
        let mut label_rules = settings.labels_in(month).clone();
        if let Some(kept) = &mut label_rules.keys {
            kept.extend(settings.models.iter().flat_map(|dated| dated.model.priced_keys()));
        }
        let categories = settings.categories_in(month).clone();
        let names: Vec<String> = keys.iter().map(Key::to_string).collect();
        let subject = query.detail.as_ref().map(|detail| detail.subject);
        let owner_label = owners.and_then(Owners::label_key).map(str::to_owned);
        let digest = Digest::of(json::to_bytes(&(
            names,
            subject,
            &label_rules,
            &categories,
            &owner_label,
        )));
        Self {
            keys,
            subject,
            label_rules,
            categories,
            owner_label,
            digest,
        }
    }

    /// The position of one of the query's keys.
    pub fn position(&self, key: &Key) -> Position {
        match key {
            Key::Cluster => Position::Cluster,
            Key::Day => Position::Day,
            Key::Month => Position::Month,
            Key::Team => Position::InLine(self.team_index()),
            Key::CostCentre => Position::InLine(self.team_index() + 1),
            _ => {
                let index = self.keys.iter().position(|other| other == key);
                Position::InLine(index.expect("a layout has every key of its query"))
            }
        }
    }

    /// Where a line has its team, once its day is split among the owners.
    pub fn team_index(&self) -> usize {
        self.keys.len()
    }

    pub fn has_labels(&self) -> bool {
        self.keys.iter().any(|key| key.label().is_some())
    }

    pub(super) fn has_workload_labels(&self) -> bool {
        self.keys.iter().any(|key| matches!(key, Key::Label(_)))
    }

    pub(super) fn has_field(&self, field: Field) -> bool {
        self.keys.contains(&Key::Field(field))
    }

    pub(super) fn has_rates(&self) -> bool {
        self.keys.contains(&Key::Rate)
    }

    pub(super) fn has_nodes(&self) -> bool {
        self.keys.contains(&Key::Node)
    }
}
