//! From a month's cost to its charges, by the owners and the rules. Nothing here reads the lake.

use std::collections::{BTreeMap, BTreeSet};

use super::book::{Basis, Charge, ChargeKind, SplitBy};
use super::exchange::Exchange;
use super::rounding::round_charges;
use crate::base::calendar::Month;
use crate::base::currency::Currency;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest};
use crate::base::json;
use crate::base::money::Money;
use crate::base::wildcards::fits_wildcards;
use crate::lake::owners::{Owners, Share, UNASSIGNED, split_among};
use crate::lake::{ChargebackRules, Split};
use crate::query::{ItemKey, ItemSum, MonthCosts, Origin};

/// The unit of a shared or fixed cost, whose rate is the whole of it.
const SHARE: &str = "share";

pub(super) type Item = (ItemKey, ItemSum);

/// The settings that decide who pays a month's cost.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub month: Month,
    pub owners: &'a Owners,
    pub rules: &'a ChargebackRules,
    /// Used if neither the rules nor the cost name a currency.
    pub account_currency: &'a str,
}

impl Terms<'_> {
    /// It leaves out the account's currency.
    pub fn digest(&self) -> Digest {
        Digest::of(json::to_bytes(&(self.month, self.owners.digest(), self.rules)))
    }
}

/// A month's own charges, rounded.
pub struct Allocation {
    pub currency: Currency,
    pub charges: Vec<Charge>,
}

pub fn allocate(costs: &MonthCosts, terms: Terms) -> Result<Allocation> {
    let Terms {
        month, owners, rules, ..
    } = terms;
    let exchange = Exchange::new(month, rules, &currencies_of(costs, rules), terms.account_currency)?;
    let mut charges = Vec::new();
    let mut pools = vec![Money::ZERO; rules.shared.len()];
    for (cluster, items) in projects_with_cost(costs) {
        let project = &items[0].0.project;
        match shared_position_of(project, rules) {
            Some(pool) => {
                for (key, sum) in items {
                    pools[pool] += exchange.convert(sum.amount, &key.currency)?;
                }
            }
            None => charge_owners(cluster, items, owners, &exchange, &mut charges)?,
        }
    }

    let payers = Payers::of(&charges, owners);
    for (shared, pool) in rules.shared.iter().zip(pools) {
        charges.extend(payers.split(ChargeKind::Shared, &shared.name, pool, &shared.split)?);
    }
    for fixed in &rules.fixed {
        charges.extend(payers.split(ChargeKind::Fixed, &fixed.name, fixed.per_month, &fixed.split)?);
    }
    if let Some(team) = &rules.unmatched_cloud {
        for unmatched in &costs.unmatched {
            let whole = Charge {
                team: team.clone(),
                kind: ChargeKind::Cloud,
                name: format!("Unmatched lines of {}", unmatched.account),
                amount: exchange.convert(unmatched.amount, &unmatched.currency)?,
                converted_from: exchange.foreign(&unmatched.currency),
                ..Charge::default()
            };
            charges.extend(payers.among_cost_centres(whole)?);
        }
    }
    charges.retain(|charge| charge.amount != Money::ZERO);
    round_charges(&mut charges, exchange.currency);
    Ok(Allocation {
        currency: exchange.currency,
        charges,
    })
}

/// The position of the shared cost that a project belongs to.
pub(super) fn shared_position_of(project: &str, rules: &ChargebackRules) -> Option<usize> {
    let names_project = |patterns: &[String]| patterns.iter().any(|pattern| fits_wildcards(pattern, project));
    rules
        .shared
        .iter()
        .position(|shared| names_project(&shared.namespaces))
}

fn currencies_of<'a>(costs: &'a MonthCosts, rules: &ChargebackRules) -> BTreeSet<&'a str> {
    let items = projects_with_cost(costs).flat_map(|(_, items)| items);
    let mut currencies: BTreeSet<&str> = items.map(|(key, _)| &*key.currency).collect();
    if rules.unmatched_cloud.is_some() {
        currencies.extend(
            costs
                .unmatched
                .iter()
                .map(|unmatched| unmatched.currency.as_str()),
        );
    }
    currencies
}

/// The projects but those whose whole cost distribution has moved away.
fn projects_with_cost(costs: &MonthCosts) -> impl Iterator<Item = (&ClusterId, &[Item])> {
    projects_of(costs).filter(|(_, items)| has_cost(items))
}

pub(super) fn has_cost(items: &[Item]) -> bool {
    items.iter().map(|(_, sum)| sum.amount).sum::<Money>() != Money::ZERO
}

/// The items of each project, owner's label and currency.
pub(super) fn projects_of(costs: &MonthCosts) -> impl Iterator<Item = (&ClusterId, &[Item])> {
    let belong_together = |(one, _): &Item, (next, _): &Item| {
        one.project == next.project && one.owner_label == next.owner_label && one.currency == next.currency
    };
    costs.clusters.iter().flat_map(move |(cluster, costs)| {
        let projects = costs.items.chunk_by(belong_together);
        projects.map(move |items| (cluster, items))
    })
}

fn charge_owners(
    cluster: &ClusterId,
    items: &[Item],
    owners: &Owners,
    exchange: &Exchange,
    charges: &mut Vec<Charge>,
) -> Result<()> {
    let ItemKey {
        project,
        owner_label,
        currency,
        ..
    } = &items[0].0;
    let shares = owners.shares_of(cluster, project, owner_label.as_deref());
    for (key, sum) in items {
        let (kind, name) = describe(&key.origin);
        let mut priced = None;
        if let Origin::Rate { unit, price, .. } = &key.origin {
            priced = Some((unit, exchange.convert(*price, currency)?));
        }
        let amounts = split_among(exchange.convert(sum.amount, currency)?, &shares);
        for (share, amount) in shares.iter().zip(amounts) {
            charges.push(Charge {
                team: share.team.clone(),
                cost_centre: share.cost_centre.clone(),
                cluster: Some(cluster.clone()),
                project: Some(project.to_string()),
                kind,
                name: name.clone(),
                quantity: priced.map(|_| sum.quantity * share.fraction()),
                unit: priced.map(|(unit, _)| unit.to_string()),
                rate: priced.map(|(_, rate)| rate),
                amount,
                converted_from: exchange.foreign(currency),
                ..Charge::default()
            });
        }
    }
    Ok(())
}

