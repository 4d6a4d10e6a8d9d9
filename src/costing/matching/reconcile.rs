//! Where a bill went: to which cluster, or nowhere. Amounts are net, before any markup.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{ClusterDay, Link, Matching, NodeCount};
use crate::base::calendar::{Day, Month};
use crate::base::money::Money;
use crate::bills::{Account, Amounts, BillLine};

#[derive(Debug, Default)]
pub struct Reconciliation {
    bills: BTreeMap<(Account, Month, String), Tally>,
    unbilled: BTreeMap<(String, String, String), Vec<Day>>,
    node_days: BTreeMap<String, NodeCount>,
}

#[derive(Debug, Default)]
struct Tally {
    total: Amounts,
    clusters: BTreeMap<String, ClusterPart>,
    unmatched: BTreeMap<(String, String, String), Money>,
}

#[derive(Debug, Serialize)]
pub struct Reconciled {
    pub bills: Vec<Balance>,
    /// For each cluster that runs on an account, the part of its node-days that have a line.
    pub node_matching_rates: BTreeMap<String, f64>,
    pub nodes_without_a_line: Vec<UnbilledNode>,
}

/// One account's billing month in one currency.
#[derive(Debug, Serialize)]
pub struct Balance {
    pub account: Account,
    pub month: Month,
    pub currency: String,
    pub unblended: Money,
    pub amortised: Money,
    pub credit: Money,
    /// Amortised cost plus credits, which is also `matched` plus `unmatched`.
    pub total: Money,
    pub matched: Money,
    pub unmatched: Money,
    /// `None` for a bill of nothing.
    pub matching_rate: Option<f64>,
    pub clusters: BTreeMap<String, ClusterPart>,
    /// The costliest first.
    pub unmatched_resources: Vec<Unmatched>,
}

#[derive(Debug, Default, Serialize)]
pub struct ClusterPart {
    pub link_is_stated: bool,
    pub cost: Money,
    pub by_rule: BTreeMap<&'static str, Money>,
}

#[derive(Debug, Serialize)]
pub struct Unmatched {
    pub service: String,
    pub resource_id: String,
    pub resource_name: String,
    pub cost: Money,
}

#[derive(Debug, Serialize)]
pub struct UnbilledNode {
    pub cluster_id: String,
    /// Compared with the resource names of Azure and GCP.
    pub node: String,
    /// Compared with the resource ids of AWS.
    pub resource_id: String,
    pub days: Vec<Day>,
}

impl Reconciliation {
    /// Adds one day. Only the lines that `is_shown` count, though all took part in the matching.
    pub fn add(
        &mut self,
        lines: &[BillLine],
        clusters: &[ClusterDay],
        matching: &Matching,
        is_shown: impl Fn(&BillLine) -> bool,
    ) {
        let Some(day) = lines.iter().find(|line| is_shown(line)).map(|line| line.day) else {
            return;
        };
        for line in lines.iter().filter(|line| is_shown(line)) {
            self.tally(line).total += line.amounts;
        }
        for shares in matching
            .shares
            .chunk_by(|one, next| (one.line, one.cluster) == (next.line, next.cluster))
        {
            let (line, cluster) = (&lines[shares[0].line], &clusters[shares[0].cluster]);
            if is_shown(line) {
                let cost = shares.iter().map(|share| share.amounts.net()).sum();
                let part = self.tally(line).clusters.entry(cluster.id.clone()).or_default();
                part.link_is_stated = cluster.link != Link::Found;
                part.cost += cost;
                *part.by_rule.entry(shares[0].rule.name()).or_default() += cost;
            }
        }
        for line in matching
            .unmatched
            .iter()
            .map(|&line| &lines[line])
            .filter(|line| is_shown(line))
        {
            let item = &line.item;
            let key = (
                item.service.clone(),
                item.resource_id.clone(),
                item.resource_name.clone(),
            );
            *self.tally(line).unmatched.entry(key).or_default() += line.amounts.net();
        }
        for (cluster, count) in clusters.iter().zip(&matching.node_counts) {
            let all = self.node_days.entry(cluster.id.clone()).or_default();
            (all.matched, all.unmatched) = (all.matched + count.matched, all.unmatched + count.unmatched);
        }
        for (cluster, node) in &matching.unbilled_nodes {
            let key = (
                clusters[*cluster].id.clone(),
                node.node.to_owned(),
                node.resource_id.to_owned(),
            );
            self.unbilled.entry(key).or_default().push(day);
        }
    }

    fn tally(&mut self, line: &BillLine) -> &mut Tally {
        self.bills
            .entry((
                line.item.account.clone(),
                line.billing_month,
                line.item.currency.clone(),
            ))
            .or_default()
    }

    pub fn finish(self) -> Reconciled {
        let balances = self.bills.into_iter().map(|((account, month, currency), tally)| {
            let unmatched = tally.unmatched.into_iter();
            let mut unmatched_resources: Vec<_> = unmatched
                .map(|((service, resource_id, resource_name), cost)| Unmatched {
                    service,
                    resource_id,
                    resource_name,
                    cost,
                })
                .collect();
            unmatched_resources.sort_by_key(|each| std::cmp::Reverse(each.cost.units().unsigned_abs()));
            let Amounts {
                unblended,
                amortised,
                credit,
                ..
            } = tally.total;
            let (total, matched) = (
                tally.total.net(),
                tally.clusters.values().map(|part| part.cost).sum::<Money>(),
            );
            Balance {
                account,
                month,
                currency,
                unblended,
                amortised,
                credit,
                total,
                matched,
                unmatched: unmatched_resources.iter().map(|each| each.cost).sum(),
                matching_rate: (total != Money::ZERO).then(|| matched.approximate() / total.approximate()),
                clusters: tally.clusters,
                unmatched_resources,
            }
        });
        let node = |((cluster_id, node, resource_id), days)| UnbilledNode {
            cluster_id,
            node,
            resource_id,
            days,
        };
        let rates = self
            .node_days
            .into_iter()
            .filter(|(_, days)| *days != NodeCount::default());
        let rate = |days: NodeCount| days.matched as f64 / (days.matched + days.unmatched) as f64;
        Reconciled {
            bills: balances.collect(),
            node_matching_rates: rates.map(|(cluster, days)| (cluster, rate(days))).collect(),
            nodes_without_a_line: self.unbilled.into_iter().map(node).collect(),
        }
    }
}
