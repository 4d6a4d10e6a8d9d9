//! The files that `plan` reads: configs, and with `--from` a saved cloud and workload cluster.

use std::collections::HashMap;
use std::path::Path;

use k8s_openapi::Resource;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Fatal;
use crate::cluster::workload_of;
use crate::config::OpenstackConfig;
use crate::node::Workload;
use crate::openstack::{SavedCloud, Subject};

pub const CONFIGS: &str = "openstackconfigs.yaml";

/// All that a plan would otherwise ask of servers.
pub struct Saved {
    pub configs: Vec<OpenstackConfig>,
    pub cloud: SavedCloud,
    pub workload: Workload,
}

impl Saved {
    pub fn read(directory: &Path) -> Result<Self, Fatal> {
        if !directory.is_dir() {
            return Err(failed(directory, "--from needs a directory"));
        }
        let mut lists = HashMap::new();
        for subject in Subject::ALL {
            let key = subject.collection();
            lists.insert(subject, read_list(&directory.join(format!("{key}.json")), key)?);
        }
        let objects = read_objects(&directory.join("multinicnodeconfigs.json"))?;
        let nodes = read_objects(&directory.join("nodes.json"))?;
        let configs = directory.join(CONFIGS);
        Ok(Self {
            configs: if is_present(&configs) {
                read_configs(&configs)?
            } else {
                Vec::new()
            },
            cloud: SavedCloud(lists),
            workload: workload_of(objects.unwrap_or_default(), nodes),
        })
    }
}

/// Objects of other kinds are passed over, so one file can serve both this and `kubectl apply`.
pub fn read_configs(path: &Path) -> Result<Vec<OpenstackConfig>, Fatal> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(&read_text(path)?)
        .map_err(|error| failed(path, error.without_snippet()))?;
    let objects = documents
        .iter()
        .flat_map(|document| match document["items"].as_array() {
            Some(items) => items.as_slice(),
            None => std::slice::from_ref(document),
        });
    let mut configs = Vec::new();
    for object in objects.filter(|object| object["kind"] == "OpenstackConfig") {
        let config: OpenstackConfig =
            serde_path_to_error::deserialize(object).map_err(|error| failed(path, error))?;
        if let Some(field) = unknown_field(&object["spec"], &serde_json::json!(config.spec)) {
            return Err(failed(path, format!("spec.{field}: unknown field")));
        }
        if config.metadata.name.is_none() {
            return Err(failed(path, "metadata.name is required"));
        }
        configs.push(config);
    }
    if configs.is_empty() {
        return Err(failed(path, "holds no OpenstackConfig"));
    }
    Ok(configs)
}

/// kubectl refuses a misspelt field, so a plan must not quietly use the default instead.
fn unknown_field(written: &Value, understood: &Value) -> Option<String> {
    written
        .as_object()?
        .iter()
        .find_map(|(key, value)| match understood.get(key) {
            Some(known) => Some(format!("{key}.{}", unknown_field(value, known)?)),
            None => Some(key.clone()),
        })
}

/// The output of `kubectl get -o json`, or `None` if there is no such file.
fn read_objects<K: Resource + DeserializeOwned>(path: &Path) -> Result<Option<Vec<K>>, Fatal> {
    if !is_present(path) {
        return Ok(None);
    }
    let items = read_list(path, "items")?;
    let mut kinds = items.iter().filter_map(|item| item["kind"].as_str());
    if let Some(other) = kinds.find(|kind| *kind != K::KIND) {
        return Err(failed(
            path,
            format!("holds a {other} where a {} belongs", K::KIND),
        ));
    }
    let objects = serde_path_to_error::deserialize(Value::Array(items));
    objects
        .map(Some)
        .map_err(|error| failed(path, format!("items{error}")))
}

/// The list under `key`. The file may hold several pages, one after another.
fn read_list(path: &Path, key: &str) -> Result<Vec<Value>, Fatal> {
    let text = read_text(path)?;
    if text.trim().is_empty() {
        return Err(failed(path, "the file is empty"));
    }
    let mut items = Vec::new();
    let mut is_partial = false;
    for page in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let page = page.map_err(|error| failed(path, format!("not JSON: {error}")))?;
        let list = page[key].as_array();
        items.extend_from_slice(
            list.ok_or_else(|| failed(path, format!("expected an object with a list {key:?}")))?,
        );
        is_partial = has_next_page(&page, key);
    }
    if is_partial {
        return Err(failed(
            path,
            "holds only part of the list; append the next page to it",
        ));
    }
    Ok(items)
}

fn has_next_page(page: &Value, key: &str) -> bool {
    let mut openstack_links = page[format!("{key}_links")].as_array().into_iter().flatten();
    let kubernetes_token = page["metadata"]["continue"].as_str().unwrap_or_default();
    openstack_links.any(|link| link["rel"] == "next") || !kubernetes_token.is_empty()
}

/// Honours a byte order mark, because PowerShell's `>` writes UTF-16.
fn read_text(path: &Path) -> Result<String, Fatal> {
    let bytes = std::fs::read(path).map_err(|error| failed(path, error))?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(failed(path, format!("not valid {}", encoding.name())));
    }
    Ok(text.into_owned())
}

/// A dangling link counts, so that it fails to be read and is not taken for a file left out.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn failed(path: &Path, problem: impl std::fmt::Display) -> Fatal {
    Fatal(format!("{}: {problem}", path.display()))
}
