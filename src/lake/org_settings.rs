//! An organisation's labels, categories, cost models, links and markups, and what a change does to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use serde::Serialize;
use uuid::Uuid;

use super::catalog::{Catalog, FileDetails, FileList, FileUse};
use super::chargeback_rules::ChargebackRules;
use super::owners::Owners;
pub use super::settings_change::{DatedMarkup, DatedModel, SettingsChange, SourceState};
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::ClusterId;
use crate::base::labels::operator_spelling;
use crate::base::text::quoted;
use crate::costing::matching::Link;
use crate::costing::pricing::{Model, PriceList};
use crate::costing::summary::{Categories, LabelRules, VM_LABEL};

/// The month from which a cluster, or with `None` the organisation, has no model of its own.
#[derive(Debug, Clone)]
pub struct ModelEnd {
    pub cluster: Option<ClusterId>,
    pub from: Month,
    /// How many models had been set by then. It ends only those.
    pub models_before: usize,
}

/// The label rules and categories of a run of months.
#[derive(Debug, Clone)]
struct EarlierRules {
    labels: LabelRules,
    categories: Categories,
}

/// What the changes add up to.
#[derive(Debug, Clone, Default)]
pub struct OrgSettings {
    /// The latest rules. `labels_in` gives a month's.
    pub labels: LabelRules,
    /// The latest categories. A category has the same id in all months.
    pub categories: Categories,
    /// What held before each month in which a dated change begins.
    rules_before: BTreeMap<Month, EarlierRules>,
    /// Oldest first.
    pub models: Vec<DatedModel>,
    pub model_ends: Vec<ModelEnd>,
    pub catalog: Catalog,
    chosen_currency: Option<String>,
    /// Oldest first, each with its first month.
    chargeback_rules: Vec<(Option<Month>, ChargebackRules)>,
    /// How many months are to be kept, the current one included. Nothing deletes by itself.
    pub retention_months: Option<u16>,
    source_states: BTreeMap<Uuid, SourceState>,
    /// Oldest first. They come on top of those that a lake of format 1 stored beside its bills.
    pub(super) links: Vec<(ClusterId, Link, Option<Month>)>,
    /// Oldest first, like the links.
    pub(super) markups: Vec<DatedMarkup>,
    /// Oldest first, each with its first month.
    owners: Vec<(Option<Month>, Owners)>,
    /// The number that the log's next entry takes.
    pub(super) next_number: usize,
}

/// All the settings that one cluster's month depends on.
#[derive(Debug, Clone, Serialize)]
pub struct MonthSettings {
    pub labels: LabelRules,
    pub categories: Categories,
    pub model: Option<Model>,
}

impl OrgSettings {
    pub(super) fn apply(&mut self, change: &SettingsChange) {
        match change {
            SettingsChange::Labels { .. }
            | SettingsChange::Mapping { .. }
            | SettingsChange::Category { .. } => {
                self.change_rules(change, None);
            }
            SettingsChange::Dated { from, changes } => {
                let before = EarlierRules {
                    labels: self.labels_in(from.plus(-1)).clone(),
                    categories: self.categories_in(from.plus(-1)).clone(),
                };
                self.rules_before.insert(*from, before);
                for change in changes {
                    self.change_rules(change, Some(*from));
                }
            }
            SettingsChange::CostModel(dated) => {
                let rates = dated.model.rates.iter().cloned().map(Into::into).collect();
                let list = PriceList::of_model(&dated.model, rates, dated.from);
                let details = FileDetails {
                    uuid: None,
                    description: String::new(),
                    lists: vec![FileList { uuid: None, list }],
                };
                self.add_file(&details, dated);
            }
            SettingsChange::CostModelFile {
                details,
                first,
                later,
            } => {
                self.add_file(details, first);
                self.models.extend_from_slice(later);
            }
            SettingsChange::Catalog {
                from,
                edits,
                models,
                ended,
            } => {
                self.catalog.apply(edits);
                for cluster in ended {
                    self.model_ends.push(ModelEnd {
                        cluster: cluster.clone(),
                        from: *from,
                        models_before: self.models.len(),
                    });
                }
                self.models.extend_from_slice(models);
            }
            SettingsChange::Chargeback { from, rules } => self.chargeback_rules.push((*from, rules.clone())),
            SettingsChange::Currency { currency } => self.chosen_currency = Some(currency.clone()),
            SettingsChange::Retention { months } => self.retention_months = Some(*months),
            SettingsChange::SourceState { source, state } => {
                self.source_states.insert(*source, *state);
            }
            SettingsChange::Owners { from, owners } => self.owners.push((*from, owners.clone())),
            SettingsChange::Link { cluster, link, from } => {
                self.links.push((cluster.clone(), link.clone(), *from))
            }
            SettingsChange::Markup(dated) => self.markups.push(dated.clone()),
        }
    }

