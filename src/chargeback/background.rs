//! Notes what a month's charges follow from, so that a closed month can be explained after its usage is gone.

use std::collections::{BTreeMap, BTreeSet};

use super::allocate::{Item, Terms, describe, has_cost, name_of_rate, projects_of, shared_position_of};
use super::book::{Background, Charge, ChargeKind, Pool, PoolName};
use super::exchange::Exchange;
use crate::base::calendar::Month;
use crate::base::currency::Currency;
use crate::base::ids::ClusterId;
use crate::costing::summary::{GPU_UNALLOCATED, WORKER_UNALLOCATED};
use crate::lake::{ChargebackRules, OrgSettings};
use crate::query::{MonthCosts, Origin};

pub fn background_of(
    costs: &MonthCosts,
    settings: &OrgSettings,
    terms: Terms,
    currency: Currency,
) -> Background {
    let exchange = Exchange::to(currency, terms.month, terms.rules);
    Background {
        exchange: terms.rules.exchange.clone(),
        rates: rates_of(costs, settings, terms.month),
        pools: pools_of(costs, terms.rules, &exchange),
    }
}

/// What each kind of overhead and each shared cost was made of.
fn pools_of(costs: &MonthCosts, rules: &ChargebackRules, exchange: &Exchange) -> Vec<Pool> {
    let mut pools: BTreeMap<PoolName, Pool> = BTreeMap::new();
    for (cluster, items) in projects_of(costs) {
        let Some(name) = pool_fed_by(cluster, items, rules) else {
            continue;
        };
        let is_overhead = matches!(name, PoolName::Overhead { .. });
        let pool = pools.entry(name.clone()).or_insert_with(|| Pool {
            name,
            projects: BTreeMap::new(),
            costs: Vec::new(),
        });
        let projects = pool.projects.entry(cluster.clone()).or_default();
        projects.insert(items[0].0.project.to_string());
        for item in items {
            let is_given_away = is_overhead && matches!(item.0.origin, Origin::Overhead(_));
            if !is_given_away && let Some(cost) = cost_of(cluster, item, exchange) {
                add_cost(&mut pool.costs, cost);
            }
        }
    }
    pools.into_values().collect()
}

/// The pool that a project's cost goes to, if it is shared out.
fn pool_fed_by(cluster: &ClusterId, items: &[Item], rules: &ChargebackRules) -> Option<PoolName> {
    let project = &*items[0].0.project;
    // Idle capacity keeps the part that nobody could receive, and gives the rest.
    if !has_cost(items) || [WORKER_UNALLOCATED, GPU_UNALLOCATED].contains(&project) {
        let (given, _) = items
            .iter()
            .find(|(key, _)| matches!(key.origin, Origin::Overhead(_)))?;
        return Some(PoolName::Overhead {
            cluster: cluster.clone(),
            name: describe(&given.origin).1,
        });
    }
    let name = rules.shared[shared_position_of(project, rules)?].name.clone();
    Some(PoolName::Shared { name })
}

/// `None` in a currency that has no exchange rate, which then reaches no statement either.
fn cost_of(cluster: &ClusterId, (key, sum): &Item, exchange: &Exchange) -> Option<Charge> {
    let (kind, name) = describe(&key.origin);
    let unit = match &key.origin {
        Origin::Rate { unit, .. } => Some(unit.to_string()),
        _ => None,
    };
    Some(Charge {
        cluster: Some(cluster.clone()),
        kind,
        name,
        quantity: (kind == ChargeKind::Usage).then_some(sum.quantity),
        unit,
        amount: exchange.convert(sum.amount, &key.currency).ok()?,
        converted_from: exchange.foreign(&key.currency),
        ..Charge::default()
    })
}

/// Clusters come one after the other, so only the last costs can be of the same one.
fn add_cost(costs: &mut Vec<Charge>, cost: Charge) {
    let mut of_cluster = costs
        .iter_mut()
        .rev()
        .take_while(|sum| sum.cluster == cost.cluster);
    let same = of_cluster.find(|sum| {
        (sum.kind, &sum.name, &sum.unit, sum.converted_from)
            == (cost.kind, &cost.name, &cost.unit, cost.converted_from)
    });
    match same {
        Some(sum) => {
            sum.amount += cost.amount;
            sum.quantity = sum.quantity.zip(cost.quantity).map(|(one, other)| one + other);
        }
        None => costs.push(cost),
    }
}

/// The names that each cluster's rates would give their charges, whether anybody pays them or not.
fn rates_of(
    costs: &MonthCosts,
    settings: &OrgSettings,
    month: Month,
) -> BTreeMap<ClusterId, BTreeSet<String>> {
    let mut rates: BTreeMap<ClusterId, BTreeSet<String>> = BTreeMap::new();
    for (cluster, _) in &costs.clusters {
        let names = rates.entry(cluster.clone()).or_default();
        let model = settings.model_for(Some(cluster), Some(month));
        for rate in model.iter().flat_map(|dated| &dated.model.rates) {
            for tag_value in rate.charged_values() {
                names.insert(name_of_rate(&rate.shown_name(), tag_value));
            }
        }
    }
    rates
}
