//! The day's rows, by the tags that can point at them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Claim, ClusterDay, Usage};
use crate::bills::reserved_tags::{CLUSTER, NODE, PROJECT, RESERVED_TAGS};
use crate::bills::{BillLine, Tags};

/// One row for each cluster, namespace and data source.
type Groups<'a> = BTreeMap<(usize, &'a str, bool), Usage<'a>>;

/// Keeps the greatest row of a group, so that the order of the rows makes no difference.
fn join<'a>(groups: &mut Groups<'a>, cluster: usize, row: Usage<'a>) {
    let rank = |row: &Usage<'a>| (row.node, row.claim, row.volume, row.labels, row.resource_id);
    let kept = groups
        .entry((cluster, row.namespace, row.is_storage))
        .or_insert(row);
    if rank(&row) > rank(kept) {
        *kept = row;
    }
}

pub struct Tagged<'t, 'a> {
    groups: HashMap<(&'t str, &'t str), Groups<'a>>,
    clusters: &'t [ClusterDay<'a>],
}

impl<'t, 'a> Tagged<'t, 'a> {
    /// Only the tags that some line has are indexed.
    pub fn index(lines: &'t [BillLine], clusters: &'t [ClusterDay<'a>]) -> Self {
        let tags = lines.iter().flat_map(|line| &line.item.tags);
        let mut groups: HashMap<_, _> = tags
            .map(|(key, value)| ((&**key, &**value), Groups::new()))
            .collect();
        for (cluster, day) in clusters.iter().enumerate() {
            for row in day
                .rows
                .iter()
                .filter(|row| !row.is_unallocated && !row.namespace.is_empty())
            {
                let own = [
                    (PROJECT, row.namespace),
                    (NODE, row.node),
                    (CLUSTER, &day.id),
                    (CLUSTER, &day.alias),
                ];
                let labels = row.labels.iter().map(|(key, value)| (&**key, &**value));
                for tag in own
                    .into_iter()
                    .chain(labels.filter(|&(key, _)| !is_reserved(key)))
                {
                    if let Some(groups) = groups.get_mut(&tag) {
                        join(groups, cluster, *row);
                    }
                }
            }
        }
        Self { groups, clusters }
    }

    /// The most specific tag that finds a row decides, within the cluster that the line names, if it
    /// names one. The clusters get equal parts, and so do the groups of each.
    pub fn claims(&self, tags: &Tags, is_linked: impl Fn(usize) -> bool) -> Vec<Claim<'a>> {
        let named = tags.iter().find(|(key, _)| key == CLUSTER).map(|(_, name)| name);
        let is_meant = |cluster: usize| {
            let ClusterDay { id, alias, .. } = &self.clusters[cluster];
            is_linked(cluster) && named.is_none_or(|name| name == id || name == alias)
        };
        let steps: [fn(&str) -> bool; 4] = [
            |key| key == PROJECT,
            |key| !is_reserved(key),
            |key| key == NODE,
            |key| key == CLUSTER,
        ];
        let mut found = Groups::new();
        for is_of_step in steps {
            for (key, value) in tags.iter().filter(|(key, _)| is_of_step(key)) {
                let groups = self.groups.get(&(&**key, &**value)).into_iter().flatten();
                for (&(cluster, ..), &row) in groups.filter(|((cluster, ..), _)| is_meant(*cluster)) {
                    join(&mut found, cluster, row);
                }
            }
            if !found.is_empty() {
                break;
            }
        }
        let mut sizes: BTreeMap<usize, f64> = BTreeMap::new();
        found
            .keys()
            .for_each(|&(cluster, ..)| *sizes.entry(cluster).or_default() += 1.0);
        found
            .into_iter()
            .map(|((cluster, ..), row)| (cluster, row, 1.0 / sizes[&cluster]))
            .collect()
    }
}

fn is_reserved(key: &str) -> bool {
    RESERVED_TAGS.contains(&key)
}
