//! The resource as it is stored.
//!
//! Every field of the spec has a default, because one unreadable object would stop the watch for all.
//! `Settings` says what is missing.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use kube::CustomResource;
use serde::{Deserialize, Serialize};

use crate::node::{ErrorCode, NodeState, WriteStatus};

#[derive(Clone, Debug, Default, Serialize, Deserialize, CustomResource)]
#[kube(
    group = "multinic.example.com",
    version = "v1alpha1",
    kind = "OpenstackConfig",
    namespaced
)]
#[kube(status = "Status", schema = "disabled")]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub vm_names: Vec<String>,
    pub server_selector: Option<ServerSelectorSpec>,
    #[serde(rename = "subnetIDs")]
    pub subnet_ids: Vec<String>,
    #[serde(rename = "subnetID")]
    pub subnet_id: String,
    pub subnet_name: String,
    pub credentials: CredentialsSpec,
    pub kubeconfig_secret_ref: Option<SecretKeyRef>,
    pub viola_token_secret_ref: Option<SecretKeyRef>,
    pub settings: SettingsSpec,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ServerSelectorSpec {
    pub name_pattern: String,
    pub metadata: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CredentialsSpec {
    #[serde(rename = "projectID")]
    pub project_id: String,
    #[serde(rename = "k8sProviderID")]
    pub provider_id: String,
    pub secret_ref: SecretRef,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretRef {
    pub name: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretKeyRef {
    pub name: String,
    pub key: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SettingsSpec {
    pub viola_endpoint: String,
    pub openstack_endpoint_interface: String,
    pub openstack_endpoint_region: String,
    pub openstack_neutron_endpoint: String,
    pub openstack_nova_endpoint: String,
    pub openstack_timeout: String,
    #[serde(rename = "openstackInsecureTLS")]
    pub openstack_insecure_tls: bool,
    pub openstack_node_name_metadata_key: String,
    pub openstack_port_allowed_statuses: Vec<String>,
    pub poll_fast_interval: String,
    pub poll_fast_window: String,
    pub poll_slow_interval: String,
    pub poll_error_interval: String,
}

/// An absent value is written as null, which is how a merge patch removes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub observed_generation: Option<i64>,
    pub conditions: Vec<Condition>,
    pub last_synced_at: Option<Timestamp>,
    pub last_error: Option<String>,
    /// Such as `2/3`.
    pub configured: Option<String>,
    pub nodes: Vec<NodeStatus>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: Option<i64>,
    pub last_transition_time: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeStatus {
    pub instance_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_name: Option<String>,
    pub result: NodeResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<ErrorCode>,
    pub message: String,
    /// What the workload cluster made of the spec, where `result` says how its delivery went.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<NodeState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_message: Option<String>,
    pub slots: Vec<Slot>,
}

impl NodeStatus {
    pub fn label(&self) -> &str {
        self.node_name.as_deref().unwrap_or(&self.instance_id)
    }

    /// The node name that this entry keeps from other configs.
    pub fn name_held(&self) -> Option<&str> {
        match self.code {
            Some(ErrorCode::ServerNotFound | ErrorCode::ClaimedElsewhere) => None,
            _ => self.node_name.as_deref(),
        }
    }

    /// Why the workload cluster does not configure the node, if it does not.
    pub fn fault(&self) -> Option<String> {
        let state = self.state.filter(|state| state.is_fault())?;
        Some(format!(
            "{}: {}",
            state.as_str(),
            self.state_message.as_deref().unwrap_or_default()
        ))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeResult {
    /// Its slots are recorded, and delivery has not finished.
    #[default]
    Pending,
    Created,
    Updated,
    Unchanged,
    /// It has no selected port and no object.
    Skipped,
    /// It lost its last port. A spec cannot say so, so its object was left as it was.
    Stale,
    Failed,
}

impl NodeResult {
    pub fn is_change(self) -> bool {
        matches!(self, Self::Created | Self::Updated)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Skipped => "skipped",
            Self::Stale => "stale",
            Self::Failed => "failed",
        }
    }
}

impl From<WriteStatus> for NodeResult {
    fn from(status: WriteStatus) -> Self {
        match status {
            WriteStatus::Created => Self::Created,
            WriteStatus::Updated => Self::Updated,
            WriteStatus::Unchanged => Self::Unchanged,
        }
    }
}

/// Says that a port is `multinic{id}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Slot {
    pub id: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port_id: Option<String>,
    pub mac_address: String,
}

impl OpenstackConfig {
    pub fn nodes(&self) -> &[NodeStatus] {
        self.status.as_ref().map_or(&[], |status| &status.nodes)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A value with every field that the schema allows.
    fn sample(schema: &Value) -> Value {
        match schema["type"].as_str().unwrap() {
            _ if schema["enum"].is_array() => schema["enum"][0].clone(),
            "object" if schema["additionalProperties"].is_object() => {
                json!({"key": sample(&schema["additionalProperties"])})
            }
            "object" => {
                let fields = schema["properties"].as_object().unwrap();
                fields
                    .iter()
                    .map(|(name, field)| (name.clone(), sample(field)))
                    .collect()
            }
            "array" => json!([sample(&schema["items"])]),
            "string" => json!("2026-01-02T03:04:05Z"),
            "integer" => json!(1),
            _ => json!(true),
        }
    }

    #[test]
    fn types_and_crd_have_the_same_fields() {
        let crd: Value = serde_saphyr::from_str(crate::config::CRD).unwrap();
        let object = sample(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        assert_eq!(json!(Spec::deserialize(&object["spec"]).unwrap()), object["spec"]);
        assert_eq!(
            json!(Status::deserialize(&object["status"]).unwrap()),
            object["status"]
        );
    }
}
