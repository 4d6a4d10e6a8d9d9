//! The daily summary, settled like the other tables: work it out, write it, look again.
//!
//! It is built from the chosen pieces and not from the hourly tables. Pieces never change, so the
//! fingerprint covers exactly what was read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;

use super::bills::CloudDay;
use super::choice::{Choice, View};
use super::pricing::{MonthSettings, OrgSettings};
use super::settle::{Fresh, Settling, Written, check_rows, every_report_of, or_damage};
use super::{Lake, Registered, concurrently, keys};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::json;
use crate::base::threads::blocking;
use crate::costing::pricing;
use crate::costing::pricing::{Model, Pricing};
use crate::costing::summary::{DaySummary, Owner, SummaryBuilder, record_batches};
use crate::tables;
use crate::tables::reports::EffectiveUsage;
use crate::tables::summary as table;
use crate::tables::{FINGERPRINT_KEY, Footer, RULE_KEY};

/// Raise this when the same rows and settings should give another summary.
const CALCULATION_VERSION: u32 = 1;

use crate::tables::summary::{DISTRIBUTION_KEY, HOURS_KEY, NO_MODEL, PRICED, PRICING_KEY};

/// A copy of the summaries somewhere else, brought up to date after them.
#[async_trait]
pub trait SummarySink: Send + Sync {
    async fn update(&self, lake: &Lake, registered: &Registered, days: &[Day]) -> Result<()>;
    /// The days that it holds, which the lake may no longer have.
    async fn days(&self, source: &Source) -> Result<Vec<Day>>;
}

/// All that one day's summary depends on.
#[derive(Clone, Serialize)]
pub(super) struct Inputs {
    version: u32,
    pub registered: Registered,
    pub day: Day,
    rule: EffectiveUsage,
    pub settings: MonthSettings,
    fingerprints: [Option<Digest>; 6],
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "CloudDay::stamp")]
    pub cloud: Option<Arc<CloudDay>>,
    /// In the builder's order.
    #[serde(skip)]
    choices: [Choice; 6],
}

impl Inputs {
    pub fn new(
        registered: &Registered,
        day: Day,
        view: &View,
        settings: &OrgSettings,
        preview: Option<&Model>,
    ) -> Self {
        let choices = SummaryBuilder::ORDER.map(|report| view.choose((day, report)));
        Self {
            version: CALCULATION_VERSION,
            registered: registered.clone(),
            day,
            rule: view.policy.rule,
            settings: settings.for_month(&registered.cluster_id, day.month(), preview),
            fingerprints: choices.each_ref().map(Choice::fingerprint),
            cloud: None,
            choices,
        }
    }

    /// `None` when the day has no rows, and so no summary.
    pub fn fingerprint(&self) -> Option<Digest> {
        self.fingerprints
            .iter()
            .any(Option::is_some)
            .then(|| Digest::of(json::to_bytes(self)))
    }

    pub fn key(&self) -> String {
        keys::table_object(&self.registered.source, table::NAME, self.day)
    }
}

impl Lake {
    pub(super) async fn settle_summaries(
        &self,
        settling: &Settling<'_>,
        days: BTreeSet<Day>,
    ) -> Result<Vec<Written>> {
        if days.is_empty() {
            return Ok(Vec::new());
        }
        let mut applied: BTreeMap<Day, (Option<Digest>, Option<Error>)> = BTreeMap::new();
        let mut written = Vec::new();
        let registered = loop {
            let (registered, inputs) = self.look_for_summaries(settling.source, &days, None).await?;
            if inputs.iter().any(|inputs| inputs.cloud.is_some()) {
                written.extend(self.settle_with_neighbours(settling, &days).await?);
                return Ok(written);
            }
            let is_new = |inputs: &&Inputs| {
                applied
                    .get(&inputs.day)
                    .is_none_or(|(old, _)| *old != inputs.fingerprint())
            };
            let changed: Vec<&Inputs> = inputs.iter().filter(is_new).collect();
            if changed.is_empty() {
                break registered;
            }
            let results = concurrently(
                changed
                    .iter()
                    .map(|inputs| or_damage(self.apply_summary(settling, inputs))),
            )
            .await?;
            for (inputs, (objects, damage)) in changed.into_iter().zip(results) {
                written.extend(objects);
                applied.insert(inputs.day, (inputs.fingerprint(), damage));
            }
        };
        if let Some(damage) = applied.into_values().find_map(|(_, damage)| damage) {
            return Err(damage);
        }
        if let Some(mirror) = &self.mirror {
            mirror.update(self, &registered, &Vec::from_iter(days)).await?;
        }
        Ok(written)
    }

