//! Looks up the price of one metric: flat, or by a line's labels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::model::{Metric, Model, Price, Rate};
use super::tariff::Tariff;
use crate::base::money::Money;
use crate::costing::summary::{CostType, DaySummary, Labels, NamedPrice, NodeRole};
use crate::usage::reports::gpu::TIME_SLICED;

/// A model's rates for one metric and cost type. It remembers which tag rates have given a price.
pub struct MetricRates<'a> {
    pub metric: Metric,
    pub cost_type: CostType,
    /// The role of the nodes that pay these rates. `None` if all nodes pay the same.
    role: Option<NodeRole>,
    /// The sum of the flat rates.
    pub flat: Option<Tariff>,
    tags: Vec<TagRate<'a>>,
    matched_keys: BTreeSet<&'a str>,
}

struct TagRate<'a> {
    key: &'a str,
    values: BTreeMap<&'a str, Arc<NamedPrice>>,
    default: Option<Arc<NamedPrice>>,
}

impl<'a> MetricRates<'a> {
    /// The metric's rates of one cost type: one set for all nodes, or one for each role if roles differ.
    pub fn of(model: &'a Model, metric: Metric, cost_type: CostType) -> Vec<Self> {
        let is_wanted = |rate: &&Rate| rate.metric == metric && rate.cost_type == cost_type;
        let wanted: Vec<&Rate> = model.rates.iter().filter(is_wanted).collect();
        let roles = if wanted.iter().any(|rate| rate.is_limited_to_roles()) {
            NodeRole::ALL.map(Some).to_vec()
        } else {
            vec![None]
        };
        let mut found = Vec::new();
        for role in roles {
            let mut rates = Self {
                metric,
                cost_type,
                role,
                flat: None,
                tags: Vec::new(),
                matched_keys: BTreeSet::new(),
            };
            for rate in &wanted {
                if role.is_none_or(|role| rate.is_charged_on(role)) {
                    rates.add(rate);
                }
            }
            if rates.flat.is_some() || !rates.tags.is_empty() {
                found.push(rates);
            }
        }
        found
    }

    /// Whether these are the rates of what runs on the node.
    pub fn apply_on(&self, summary: &DaySummary, node: Option<&str>) -> bool {
        self.role.is_none() || self.role == node.and_then(|node| summary.role_of(node))
    }

    fn add(&mut self, rate: &'a Rate) {
        let named = |price: Money, tag_value: Option<&String>| {
            Arc::new(NamedPrice {
                name: rate.shown_name(),
                tag_value: tag_value.cloned(),
                unit: rate.metric.unit(),
                price,
            })
        };
        match &rate.price {
            Price::Flat(price) => self.flat.get_or_insert_default().add(&named(*price, None)),
            Price::Tag(tag) => {
                let values = tag.values.iter();
                self.tags.push(TagRate {
                    key: &tag.key,
                    values: values
                        .map(|(value, &price)| (value.as_str(), named(price, Some(value))))
                        .collect(),
                    default: tag.default.map(|price| named(price, None)),
                });
            }
        }
    }

    /// The sum of the tag rates that have a price for what `value_of` gives for their key, or `None` if
    /// none has.
    pub fn by_tag<V: AsRef<str>>(&mut self, value_of: impl Fn(&str) -> Option<V>) -> Option<Tariff> {
        let mut sum: Option<Tariff> = None;
        for tag in &self.tags {
            let Some(value) = value_of(tag.key) else { continue };
            let value = value.as_ref();
            let price = match tag.values.get(value) {
                // A model that an earlier release stored can list a GPU under its time-sliced name.
                None if self.metric == Metric::GpuCostPerMonth => {
                    tag.values.get(&*format!("{value}{TIME_SLICED}"))
                }
                listed => listed,
            };
            if let Some(price) = price.or(tag.default.as_ref()) {
                self.matched_keys.insert(tag.key);
                sum.get_or_insert_default().add(price);
            }
        }
        sum
    }