    fn add_file(&mut self, details: &FileDetails, dated: &DatedModel) {
        let file_use = FileUse {
            cluster: &dated.cluster,
            from: dated.from,
            time: dated.set_at,
        };
        self.catalog.adopt(&dated.model, details, &file_use);
        self.models.push(dated.clone());
    }

    /// Applies a change of labels or categories from a month on, or with `None` to all months.
    fn change_rules(&mut self, change: &SettingsChange, from: Option<Month>) {
        change_rules(&mut self.labels, &mut self.categories, change);
        for (&end, rules) in &mut self.rules_before {
            if Some(end) > from {
                change_rules(&mut rules.labels, &mut rules.categories, change);
                rules.categories.take_ids_of(&self.categories);
            }
        }
    }

    fn earlier_rules(&self, month: Month) -> Option<&EarlierRules> {
        let (_, rules) = self.rules_before.range(month.plus(1)..).next()?;
        Some(rules)
    }

    pub fn labels_in(&self, month: Month) -> &LabelRules {
        self.earlier_rules(month)
            .map_or(&self.labels, |rules| &rules.labels)
    }

    pub fn categories_in(&self, month: Month) -> &Categories {
        self.earlier_rules(month)
            .map_or(&self.categories, |rules| &rules.categories)
    }

    /// The owners that were set last, of those that have begun by that month.
    pub fn owners_in(&self, month: Month) -> &Owners {
        let latest = self.owners.iter().rfind(|(from, _)| *from <= Some(month));
        latest.map_or(Owners::none(), |(_, owners)| owners)
    }

    /// The owners that others would replace from a month on. For all months, the latest.
    pub(super) fn owners_replaced_from(&self, from: Option<Month>) -> &Owners {
        match from {
            Some(month) => self.owners_in(month),
            None => self.owners.last().map_or(Owners::none(), |(_, owners)| owners),
        }
    }

    /// The first month of the owners that were set last, unless they are for all months.
    pub fn last_change_of_owners(&self) -> Option<Month> {
        self.owners.last()?.0
    }

    /// The change that makes these the owners from a month on. `None` if it would repeat the last one.
    pub fn change_of_owners(&self, owners: &Owners, from: Option<Month>) -> Option<SettingsChange> {
        let owners = owners.clone();
        let repeats = self.owners.last() == Some(&(from, owners.clone()));
        (!repeats).then_some(SettingsChange::Owners { from, owners })
    }

    /// The rules that were set last, of those that have begun by that month.
    pub fn chargeback_rules_in(&self, month: Month) -> &ChargebackRules {
        static NONE: LazyLock<ChargebackRules> = LazyLock::new(ChargebackRules::default);
        let begun = self
            .chargeback_rules
            .iter()
            .rfind(|(from, _)| *from <= Some(month));
        begun.map_or(&NONE, |(_, rules)| rules)
    }

    /// The first month of the rules that were set last, unless they are for all months.
    pub fn last_change_of_chargeback_rules(&self) -> Option<Month> {
        self.chargeback_rules.last()?.0
    }

    /// The change that makes these the rules from a month on. `None` if it would repeat the last one.
    pub fn change_of_chargeback_rules(
        &self,
        rules: &ChargebackRules,
        from: Option<Month>,
    ) -> Option<SettingsChange> {
        let rules = rules.clone();
        let repeats = self.chargeback_rules.last() == Some(&(from, rules.clone()));
        (!repeats).then_some(SettingsChange::Chargeback { from, rules })
    }

    /// Whether any source is paused or removed.
    pub fn has_inactive_sources(&self) -> bool {
        self.source_states
            .values()
            .any(|&state| state != SourceState::Active)
    }

    pub fn state_of(&self, source: Uuid) -> SourceState {
        self.source_states.get(&source).copied().unwrap_or_default()
    }

    /// The currencies of the models that price any cluster.
    pub fn currencies_in_use(&self) -> BTreeSet<&str> {
        let in_use = self
            .catalog
            .models
            .values()
            .filter(|model| !model.clusters.is_empty());
        in_use.map(|model| model.terms.currency.as_str()).collect()
    }

    /// The account's currency: the chosen one, unless all prices are in others.
    pub fn currency(&self) -> &str {
        let in_use = self.currencies_in_use();
        let chosen = self.chosen_currency.as_deref().unwrap_or("USD");
        match in_use.first() {
            Some(first) if !in_use.contains(chosen) => first,
            _ => chosen,
        }
    }

