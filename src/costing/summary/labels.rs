//! Label sets: which keys are kept, and how the labels of a node, a namespace and a workload merge.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::Text;
use crate::base::calendar::Hours;
use crate::tables::labels::write_object;

/// Names a pod's virtual machine, and is always kept.
pub const VM_LABEL: &str = "vm_kubevirt_io_name";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelRules {
    /// `None` keeps every key.
    pub keys: Option<BTreeSet<String>>,
    /// Each parent key with the keys that are renamed to it, strongest first.
    pub mappings: BTreeMap<String, Vec<String>>,
}

/// Sorted pairs with their JSON, cheap to clone.
#[derive(Debug, Clone)]
pub struct Labels(Arc<(String, Vec<(Text, Text)>)>);

impl Default for Labels {
    fn default() -> Self {
        Self::of_sorted(Vec::new())
    }
}

impl Labels {
    pub fn of<K: Into<Text>, V: Into<Text>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let sorted: BTreeMap<Text, Text> = pairs
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        Self::of_sorted(sorted.into_iter().collect())
    }

    fn of_sorted(pairs: Vec<(Text, Text)>) -> Self {
        let mut json = Vec::with_capacity(
            2 + pairs
                .iter()
                .map(|(key, value)| key.len() + value.len() + 8)
                .sum::<usize>(),
        );
        write_object(pairs.iter().map(|(key, value)| (key, value)), &mut json);
        Self(Arc::new((String::from_utf8(json).unwrap_or_default(), pairs)))
    }

    pub fn json(&self) -> &str {
        &self.0.0
    }

    pub fn pairs(&self) -> &[(Text, Text)] {
        &self.0.1
    }

    pub fn get(&self, key: &str) -> Option<&Text> {
        self.pairs()
            .iter()
            .find(|(other, _)| **other == *key)
            .map(|(_, value)| value)
    }
}

/// Shares equal texts and label sets between lines. A set is known by its number; 0 is the empty one.
pub(super) struct Pool<'a> {
    rules: &'a LabelRules,
    texts: HashSet<Text>,
    numbers: HashMap<Box<str>, u32>,
    sets: Vec<Vec<(Text, Text)>>,
}

impl<'a> Pool<'a> {
    pub fn new(rules: &'a LabelRules) -> Self {
        Self {
            rules,
            texts: HashSet::default(),
            numbers: HashMap::default(),
            sets: vec![Vec::new()],
        }
    }

    pub fn text(&mut self, text: &str) -> Text {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = Text::from(text);
            self.texts.insert(text.clone());
            text
        })
    }

    pub fn set(&mut self, json: &str) -> u32 {
        if let Some(&number) = self.numbers.get(json) {
            return number;
        }
        let object: BTreeMap<Cow<str>, Cow<str>> = serde_json::from_str(json).unwrap_or_default();
        let pairs = object
            .iter()
            .map(|(key, value)| (self.text(key), self.text(value)))
            .collect();
        self.sets.push(pairs);
        self.numbers.insert(json.into(), self.sets.len() as u32 - 1);
        self.sets.len() as u32 - 1
    }

    pub fn value(&self, set: u32, key: &str) -> Option<&Text> {
        self.sets[set as usize]
            .iter()
            .find(|(other, _)| **other == *key)
            .map(|(_, value)| value)
    }

    /// The sets merged, weakest first, then mapped, and then narrowed to the kept keys unless `keeps_all`.
    pub fn merge(&self, sets: &[u32], keeps_all: bool) -> Labels {
        let mut pairs: Vec<(Text, Text)> = sets
            .iter()
            .rev()
            .flat_map(|&set| self.sets[set as usize].iter().cloned())
            .collect();
        for (parent, children) in &self.rules.mappings {
            let strongest = children
                .iter()
                .find_map(|child| pairs.iter().find(|(key, _)| **key == **child));
            let renamed = strongest.map(|(_, value)| (parent.as_str().into(), value.clone()));
            pairs.retain(|(key, _)| children.iter().all(|child| **key != **child));
            pairs.extend(renamed);
        }
        if let Some(keys) = self.rules.keys.as_ref().filter(|_| !keeps_all) {
            pairs.retain(|(key, _)| keys.contains(&**key) || **key == *VM_LABEL);
        }
        pairs.sort_by(|left, right| left.0.cmp(&right.0));
        pairs.dedup_by(|later, earlier| later.0 == earlier.0);
        Labels::of_sorted(pairs)
    }
}

/// The label set of a node or a namespace in each hour.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct HourlyLabels {
    pub reported: Hours,
    pub sets: [u32; 24],
}

impl HourlyLabels {
    /// An hour without a row takes the labels of the hour before it, or else of the first that has one.
    pub fn report(&mut self, hour: usize, set: u32) {
        self.reported.insert(hour);
        let start = if self.reported.iter().next() == Some(hour) {
            0
        } else {
            hour
        };
        let end = self.reported.iter().find(|&next| next > hour).unwrap_or(24);
        self.sets[start..end].fill(set);
    }
}
