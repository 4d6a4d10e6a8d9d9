//! The one upsert, used by the operator in direct mode and by the middle API.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::core::{NamespaceResourceScope, ObjectMeta, TypeMeta};
use kube::{Api, Client, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::{FIELD_MANAGER, KubeError, call};
use crate::node::{Applied, Change, ErrorCode, NodeError, NodeSpec, Outcome, Stored, ValidSpec, WriteStatus};

const NAMESPACE: &str = "multinic-system";
const CONFLICT_RETRIES: u32 = 5;
const CONCURRENT_WRITES: usize = 16;
/// Above this many nodes, listing the namespace is cheaper than reading each by name.
const MAX_READS_BY_NAME: usize = 8;
const PAGE_SIZE: u32 = 500;
const WRITES_TIMEOUT: Duration = Duration::from_secs(60);

/// Status belongs to the workload cluster's controller, so this type has no room for one.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct NodeConfig {
    #[serde(flatten)]
    types: Option<TypeMeta>,
    metadata: ObjectMeta,
    /// One object without a spec must not make the whole list unreadable.
    #[serde(default)]
    spec: NodeSpec,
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

/// Objects by name.
pub type Snapshot = HashMap<String, Stored>;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Apply,
    /// Reports what `Apply` would, and only reads.
    Plan,
}

/// The `MultiNicNodeConfig` objects of one workload cluster.
#[derive(Clone)]
pub struct Cluster(Api<NodeConfig>);

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self(Api::namespaced(client, NAMESPACE))
    }

    /// One outcome for each spec, in the same order.
    pub async fn upsert(&self, specs: &[&ValidSpec], mode: Mode) -> Vec<Outcome> {
        let names: Vec<&str> = specs.iter().map(|spec| spec.node_name.as_str()).collect();
        match self.read(&names).await {
            Ok(stored) => self.upsert_over(&stored, specs, mode).await,
            Err(error) => vec![Err(error.into()); specs.len()],
        }
    }

    /// The same, for a caller that has just `read` the objects.
    pub async fn upsert_over(&self, stored: &Snapshot, specs: &[&ValidSpec], mode: Mode) -> Vec<Outcome> {
        let deadline = Instant::now() + WRITES_TIMEOUT;
        let mut upserts = Vec::new();
        for spec in specs {
            let upsert = self.upsert_one(spec, stored.get(&spec.node_name).cloned(), mode);
            let limited = async move {
                timeout_at(deadline, upsert)
                    .await
                    .unwrap_or_else(|_| out_of_time())
            };
            upserts.push(limited.boxed());
        }
        stream::iter(upserts).buffered(CONCURRENT_WRITES).collect().await
    }

    /// The objects that exist among `names`, which must be valid node names.
    pub async fn read(&self, names: &[&str]) -> Result<Snapshot, KubeError> {
        if names.len() > MAX_READS_BY_NAME {
            return self.list(&names.iter().copied().collect()).await;
        }
        let mut found = HashMap::new();
        for &name in names {
            found.extend(self.get(name).await?.map(|stored| (name.to_owned(), stored)));
        }
        Ok(found)
    }

    async fn list(&self, names: &HashSet<&str>) -> Result<Snapshot, KubeError> {
        let mut found = HashMap::new();
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let page = call(self.0.list(&params)).await?;
            let named = page
                .items
                .into_iter()
                .map(|object| (object.name_any(), stored(object)));
            found.extend(named.filter(|(name, _)| names.contains(name.as_str())));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(found);
            }
        }
    }

    async fn get(&self, name: &str) -> Result<Option<Stored>, KubeError> {
        Ok(call(self.0.get_opt(name)).await?.map(stored))
    }

    async fn upsert_one(&self, spec: &ValidSpec, mut current: Option<Stored>, mode: Mode) -> Outcome {
        let mut retries = 0;
        loop {
            let error = match self.attempt(spec, current.as_ref(), mode).await {
                Ok(applied) => return Ok(applied),
                Err(error) => error,
            };
            let deleted_meanwhile = current.is_some() && matches!(error, KubeError::NotFound(_));
            let lost_race = deleted_meanwhile || matches!(error, KubeError::Conflict(_));
            if !lost_race || retries == CONFLICT_RETRIES {
                return Err(error.into());
            }
            retries += 1;
            current = self.get(&spec.node_name).await?;
        }
    }

    async fn attempt(
        &self,
        spec: &ValidSpec,
        current: Option<&Stored>,
        mode: Mode,
    ) -> Result<Applied, KubeError> {
        let mut change = Change::between(current, spec);
        let mut warnings = spec.warnings();
        let version_read = current.and_then(|stored| stored.resource_version.clone());
        if mode == Mode::Plan || change.status == WriteStatus::Unchanged {
            return Ok(change.report(&warnings, version_read));
        }
        let written = match current {
            None => self.create(spec).await?,
            Some(current) => self.update(spec, current).await?,
        };
        // An older CRD silently drops the fields that it does not know.
        if written.spec != **spec {
            warnings.push("the cluster did not store the whole spec; is its CRD up to date?".to_owned());
        }
        if written.resource_version == version_read {
            change = Change {
                status: WriteStatus::Unchanged,
                details: Vec::new(),
            };
        }
        Ok(change.report(&warnings, written.resource_version))
    }

    async fn create(&self, spec: &ValidSpec) -> Result<Stored, KubeError> {
        let labels = spec
            .labels()
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value?.into())));
        let name = Some(spec.node_name.clone());
        let object = NodeConfig {
            types: Some(TypeMeta::resource::<NodeConfig>()),
            metadata: ObjectMeta {
                name,
                labels: Some(labels.collect()),
                ..ObjectMeta::default()
            },
            spec: (**spec).clone(),
        };
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.to_owned()),
            ..PostParams::default()
        };
        call(self.0.create(&params, &object)).await.map(stored)
    }

    async fn update(&self, spec: &ValidSpec, current: &Stored) -> Result<Stored, KubeError> {
        // In a merge patch a null removes a field, and a list replaces the whole list.
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": current.resource_version, "labels": spec.labels()},
            "spec": {"nodeName": spec.node_name, "instanceId": spec.instance_id, "interfaces": spec.interfaces},
        }));
        call(
            self.0
                .patch(&spec.node_name, &PatchParams::apply(FIELD_MANAGER), &patch),
        )
        .await
        .map(stored)
    }
}

fn stored(object: NodeConfig) -> Stored {
    Stored {
        spec: object.spec.normalized(),
        labels: object.metadata.labels.unwrap_or_default(),
        resource_version: object.metadata.resource_version,
    }
}

fn out_of_time() -> Outcome {
    let message = format!("the cluster did not finish the batch within {WRITES_TIMEOUT:?}");
    Err(NodeError::new(ErrorCode::ClusterUnavailable, &message))
}
