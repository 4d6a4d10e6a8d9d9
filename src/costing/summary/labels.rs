//! The user's rules for which label keys are kept.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::labels::operator_spelling;

/// A text that many lines share.
pub type Text = Arc<str>;

/// The label that names a pod's virtual machine. It is always kept.
pub const VM_LABEL: &str = "vm_kubevirt_io_name";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelRules {
    /// The keys to keep. `None` keeps every key.
    pub keys: Option<BTreeSet<String>>,
    /// Each parent key with the keys that are renamed to it, strongest first.
    pub mappings: BTreeMap<String, Vec<String>>,
}

impl LabelRules {
    pub fn keeps(&self, key: &str) -> bool {
        self.keys.as_ref().is_none_or(|keys| keys.contains(key))
    }

    /// Whether the key is a parent or a child of a mapping.
    pub(super) fn maps(&self, key: &str) -> bool {
        let mut mappings = self.mappings.iter();
        mappings.any(|(parent, children)| parent == key || children.iter().any(|child| child == key))
    }

    /// The same rules, with each kept key and each child in the operator's spelling too.
    pub fn with_operator_spellings(mut self) -> Self {
        if let Some(keys) = &mut self.keys {
            let spellings: Vec<String> = keys.iter().map(|key| operator_spelling(key)).collect();
            keys.extend(spellings);
        }
        for (parent, children) in &mut self.mappings {
            let given = std::mem::take(children);
            for child in &given {
                children.push(child.clone());
                let spelling = operator_spelling(child);
                if spelling != *parent && !given.contains(&spelling) && !children.contains(&spelling) {
                    children.push(spelling);
                }
            }
        }
        self
    }
}
