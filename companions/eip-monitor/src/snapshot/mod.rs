//! What the cluster and the cloud said at one moment, parsed from their JSON. No I/O happens here.

mod cpic;
mod egress_ip;
mod nic;
mod node;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::net::IpAddr;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

pub use cpic::{Cpic, Outcome};
pub use egress_ip::{EgressIp, Placement};
pub use nic::{Nic, Secondary};
pub use node::{EGRESS_LABEL, Node, NodeName, NodeState};

/// The elements of a list, still unparsed so that a malformed one costs only itself.
pub type Items = Vec<Box<RawValue>>;

#[derive(Debug)]
pub struct Snapshot {
    pub(crate) objects: BTreeMap<String, EgressIp>,
    pub(crate) cpics: BTreeMap<IpAddr, Cpic>,
    /// Only the nodes with the egress label.
    pub(crate) nodes: BTreeMap<NodeName, Node>,
    pub(crate) azure: Azure,
    /// What was skipped, and why.
    pub(crate) problems: Vec<String>,
}

#[derive(Debug)]
pub enum Azure {
    Off,
    Failed(String),
    /// By lowercase name, since Azure's names ignore case.
    Read(BTreeMap<String, Nic>),
}

pub struct ClusterLists {
    pub egress_ips: Items,
    pub cpics: Items,
    pub nodes: Items,
}

impl Snapshot {
    /// `nics` is `None` when Azure is switched off.
    pub(crate) fn parse(lists: &ClusterLists, nics: Option<Result<Items, String>>) -> Result<Self, String> {
        let mut problems = Vec::new();
        let objects = parse_list::<EgressIp>(&lists.egress_ips, &mut problems)?;
        let cpics = parse_list::<Cpic>(&lists.cpics, &mut problems)?;
        let nodes = parse_list::<Node>(&lists.nodes, &mut problems)?;
        let azure = match nics.map(|items| parse_list::<Nic>(&items?, &mut problems)) {
            None => Azure::Off,
            Some(Ok(nics)) => Azure::Read(nics),
            Some(Err(cause)) => Azure::Failed(cause),
        };
        Ok(Self {
            objects,
            cpics,
            nodes,
            azure,
            problems,
        })
    }

    pub(crate) fn nic_of(&self, name: &NodeName, node: &Node) -> Option<&Nic> {
        let Azure::Read(nics) = &self.azure else {
            return None;
        };
        let by_convention = nics.get(&format!("{name}-nic").to_ascii_lowercase());
        by_convention.or_else(|| nics.get(&node.interface.as_ref()?.to_ascii_lowercase()))
    }
}

trait Resource: Sized {
    const KIND: &'static str;
    type Key: Ord;
    type Json: DeserializeOwned;

    /// `Ok(None)` is a sound object of no interest. A flaw that spoils only a part goes to `problems`.
    fn from_json(json: Self::Json, problems: &mut Vec<String>) -> Result<Option<(Self::Key, Self)>, String>;
}

/// Fails when no element is usable, because an empty result would pass for a quiet cluster.
fn parse_list<R: Resource>(items: &Items, problems: &mut Vec<String>) -> Result<BTreeMap<R::Key, R>, String> {
    let mut parsed = BTreeMap::new();
    let mut skipped = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let json = serde_json::from_str(item.get()).map_err(|error| without_position(&error));
        let cause = match json.and_then(|json| R::from_json(json, problems)) {
            Ok(None) => continue,
            Ok(Some((key, resource))) => match parsed.entry(key) {
                Entry::Vacant(slot) => {
                    slot.insert(resource);
                    continue;
                }
                Entry::Occupied(_) => "it is listed twice".to_owned(),
            },
            Err(cause) => cause,
        };
        skipped.push(format!(
            "skipped {} {}: {cause}",
            R::KIND,
            name_for_message(item, index)
        ));
    }
    if skipped.len() == items.len()
        && let Some(first) = skipped.first()
    {
        return Err(format!("the {} list has no usable object; {first}", R::KIND));
    }
    problems.append(&mut skipped);
    Ok(parsed)
}

fn name_for_message(item: &RawValue, index: usize) -> String {
    let value: serde_json::Value = serde_json::from_str(item.get()).unwrap_or_default();
    let name = value["metadata"]["name"].as_str().or(value["name"].as_str());
    name.map_or_else(|| format!("number {}", index + 1), str::to_owned)
}

/// The position counts from the start of the element, so it would point to the wrong line of a file.
fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ")
        .map_or(text.as_str(), |(message, _)| message)
        .to_owned()
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// Catches a list saved under another list's file name, whose optional fields would all parse.
fn expect_kind<R: Resource>(found: Option<&str>) -> Result<(), String> {
    match found {
        Some(kind) if kind != R::KIND => Err(format!("its kind is {kind}")),
        _ => Ok(()),
    }
}

/// Go writes an empty list as `null`.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

fn parse_address(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
