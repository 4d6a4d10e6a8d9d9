//! Adds up the selected lines of many days for a breakdown, by group and by day or month.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::day::{DayDetails, Position, Value};
use super::detail::{Detail, Subject};
use super::figures::Quantities;
use super::selection::SelectedLines;
use super::sums::{ListedValues, Sums, Usage};
use crate::base::calendar::Day;
use crate::base::money::Money;
use crate::costing::summary::Text;

/// One group in one day or month.
#[derive(Debug)]
pub struct Bucket {
    pub first_day: Day,
    /// One for each of the groupings.
    pub values: Vec<Value>,
    pub sums: Sums,
}

/// What some nodes offer.
#[derive(Debug, Clone, Copy, Default)]
pub struct Offer {
    /// Core-hours or GiB-hours.
    pub hours: f64,
    /// The sum of each node's greatest size.
    pub size: f64,
}

/// What one cluster offers, by the rows that were selected.
#[derive(Default)]
pub struct ClusterOffer {
    pub whole: Offer,
    pub nodes: BTreeMap<Text, Offer>,
}

#[derive(Default)]
pub struct Buckets {
    pub all: Vec<Bucket>,
    /// By a bucket's first day, or `None` for the whole period, and by source.
    pub offers: BTreeMap<(Option<Day>, usize), ClusterOffer>,
    /// Those of all selected costs, whether they were added up or not.
    pub currencies: BTreeSet<Text>,
    /// Whether platform or worker cost was moved to or from a selected line.
    pub moves_cluster_overhead: bool,
}

pub struct BucketsBuilder {
    detail: Detail,
    positions: Vec<Position>,
    listed_positions: Vec<Position>,
    hasher: RandomState,
    /// Indexes into the buckets, so that a line is looked up without copying its values.
    table: HashTable<usize>,
    hashes: Vec<u64>,
    buckets: Buckets,
}

