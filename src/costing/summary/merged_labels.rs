//! The labels of one line, and the limit on those of a day.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use bytesize::ByteSize;

use super::label_store::{LabelStore, Layers};
use super::labels::Text;
use crate::base::error::{Code, Error, Result};
use crate::base::labels::{is_operator_spelling, operator_spelling};
use crate::base::text::quoted;
use crate::tables::labels::write_object;

/// Keys and values, sorted by key. A clone shares them.
#[derive(Clone)]
pub struct Labels(Form);

#[derive(Clone)]
enum Form {
    Pairs(Arc<[(Text, Text)]>),
    /// Merged each time they are read, so that a node's labels are not held again for each of its pods.
    Layered {
        store: Arc<LabelStore>,
        layers: Layers,
        pairs: OnceLock<Arc<Vec<(Text, Text)>>>,
    },
}

impl Labels {
    /// Makes labels of pairs in any order. A repeated key keeps its last value.
    pub fn of<K: Into<Text>, V: Into<Text>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let sorted: BTreeMap<Text, Text> = pairs
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        Self(Form::Pairs(sorted.into_iter().collect()))
    }

    pub(super) fn layered(store: &Arc<LabelStore>, layers: Layers) -> Self {
        Self(Form::Layered {
            store: store.clone(),
            layers,
            pairs: OnceLock::new(),
        })
    }

    pub fn json(&self) -> String {
        let mut json = Vec::new();
        self.write_json(&mut json);
        String::from_utf8(json).expect("JSON is UTF-8")
    }

    pub(super) fn write_json(&self, out: &mut Vec<u8>) {
        match &self.0 {
            Form::Pairs(pairs) => write_object(pairs.iter().map(|(key, value)| (key, value)), out),
            Form::Layered { store, layers, .. } => store.write_merged_json(*layers, out),
        }
    }

    /// From the first call on, they take memory for as long as these labels live.
    pub fn pairs(&self) -> &[(Text, Text)] {
        match &self.0 {
            Form::Pairs(pairs) => pairs,
            Form::Layered { store, layers, pairs } => {
                pairs.get_or_init(|| Arc::new(store.merged_pairs(*layers)))
            }
        }
    }

    /// The length of the keys and values, counting those that a stronger layer hides.
    pub(super) fn bytes(&self) -> usize {
        match &self.0 {
            Form::Pairs(pairs) => pairs.iter().map(|(key, value)| key.len() + value.len()).sum(),
            Form::Layered { store, layers, .. } => store.kept_bytes(*layers),
        }
    }

    /// The value of a key, which may be given in its Kubernetes spelling.
    pub fn get(&self, key: &str) -> Option<Text> {
        let value = self.value_of(key);
        if value.is_some() || is_operator_spelling(key) {
            return value;
        }
        self.value_of(&operator_spelling(key))
    }

    fn value_of(&self, key: &str) -> Option<Text> {
        match &self.0 {
            Form::Pairs(pairs) => {
                let (_, value) = pairs.iter().find(|(other, _)| **other == *key)?;
                Some(value.clone())
            }
            Form::Layered { store, layers, .. } => store.merged_value(*layers, key),
        }
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json())
    }
}

/// Adds up the labels that are far longer than any in Kubernetes.
///
/// Each line repeats the labels of its node and namespace, so a tiny payload could ask for gigabytes of summary.
#[derive(Default)]
pub(super) struct LongLabels {
    total: u64,
}

impl LongLabels {
    const LONG: ByteSize = ByteSize::kib(64);
    const MOST: ByteSize = ByteSize::mib(256);

    /// Counts the labels of one line, and fails once the day has too much.
    pub fn count(&mut self, bytes: usize, namespace: &str) -> Result<()> {
        if bytes as u64 > Self::LONG.as_u64() {
            self.total += bytes as u64;
        }
        if self.total <= Self::MOST.as_u64() {
            return Ok(());
        }
        let message = format!(
            "the label sets longer than {} add up to more than the limit of {}; one in namespace {} has {}",
            Self::LONG,
            Self::MOST,
            quoted(namespace),
            ByteSize(bytes as u64)
        );
        Err(Error::new(Code::LabelsTooLong, message))
    }
}