    pub fn by_labels(&mut self, labels: Option<&Labels>) -> Option<Tariff> {
        let labels = labels?;
        self.by_tag(|key| labels.get(key))
    }

    /// Whether the labels have a key that a tag rate reads, with any value.
    pub fn reads_any_of(&self, labels: &Labels) -> bool {
        self.tags.iter().any(|tag| labels.get(tag.key).is_some())
    }

    /// Names the tag rates that have given no price so far, on nodes of any role.
    pub fn unmatched(by_role: &[Self]) -> Vec<String> {
        let mut names = Vec::new();
        for rates in by_role {
            for tag in &rates.tags {
                if !by_role.iter().any(|each| each.matched_keys.contains(tag.key)) {
                    names.push(rates.metric.name_by_tag(tag.key));
                }
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::costing::fixtures::{money, node_labels, own_costs, priced, summarize, two_nodes};
    use crate::costing::pricing::{parse, price};

    #[test]
    fn a_stored_price_for_a_time_sliced_gpu_is_that_of_its_model() {
        let stored = r#"{"metric": "gpu_cost_per_month", "cost_type": "Infrastructure", "price": {"tag":
            {"key": "nvidia", "values": {"L4 SHARED": "5", "T4": "8", "T4 SHARED": "2"}, "default": null}}}"#;
        let model = Model {
            rates: vec![serde_json::from_str(stored).unwrap()],
            ..Model::default()
        };
        let rates = &mut MetricRates::of(&model, Metric::GpuCostPerMonth, CostType::Infrastructure)[0];
        assert_eq!(rates.by_tag(|_| Some("L4")).unwrap().price, money("5"));
        assert_eq!(rates.by_tag(|_| Some("T4")).unwrap().price, money("8"));
    }

    #[test]
    fn a_rate_with_roles_is_charged_only_on_their_nodes() {
        for (metric, rate, roles, expected) in [
            (
                "node_core_cost_per_month",
                60,
                r#"["worker"]"#,
                "Worker unallocated 4, batch 8, shop 4",
            ),
            (
                "node_cost_per_month",
                480,
                r#"["infra", "master"]"#,
                "Platform unallocated 12, openshift-etcd 4",
            ),
            (
                "node_core_cost_per_hour",
                1,
                r#"["Worker"]"#,
                "Worker unallocated 48, batch 96, shop 48",
            ),
            (
                "cluster_core_cost_per_hour",
                1,
                r#"["master"]"#,
                "Platform unallocated 72, openshift-etcd 24",
            ),
            (
                "cpu_core_usage_per_hour",
                1,
                r#"["worker"]"#,
                "Worker unallocated 72, batch 96, shop 24",
            ),
            ("node_cost_per_month", 480, r#"["infra"]"#, ""),
        ] {
            let model =
                format!(r#"{{"infrastructure": {{"{metric}": {{"rate": {rate}, "node_roles": {roles}}}}}}}"#);
            assert_eq!(own_costs(&priced(&two_nodes(), &model)), expected, "{model}");
        }
    }

    #[test]
    fn a_tag_rate_replaces_the_flat_one_only_on_its_roles_and_counts_as_matched() {
        let model = br#"{"infrastructure": {"node_cost_per_month": 120},
            "tag_rates": {"env": {"node_roles": ["worker", "infra"], "prod": 960}}}"#;
        let mut reports = two_nodes();
        reports.extend(["m", "w"].map(|node| node_labels(node, r#"{"env": "prod"}"#)));
        let mut summary = summarize(&reports);
        let pricing = price(&mut summary, Some(&parse(model).unwrap()));
        assert_eq!(
            own_costs(&summary),
            "Platform unallocated 3, Worker unallocated 8, batch 16, openshift-etcd 1, shop 8"
        );
        assert_eq!(pricing.unmatched_tag_rates, BTreeSet::new());
    }
}
