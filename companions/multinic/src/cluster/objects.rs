//! A workload cluster's objects as Kubernetes has them, and what is taken from them. No I/O.

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use kube::core::{NamespaceResourceScope, ObjectMeta, TypeMeta};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::node::{KubeNode, NodeSpec, OWNER_ANNOTATION, Progress, Stored, ValidSpec, Workload};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeConfig {
    #[serde(flatten)]
    types: Option<TypeMeta>,
    metadata: ObjectMeta,
    /// One object without a spec must not make the whole list unreadable.
    #[serde(default)]
    spec: NodeSpec,
    /// It belongs to the workload cluster's controller, so it is never sent.
    #[serde(default, skip_serializing)]
    status: Value,
}

impl k8s_openapi::Resource for NodeConfig {
    const API_VERSION: &str = "multinic.io/v1alpha1";
    const GROUP: &str = "multinic.io";
    const KIND: &str = "MultiNicNodeConfig";
    const VERSION: &str = "v1alpha1";
    const URL_PATH_SEGMENT: &str = "multinicnodeconfigs";
    type Scope = NamespaceResourceScope;
}

impl k8s_openapi::Metadata for NodeConfig {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

impl NodeConfig {
    pub(super) fn new(spec: &ValidSpec) -> Self {
        let mut object = Self {
            types: Some(TypeMeta::resource::<Self>()),
            metadata: ObjectMeta {
                name: Some(spec.node_name.clone()),
                ..ObjectMeta::default()
            },
            spec: (**spec).clone(),
            status: Value::Null,
        };
        for (key, value) in spec.labels() {
            if let Some(value) = value {
                object.labels_mut().insert(key.to_owned(), value.to_owned());
            }
        }
        if let Some(claim) = spec.claim() {
            object
                .annotations_mut()
                .insert(OWNER_ANNOTATION.to_owned(), claim.owner.clone());
        }
        object
    }
}

impl From<NodeConfig> for Stored {
    fn from(object: NodeConfig) -> Self {
        Self {
            owner: object
                .annotations()
                .get(OWNER_ANNOTATION)
                .filter(|owner| !owner.is_empty())
                .cloned(),
            progress: Progress::of_status(&object.status, object.metadata.generation),
            spec: object.spec.normalized(),
            labels: object.metadata.labels.unwrap_or_default(),
            resource_version: object.metadata.resource_version,
        }
    }
}

/// `nodes` is `None` if they could not be had.
pub fn workload_of(objects: Vec<NodeConfig>, nodes: Option<Vec<Node>>) -> Workload {
    Workload {
        objects: objects
            .into_iter()
            .map(|object| (object.name_any(), object.into()))
            .collect(),
        nodes: nodes.map(|nodes| {
            nodes
                .into_iter()
                .map(|node| (node.name_any(), kube_node(node)))
                .collect()
        }),
    }
}

fn kube_node(node: Node) -> KubeNode {
    let info = node.status.and_then(|status| status.node_info);
    let uuid = info.map(|info| info.system_uuid.to_ascii_lowercase());
    KubeNode {
        system_uuid: uuid.filter(|uuid| !uuid.is_empty()),
    }
}
