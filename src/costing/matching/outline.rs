//! As much of a cluster's day as the other clusters' shares depend on.
//!
//! That is which nodes and volumes it has, and which of the bills' tags find it. It seldom changes within a day.
//! Matching with an outline in a cluster's place gives the others the same shares, with one exception: a line
//! that names nodes of several clusters is divided by their usage. Those clusters are *partners*.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::day::{BillShare, match_day};
use super::rows::{ClusterDay, MatchRow};
use super::tag_keys::letters_of;
use super::terms::Link;
use crate::base::ids::Digest;
use crate::base::json;
use crate::base::money::Money;
use crate::bills::BillLine;
use crate::bills::reserved_tags::NODE;
use crate::costing::summary::{MatchRule, Text};

/// This is the stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub id: String,
    alias: String,
    link: Link,
    /// In the order of the day's rows, which decides how a shared line is rounded.
    resources: Vec<Resource>,
    payers: Vec<Payer>,
}

/// A node, or one row of a volume.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Resource {
    is_storage: bool,
    /// Empty unless a tag names the node.
    namespace: String,
    node: String,
    resource_id: String,
    is_of_one_instance: bool,
    /// Usage that is too large to divide by sends the node's lines on to the next rule.
    is_unmeasurable: bool,
    volume: String,
    csi_handle: String,
    claim_gib_bits: u64,
}

/// A namespace's pods or its volumes, with those of their labels that some line is tagged with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Payer {
    namespace: String,
    is_storage: bool,
    labels: BTreeSet<(String, String)>,
}

/// The tags of a day's lines: each value with the letters of its keys.
pub struct BilledTags<'a>(HashMap<&'a str, HashSet<String>>);

impl<'a> BilledTags<'a> {
    pub fn of(lines: &'a [BillLine]) -> Self {
        let tags: HashSet<&(String, String)> = lines.iter().flat_map(|line| &line.item.tags).collect();
        let mut keys_by_value: HashMap<&str, HashSet<String>> = HashMap::default();
        for (key, value) in tags {
            keys_by_value
                .entry(value)
                .or_default()
                .insert(letters_of(key).collect());
        }
        Self(keys_by_value)
    }

    fn may_mean(&self, key: &str, value: &str) -> bool {
        let keys = self.0.get(value);
        keys.is_some_and(|keys| keys.contains(&letters_of(key).collect::<String>()))
    }
}

impl Resource {
    fn of(row: &MatchRow, tags: &BilledTags) -> Self {
        let mut resource = Self {
            is_storage: row.is_storage,
            ..Self::default()
        };
        if !row.is_unallocated && tags.may_mean(NODE, row.node) {
            resource.namespace = row.namespace.to_owned();
            resource.node = row.node.to_owned();
        }
        if row.is_storage {
            resource.volume = row.volume.to_owned();
            resource.csi_handle = row.csi_handle.to_owned();
            resource.claim_gib_bits = row.claim_gib.to_bits();
        } else {
            resource.node = row.node.to_owned();
            resource.resource_id = row.resource_id.to_owned();
            resource.is_of_one_instance = row.is_of_one_instance;
            resource.is_unmeasurable = row.effective_hours == f64::INFINITY;
        }
        resource
    }

    fn as_row(&self) -> MatchRow<'_> {
        MatchRow {
            is_storage: self.is_storage,
            namespace: &self.namespace,
            node: &self.node,
            resource_id: &self.resource_id,
            is_of_one_instance: self.is_of_one_instance,
            effective_hours: if self.is_unmeasurable { f64::INFINITY } else { 1.0 },
            volume: &self.volume,
            csi_handle: &self.csi_handle,
            claim_gib: f64::from_bits(self.claim_gib_bits),
            ..MatchRow::default()
        }
    }
}

