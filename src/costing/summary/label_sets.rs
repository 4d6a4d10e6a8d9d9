//! The names and label sets of a day's reports, and which sets a node and a namespace have in each hour.

use std::sync::Arc;

use foldhash::HashMap;

use super::label_store::{LabelStore, Layers, SetId};
use super::labels::Text;
use super::merged_labels::Labels;
use crate::base::calendar::Hours;
use crate::base::ids::Digest;
use crate::tables::hourly::Batch;
use crate::tables::reports::ReportType;

/// Names a text in an [`Interner`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TextId(u32);

/// Keeps one copy of each text and each label set.
pub struct Interner {
    texts: Vec<Text>,
    text_bytes: usize,
    id_by_text: HashMap<Text, TextId>,
    sets: Arc<LabelStore>,
    /// By a hash of the JSON, which may be on the disk.
    id_by_json: HashMap<[u8; 16], SetId>,
}

impl Interner {
    fn new(sets: LabelStore) -> Self {
        Self {
            texts: Vec::new(),
            text_bytes: 0,
            id_by_text: HashMap::default(),
            sets: Arc::new(sets),
            id_by_json: HashMap::default(),
        }
    }

    pub fn text_id(&mut self, text: &str) -> TextId {
        if let Some(&known) = self.id_by_text.get(text) {
            return known;
        }
        let id = TextId(self.texts.len() as u32);
        let text = Text::from(text);
        self.text_bytes += text.len();
        self.texts.push(text.clone());
        self.id_by_text.insert(text, id);
        id
    }

    pub fn text_of(&self, id: TextId) -> &Text {
        &self.texts[id.0 as usize]
    }

    pub fn text(&mut self, text: &str) -> Text {
        let id = self.text_id(text);
        self.text_of(id).clone()
    }

    /// The text, if it has come before.
    pub fn known_text(&self, text: &str) -> Option<&Text> {
        Some(self.text_of(*self.id_by_text.get(text)?))
    }

    /// Gives each text's place in alphabetical order.
    pub fn ranking(&self) -> impl Fn(TextId) -> u32 + use<> {
        let mut in_order: Vec<usize> = (0..self.texts.len()).collect();
        in_order.sort_unstable_by_key(|&id| &self.texts[id]);
        let mut ranks = vec![0; in_order.len()];
        for (rank, id) in in_order.into_iter().enumerate() {
            ranks[id] = rank as u32;
        }
        move |id| ranks[id.0 as usize]
    }

    /// The set that a label cell holds. A null cell reads as empty text, which is the empty set.
    ///
    /// All sets must come before the first [`Interner::merge`].
    pub fn set(&mut self, json: &str) -> SetId {
        let digest = Digest::of(json).0.to_le_bytes();
        *self.id_by_json.entry(digest).or_insert_with(|| {
            let sets = Arc::get_mut(&mut self.sets).expect("no labels have been merged yet");
            sets.add(json)
        })
    }

    pub fn sets(&self) -> &Arc<LabelStore> {
        &self.sets
    }

    /// A workload's labels: the sets merged, weakest first, then mapped, then narrowed to the kept keys.
    pub fn merge(&self, sets: &[SetId]) -> Labels {
        Labels::layered(&self.sets, Layers::of(sets))
    }

    /// One set, mapped, with all of its keys whether they are kept or not.
    pub fn with_all_keys(&self, set: SetId) -> Labels {
        Labels::layered(&self.sets, Layers::of(&[set]).with_all_keys())
    }

    fn bytes(&self) -> usize {
        /// Its counters, its place in the list and its entry in the table.
        const BYTES_PER_TEXT: usize = 96;
        let set_table = self.id_by_json.capacity() * size_of::<([u8; 16], SetId)>();
        self.text_bytes + self.texts.len() * BYTES_PER_TEXT + self.sets.bytes() + set_table
    }
}

/// The label set of one node or namespace in each hour.
#[derive(Debug, Clone, Copy, Default)]
pub struct HourlyLabels {
    /// The hours that have a row in the label report.
    pub reported: Hours,
    sets: [SetId; 24],
}

impl HourlyLabels {
    pub fn at(&self, hour: usize) -> SetId {
        self.sets[hour]
    }

    pub fn last(&self) -> SetId {
        self.at(23)
    }

    /// Records an hour's set. An hour without a row takes the set of the hour before it, or else of the
    /// first hour that has one.
    fn record(&mut self, hour: usize, set: SetId) {
        self.reported.insert(hour);
        let is_first = self.reported.iter().next() == Some(hour);
        let start = if is_first { 0 } else { hour };
        let end = self.reported.iter().find(|&next| next > hour).unwrap_or(24);
        self.sets[start..end].fill(set);
    }
}

/// The node or the namespace label report, by name.
#[derive(Default)]
pub struct LabelReport(HashMap<Text, HourlyLabels>);