    pub(super) async fn look_for_summaries(
        &self,
        source: &Source,
        days: &BTreeSet<Day>,
        preview: Option<&Model>,
    ) -> Result<(Registered, Vec<Inputs>)> {
        let ((registered, mut inputs), bills) = futures::try_join!(
            self.look_at_usage(source, days, preview),
            self.bills_of_days(&source.org_id, days)
        )?;
        self.look_at_neighbours(&bills, &mut inputs)
            .await
            .map(|()| (registered, inputs))
    }

    /// The inputs as they would be without any bill.
    pub(super) async fn look_at_usage(
        &self,
        source: &Source,
        days: &BTreeSet<Day>,
        preview: Option<&Model>,
    ) -> Result<(Registered, Vec<Inputs>)> {
        let (key, slots) = (keys::source(source), every_report_of(days.iter().copied()));
        let (registered, (view, _), settings) = futures::try_join!(
            self.get_json::<Registered>(&key),
            self.look(source, &slots, None),
            self.org_settings(&source.org_id)
        )?;
        let registered = registered.ok_or_else(|| Error::damaged(&key, "it is missing"))?;
        let inputs = days
            .iter()
            .map(|&day| Inputs::new(&registered, day, &view, &settings, preview))
            .collect();
        Ok((registered, inputs))
    }

    pub(super) async fn apply_summary(
        &self,
        settling: &Settling<'_>,
        inputs: &Inputs,
    ) -> Result<Vec<Written>> {
        let (key, wanted) = (inputs.key(), inputs.fingerprint());
        if self.read_footer(&key).await? == wanted.map(Footer::Stamped)
            && !(settling.rewrites_all && wanted.is_some())
        {
            return Ok(Vec::new());
        }
        if wanted.is_none() {
            return Ok(vec![self.switch(settling.pending, key, None).await?]);
        }
        let workspace = self.scratch.workspace()?;
        let (file, pricing) = {
            let _turn = settling.merging.lock().await;
            self.build_summary(inputs, &settling.fresh, workspace.path())
                .await?
        };
        Ok(vec![Written {
            pricing: Some(pricing),
            ..self.switch(settling.pending, key, Some(&file)).await?
        }])
    }

    /// Writes the summary's file in `folder`.
    pub(super) async fn build_summary(
        &self,
        inputs: &Inputs,
        fresh: &Fresh,
        folder: &Path,
    ) -> Result<(PathBuf, Pricing)> {
        let (mut summary, nodes) = match &inputs.cloud {
            Some(cloud) => {
                self.summarize_with_bills(&inputs.registered.source, cloud, fresh)
                    .await?
            }
            None => (
                self.summarize_usage(inputs, fresh, folder).await?,
                Default::default(),
            ),
        };
        let (inputs, path) = (inputs.clone(), folder.join("summary"));
        blocking(move || {
            let pricing = Pricing {
                nodes,
                ..pricing::price(&mut summary, inputs.settings.model.as_ref())
            };
            write_summary(&path, &inputs, &summary, &pricing).map(|()| (path, pricing))
        })
        .await
    }

    /// The day's usage, before any cost.
    pub(super) async fn summarize_usage(
        &self,
        inputs: &Inputs,
        fresh: &Fresh,
        folder: &Path,
    ) -> Result<DaySummary> {
        let source = &inputs.registered.source;
        let pieces = concurrently(
            inputs
                .choices
                .iter()
                .map(|choice| self.fetch_pieces(source, choice, fresh, folder)),
        )
        .await?;
        let inputs = inputs.clone();
        blocking(move || {
            let mut builder = SummaryBuilder::new(inputs.rule, &inputs.settings.labels);
            for ((report, pieces), choice) in
                SummaryBuilder::ORDER.into_iter().zip(pieces).zip(&inputs.choices)
            {
                let rows = tables::hourly::read_ahead(&pieces, report, |batch| {
                    builder.add(report, &batch);
                    Ok(())
                })?;
                check_rows(&inputs.registered.source, choice, rows)?;
            }
            Ok(builder.finish(inputs.day, &inputs.settings.categories))
        })
        .await
    }