impl Outline {
    pub fn of(day: &ClusterDay, tags: &BilledTags) -> Self {
        let mut resources = Vec::new();
        let mut seen_nodes = HashSet::default();
        let mut labels_by_payer: BTreeMap<(&str, bool), BTreeSet<(String, String)>> = BTreeMap::new();
        for row in &day.rows {
            let resource = Resource::of(row, tags);
            if row.is_storage || seen_nodes.insert(resource.clone()) {
                resources.push(resource);
            }
            if row.is_unallocated {
                continue;
            }
            let labels = labels_by_payer
                .entry((row.namespace, row.is_storage))
                .or_default();
            for (key, value) in row.labels {
                if tags.may_mean(key, value) {
                    labels.insert((key.to_string(), value.to_string()));
                }
            }
        }
        let payers = labels_by_payer
            .into_iter()
            .map(|((namespace, is_storage), labels)| Payer {
                namespace: namespace.to_owned(),
                is_storage,
                labels,
            });
        Self {
            id: day.id.clone(),
            alias: day.alias.clone(),
            link: day.link.clone(),
            resources,
            payers: payers.collect(),
        }
    }

    pub fn digest(&self) -> Digest {
        Digest::of(json::to_bytes(self))
    }

    pub fn stand_in(&self) -> StandIn<'_> {
        let as_texts = |(key, value): &(String, String)| (key.as_str().into(), value.as_str().into());
        let labels_of = |payer: &Payer| payer.labels.iter().map(as_texts).collect();
        StandIn {
            outline: self,
            labels: self.payers.iter().map(labels_of).collect(),
        }
    }
}

/// An outline, with its labels in the form that the matching borrows.
pub struct StandIn<'a> {
    outline: &'a Outline,
    /// For each payer.
    labels: Vec<Vec<(Text, Text)>>,
}

impl StandIn<'_> {
    pub fn day(&self) -> ClusterDay<'_> {
        let outline = self.outline;
        let mut rows: Vec<MatchRow> = outline.resources.iter().map(Resource::as_row).collect();
        for (payer, labels) in outline.payers.iter().zip(&self.labels) {
            rows.push(MatchRow {
                is_storage: payer.is_storage,
                namespace: &payer.namespace,
                labels,
                ..MatchRow::default()
            });
        }
        ClusterDay {
            id: outline.id.clone(),
            alias: outline.alias.clone(),
            link: outline.link.clone(),
            rows,
        }
    }
}

/// How the other clusters bear on one. Its shares follow from this, its own usage and that of its partners.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    /// A digest of its outline's shares.
    pub shares: Digest,
    /// Their positions among the outlines.
    pub partners: BTreeSet<usize>,
}

/// The standing of each cluster, in their order.
pub fn standings(lines: &[BillLine], outlines: &[&Outline]) -> Vec<Standing> {
    let stand_ins: Vec<StandIn> = outlines.iter().map(|outline| outline.stand_in()).collect();
    let days: Vec<ClusterDay> = stand_ins.iter().map(StandIn::day).collect();
    let nothing = Standing {
        shares: Digest(0),
        partners: BTreeSet::new(),
    };
    let mut standings = vec![nothing; outlines.len()];
    let shares = match_day(lines, &days).shares;
    for of_line in shares.chunk_by(|one, next| one.line == next.line) {
        for share in of_line {
            let standing = &mut standings[share.cluster];
            standing.shares = with_share(standing.shares, share);
        }
        if of_line[0].rule == MatchRule::Node {
            let clusters: BTreeSet<usize> = of_line.iter().map(|share| share.cluster).collect();
            for &cluster in &clusters {
                let others = clusters.iter().filter(|&&other| other != cluster);
                standings[cluster].partners.extend(others);
            }
        }
    }
    standings
}

fn with_share(digest: Digest, share: &BillShare) -> Digest {
    let to = &share.to;
    let payer = (to.is_storage, to.namespace, to.node, to.resource_id, to.volume);
    let amounts = share.amounts.to_array().map(Money::units);
    let rule = share.rule.name();
    Digest::of(json::to_bytes(&(digest.0, share.line, rule, payer, amounts)))
}
