//! The pod report's rows, summed by machine, namespace and label sets. A day can have a million such groups, so
//! they hold their texts as numbers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::label_sets::TextId;
use super::label_store::SetId;
use super::line::{BYTES_PER_GIB, LineUsage, ResourceHours, SECONDS_PER_HOUR};
use crate::base::total::Total;
use crate::tables::reports::EffectiveUsage;

#[derive(Default)]
pub struct Groups {
    pub list: Vec<Group>,
    positions: HashTable<u32>,
    hasher: RandomState,
}

pub struct Group {
    pub key: GroupKey,
    pub sums: PodSums,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupKey {
    pub node: TextId,
    pub resource_id: TextId,
    pub namespace: TextId,
    /// The node's, the namespace's and the pod's.
    pub label_sets: [SetId; 3],
}

impl Groups {
    /// The position of a group, whose sums start at 0 if it is new.
    pub fn position(&mut self, key: GroupKey) -> usize {
        let key_at = |&position: &u32| self.list[position as usize].key;
        let entry = self.positions.entry(
            self.hasher.hash_one(key),
            |position| key_at(position) == key,
            |position| self.hasher.hash_one(key_at(position)),
        );
        let position = *entry.or_insert(self.list.len() as u32).get() as usize;
        if position == self.list.len() {
            self.list.push(Group {
                key,
                sums: PodSums::default(),
            });
        }
        position
    }
}

/// The usage of some rows, with the greatest node size among them.
#[derive(Default)]
pub struct PodSums {
    pub cores: f64,
    pub bytes: f64,
    cpu: ResourceSeconds,
    memory: ResourceSeconds,
}

impl PodSums {
    pub fn of<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Self {
        let mut all = Self::default();
        for Group { sums, .. } in groups {
            all.record_size(sums.cores, sums.bytes);
            all.cpu.absorb(&sums.cpu);
            all.memory.absorb(&sums.memory);
        }
        all
    }

    pub fn record_size(&mut self, cores: f64, bytes: f64) {
        self.cores = self.cores.max(cores);
        self.bytes = self.bytes.max(bytes);
    }

    pub fn add_row(&mut self, rule: EffectiveUsage, measures: [f64; 6]) {
        let [
            cpu_usage,
            cpu_request,
            cpu_limit,
            memory_usage,
            memory_request,
            memory_limit,
        ] = measures;
        self.cpu.add(rule, cpu_usage, cpu_request, cpu_limit);
        self.memory.add(rule, memory_usage, memory_request, memory_limit);
    }

    pub fn usage(&self) -> LineUsage {
        LineUsage::Pod {
            cpu: self.cpu.divided_by(SECONDS_PER_HOUR),
            memory: self.memory.divided_by(SECONDS_PER_HOUR * BYTES_PER_GIB),
        }
    }
}

/// Core-seconds or byte-seconds.
#[derive(Default)]
struct ResourceSeconds {
    usage: Total,
    request: Total,
    effective: Total,
    limit: Total,
}

impl ResourceSeconds {
    fn add(&mut self, rule: EffectiveUsage, usage: f64, request: f64, limit: f64) {
        self.usage.add(usage);
        self.request.add(request);
        self.effective.add(rule.of(usage, request));
        self.limit.add(limit);
    }

    fn absorb(&mut self, other: &Self) {
        self.usage.absorb(other.usage);
        self.request.absorb(other.request);
        self.effective.absorb(other.effective);
        self.limit.absorb(other.limit);
    }

    fn divided_by(&self, unit: f64) -> ResourceHours {
        ResourceHours {
            usage: self.usage.value() / unit,
            request: self.request.value() / unit,
            effective: self.effective.value() / unit,
            limit: Some(self.limit.value() / unit),
        }
    }
}