impl LabelReport {
    fn add(&mut self, batch: &Batch, name_column: usize, labels_column: usize, interner: &mut Interner) {
        for run in batch.runs() {
            let name = interner.text(run.text(name_column));
            let set = interner.set(run.text(labels_column));
            let hourly = self.0.entry(name).or_default();
            for (hour, []) in run.rows([]) {
                hourly.record(hour, set);
            }
        }
    }

    /// The labels of a name. One that the report lacks has none in any hour.
    pub fn of(&self, name: &str) -> HourlyLabels {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn names(&self) -> impl Iterator<Item = &Text> {
        self.0.keys()
    }
}

/// The labels that the usage reports look up.
pub struct DayLabels {
    pub interner: Interner,
    pub nodes: LabelReport,
    pub namespaces: LabelReport,
}

impl DayLabels {
    pub fn new(sets: LabelStore) -> Self {
        Self {
            interner: Interner::new(sets),
            nodes: LabelReport::default(),
            namespaces: LabelReport::default(),
        }
    }

    /// About how much memory it takes, with what a summary keeps for each name.
    pub fn bytes(&self) -> usize {
        const BYTES_PER_NAME: usize = 384;
        self.interner.bytes() + (self.nodes.0.len() + self.namespaces.0.len()) * BYTES_PER_NAME
    }

    pub fn add_nodes(&mut self, batch: &Batch) {
        let name = ReportType::NodeLabels.position("node");
        let labels = ReportType::NodeLabels.position("node_labels");
        self.nodes.add(batch, name, labels, &mut self.interner);
    }

    pub fn add_namespaces(&mut self, batch: &Batch) {
        let name = ReportType::NamespaceLabels.position("namespace");
        let labels = ReportType::NamespaceLabels.position("namespace_labels");
        self.namespaces.add(batch, name, labels, &mut self.interner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tables::TextStore;

    /// The merged JSON. The pairs, and each key's value, must say the same.
    fn merged(rules: &str, weakest_first: &[&str]) -> String {
        let rules = serde_json::from_str(rules).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut interner = Interner::new(LabelStore::new(rules, TextStore::new(folder.path(), 20)));
        let sets: Vec<SetId> = weakest_first.iter().map(|json| interner.set(json)).collect();
        let labels = interner.merge(&sets);
        let as_pairs = Labels::of(labels.pairs().iter().cloned());
        assert_eq!(labels.json(), as_pairs.json());
        for &set in &sets {
            for (key, _) in interner.sets().reported_pairs(set).iter().chain(labels.pairs()) {
                assert_eq!(labels.get(key), as_pairs.get(key), "{key}");
            }
        }
        labels.json()
    }

    #[test]
    fn escaped_texts_are_sorted_as_they_read_and_stay_escaped() {
        let sets = [r##"{"#": "\\", "a": "\n"}"##, r#"{"\"": "é", "a": ""}"#];
        assert_eq!(
            merged(r#"{"mappings": {}}"#, &sets),
            r##"{"\"": "é", "#": "\\", "a": ""}"##
        );
    }

    #[test]
    fn a_later_set_wins_key_by_key() {
        let sets = [
            r#"{"a": "node", "b": "node", "c": "node"}"#,
            r#"{"b": "namespace", "c": "namespace"}"#,
            r#"{"c": "pod"}"#,
        ];
        assert_eq!(
            merged(r#"{"mappings": {}}"#, &sets),
            r#"{"a": "node", "b": "namespace", "c": "pod"}"#
        );
    }

    #[test]
    fn only_the_kept_keys_and_the_virtual_machines_name_survive() {
        let set = r#"{"app": "web", "hash": "1f", "vm_kubevirt_io_name": "db"}"#;
        assert_eq!(
            merged(r#"{"keys": ["app"], "mappings": {}}"#, &[set]),
            r#"{"app": "web", "vm_kubevirt_io_name": "db"}"#
        );
    }

    #[test]
    fn the_first_child_is_renamed_unless_the_parent_is_there() {
        let rules = r#"{"keys": ["team"], "mappings": {"team": ["squad", "group"]}}"#;
        assert_eq!(merged(rules, &[r#"{"group": "g"}"#]), r#"{"team": "g"}"#);
        assert_eq!(
            merged(rules, &[r#"{"squad": "s"}"#, r#"{"group": "g"}"#]),
            r#"{"team": "s"}"#
        );
        assert_eq!(
            merged(rules, &[r#"{"team": "t"}"#, r#"{"squad": "s"}"#]),
            r#"{"team": "t"}"#
        );
    }

    #[test]
    fn an_hour_without_a_row_takes_the_one_before_it_or_else_the_first() {
        let mut hourly = HourlyLabels::default();
        hourly.record(15, SetId(2));
        hourly.record(6, SetId(1));
        let sets = [0, 6, 14, 15, 23].map(|hour| hourly.at(hour).0);
        assert_eq!(sets, [1, 1, 1, 2, 2]);
    }
}