impl BucketsBuilder {
    pub fn new(detail: Detail, positions: Vec<Position>, listed_positions: Vec<Position>) -> Self {
        Self {
            detail,
            positions,
            listed_positions,
            hasher: RandomState::default(),
            table: HashTable::new(),
            hashes: Vec::new(),
            buckets: Buckets::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.buckets.all.len()
    }

    pub fn add(&mut self, source: usize, day: Day, selected: &SelectedLines) {
        let rolled = selected.rolled;
        let first_day = self.detail.resolution.bucket_of(day);
        let mut bucket_of_line = vec![None; rolled.lines.len()];
        for &line in selected.lines() {
            let bucket = self.index_of(first_day, selected, line);
            bucket_of_line[line] = Some(bucket);
            let sums = &mut self.buckets.all[bucket].sums;
            sums.add_source(source);
            if let Some(usage) = usage_of(self.detail.subject, &rolled.lines[line].quantities) {
                sums.usage.add(&usage);
            }
            for (list, &position) in sums.lists.iter_mut().zip(&self.listed_positions) {
                if let Some(value) = selected.value(line, position) {
                    insert(&mut list.values, value);
                }
            }
        }
        let details = &rolled.details;
        self.add_costs(details, &bucket_of_line);
        self.add_offers(source, first_day, details, &bucket_of_line);
        self.add_labels(details, &bucket_of_line);
        for transfer in &details.transfers {
            if let Some(bucket) = bucket_of_line[transfer.line] {
                let usage = &mut self.buckets.all[bucket].sums.usage;
                usage.received += transfer.received;
                usage.sent += transfer.sent;
                usage.used += transfer.received + transfer.sent;
            }
        }
        for vm in &details.vms {
            if let Some(bucket) = bucket_of_line[vm.line] {
                let facts = self.buckets.all[bucket].sums.vm.get_or_insert_default();
                facts.merge(&vm.facts, vm.has_pods.then_some(day));
            }
        }
    }

    fn index_of(&mut self, first_day: Day, selected: &SelectedLines, line: usize) -> usize {
        let values = || {
            self.positions
                .iter()
                .map(|&position| selected.value(line, position))
        };
        let mut hasher = self.hasher.build_hasher();
        first_day.hash(&mut hasher);
        for value in values() {
            value.hash(&mut hasher);
        }
        let hash = hasher.finish();
        let all = &mut self.buckets.all;
        let is_same = |&index: &usize| all[index].first_day == first_day && values().eq(&all[index].values);
        if let Some(&index) = self.table.find(hash, is_same) {
            return index;
        }
        let lists = self.detail.listed.iter().map(|key| ListedValues {
            key: key.clone(),
            values: BTreeSet::new(),
        });
        all.push(Bucket {
            first_day,
            values: values().cloned().collect(),
            sums: Sums {
                lists: lists.collect(),
                ..Sums::default()
            },
        });
        self.hashes.push(hash);
        self.table
            .insert_unique(hash, all.len() - 1, |&index| self.hashes[index]);
        all.len() - 1
    }

    fn add_costs(&mut self, details: &DayDetails, bucket_of_line: &[Option<usize>]) {
        let Some(currency) = &self.detail.currency else {
            return;
        };
        for cost in &details.costs {
            let Some(bucket) = bucket_of_line[cost.line] else {
                continue;
            };
            insert(&mut self.buckets.currencies, &cost.currency);
            if *cost.currency == **currency {
                self.buckets.all[bucket].sums.cost.add(&cost.parts);
                let moved = &cost.parts.overhead;
                self.buckets.moves_cluster_overhead |=
                    moved.platform != Money::ZERO || moved.worker != Money::ZERO;
            }
        }
    }

    fn add_offers(
        &mut self,
        source: usize,
        first_day: Day,
        details: &DayDetails,
        bucket_of_line: &[Option<usize>],
    ) {
        let mut nodes: Vec<Option<Offer>> = vec![None; details.nodes.len()];
        for placement in &details.placements {
            if bucket_of_line[placement.line as usize].is_some() {
                let node = nodes[placement.node as usize].get_or_insert_default();
                node.size = node.size.max(placement.size);
                node.hours = node.hours.max(placement.hours);
            }
        }
        if nodes.iter().all(Option::is_none) {
            return;
        }
        for time in [Some(first_day), None] {
            let cluster = self.buckets.offers.entry((time, source)).or_default();
            cluster.whole.hours += details.cluster_hours;
            for (name, offer) in details.nodes.iter().zip(&nodes) {
                if let Some(offer) = offer {
                    let node = cluster.nodes.entry(name.clone()).or_default();
                    node.hours += offer.hours;
                    node.size = node.size.max(offer.size);
                }
            }
        }
    }

    fn add_labels(&mut self, details: &DayDetails, bucket_of_line: &[Option<usize>]) {
        // Many lines of a day have the same label and bucket.
        let mut last_bucket = vec![None; details.labels.len()];
        for each in &details.line_labels {
            let Some(bucket) = bucket_of_line[each.line as usize] else {
                continue;
            };
            if last_bucket[each.label as usize].replace(bucket) != Some(bucket) {
                let label = &details.labels[each.label as usize];
                let labels = &mut self.buckets.all[bucket].sums.labels;
                insert(labels.entry(label.key.clone()).or_default(), &label.value);
            }
        }
    }

    pub fn finish(mut self) -> Buckets {
        for cluster in self.buckets.offers.values_mut() {
            cluster.whole.size = cluster.nodes.values().map(|node| node.size).sum();
        }
        self.buckets
    }
}

/// Clones a text only if it is new.
fn insert(texts: &mut BTreeSet<Text>, text: &Text) {
    if !texts.contains(text) {
        texts.insert(text.clone());
    }
}

fn usage_of(subject: Subject, quantities: &Quantities) -> Option<Usage> {
    let hours = match subject {
        Subject::Cpu => quantities.cpu,
        Subject::Memory => quantities.memory,
        Subject::Volumes => {
            return Some(Usage {
                used: quantities.storage.usage,
                requested: quantities.storage.request,
                claimed: quantities.storage.capacity,
                ..Usage::default()
            });
        }
        Subject::Cost | Subject::Network | Subject::Gpus | Subject::Vms | Subject::Labels => return None,
    };
    Some(Usage {
        used: hours.usage,
        requested: hours.request,
        limit: hours.limit,
        ..Usage::default()
    })
}
