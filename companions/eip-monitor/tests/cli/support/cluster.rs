//! A cluster's objects, described briefly. A bare number stands for an address in 10.0.2.0/24.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::program::{Finished, Run, eip_monitor};
use super::{directory_with, in_package, read};

pub const ANNOTATION: &str = "cloud.network.openshift.io/egress-ipconfig";

#[derive(Clone, Default)]
pub struct Cluster {
    pub objects: Vec<Value>,
    pub cpics: Vec<Value>,
    pub nodes: Vec<Value>,
    pub nics: Option<Vec<Value>>,
}

fn address(short: &str) -> String {
    if short.parse::<u8>().is_ok() {
        format!("10.0.2.{short}")
    } else {
        short.to_owned()
    }
}

impl Cluster {
    pub fn example() -> Self {
        let items = |name: &str| {
            let document: Value = serde_json::from_str(&read(in_package("example").join(name))).unwrap();
            document
                .get("items")
                .unwrap_or(&document)
                .as_array()
                .unwrap()
                .clone()
        };
        Self {
            objects: items("egressips.json"),
            cpics: items("cloudprivateipconfigs.json"),
            nodes: items("nodes.json"),
            nics: Some(items("nics.json")),
        }
    }

    /// Healthy and complete.
    pub fn settled() -> Self {
        Self::with_nodes("w1 w2").sound("a", "10@w1 11@w2")
    }

    pub fn with_nodes(names: &str) -> Self {
        let nodes = names.split_whitespace().map(|name| {
            json!({
                "metadata": {"name": name, "labels": {"k8s.ovn.org/egress-assignable": ""}},
                "status": {"conditions": [{"type": "Ready", "status": "True"}]},
            })
        });
        Self {
            nodes: nodes.collect(),
            ..Self::default()
        }
    }

    /// `placements` reads like "10@w1 11@w2".
    pub fn object(mut self, name: &str, addresses: &str, placements: &str) -> Self {
        let items = pairs(placements).map(|(short, node)| json!({"egressIP": address(short), "node": node}));
        self.objects.push(json!({
            "metadata": {"name": name},
            "spec": {"egressIPs": Vec::from_iter(addresses.split_whitespace().map(address))},
            "status": {"items": Vec::from_iter(items)},
        }));
        self
    }

    pub fn cpics(mut self, outcome: &str, requests: &str) -> Self {
        self.cpics.extend(pairs(requests).map(|(short, node)| {
            json!({
                "metadata": {"name": address(short)},
                "spec": {"node": node},
                "status": {"conditions": [{"reason": format!("CloudResponse{outcome}")}]},
            })
        }));
        self
    }

    /// An object whose addresses are all placed, and confirmed by the cloud.
    pub fn sound(self, name: &str, placements: &str) -> Self {
        let addresses = Vec::from_iter(pairs(placements).map(|(short, _)| short)).join(" ");
        self.object(name, &addresses, placements)
            .cpics("Success", placements)
    }

    /// The first address is the node's own.
    pub fn nic(mut self, name: &str, addresses: &str) -> Self {
        let listed = addresses
            .split_whitespace()
            .map(|short| json!({"privateIPAddress": address(short)}));
        self.nics
            .get_or_insert_default()
            .push(json!({"name": name, "ipConfigurations": Vec::from_iter(listed)}));
        self
    }

    /// Gives every node the annotation of a node on Azure.
    pub fn with_capacity(mut self, capacity: u32) -> Self {
        let annotation = json!([{"ifaddr": {"ipv4": "10.0.2.0/23"}, "capacity": {"ip": capacity}}]);
        for node in &mut self.nodes {
            node["metadata"]["annotations"] = json!({ANNOTATION: annotation.to_string()});
        }
        self
    }

    pub fn with_unready_node(mut self, position: usize) -> Self {
        self.nodes[position]["status"]["conditions"][0]["status"] = json!("Unknown");
        self
    }

    pub fn edited(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    pub fn save(&self) -> TempDir {
        let list = |items: &Vec<Value>| json!({"kind": "List", "items": items}).to_string();
        let directory = directory_with(&[
            ("egressips.json", &list(&self.objects)),
            ("cloudprivateipconfigs.json", &list(&self.cpics)),
            ("nodes.json", &list(&self.nodes)),
        ]);
        if let Some(nics) = &self.nics {
            std::fs::write(directory.path().join("nics.json"), json!(nics).to_string()).unwrap();
        }
        directory
    }

    pub fn status_with(&self, flags: &str) -> Finished {
        eip_monitor(&format!("status {flags} --from"))
            .arg(self.save().path())
            .finish()
    }

    #[track_caller]
    pub fn status(&self, expected_code: i32) -> Value {
        self.status_with("--format json").with_code(expected_code).json()
    }
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace().map(|pair| pair.split_once('@').unwrap())
}

/// Each entry of a list in the report, as these fields joined by spaces.
pub fn listed(list: &Value, fields: &str) -> Vec<String> {
    let brief = |entry: &Value| {
        let text = |field| {
            entry[field]
                .as_str()
                .map_or_else(|| entry[field].to_string(), str::to_owned)
        };
        Vec::from_iter(fields.split(' ').map(text)).join(" ")
    };
    list.as_array().unwrap().iter().map(brief).collect()
}

pub fn faults(report: &Value) -> Vec<String> {
    listed(&report["faults"], "object address kind node")
}