    /// The change that makes `edited` the catalog, and prices by it from a month on. `None` if it is already.
    pub fn change_of_catalog(
        &self,
        edited: &Catalog,
        from: Month,
        now: DateTime<Utc>,
    ) -> Option<SettingsChange> {
        if *edited == self.catalog {
            return None;
        }
        let all_models = self.catalog.models.values().chain(edited.models.values());
        let clusters: BTreeSet<&Option<ClusterId>> = all_models.flat_map(|model| &model.clusters).collect();
        let mut models = Vec::new();
        let mut ended = Vec::new();
        for cluster in clusters {
            let periods = edited.periods(cluster.as_ref(), from);
            if periods == self.catalog.periods(cluster.as_ref(), from) {
                continue;
            }
            if periods.is_empty() {
                ended.push(cluster.clone());
            }
            models.extend(periods.into_iter().map(|period| DatedModel {
                cluster: cluster.clone(),
                from: period.from,
                set_at: now,
                model: period.model,
            }));
        }
        Some(SettingsChange::Catalog {
            from,
            edits: self.catalog.edits_to(edited),
            models,
            ended,
        })
    }

    /// The cluster's own latest model for that month, else the organisation's. With no month, for the far future.
    pub fn model_for(&self, cluster: Option<&ClusterId>, month: Option<Month>) -> Option<&DatedModel> {
        let has_begun = |from: Option<Month>| month.is_none() || from <= month;
        let latest_for = |cluster: Option<&ClusterId>| {
            let is_theirs = |dated: &DatedModel| has_begun(dated.from) && dated.cluster.as_ref() == cluster;
            let position = self.models.iter().rposition(is_theirs)?;
            let has_ended = self.model_ends.iter().any(|end| {
                end.cluster.as_ref() == cluster && position < end.models_before && has_begun(Some(end.from))
            });
            (!has_ended).then(|| &self.models[position])
        };
        latest_for(cluster).or_else(|| latest_for(None))
    }

    /// The settings of one cluster's month. A `preview` stands in for its model.
    pub(super) fn for_month(
        &self,
        cluster: &ClusterId,
        month: Month,
        preview: Option<&Model>,
    ) -> MonthSettings {
        let stored = self
            .model_for(Some(cluster), Some(month))
            .map(|dated| &dated.model);
        let model = preview.or(stored).cloned();
        let mut labels = self.labels_in(month).clone();
        if let (Some(keys), Some(model)) = (&mut labels.keys, &model) {
            keys.extend(model.priced_keys());
        }
        MonthSettings {
            labels: labels.with_operator_spellings(),
            categories: self.categories_in(month).clone(),
            model,
        }
    }

    /// Refuses a label key that is renamed and has a second parent, children or a price.
    pub(super) fn check(&self) -> Result<()> {
        for (&end, rules) in &self.rules_before {
            check_mappings(
                &rules.labels,
                self.models.iter().filter(|dated| dated.from < Some(end)),
            )?;
        }
        check_mappings(&self.labels, self.models.iter())
    }
}

fn change_rules(labels: &mut LabelRules, categories: &mut Categories, change: &SettingsChange) {
    match change {
        SettingsChange::Labels { keys } => labels.keys.clone_from(keys),
        SettingsChange::Mapping { parent, children } if children.is_empty() => {
            labels.mappings.remove(parent);
        }
        SettingsChange::Mapping { parent, children } => {
            labels.mappings.insert(parent.clone(), children.clone());
        }
        SettingsChange::Category { name, patterns } => categories.set(name, patterns),
        _ => {}
    }
}

fn check_mappings<'a>(labels: &LabelRules, models: impl Iterator<Item = &'a DatedModel>) -> Result<()> {
    let priced: BTreeSet<String> = models
        .flat_map(|dated| dated.model.priced_keys())
        .flat_map(|key| [operator_spelling(&key), key])
        .collect();
    let mut seen = BTreeSet::new();
    let rules = labels.clone().with_operator_spellings();
    for child in rules.mappings.values().flatten() {
        let cause = if !seen.insert(child) {
            "it would have two parents"
        } else if labels.mappings.contains_key(child) {
            "it is a parent itself"
        } else if priced.contains(child) || child == VM_LABEL {
            "prices depend on it"
        } else {
            continue;
        };
        return Err(Error::rejected(format!(
            "the label key {} cannot be mapped to another: {cause}",
            quoted(child)
        )));
    }
    Ok(())
}
