//! An organisation's labels, categories and cost models.
//!
//! Each change is an object of its own and none is ever overwritten, so two commands cannot undo each
//! other and earlier models stay on record.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::pending::Work;
use super::{Lake, Selection, Written, concurrently, keys};
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest, OrgId};
use crate::base::json;
use crate::base::text::quoted;
use crate::base::threads::locked;
use crate::costing::pricing::Model;
use crate::costing::summary::{Categories, LabelRules, VM_LABEL};
use crate::lake::store::Body;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    /// `None` keeps every key.
    Labels {
        keys: Option<BTreeSet<String>>,
    },
    Mapping {
        parent: String,
        children: Vec<String>,
    },
    Category {
        name: String,
        patterns: Vec<String>,
    },
    CostModel(DatedModel),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatedModel {
    /// `None` for every cluster without a model of its own.
    pub cluster: Option<ClusterId>,
    /// `None` for all months.
    pub from: Option<Month>,
    pub set_at: DateTime<Utc>,
    pub model: Model,
}

/// What the changes add up to.
#[derive(Debug, Clone, Default)]
pub struct OrgSettings {
    pub labels: LabelRules,
    pub categories: Categories,
    /// Oldest first.
    pub models: Vec<DatedModel>,
}

/// All the settings that one cluster's month depends on.
#[derive(Debug, Clone, Serialize)]
pub struct MonthSettings {
    pub labels: LabelRules,
    pub categories: Categories,
    pub model: Option<Model>,
}

impl OrgSettings {
    fn apply(&mut self, change: &Change) {
        match change {
            Change::Labels { keys } => self.labels.keys.clone_from(keys),
            Change::Mapping { parent, children } if children.is_empty() => {
                drop(self.labels.mappings.remove(parent))
            }
            Change::Mapping { parent, children } => {
                drop(self.labels.mappings.insert(parent.clone(), children.clone()))
            }
            Change::Category { name, patterns } => self.categories.set(name, patterns),
            Change::CostModel(dated) => self.models.push(dated.clone()),
        }
    }

    /// The cluster's own latest model for that month, else the organisation's. With no month, for the far future.
    pub fn model_for(&self, cluster: Option<&ClusterId>, month: Option<Month>) -> Option<&DatedModel> {
        let applies = |dated: &&DatedModel| month.is_none() || dated.from <= month;
        let latest = |cluster| {
            self.models
                .iter()
                .filter(applies)
                .rfind(|dated| dated.cluster.as_ref() == cluster)
        };
        latest(cluster).or_else(|| latest(None))
    }

    pub fn for_month(&self, cluster: &ClusterId, month: Month, preview: Option<&Model>) -> MonthSettings {
        let model = preview
            .or(self
                .model_for(Some(cluster), Some(month))
                .map(|dated| &dated.model))
            .cloned();
        let mut labels = self.labels.clone();
        if let (Some(keys), Some(model)) = (&mut labels.keys, &model) {
            keys.extend(model.priced_keys());
        }
        MonthSettings {
            labels,
            categories: self.categories.clone(),
            model,
        }
    }

    /// A key that is renamed can have no second parent, no children and no price.
    fn check(&self) -> Result<()> {
        let priced: BTreeSet<String> = self
            .models
            .iter()
            .flat_map(|dated| dated.model.priced_keys())
            .collect();
        let mut seen = BTreeSet::new();
        for child in self.labels.mappings.values().flatten() {
            let cause = if !seen.insert(child) {
                "it would have two parents"
            } else if self.labels.mappings.contains_key(child) {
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
}

impl Lake {
    pub async fn org_settings(&self, org: &OrgId) -> Result<OrgSettings> {
        Ok(self.read_changes(org).await?.0)
    }

    /// Records the change, and then summarises again whatever it affects.
    pub async fn change_settings(&self, org: &OrgId, change: Change) -> Result<Vec<Written>> {
        let (mut settings, count) = self.read_changes(org).await?;
        settings.apply(&change);
        settings.check()?;
        let mut selection = Selection {
            org_id: Some(org.clone()),
            ..Selection::default()
        };
        if let Change::CostModel(dated) = &change {
            (selection.cluster, selection.from) = (dated.cluster.clone(), dated.from.map(Month::first_day));
        }
        let bytes = json::to_bytes(&change);
        let key = format!(
            "{}{count:08}.{}.json",
            keys::org_settings(org),
            Digest::of(&bytes)
        );
        self.decide(
            Work::Selection(selection),
            self.store.put(&key, Body::Bytes(bytes.into())),
            false,
        )
        .await
    }

    async fn read_changes(&self, org: &OrgId) -> Result<(OrgSettings, usize)> {
        let keys = self.store.list(&keys::org_settings(org)).await?;
        let mut settings = OrgSettings::default();
        concurrently(keys.iter().map(|key| self.read_change(key)))
            .await?
            .iter()
            .for_each(|change| settings.apply(change));
        Ok((settings, keys.len()))
    }

    async fn read_change(&self, key: &str) -> Result<Arc<Change>> {
        if let Some(change) = locked(&self.changes).get(key) {
            return Ok(change.clone());
        }
        let change = Arc::new(
            self.get_json(key)
                .await?
                .ok_or_else(|| Error::damaged(key, "it is listed but cannot be read"))?,
        );
        Ok(locked(&self.changes)
            .entry(key.to_owned())
            .or_insert(change)
            .clone())
    }
}
