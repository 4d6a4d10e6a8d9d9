//! What a workload cluster holds for some nodes. The middle API's read route sends it as it is here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::NodeSpec;
use crate::text::printable;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workload {
    /// The `MultiNicNodeConfig` objects, by name.
    pub objects: BTreeMap<String, Stored>,
    /// The Nodes, by name. `None` if they may not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<BTreeMap<String, KubeNode>>,
}

/// A `MultiNicNodeConfig` as read from a cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    /// In normal form.
    pub spec: NodeSpec,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<String>,
    #[serde(default)]
    pub progress: Progress,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KubeNode {
    /// On OpenStack, the UUID of the server that the kubelet runs on.
    #[serde(rename = "systemUUID", skip_serializing_if = "Option::is_none")]
    pub system_uuid: Option<String>,
}

/// How far the workload cluster has got with a node's spec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub state: NodeState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum NodeState {
    /// The workload cluster's controller has not taken up this spec yet.
    #[default]
    Pending,
    InProgress,
    Configured,
    Failed,
    // The rest are the operator's own conclusions.
    NodeMissing,
    /// The Node of this name runs on another server.
    NodeMismatch,
    #[serde(other)]
    Unknown,
}

impl NodeState {
    /// Whether the node stays unconfigured until something changes.
    pub fn is_fault(self) -> bool {
        match self {
            Self::Failed | Self::NodeMissing | Self::NodeMismatch => true,
            Self::Pending | Self::InProgress | Self::Configured | Self::Unknown => false,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::InProgress => "InProgress",
            Self::Configured => "Configured",
            Self::Failed => "Failed",
            Self::NodeMissing => "NodeMissing",
            Self::NodeMismatch => "NodeMismatch",
            Self::Unknown => "Unknown",
        }
    }
}

impl Workload {
    /// The server on which the Node of this name runs, if the Node says so.
    pub fn server_of(&self, name: &str) -> Option<&str> {
        self.nodes.as_ref()?.get(name)?.system_uuid.as_deref()
    }
}

impl Progress {
    pub fn new(state: NodeState, message: &str) -> Self {
        Self {
            state,
            message: Some(printable(message)),
        }
    }

    /// Reads an object's status. One that describes an earlier spec says nothing about this one.
    pub fn of_status(status: &Value, generation: Option<i64>) -> Self {
        let observed = status["observedGeneration"].as_i64();
        if observed.is_some() && observed != generation {
            return Self::default();
        }
        let state = match status["state"].as_str() {
            None | Some("" | "Pending") => NodeState::Pending,
            Some("InProgress") => NodeState::InProgress,
            Some("Configured") => NodeState::Configured,
            Some("Failed") => return Self::new(NodeState::Failed, &failure_causes(status)),
            Some(other) => return Self::new(NodeState::Unknown, &format!("its object's state is {other:?}")),
        };
        Self { state, message: None }
    }
}

fn failure_causes(status: &Value) -> String {
    let mut causes = Vec::new();
    for condition in having_status(&status["conditions"], "False") {
        causes.extend(explanation(condition).map(str::to_owned));
    }
    for interface in having_status(&status["interfaceStatuses"], "Failed") {
        let name = interface["name"].as_str().unwrap_or("an interface");
        causes.push(format!("{name}: {}", explanation(interface).unwrap_or("failed")));
    }
    if causes.is_empty() {
        return "its object's status gives no reason".to_owned();
    }
    causes.join("; ")
}

fn having_status<'a>(list: &'a Value, status: &'a str) -> impl Iterator<Item = &'a Value> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter(move |entry| entry["status"] == status)
}

fn explanation(entry: &Value) -> Option<&str> {
    let texts = [entry["message"].as_str(), entry["reason"].as_str()];
    texts.into_iter().flatten().find(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn status_of_an_earlier_spec_is_pending() {
        for state in ["Failed", "Configured"] {
            let status = json!({"state": state, "observedGeneration": 1});
            assert_eq!(Progress::of_status(&status, Some(1)).state.as_str(), state);
            assert_eq!(Progress::of_status(&status, Some(2)).state, NodeState::Pending);
        }
    }

    #[test]
    fn odd_status_is_read_as_far_as_it_goes() {
        let failed = json!({"state": "Failed", "conditions": 5, "interfaceStatuses": [null, "x"]});
        let expected = Progress::new(NodeState::Failed, "its object's status gives no reason");
        assert_eq!(Progress::of_status(&failed, Some(1)), expected);
        assert_eq!(
            Progress::of_status(&json!({"state": "Paused"}), None).state,
            NodeState::Unknown
        );
        assert_eq!(
            Progress::of_status(&Value::Null, Some(1)).state,
            NodeState::Pending
        );
    }
}
