//! The owners of an organisation's namespaces: patterns first, then a label, then nobody.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::share::{Share, UNASSIGNED};
use crate::base::ids::{ClusterId, Digest};
use crate::base::json;
use crate::base::text::quoted;
use crate::base::wildcards::fits_wildcards;

/// The rows of the owners' file that have the same patterns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OwnerRule {
    /// A whole name, in which `*` stands for any run of characters.
    pub namespace: String,
    /// A pattern for the cluster's id. With none, the rule is for every cluster.
    pub cluster: Option<String>,
    /// Their percentages sum to 100.
    pub shares: Vec<Share>,
}

impl OwnerRule {
    /// Its patterns for a message, such as `"kafka" on "prod"`.
    pub fn patterns(&self) -> String {
        match &self.cluster {
            Some(cluster) => format!("{} on {}", quoted(&self.namespace), quoted(cluster)),
            None => quoted(&self.namespace),
        }
    }

    fn matches(&self, cluster: &ClusterId, namespace: &str) -> bool {
        let pattern = self.cluster.as_deref();
        pattern.is_none_or(|pattern| fits_wildcards(pattern, cluster.as_str()))
            && fits_wildcards(&self.namespace, namespace)
    }
}

/// Why a namespace has the owners that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OwnedBy<'a> {
    /// An index into the rules.
    Rule(usize),
    /// The value of its label.
    Label(&'a str),
    Nobody,
}

/// This is the stored format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct StoredOwners {
    label: Option<String>,
    rules: Vec<OwnerRule>,
}

/// Cheap to clone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredOwners", into = "StoredOwners")]
pub struct Owners {
    stored: Arc<StoredOwners>,
    index: Arc<Index>,
    digest: Digest,
}

/// Spares a query from trying every rule on every namespace of every cluster.
#[derive(Debug, Default, PartialEq, Eq)]
struct Index {
    /// By the text before the first `*` of their namespace.
    rules_by_start: HashMap<String, Candidates>,
    start_lengths: BTreeSet<usize>,
    /// The cost centres that the rules give each team.
    cost_centres: BTreeMap<String, BTreeSet<String>>,
}

/// Indexes into the rules, in order.
#[derive(Debug, Default, PartialEq, Eq)]
struct Candidates {
    of_one_cluster: HashMap<String, Vec<usize>>,
    others: Vec<usize>,
}

impl Owners {
    pub fn new(rules: Vec<OwnerRule>, label: Option<String>) -> Self {
        StoredOwners { label, rules }.into()
    }

    /// Under these, everything is unassigned.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Owners> = LazyLock::new(Owners::default);
        &NONE
    }

    /// It changes with the rules and the label.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn rules(&self) -> &[OwnerRule] {
        &self.stored.rules
    }

    /// The label of a namespace whose value is its team, if no rule matches.
    pub fn label_key(&self) -> Option<&str> {
        self.stored.label.as_deref()
    }

    /// The teams that the rules name. Labels can add more.
    pub fn teams(&self) -> impl Iterator<Item = &str> {
        self.index.cost_centres.keys().map(String::as_str)
    }

    /// A team's cost centre, if the rules give it exactly one.
    pub fn cost_centre_of(&self, team: &str) -> Option<&str> {
        let named = self.index.cost_centres.get(team)?;
        named.first().filter(|_| named.len() == 1).map(String::as_str)
    }

    /// A namespace's owners. There is at least one, and their percentages sum to 100.
    pub fn shares_of(&self, cluster: &ClusterId, namespace: &str, label_value: Option<&str>) -> Vec<Share> {
        match self.owned_by(cluster, namespace, label_value) {
            OwnedBy::Rule(index) => self.rules()[index].shares.clone(),
            OwnedBy::Label(team) => vec![Share::whole(team, self.cost_centre_of(team))],
            OwnedBy::Nobody => vec![Share::whole(UNASSIGNED, None)],
        }
    }

    pub fn owned_by<'a>(
        &self,
        cluster: &ClusterId,
        namespace: &str,
        label_value: Option<&'a str>,
    ) -> OwnedBy<'a> {
        if let Some(index) = self.first_rule_for(cluster, namespace) {
            return OwnedBy::Rule(index);
        }
        match label_value {
            Some(team) if self.label_key().is_some() && !team.is_empty() => OwnedBy::Label(team),
            _ => OwnedBy::Nobody,
        }
    }

    fn first_rule_for(&self, cluster: &ClusterId, namespace: &str) -> Option<usize> {
        let first_with_start = |&length: &usize| {
            let candidates = self.index.rules_by_start.get(namespace.get(..length)?)?;
            let matches = |&index: &usize| self.rules()[index].matches(cluster, namespace);
            let lists = [
                candidates.of_one_cluster.get(cluster.as_str()),
                Some(&candidates.others),
            ];
            let firsts = lists
                .into_iter()
                .filter_map(|list| list?.iter().copied().find(matches));
            firsts.min()
        };
        self.index.start_lengths.iter().filter_map(first_with_start).min()
    }
}

