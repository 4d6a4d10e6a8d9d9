//! What a cost model would do to the lake, worked out without storing anything.

use std::collections::{BTreeMap, BTreeSet};

use super::month_totals::SummaryTotals;
use super::pieces::FreshPieces;
use super::summaries::{build_summary, expected_fingerprint};
use super::summary_inputs::{SummaryInputs, attach_bills, bills_of_days, inputs_of_day, usage_of_org};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{OrgId, Source};
use crate::costing::pricing::{Metric, Model, Pricing};
use crate::lake::keys;
use crate::lake::org_settings::{DatedModel, OrgSettings, SettingsChange};
use crate::lake::reader::LakeReader;
use crate::lake::scope::Scope;
use crate::lake::written::Written;
use crate::tables::Footer;

/// A long range is read this many days at a time, which bounds the memory.
const DAYS_AT_ONCE: usize = 32;

pub struct ModelPreview {
    pub before: SummaryTotals,
    pub after: SummaryTotals,
    /// The summaries that would be written. Their sizes are those without a stamp.
    pub written: Vec<Written>,
}

/// Calculates the summaries that setting the model would replace, under the rules that apply when it is set.
pub async fn preview_model(lake: &LakeReader, org: &OrgId, change: &SettingsChange) -> Result<ModelPreview> {
    let settings = settings_with(lake, org, change).await?;
    let scope = change.scope(org).unwrap_or_else(|| Scope::of_org(org));
    let before = SummaryTotals::read(lake, &scope).await?;
    let mut preview = ModelPreview {
        after: before.clone(),
        before,
        written: Vec::new(),
    };
    let mut days = BTreeSet::new();
    for registered in lake.sources.list(&scope).await?.sound {
        days.extend(lake.receipts.days_with_rows(&registered.source).await?);
    }
    days.retain(|&day| scope.days.contains(day));

    for days in Vec::from_iter(days).chunks(DAYS_AT_ONCE) {
        let days = days.iter().copied().collect();
        for inputs in inputs_under(lake, org, &days, &settings).await? {
            let cluster = &inputs.registered.cluster_id;
            let is_in_scope = scope.cluster.as_ref().is_none_or(|only| only == cluster);
            // A model can change the other clusters' shares of a bill.
            if is_in_scope || inputs.billed_day.is_some() {
                preview.summarize_if_stale(lake, &inputs).await?;
            }
        }
    }
    Ok(preview)
}

impl ModelPreview {
    async fn summarize_if_stale(&mut self, lake: &LakeReader, inputs: &SummaryInputs) -> Result<()> {
        let footer = lake.tables.footer(&inputs.key()).await?;
        if footer.as_ref().and_then(Footer::fingerprint) == expected_fingerprint(lake, inputs).await? {
            return Ok(());
        }
        inputs.require_intact(lake, footer.as_ref()).await?;
        if inputs.fingerprint().is_none() {
            self.after.remove(inputs.source(), inputs.day);
            return Ok(());
        }
        let workspace = lake.scratch().workspace()?;
        let file = build_summary(lake, inputs, &FreshPieces::default(), workspace.path()).await?;
        self.written.push(Written {
            key: inputs.key(),
            bytes: std::fs::metadata(&file.path).ok().map(|metadata| metadata.len()),
            pricing: Some(file.pricing),
        });
        self.after.replace(inputs.source(), inputs.day, file.path).await
    }
}

/// The settings as they would be with the model. Fails if they would refuse it.
async fn settings_with(lake: &LakeReader, org: &OrgId, change: &SettingsChange) -> Result<OrgSettings> {
    let mut settings = lake.settings.current(org).await?;
    settings.apply(change);
    settings.check()?;
    Ok(settings)
}

/// The inputs of all of an organisation's clusters, with other settings than the stored ones.
async fn inputs_under(
    lake: &LakeReader,
    org: &OrgId,
    days: &BTreeSet<Day>,
    settings: &OrgSettings,
) -> Result<Vec<SummaryInputs>> {
    let mut usage = usage_of_org(lake, org, days).await?;
    for inputs in &mut usage.inputs {
        inputs.settings = settings.for_month(&inputs.registered.cluster_id, inputs.day.month(), None);
    }
    let mut inputs = usage.inputs.clone();
    attach_bills(org, &bills_of_days(lake, org, days).await?, &usage, &mut inputs);
    Ok(inputs)
}

/// The days with usage that a model prices once the change has set it, which leaves out those of clusters' own models.
pub async fn days_priced_by(
    lake: &LakeReader,
    org: &OrgId,
    change: &SettingsChange,
    dated: &DatedModel,
) -> Result<Vec<(Source, Day)>> {
    let settings = settings_with(lake, org, change).await?;
    let scope = dated.scope(org);
    let mut days = Vec::new();
    for registered in lake.sources.list(&scope).await?.sound {
        for day in lake.receipts.days_with_rows(&registered.source).await? {
            if settings.model_for(Some(&registered.cluster_id), Some(day.month())) == Some(dated) {
                days.push((registered.source.clone(), day));
            }
        }
    }
    Ok(days)
}

/// Names the model's tag rates that match on none of the days. A day that is not among the `written`
/// is priced for this, until every rate has matched. Without days, it names those that never can match.
pub async fn unmatched_tag_rates(
    lake: &LakeReader,
    model: &Model,
    days: &[(Source, Day)],
    written: &[Written],
) -> Result<BTreeSet<String>> {
    if days.is_empty() {
        return Ok(model.tag_rate_names(Metric::is_of_cluster));
    }
    let known: BTreeMap<&str, &Pricing> = written
        .iter()
        .filter_map(|object| Some((object.key.as_str(), object.pricing.as_ref()?)))
        .collect();
    let mut unmatched = model.tag_rate_names(|_| true);
    for (source, day) in days.iter().rev() {
        if unmatched.is_empty() {
            break;
        }
        let pricing = match known.get(keys::summary_object(source, *day).as_str()) {
            Some(&pricing) => pricing.clone(),
            None => price_day(lake, source, *day, model).await?,
        };
        unmatched.retain(|rate| pricing.unmatched_tag_rates.contains(rate));
    }
    Ok(unmatched)
}

async fn price_day(lake: &LakeReader, source: &Source, day: Day, model: &Model) -> Result<Pricing> {
    let inputs = inputs_of_day(lake, source, day, Some(model)).await?;
    if inputs.fingerprint().is_none() {
        return Ok(Pricing {
            unmatched_tag_rates: model.tag_rate_names(|_| true),
            ..Pricing::default()
        });
    }
    let workspace = lake.scratch().workspace()?;
    let file = build_summary(lake, &inputs, &FreshPieces::default(), workspace.path()).await?;
    Ok(file.pricing)
}
