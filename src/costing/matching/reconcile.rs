//! Where a bill went: to which cluster, or nowhere. Amounts are net, before any markup.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::day::{Matching, NodeCount};
use super::rows::ClusterDay;
use super::terms::Link;
use crate::base::calendar::{Day, Month};
use crate::base::money::Money;
use crate::bills::{Account, Amounts, BillLine};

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
    pub unmatched_resources: Vec<UnmatchedResource>,
}

#[derive(Debug, Default, Serialize)]
pub struct ClusterPart {
    pub link_is_stated: bool,
    pub cost: Money,
    pub by_rule: BTreeMap<&'static str, Money>,
}

#[derive(Debug, Serialize)]
pub struct UnmatchedResource {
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

/// Adds up the matchings of several days.
#[derive(Debug, Default)]
pub struct Reconciliation {
    bills: BTreeMap<BalanceKey, BalanceSums>,
    unbilled_days: BTreeMap<NodeKey, Vec<Day>>,
    /// By cluster id.
    node_days: BTreeMap<String, NodeCount>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct BalanceKey {
    account: Account,
    month: Month,
    currency: String,
}

#[derive(Debug, Default)]
struct BalanceSums {
    total: Amounts,
    clusters: BTreeMap<String, ClusterPart>,
    unmatched: BTreeMap<ResourceKey, Money>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct ResourceKey {
    service: String,
    id: String,
    name: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct NodeKey {
    cluster_id: String,
    node: String,
    resource_id: String,
}

impl Reconciliation {
    /// Adds one day. Only the lines that `is_shown` count, though all took part in the matching.
    pub(in crate::costing) fn add(
        &mut self,
        lines: &[BillLine],
        clusters: &[ClusterDay],
        matching: &Matching,
        is_shown: impl Fn(&BillLine) -> bool,
    ) {
        let Some(first_shown) = lines.iter().find(|line| is_shown(line)) else {
            return;
        };
        for line in lines.iter().filter(|line| is_shown(line)) {
            self.sums_for(line).total += line.amounts;
        }
        let by_line_and_cluster = matching
            .shares
            .chunk_by(|one, next| one.line == next.line && one.cluster == next.cluster);
        for shares in by_line_and_cluster {
            let line = &lines[shares[0].line];
            let cluster = &clusters[shares[0].cluster];
            if is_shown(line) {
                let cost = shares.iter().map(|share| share.amounts.net()).sum();
                let part = self
                    .sums_for(line)
                    .clusters
                    .entry(cluster.id.clone())
                    .or_default();
                part.link_is_stated = cluster.link != Link::Found;
                part.cost += cost;
                *part.by_rule.entry(shares[0].rule.name()).or_default() += cost;
            }
        }
        for &position in &matching.unmatched {
            if is_shown(&lines[position]) {
                self.add_unmatched(&lines[position]);
            }
        }
        self.add_nodes(first_shown.day, clusters, matching);
    }

    fn add_unmatched(&mut self, line: &BillLine) {
        let resource = ResourceKey {
            service: line.item.service.clone(),
            id: line.item.resource_id.clone(),
            name: line.item.resource_name.clone(),
        };
        *self.sums_for(line).unmatched.entry(resource).or_default() += line.amounts.net();
    }

    fn add_nodes(&mut self, day: Day, clusters: &[ClusterDay], matching: &Matching) {
        for (cluster, count) in clusters.iter().zip(&matching.node_counts) {
            let node_days = self.node_days.entry(cluster.id.clone()).or_default();
            node_days.matched += count.matched;
            node_days.unmatched += count.unmatched;
        }
        for &(cluster, row) in &matching.unbilled_nodes {
            let key = NodeKey {
                cluster_id: clusters[cluster].id.clone(),
                node: row.node.to_owned(),
                resource_id: row.resource_id.to_owned(),
            };
            self.unbilled_days.entry(key).or_default().push(day);
        }
    }

    fn sums_for(&mut self, line: &BillLine) -> &mut BalanceSums {
        let key = BalanceKey {
            account: line.item.account.clone(),
            month: line.billing_month,
            currency: line.item.currency.clone(),
        };
        self.bills.entry(key).or_default()
    }

    pub fn finish(self) -> Reconciled {
        let mut node_matching_rates = BTreeMap::new();
        for (cluster_id, days) in self.node_days {
            let all_days = days.matched + days.unmatched;
            if all_days > 0 {
                node_matching_rates.insert(cluster_id, days.matched as f64 / all_days as f64);
            }
        }
        let unbilled_nodes = self.unbilled_days.into_iter().map(|(key, days)| UnbilledNode {
            cluster_id: key.cluster_id,
            node: key.node,
            resource_id: key.resource_id,
            days,
        });
        Reconciled {
            bills: self
                .bills
                .into_iter()
                .map(|(key, sums)| balance_of(key, sums))
                .collect(),
            node_matching_rates,
            nodes_without_a_line: unbilled_nodes.collect(),
        }
    }
}

fn balance_of(key: BalanceKey, sums: BalanceSums) -> Balance {
    let mut unmatched_resources = Vec::new();
    for (resource, cost) in sums.unmatched {
        unmatched_resources.push(UnmatchedResource {
            service: resource.service,
            resource_id: resource.id,
            resource_name: resource.name,
            cost,
        });
    }
    unmatched_resources.sort_by_key(|resource| Reverse(resource.cost.units().unsigned_abs()));
    let total = sums.total.net();
    let matched: Money = sums.clusters.values().map(|part| part.cost).sum();
    Balance {
        account: key.account,
        month: key.month,
        currency: key.currency,
        unblended: sums.total.unblended,
        amortised: sums.total.amortised,
        credit: sums.total.credit,
        total,
        matched,
        unmatched: unmatched_resources.iter().map(|resource| resource.cost).sum(),
        matching_rate: (total != Money::ZERO).then(|| matched.approximate() / total.approximate()),
        clusters: sums.clusters,
        unmatched_resources,
    }
}
