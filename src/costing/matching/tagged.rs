//! The day's rows, by the tags that can point at them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::rows::{ClusterDay, MatchRow, Portion};
use crate::bills::reserved_tags::{CLUSTER, NODE, PROJECT, RESERVED_TAGS};
use crate::bills::{BillLine, Tags};

/// What a tag points at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TagTarget {
    Project,
    Label,
    Node,
    Cluster,
}

impl TagTarget {
    const MOST_SPECIFIC_FIRST: [Self; 4] = [Self::Project, Self::Label, Self::Node, Self::Cluster];

    fn of(key: &str) -> Self {
        match key {
            PROJECT => Self::Project,
            NODE => Self::Node,
            CLUSTER => Self::Cluster,
            _ => Self::Label,
        }
    }
}

/// The rows that a tag finds: one for each cluster, namespace and data source.
#[derive(Default)]
struct Payers<'a>(BTreeMap<PayerKey<'a>, MatchRow<'a>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PayerKey<'a> {
    cluster: usize,
    namespace: &'a str,
    is_storage: bool,
}

impl<'a> Payers<'a> {
    /// Adds a row. Of two with one key the greater stays, so that their order makes no difference.
    fn add(&mut self, cluster: usize, row: MatchRow<'a>) {
        let rank = |row: &MatchRow<'a>| (row.node, row.claim, row.volume, row.labels, row.resource_id);
        let key = PayerKey {
            cluster,
            namespace: row.namespace,
            is_storage: row.is_storage,
        };
        let kept = self.0.entry(key).or_insert(row);
        if rank(&row) > rank(kept) {
            *kept = row;
        }
    }

    /// Gives the clusters equal parts, and the rows of each cluster equal parts of that.
    fn into_portions(self) -> Vec<Portion<'a>> {
        let mut row_counts: BTreeMap<usize, f64> = BTreeMap::new();
        for key in self.0.keys() {
            *row_counts.entry(key.cluster).or_default() += 1.0;
        }
        self.0
            .into_iter()
            .map(|(key, row)| Portion::new(key.cluster, row, 1.0 / row_counts[&key.cluster]))
            .collect()
    }
}

pub struct TagIndex<'t, 'a> {
    /// By key and value.
    payers: HashMap<(&'t str, &'t str), Payers<'a>>,
    clusters: &'t [ClusterDay<'a>],
}

impl<'t, 'a> TagIndex<'t, 'a> {
    /// Indexes the rows under the tags that some line has, and under no others.
    pub fn of(lines: &'t [BillLine], clusters: &'t [ClusterDay<'a>]) -> Self {
        let mut payers: HashMap<(&str, &str), Payers> = HashMap::default();
        for (key, value) in lines.iter().flat_map(|line| &line.item.tags) {
            payers.entry((key, value)).or_default();
        }
        for (cluster, day) in clusters.iter().enumerate() {
            for row in &day.rows {
                if row.is_unallocated || row.namespace.is_empty() {
                    continue;
                }
                for tag in tags_pointing_at(day, row) {
                    if let Some(payers) = payers.get_mut(&tag) {
                        payers.add(cluster, *row);
                    }
                }
            }
        }
        Self { payers, clusters }
    }

    /// Finds who pays a line. The most specific tag that finds a row decides, within the cluster that
    /// the line names, if it names one.
    pub fn portions(&self, tags: &Tags, is_linked: impl Fn(usize) -> bool) -> Vec<Portion<'a>> {
        let cluster_tag = tags.iter().find(|(key, _)| key == CLUSTER);
        let may_pay = |cluster: usize| {
            let ClusterDay { id, alias, .. } = &self.clusters[cluster];
            is_linked(cluster) && cluster_tag.is_none_or(|(_, name)| name == id || name == alias)
        };
        for target in TagTarget::MOST_SPECIFIC_FIRST {
            let mut found = Payers::default();
            for (key, value) in tags {
                if TagTarget::of(key) == target
                    && let Some(payers) = self.payers.get(&(key.as_str(), value.as_str()))
                {
                    for (payer, &row) in payers.0.iter().filter(|(payer, _)| may_pay(payer.cluster)) {
                        found.add(payer.cluster, row);
                    }
                }
            }
            if !found.0.is_empty() {
                return found.into_portions();
            }
        }
        Vec::new()
    }
}

/// The reserved tags for a row's project, node and cluster, and its own labels.
fn tags_pointing_at<'t>(
    cluster: &'t ClusterDay,
    row: &MatchRow<'t>,
) -> impl Iterator<Item = (&'t str, &'t str)> {
    let reserved = [
        (PROJECT, row.namespace),
        (NODE, row.node),
        (CLUSTER, &cluster.id),
        (CLUSTER, &cluster.alias),
    ];
    let labels = row.labels.iter().map(|(key, value)| (&**key, &**value));
    reserved
        .into_iter()
        .chain(labels.filter(|(key, _)| !RESERVED_TAGS.contains(key)))
}