    /// The days that have a summary.
    pub async fn summarized_days(&self, source: &Source) -> Result<BTreeSet<Day>> {
        let keys = self
            .store
            .list(&keys::table_of_source(source, table::NAME))
            .await?;
        Ok(keys
            .iter()
            .filter_map(|key| keys::day_of_table_object(source, table::NAME, key))
            .collect())
    }

    /// The days that have rows, summarised or not.
    pub async fn days_with_rows(&self, source: &Source) -> Result<BTreeSet<Day>> {
        Ok(self
            .store
            .list(&keys::pieces(source))
            .await?
            .iter()
            .filter_map(|key| Some(keys::Piece::parse(key)?.day))
            .collect())
    }

    pub async fn summary_fingerprint(&self, source: &Source, day: Day) -> Result<Option<Digest>> {
        let key = keys::table_object(source, table::NAME, day);
        match self.read_footer(&key).await? {
            None => Ok(None),
            Some(Footer::Stamped(fingerprint)) => Ok(Some(fingerprint)),
            Some(_) => Err(Error::damaged(
                &key,
                "it is unreadable; `ocp-usage summarize` writes it again",
            )),
        }
    }

    /// The day's summary as a file in `folder`: the stored one, or one priced by `preview` and not stored.
    pub async fn fetch_summary(
        &self,
        source: &Source,
        day: Day,
        preview: Option<&Model>,
        folder: &Path,
    ) -> Result<Option<PathBuf>> {
        if preview.is_none() {
            let path = folder.join("summary");
            return Ok(self
                .store
                .fetch(&keys::table_object(source, table::NAME, day), &path)
                .await?
                .then_some(path));
        }
        match self
            .look_for_summaries(source, &[day].into(), preview)
            .await?
            .1
            .pop()
            .filter(|inputs| inputs.fingerprint().is_some())
        {
            Some(inputs) => Ok(Some(
                self.build_summary(&inputs, &Fresh::default(), folder).await?.0,
            )),
            None => Ok(None),
        }
    }
}

fn write_summary(path: &Path, inputs: &Inputs, summary: &DaySummary, pricing: &Pricing) -> Result<()> {
    let cluster_id = inputs.registered.cluster_id.to_string();
    let cluster_alias = inputs
        .registered
        .alias
        .clone()
        .unwrap_or_else(|| cluster_id.clone());
    let owner = Owner {
        source_uuid: inputs.registered.source.source_uuid.to_string(),
        cluster_alias,
        cluster_id,
    };
    let footer = vec![
        (RULE_KEY, inputs.rule.to_string()),
        (
            FINGERPRINT_KEY,
            inputs.fingerprint().unwrap_or_default().to_string(),
        ),
        (
            DISTRIBUTION_KEY,
            json::name_of(
                &inputs
                    .settings
                    .model
                    .as_ref()
                    .map(|model| model.distribution.distribution_type)
                    .unwrap_or_default(),
            ),
        ),
        (HOURS_KEY, summary.hours.count().to_string()),
        (
            PRICING_KEY,
            pricing
                .error
                .clone()
                .unwrap_or_else(|| if pricing.has_model { PRICED } else { NO_MODEL }.to_owned()),
        ),
    ];
    let mut writer = tables::TableWriter::create(path, table::schema(), footer)?;
    for batch in record_batches(&owner, summary) {
        writer.write(&batch)?;
    }
    writer.close()
}

/// Pricing errors, and the tag rates that matched on none of the days that were written.
/// While a split payload is not whole, a rate may just be waiting for its report.
pub fn pricing_warnings(written: &[Written], is_whole: bool) -> Vec<String> {
    let priced = || {
        written.iter().filter_map(|object| {
            Some((
                &object.key,
                object.pricing.as_ref().filter(|pricing| pricing.has_model)?,
            ))
        })
    };
    let errors = priced()
        .filter_map(|(key, pricing)| Some(format!("{key} has no costs: {}", pricing.error.as_ref()?)));
    let unmatched = priced()
        .map(|(_, pricing)| pricing.unmatched_tag_rates.clone())
        .reduce(|all, day| &all & &day);
    errors
        .chain(
            unmatched
                .filter(|_| is_whole)
                .into_iter()
                .flatten()
                .map(|rate| format!("the tag rate for {rate} matches nothing")),
        )
        .collect()
}