impl Default for Owners {
    fn default() -> Self {
        StoredOwners::default().into()
    }
}

impl From<StoredOwners> for Owners {
    fn from(stored: StoredOwners) -> Self {
        let mut index = Index::default();
        for (position, rule) in stored.rules.iter().enumerate() {
            let start = rule.namespace.split('*').next().unwrap_or_default();
            index.start_lengths.insert(start.len());
            let with_start = index.rules_by_start.entry(start.to_owned()).or_default();
            let list = match &rule.cluster {
                Some(id) if !id.contains('*') => with_start.of_one_cluster.entry(id.clone()).or_default(),
                _ => &mut with_start.others,
            };
            list.push(position);
            for share in &rule.shares {
                let named = index.cost_centres.entry(share.team.clone()).or_default();
                named.extend(share.cost_centre.clone());
            }
        }
        Self {
            digest: Digest::of(json::to_bytes(&stored)),
            stored: Arc::new(stored),
            index: Arc::new(index),
        }
    }
}

impl From<Owners> for StoredOwners {
    fn from(owners: Owners) -> Self {
        Arc::unwrap_or_clone(owners.stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(namespace: &str, cluster: Option<&str>, team: &str, cost_centre: &str) -> OwnerRule {
        OwnerRule {
            namespace: namespace.to_owned(),
            cluster: cluster.map(str::to_owned),
            shares: vec![Share::whole(team, Some(cost_centre))],
        }
    }

    #[test]
    fn the_first_rule_wins_then_the_label_and_the_rest_is_unassigned() {
        let rules = vec![
            rule("shop-db", Some("prod-*"), "data", "D1"),
            rule("shop-db", Some("prod-eu"), "late", "L"),
            rule("shop-db", Some("lab"), "lab", "B"),
            rule("*-db", None, "data", "D2"),
            rule("shop-*", None, "shop", "S"),
            rule("shop-web", None, "web", "W"),
        ];
        let owners = Owners::new(rules, Some("team".to_owned()));
        for (cluster, namespace, label, team, cost_centre) in [
            ("prod-eu", "shop-db", None, "data", Some("D1")),
            ("lab", "shop-db", None, "lab", Some("B")),
            ("test", "shop-db", None, "data", Some("D2")),
            ("test", "shop-web", Some("other"), "shop", Some("S")),
            ("test", "shopé", Some("shop"), "shop", Some("S")),
            ("test", "lake", Some("data"), "data", None),
            ("test", "lake", Some(""), UNASSIGNED, None),
            ("test", "lake", None, UNASSIGNED, None),
        ] {
            assert_eq!(
                owners.shares_of(&cluster.parse().unwrap(), namespace, label),
                [Share::whole(team, cost_centre)],
                "{namespace} on {cluster}"
            );
        }
    }
}
