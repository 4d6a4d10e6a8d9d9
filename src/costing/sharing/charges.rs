//! Turns one cluster's shares of the bills into lines of its summary.

use std::collections::BTreeMap;

use foldhash::HashMap;
use uuid::Uuid;

use crate::base::ids::OrgId;
use crate::base::money::Money;
use crate::bills::{Account, BillLine, Direction, Item, Provider, Tags};
use crate::costing::matching::{BillShare, Markups, MatchRow, as_label_key, means_key};
use crate::costing::summary::{
    BillOrigin, ChargeKind, CloudCost, DataSource, DaySummary, LabelRules, Labels, LineCharge, MatchRule,
    PersistentVolume, SummaryLine, Text,
};

const GIGABYTES_PER_GIBIBYTE: f64 = 1.073_741_824;

/// The lines that a summary gains, with one charge for each share.
pub struct CloudLines<'a> {
    org: &'a OrgId,
    markups: &'a BTreeMap<Account, Markups>,
    summary: &'a DaySummary,
    label_rules: &'a LabelRules,
    lines: Vec<SummaryLine>,
    positions: HashMap<CloudLineKey<'a>, usize>,
    // Both are the same for most shares, and would cost a hash or an allocation for each.
    source_uuids: HashMap<&'a Account, Uuid>,
    last_currency: Text,
}

/// What the shares on one line have in common.
#[derive(PartialEq, Eq, Hash)]
struct CloudLineKey<'a> {
    usage_line: Option<usize>,
    namespace: &'a str,
    node: &'a str,
    resource_id: &'a str,
    volume: &'a str,
    tags: &'a Tags,
}

impl<'a> CloudLines<'a> {
    pub fn new(
        org: &'a OrgId,
        markups: &'a BTreeMap<Account, Markups>,
        summary: &'a DaySummary,
        label_rules: &'a LabelRules,
    ) -> Self {
        Self {
            org,
            markups,
            summary,
            label_rules,
            lines: Vec::new(),
            positions: HashMap::default(),
            source_uuids: HashMap::default(),
            last_currency: Text::default(),
        }
    }

    pub fn add(&mut self, share: &BillShare<'a>, billed: &'a BillLine) {
        if *self.last_currency != *billed.item.currency {
            self.last_currency = billed.item.currency.as_str().into();
        }
        let cost = cost_of(self.origin_of(share, billed));
        let position = self.position_for(&share.to, &billed.item);
        let charges = &mut self.lines[position].charges;
        // Most lines get one charge, and a vector would make room for four.
        charges.reserve_exact(1);
        charges.push(LineCharge {
            currency: self.last_currency.clone(),
            kind: ChargeKind::Cloud(Box::new(cost)),
        });
    }

    pub fn finish(self) -> Vec<SummaryLine> {
        self.lines
    }

    fn origin_of(&mut self, share: &BillShare, billed: &'a BillLine) -> BillOrigin {
        let account = &billed.item.account;
        let source_uuid = *self
            .source_uuids
            .entry(account)
            .or_insert_with(|| account.source_uuid(self.org));
        let markups = self.markups.get(account);
        BillOrigin {
            item: billed.item.clone(),
            source_uuid,
            month: billed.billing_month,
            rule: share.rule,
            amounts: share.amounts,
            markup_percent: markups.map_or(Money::ZERO, |markups| markups.of(billed.billing_month)),
        }
    }

    /// The position of the line for a row and a bill's tags, which is added if it is new.
    fn position_for(&mut self, row: &MatchRow<'a>, item: &'a Item) -> usize {
        let key = CloudLineKey {
            usage_line: row.position,
            namespace: row.namespace,
            node: row.node,
            resource_id: row.resource_id,
            volume: row.volume,
            tags: &item.tags,
        };
        *self.positions.entry(key).or_insert_with(|| {
            let mut line = match row.position {
                Some(position) => without_usage(&self.summary.lines[position]),
                None => overhead_line(row),
            };
            if row.is_of_one_instance {
                line.resource_id = Some(row.resource_id.into());
            }
            line.labels = labels_for(row, item, self.label_rules);
            self.lines.push(line);
            self.lines.len() - 1
        })
    }
}

fn without_usage(line: &SummaryLine) -> SummaryLine {
    SummaryLine {
        capacity: None,
        machine: None,
        usage: None,
        instances: Vec::new(),
        ..line.clone()
    }
}

fn overhead_line(row: &MatchRow) -> SummaryLine {
    let unless_empty = |text: &str| (!text.is_empty()).then(|| Text::from(text));
    let volume = unless_empty(row.volume).map(|name| PersistentVolume {
        claim: Text::default(),
        name,
        storage_class: row.storage_class.into(),
        csi_handle: None,
    });
    SummaryLine {
        data_source: if row.is_storage {
            DataSource::Storage
        } else {
            DataSource::Pod
        },
        namespace: row.namespace.into(),
        node: unless_empty(row.node),
        resource_id: unless_empty(row.resource_id),
        volume: volume.map(Box::new),
        ..SummaryLine::default()
    }
}

/// The workload's labels with the bill's kept tags over them. Idle capacity has neither.
fn labels_for(row: &MatchRow, item: &Item, rules: &LabelRules) -> Option<Labels> {
    if row.is_unallocated {
        return None;
    }
    let mut pairs = row.labels.to_vec();
    for (tag_key, value) in &item.tags {
        if let Some(key) = key_for_tag(item.account.provider, tag_key, row, rules) {
            pairs.push((key, value.as_str().into()));
        }
    }
    Some(Labels::of(pairs))
}

/// The label key under which a tag is kept: one that the workload has or the user keeps, or else the one that
/// the operator would report. One key then finds a team's pods and its databases.
fn key_for_tag(provider: Provider, tag_key: &str, row: &MatchRow, rules: &LabelRules) -> Option<Text> {
    if let Some((own, _)) = row
        .labels
        .iter()
        .find(|(own, _)| means_key(provider, tag_key, own))
    {
        return rules.keeps(own).then(|| own.clone());
    }
    let reported = as_label_key(tag_key);
    if rules.keeps(&reported) {
        return Some(reported.into());
    }
    let mut kept_keys = rules.keys.iter().flatten();
    let kept = kept_keys.find(|kept| means_key(provider, tag_key, kept))?;
    Some(kept.as_str().into())
}

fn cost_of(origin: BillOrigin) -> CloudCost {
    CloudCost {
        // Pricing reports a day on which this is too large, and the share then has the cost that was billed.
        raw: origin
            .marked_up()
            .or(origin.amounts.net().checked())
            .unwrap_or(origin.amounts.amortised),
        markup: Money::ZERO,
        gigabytes_in: gigabytes_moved(&origin, Direction::In),
        gigabytes_out: gigabytes_moved(&origin, Direction::Out),
        origin,
    }
}

/// The size of a node's data transfer, if the share is one in that direction.
fn gigabytes_moved(origin: &BillOrigin, direction: Direction) -> Option<f64> {
    if origin.rule != MatchRule::Network || origin.item.direction != Some(direction) {
        return None;
    }
    let quantity = origin.amounts.quantity.approximate();
    if is_in_gibibytes(&origin.item) {
        Some(quantity * GIGABYTES_PER_GIBIBYTE)
    } else {
        Some(quantity)
    }
}

fn is_in_gibibytes(item: &Item) -> bool {
    item.account.provider == Provider::Gcp && item.unit.to_lowercase().starts_with("gib")
}
