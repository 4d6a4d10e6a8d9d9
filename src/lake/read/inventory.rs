//! Which projects and label keys the clusters have reported lately, whatever the summaries keep of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::de::IgnoredAny;

use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{Digest, Source};
use crate::base::labels::operator_spelling;
use crate::base::threads::blocking;
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::tables::TableReader;
use crate::tables::arrays::Columns;
use crate::tables::reports::{Grain, ReportType};

/// How many of each table's latest days are read.
const DAYS: usize = 62;
const CACHE_BYTES: u64 = 32 << 20;
const EXPECTED_FILES: usize = 4096;
const NAMESPACE: &str = "namespace";

const LABEL_COLUMNS: [(ReportType, &[&str]); 4] = [
    (ReportType::PodUsage, &["pod_labels"]),
    (
        ReportType::StorageUsage,
        &["persistentvolume_labels", "persistentvolumeclaim_labels"],
    ),
    (ReportType::NamespaceLabels, &["namespace_labels"]),
    (ReportType::NodeLabels, &["node_labels"]),
];

/// What one cluster has reported.
#[derive(Default)]
pub struct Inventory {
    /// The projects that have pods or claims.
    pub projects: BTreeSet<String>,
    /// The label keys by project. Those of nodes are under the empty name.
    pub label_keys: BTreeMap<String, BTreeSet<String>>,
}

impl Inventory {
    fn add(&mut self, other: &Self) {
        self.projects.extend(other.projects.iter().cloned());
        for (project, keys) in &other.label_keys {
            let known = self.label_keys.entry(project.clone()).or_default();
            known.extend(keys.iter().cloned());
        }
    }
}

#[derive(Clone)]
struct InventoryBytes;

impl Weighter<(String, Digest), Arc<Inventory>> for InventoryBytes {
    fn weight(&self, _: &(String, Digest), inventory: &Arc<Inventory>) -> u64 {
        const BYTES_PER_TEXT: usize = 80;
        let keys: usize = inventory.label_keys.values().map(|keys| keys.len() + 4).sum();
        ((keys + inventory.projects.len() + 4) * BYTES_PER_TEXT) as u64
    }
}

/// Reads inventories, and keeps that of each file by its key and version.
pub struct Inventories(Cache<(String, Digest), Arc<Inventory>, InventoryBytes>);

impl Default for Inventories {
    fn default() -> Self {
        Self(Cache::with_weighter(EXPECTED_FILES, CACHE_BYTES, InventoryBytes))
    }
}

impl Inventories {
    pub async fn of(&self, lake: &LakeReader, source: &Source) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        for (report, columns) in LABEL_COLUMNS {
            let table = report.table(Grain::Daily);
            let mut files = Vec::new();
            for (key, version) in lake
                .objects
                .store
                .versions(&keys::table_of_source(source, &table))
                .await?
            {
                if let Some(day) = keys::day_of_table_object(source, &table, &key) {
                    files.push((day, (key, version)));
                }
            }
            files.sort();
            let mut reads = Vec::new();
            for (_, file) in files.iter().rev().take(DAYS) {
                reads.push(
                    self.0
                        .get_or_insert_async(file, fetch(lake, &file.0, report, columns)),
                );
            }
            for of_file in concurrently(reads).await? {
                inventory.add(&of_file);
            }
        }
        Ok(inventory)
    }
}

/// Whether a node has the label on the last of these days of any source. `days` are by source and day.
pub async fn any_node_has_label(lake: &LakeReader, days: &[(Source, Day)], label: &str) -> Result<bool> {
    let report = ReportType::NodeLabels;
    let spelling = operator_spelling(label);
    for of_source in days.chunk_by(|(one, _), (next, _)| one == next) {
        let (source, day) = &of_source[of_source.len() - 1];
        let key = keys::table_object(source, &report.table(Grain::Daily), *day);
        let inventory = fetch(lake, &key, report, &["node_labels"]).await?;
        let mut keys = inventory.label_keys.values().flatten();
        if keys.any(|key| *key == label || *key == spelling) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn fetch(
    lake: &LakeReader,
    key: &str,
    report: ReportType,
    columns: &'static [&'static str],
) -> Result<Arc<Inventory>> {
    let workspace = lake.scratch().workspace()?;
    let path = workspace.path().join("day");
    if !lake.objects.store.fetch(key, &path).await? {
        return Ok(Arc::default());
    }
    match blocking(move || read(&path, report, columns)).await {
        // The other days still name nearly everything, and `verify` reports the damage.
        Err(error) if error.is_damage() => {
            tracing::warn!(key, "cannot read a day's projects and label keys: {error}");
            Ok(Arc::default())
        }
        result => Ok(Arc::new(result?)),
    }
}

fn read(path: &Path, report: ReportType, label_columns: &[&str]) -> Result<Inventory> {
    let has_projects = report != ReportType::NodeLabels;
    let mut columns = label_columns.to_vec();
    if has_projects {
        columns.push(NAMESPACE);
    }
    let mut inventory = Inventory::default();
    for batch in TableReader::open(path, &report.schema(Grain::Daily))?.read(&columns)? {
        let batch = batch?;
        let projects = has_projects.then(|| batch.texts(NAMESPACE));
        for column in label_columns {
            let cells = batch.texts(column);
            for row in 0..batch.num_rows() {
                let project = projects
                    .and_then(|projects| projects.get(row))
                    .unwrap_or_default();
                let labels: BTreeMap<String, IgnoredAny> =
                    serde_json::from_str(cells.get(row).unwrap_or("{}")).unwrap_or_default();
                let keys = inventory.label_keys.entry(project.to_owned()).or_default();
                keys.extend(labels.into_keys());
            }
        }
    }
    if matches!(report, ReportType::PodUsage | ReportType::StorageUsage) {
        inventory.projects = inventory.label_keys.keys().cloned().collect();
        inventory.projects.remove("");
    }
    Ok(inventory)
}
