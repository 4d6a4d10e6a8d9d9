//! The label sets of a day's reports, each kept once as its JSON, and how several of them merge.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::labels::{LabelRules, Text, VM_LABEL};
use crate::base::error::Result;
use crate::tables::labels::{read_object, write_object};
use crate::tables::{StoredText, TextStore};

/// Names a label set in a [`LabelStore`]. The default is the empty set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SetId(pub(super) u32);

/// Label sets that lie over each other, and which of their keys show.
#[derive(Debug, Clone, Copy)]
pub struct Layers {
    /// Weakest first.
    sets: [SetId; 4],
    has_all_keys: bool,
}

impl Layers {
    /// Up to four sets, weakest first, narrowed to the kept keys.
    pub fn of(weakest_first: &[SetId]) -> Self {
        let mut sets = [SetId::default(); 4];
        sets[..weakest_first.len()].copy_from_slice(weakest_first);
        Self {
            sets,
            has_all_keys: false,
        }
    }

    pub fn with_all_keys(self) -> Self {
        Self {
            has_all_keys: true,
            ..self
        }
    }

    fn strongest_first(self) -> impl Iterator<Item = SetId> {
        self.sets.into_iter().rev().filter(|&set| set != SetId::default())
    }
}

pub struct LabelStore {
    rules: LabelRules,
    texts: TextStore,
    sets: Vec<StoredSet>,
}

#[derive(Default)]
struct StoredSet {
    json: StoredText,
    /// The length of the keys and values that can reach a line under the rules.
    kept_bytes: u32,
    may_name_vm: bool,
    /// Parsed only for the few callers that need to hold pairs.
    pairs: OnceLock<Box<[(Text, Text)]>>,
}

impl LabelStore {
    pub fn new(rules: LabelRules, texts: TextStore) -> Self {
        Self {
            rules,
            texts,
            sets: vec![StoredSet::default()],
        }
    }

    pub fn add(&mut self, json: &str) -> SetId {
        let mut kept_bytes = 0;
        read_object(json, |key, value| {
            if self.shows(&key) || self.rules.maps(&key) {
                kept_bytes += key.len() + value.len();
            }
        });
        self.sets.push(StoredSet {
            json: self.texts.add(json),
            kept_bytes: kept_bytes as u32,
            may_name_vm: json.contains(VM_LABEL),
            pairs: OnceLock::new(),
        });
        SetId(self.sets.len() as u32 - 1)
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.texts.bytes() + size_of_val(&self.sets[..])
    }

    /// Fails if the scratch disk did, so that a set has read as empty.
    pub fn check(&self) -> Result<()> {
        self.texts.check()
    }

    /// A store for other texts, which sets them aside where this one does.
    pub fn scratch_texts(&self) -> TextStore {
        self.texts.empty_copy()
    }

    pub fn reported_json(&self, set: SetId) -> Cow<'_, str> {
        self.texts.get(self.set(set).json)
    }

    /// A set as it was reported, before any rule.
    pub fn reported_pairs(&self, set: SetId) -> &[(Text, Text)] {
        self.set(set).pairs.get_or_init(|| {
            let mut pairs = Vec::new();
            read_object(&self.reported_json(set), |key, value| {
                pairs.push((key.into(), value.into()));
            });
            pairs.into()
        })
    }

    /// A label's value as it was reported, before any rule.
    pub fn reported_value(&self, set: SetId, key: &str) -> Option<Text> {
        // Every line is asked for this one.
        if key == VM_LABEL && !self.set(set).may_name_vm {
            return None;
        }
        let mut found = None;
        read_object(&self.reported_json(set), |other, value| {
            if other == key {
                found = Some(value.into());
            }
        });
        found
    }

    /// The length of the kept keys and values of all the layers. Merging can only drop some.
    pub fn kept_bytes(&self, layers: Layers) -> usize {
        let sets = layers.strongest_first();
        sets.map(|set| self.set(set).kept_bytes as usize).sum()
    }

    /// The value that a key has once the layers are merged.
    pub fn merged_value(&self, layers: Layers, key: &str) -> Option<Text> {
        if !layers.has_all_keys && !self.shows(key) {
            return None;
        }
        if !self.rules.maps(key) {
            let mut sets = layers.strongest_first();
            return sets.find_map(|set| self.reported_value(set, key));
        }
        self.with_merged(layers, |pairs| {
            let (_, value) = pairs.iter().find(|(other, _)| other == key)?;
            Some(Text::from(&**value))
        })
    }

    /// The merged pairs, which share their texts with those of other lines.
    pub fn merged_pairs(&self, layers: Layers) -> Vec<(Text, Text)> {
        let mut pairs = Vec::new();
        for set in layers.strongest_first() {
            pairs.extend_from_slice(self.reported_pairs(set));
        }
        self.merge(layers, &mut pairs);
        pairs
    }

    pub fn write_merged_json(&self, layers: Layers, out: &mut Vec<u8>) {
        self.with_merged(layers, |pairs| {
            write_object(pairs.iter().map(|(key, value)| (key, value)), out);
        });
    }

    /// Lends the merged pairs to `read`, and keeps nothing of them.
    fn with_merged<T>(&self, layers: Layers, read: impl FnOnce(&[(Cow<str>, Cow<str>)]) -> T) -> T {
        const USUAL_MOST_PAIRS: usize = 16;
        let objects = layers.sets.map(|set| self.reported_json(set));
        let mut pairs = Vec::with_capacity(USUAL_MOST_PAIRS);
        for json in objects.iter().rev() {
            read_object(json, |key, value| pairs.push((key, value)));
        }
        self.merge(layers, &mut pairs);
        read(&pairs)
    }

    /// Takes the layers' pairs, strongest first. Renames child keys, narrows, sorts, and leaves one of each key.
    fn merge<'a, T>(&'a self, layers: Layers, pairs: &mut Vec<(T, T)>)
    where
        T: AsRef<str> + Clone + From<&'a str>,
    {
        for (parent, children) in &self.rules.mappings {
            let pair_of = |child: &String| pairs.iter().find(|(key, _)| key.as_ref() == child);
            let Some((_, value)) = children.iter().find_map(pair_of).cloned() else {
                continue;
            };
            pairs.retain(|(key, _)| children.iter().all(|child| key.as_ref() != child));
            // Last, so that a parent that was reported itself keeps its own value.
            pairs.push((parent.as_str().into(), value));
        }
        if !layers.has_all_keys {
            pairs.retain(|(key, _)| self.shows(key.as_ref()));
        }
        pairs.sort_by(|(left, _), (right, _)| left.as_ref().cmp(right.as_ref()));
        pairs.dedup_by(|(later, _), (earlier, _)| later.as_ref() == earlier.as_ref());
    }

    fn shows(&self, key: &str) -> bool {
        self.rules.keeps(key) || key == VM_LABEL
    }

    fn set(&self, set: SetId) -> &StoredSet {
        &self.sets[set.0 as usize]
    }
}