pub(super) fn describe(origin: &Origin) -> (ChargeKind, String) {
    match origin {
        Origin::Rate { name, tag_value, .. } => (ChargeKind::Usage, name_of_rate(name, tag_value.as_deref())),
        Origin::UnnamedRates(cost_type) => (ChargeKind::Usage, format!("{cost_type} rates")),
        Origin::Cloud { provider, service } => {
            let provider = match &**provider {
                "azure" => "Azure".to_owned(),
                initials => initials.to_uppercase(),
            };
            (
                ChargeKind::Cloud,
                format!("{provider} {service}").trim_end().to_owned(),
            )
        }
        Origin::Overhead(kind) => {
            let name = match &**kind {
                "platform_distributed" => "Platform",
                "worker_distributed" => "Idle worker capacity",
                "gpu_distributed" => "Idle GPUs",
                "unattributed_network" => "Unattributed network",
                "unattributed_storage" => "Unattributed storage",
                other => other,
            };
            (ChargeKind::Overhead, name.to_owned())
        }
    }
}

pub(super) fn name_of_rate(name: &str, tag_value: Option<&str>) -> String {
    match tag_value {
        Some(value) => format!("{name} ({value})"),
        None => name.to_owned(),
    }
}

/// Those who can pay a cost that has no project.
struct Payers<'a> {
    owners: &'a Owners,
    /// Each team that has cost of its own, with that cost by cost centre.
    costs: BTreeMap<String, BTreeMap<Option<String>, Money>>,
}

impl<'a> Payers<'a> {
    fn of(charges: &[Charge], owners: &'a Owners) -> Self {
        let mut sums: BTreeMap<(&String, &Option<String>), Money> = BTreeMap::new();
        for charge in charges {
            *sums.entry((&charge.team, &charge.cost_centre)).or_default() += charge.amount;
        }
        let mut costs: BTreeMap<String, BTreeMap<Option<String>, Money>> = BTreeMap::new();
        for ((team, cost_centre), cost) in sums {
            if team != UNASSIGNED {
                costs
                    .entry(team.clone())
                    .or_default()
                    .insert(cost_centre.clone(), cost);
            }
        }
        costs.retain(|_, centres| centres.values().copied().sum::<Money>() > Money::ZERO);
        Self { owners, costs }
    }

    fn split(&self, kind: ChargeKind, name: &str, whole: Money, split: &Split) -> Result<Vec<Charge>> {
        let by = match split {
            Split::Even => SplitBy::Even,
            Split::Cost => SplitBy::Cost,
            Split::Percent(_) => SplitBy::Percent,
        };
        let mut charges = Vec::new();
        for (team, amount) in self.among_teams(whole, split)? {
            charges.extend(self.among_cost_centres(Charge {
                team,
                kind,
                name: name.to_owned(),
                unit: Some(SHARE.to_owned()),
                rate: Some(whole),
                amount,
                basis: Some(Basis { split: by, whole }),
                ..Charge::default()
            })?);
        }
        for charge in &mut charges {
            charge.quantity = Some(charge.amount.approximate() / whole.approximate());
        }
        Ok(charges)
    }

    fn among_teams(&self, whole: Money, split: &Split) -> Result<Vec<(String, Money)>> {
        let weights: Vec<f64> = match split {
            Split::Percent(percents) => {
                let share = |(team, &percent): (&String, &Money)| Share {
                    percent,
                    ..Share::whole(team, None)
                };
                let shares: Vec<Share> = percents.iter().map(share).collect();
                return Ok(percents
                    .keys()
                    .cloned()
                    .zip(split_among(whole, &shares))
                    .collect());
            }
            // The cost must not vanish, and the month's check then asks for owners.
            Split::Even | Split::Cost if self.costs.is_empty() => {
                return Ok(vec![(UNASSIGNED.to_owned(), whole)]);
            }
            Split::Even => vec![1.0; self.costs.len()],
            Split::Cost => {
                let totals = self.costs.values().map(|centres| centres.values().copied().sum());
                totals.map(Money::approximate).collect()
            }
        };
        Ok(self
            .costs
            .keys()
            .cloned()
            .zip(by_weights(whole, &weights)?)
            .collect())
    }

    /// A team's cost centres pay in proportion to their own cost.
    fn among_cost_centres(&self, whole: Charge) -> Result<Vec<Charge>> {
        let Some(centres) = self.costs.get(&whole.team) else {
            let cost_centre = self.owners.cost_centre_of(&whole.team).map(str::to_owned);
            return Ok(vec![Charge { cost_centre, ..whole }]);
        };
        let weights: Vec<f64> = centres.values().map(|cost| cost.approximate()).collect();
        let mut charges = Vec::new();
        for (cost_centre, amount) in centres.keys().zip(by_weights(whole.amount, &weights)?) {
            charges.push(Charge {
                cost_centre: cost_centre.clone(),
                amount,
                ..whole.clone()
            });
        }
        Ok(charges)
    }
}

fn by_weights(amount: Money, weights: &[f64]) -> Result<Vec<Money>> {
    let parts = amount.split(weights);
    parts.ok_or_else(|| Error::rejected("a shared or fixed cost reaches 1e18"))
}
