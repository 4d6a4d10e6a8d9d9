//! Saved output of `oc get -o json` and `az network nic list`.

use std::collections::HashMap;
use std::path::Path;

use serde_json::value::RawValue;

use super::ReadError;
use crate::snapshot::{ClusterLists, Items, Snapshot};
use crate::text;

pub fn read_directory(directory: &Path) -> Result<Snapshot, ReadError> {
    let read = |name: &str| read_file(&directory.join(name)).map_err(ReadError);
    let lists = ClusterLists {
        egress_ips: read("egressips.json")?,
        cpics: read("cloudprivateipconfigs.json")?,
        nodes: read("nodes.json")?,
    };
    let nics = directory.join("nics.json");
    // A dangling link is a failed read, not a wish to leave Azure out.
    let nics = nics.symlink_metadata().is_ok().then(|| read_file(&nics));
    Snapshot::parse(&lists, nics).map_err(|cause| ReadError(format!("{}: {cause}", directory.display())))
}

fn read_file(path: &Path) -> Result<Items, String> {
    let bytes = std::fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    items_in(&text::decode(&bytes)).map_err(|cause| format!("{}: {cause}", path.display()))
}

/// Takes lists, arrays and single objects, and several in a row as a shell loop leaves them.
fn items_in(text: &str) -> Result<Items, String> {
    if text.trim().is_empty() {
        return Err("the file is empty; did the command that wrote it fail?".to_owned());
    }
    let mut items = Items::new();
    let mut more_pages = false;
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let document = document.map_err(|cause| format!("not JSON, as `-o json` writes it: {cause}"))?;
        if document.get().starts_with('[') {
            items.append(&mut elements(document)?);
            continue;
        }
        let fields: HashMap<String, &RawValue> =
            serde_json::from_str(document.get()).map_err(|_| "expected a list of objects")?;
        let small_field = |name: &str| -> serde_json::Value {
            fields
                .get(name)
                .and_then(|raw| serde_json::from_str(raw.get()).ok())
                .unwrap_or_default()
        };
        if small_field("kind") == "Status" {
            return Err(format!(
                "holds an error from the API server: {}",
                small_field("message")
            ));
        }
        match fields.get("items").or(fields.get("value")) {
            Some(list) => items.append(&mut elements(list)?),
            None => items.push(document.to_owned()),
        }
        more_pages = small_field("metadata")["continue"]
            .as_str()
            .is_some_and(|token| !token.is_empty());
    }
    if more_pages {
        return Err("holds only part of the list, since metadata.continue is set".to_owned());
    }
    Ok(items)
}

fn elements(list: &RawValue) -> Result<Items, String> {
    let items: Option<Items> = serde_json::from_str(list.get()).map_err(|_| "its list is not an array")?;
    Ok(items.unwrap_or_default())
}
