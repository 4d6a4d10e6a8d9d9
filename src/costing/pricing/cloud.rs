//! Gives the shares of a day's cloud bills to the summaries of its clusters.

use std::collections::BTreeMap;

use foldhash::HashMap;
use uuid::Uuid;

use super::Model;
use super::model::DistributionType;
use crate::base::ids::OrgId;
use crate::base::money::Money;
use crate::bills;
use crate::bills::{Account, Direction, Provider, Tags};
use crate::costing::matching::{Markups, Share, Usage};
use crate::costing::summary::{
    Billed, Charge, CloudCost, DataSource, LabelRules, Labels, Line, Summary, Text, Volume,
};

const GIGABYTES_PER_GIBIBYTE: f64 = 1.073_741_824;

/// The rows that a bill can be matched with, before any cost is added.
pub fn usage_of<'a>(summary: &'a Summary, model: Option<&Model>) -> Vec<Usage<'a>> {
    let is_by_memory =
        model.is_some_and(|model| model.distribution.distribution_type == DistributionType::Memory);
    let rows = summary
        .lines
        .iter()
        .enumerate()
        .filter(|(_, line)| line.data_source != DataSource::Gpu);
    let row = |(position, line): (usize, &'a Line)| {
        let volume = |of: fn(&Volume) -> Option<&str>| line.volume.as_ref().and_then(of).unwrap_or_default();
        Usage {
            position: Some(position),
            is_storage: line.data_source == DataSource::Storage,
            is_unallocated: line.machine.is_some(),
            namespace: &line.namespace,
            node: line.node.as_deref().unwrap_or_default(),
            resource_id: line.resource_id.as_deref().unwrap_or_default(),
            claim: volume(|volume| Some(&volume.claim)),
            volume: volume(|volume| Some(&volume.name)),
            storage_class: volume(|volume| Some(&volume.storage_class)),
            csi_handle: volume(|volume| volume.csi_handle.as_deref()),
            labels: line.labels.as_ref().map_or(&[], Labels::pairs),
            effective_hours: if is_by_memory { line.memory() } else { line.cpu() }.effective,
            claim_gib: line.storage().gibibytes,
        }
    };
    rows.map(row).collect()
}

/// The lines that one cluster's summary gains: one charge for each of its shares.
pub fn charged_lines<'a>(
    org: &OrgId,
    summary: &Summary,
    rules: &LabelRules,
    bill: &'a [bills::BillLine],
    markups: &BTreeMap<Account, Markups>,
    shares: impl Iterator<Item = &'a Share<'a>>,
) -> Vec<Line> {
    let (mut lines, mut known) = (Vec::<Line>::new(), HashMap::default());
    let (mut currency, mut sources) = (Text::default(), HashMap::default());
    for share in shares {
        let (billed, to) = (&bill[share.line], &share.to);
        let place = (to.position, to.namespace, to.node, to.volume, &billed.item.tags);
        let line = *known.entry(place).or_insert_with(|| {
            lines.push(line_for(summary, to, labels_for(to, &billed.item.tags, rules)));
            lines.len() - 1
        });
        if *currency != *billed.item.currency {
            currency = billed.item.currency.as_str().into();
        }
        let account = &billed.item.account;
        let source = *sources.entry(account).or_insert_with(|| account.source_uuid(org));
        let markup = markups
            .get(account)
            .map(|markups| markups.of(billed.billing_month));
        let cloud = Some(Box::new(cost_of(
            share,
            billed,
            source,
            markup.unwrap_or_default(),
        )));
        lines[line].charges.reserve_exact(1);
        lines[line].charges.push(Charge {
            currency: currency.clone(),
            cloud,
            ..Charge::default()
        });
    }
    lines
}

/// The line's tags win over the workload's labels. Idle capacity has neither.
fn labels_for(to: &Usage, tags: &Tags, rules: &LabelRules) -> Option<Labels> {
    let kept = tags
        .iter()
        .filter(|(key, _)| rules.keys.as_ref().is_none_or(|keys| keys.contains(key)));
    let kept = kept.map(|(key, value)| (Text::from(&**key), Text::from(&**value)));
    (!to.is_unallocated).then(|| Labels::of(to.labels.iter().cloned().chain(kept)))
}

fn line_for(summary: &Summary, to: &Usage, labels: Option<Labels>) -> Line {
    if let Some(used) = to.position.map(|position| &summary.lines[position]) {
        return Line {
            labels,
            capacity: None,
            machine: None,
            usage: None,
            ..used.clone()
        };
    }
    let text = |text: &str| (!text.is_empty()).then(|| Text::from(text));
    let (claim, storage_class) = (Text::default(), to.storage_class.into());
    Line {
        data_source: if to.is_storage {
            DataSource::Storage
        } else {
            DataSource::Pod
        },
        namespace: to.namespace.into(),
        node: text(to.node),
        resource_id: text(to.resource_id),
        volume: text(to.volume).map(|name| Volume {
            claim,
            name,
            storage_class,
            csi_handle: None,
        }),
        labels,
        ..Line::default()
    }
}

fn cost_of(share: &Share, line: &bills::BillLine, source_uuid: Uuid, markup_percent: Money) -> CloudCost {
    let (item, amounts) = (line.item.clone(), share.amounts);
    let is_gibibytes = item.account.provider == Provider::Gcp && item.unit.to_lowercase().starts_with("gib");
    let gigabytes = amounts.quantity.approximate() * if is_gibibytes { GIGABYTES_PER_GIBIBYTE } else { 1.0 };
    let moved = |way| {
        (share.rule == crate::costing::matching::Rule::Network && item.direction == Some(way))
            .then_some(gigabytes)
    };
    // An amount that is too large for its markup stays too large, and pricing reports the day.
    let markup = amounts
        .amortised
        .percent(markup_percent)
        .unwrap_or(Money::from_units(10i128.pow(Money::PRECISION) * 3));
    CloudCost {
        raw: amounts.net() + markup,
        markup: Money::ZERO,
        gigabytes_in: moved(Direction::In),
        gigabytes_out: moved(Direction::Out),
        billed: Some(Billed {
            item,
            source_uuid,
            month: line.billing_month,
            rule: share.rule,
            amounts,
            markup_percent,
        }),
    }
}
