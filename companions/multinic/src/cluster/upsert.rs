//! The one upsert, used by the operator in direct mode and by the middle API.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use kube::api::{Patch, PatchParams, PostParams};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::read::existing;
use super::{Cluster, FIELD_MANAGER, KubeError, Names, NodeConfig, call, workload_of};
use crate::node::{
    Applied, Change, ErrorCode, NodeError, OWNER_ANNOTATION, Outcome, Stored, ValidSpec, Workload,
    WriteStatus,
};

const CONFLICT_RETRIES: u32 = 5;
const CONCURRENT_WRITES: usize = 16;
const WRITES_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Apply,
    /// Reports what `Apply` would, and only reads.
    Plan,
}

/// What an upsert over `current` would report.
pub fn plan_one(spec: &ValidSpec, current: Option<&Stored>) -> Outcome {
    let version = current.and_then(|stored| stored.resource_version.clone());
    Ok(Change::between(current, spec)?.report(&spec.warnings(), version))
}

impl Cluster {
    /// One outcome for each spec, in the same order.
    pub async fn upsert(&self, specs: &[&ValidSpec], mode: Mode) -> Vec<Outcome> {
        let names: Vec<&str> = specs.iter().map(|spec| spec.node_name.as_str()).collect();
        match existing(&self.objects, Names::Only(&names)).await {
            Ok(objects) => self.upsert_over(&workload_of(objects, None), specs, mode).await,
            Err(error) => vec![Err(error.into()); specs.len()],
        }
    }

    /// The same, for a caller that has just `read` the objects.
    pub async fn upsert_over(&self, workload: &Workload, specs: &[&ValidSpec], mode: Mode) -> Vec<Outcome> {
        let deadline = Instant::now() + WRITES_TIMEOUT;
        let mut upserts = Vec::new();
        for spec in specs {
            let upsert = self.upsert_one(spec, workload.objects.get(&spec.node_name).cloned(), mode);
            let limited = async move {
                timeout_at(deadline, upsert)
                    .await
                    .unwrap_or_else(|_| out_of_time())
            };
            upserts.push(limited.boxed());
        }
        stream::iter(upserts).buffered(CONCURRENT_WRITES).collect().await
    }

    async fn upsert_one(&self, spec: &ValidSpec, mut current: Option<Stored>, mode: Mode) -> Outcome {
        let mut retries = 0;
        loop {
            let change = Change::between(current.as_ref(), spec)?;
            if mode == Mode::Plan || change.status == WriteStatus::Unchanged {
                return plan_one(spec, current.as_ref());
            }
            let error = match self.write(spec, current.as_ref(), change).await {
                Ok(applied) => return Ok(applied),
                Err(error) => error,
            };
            let deleted_meanwhile = current.is_some() && matches!(error, KubeError::NotFound(_));
            let lost_race = deleted_meanwhile || matches!(error, KubeError::Conflict(_));
            if !lost_race || retries == CONFLICT_RETRIES {
                return Err(error.into());
            }
            retries += 1;
            current = call(self.objects.get_opt(&spec.node_name))
                .await?
                .map(Stored::from);
        }
    }

    async fn write(
        &self,
        spec: &ValidSpec,
        current: Option<&Stored>,
        mut change: Change,
    ) -> Result<Applied, KubeError> {
        let written = Stored::from(match current {
            None => self.create(spec).await?,
            Some(current) => self.update(spec, current).await?,
        });
        let mut warnings = spec.warnings();
        // An older CRD silently drops the fields that it does not know.
        if written.spec != **spec {
            warnings.push("the cluster did not store the whole spec; is its CRD up to date?".to_owned());
        }
        if current.is_some_and(|read| read.resource_version == written.resource_version) {
            change = Change {
                status: WriteStatus::Unchanged,
                details: Vec::new(),
            };
        }
        Ok(change.report(&warnings, written.resource_version))
    }

    async fn create(&self, spec: &ValidSpec) -> Result<NodeConfig, KubeError> {
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.to_owned()),
            ..PostParams::default()
        };
        call(self.objects.create(&params, &NodeConfig::new(spec))).await
    }

    async fn update(&self, spec: &ValidSpec, current: &Stored) -> Result<NodeConfig, KubeError> {
        // In a merge patch a null removes a field, and a list replaces the whole list.
        let mut patch = json!({
            "metadata": {"resourceVersion": current.resource_version, "labels": spec.labels()},
            "spec": {"nodeName": spec.node_name, "instanceId": spec.instance_id, "interfaces": spec.interfaces},
        });
        if let Some(claim) = spec.claim() {
            patch["metadata"]["annotations"] = json!({OWNER_ANNOTATION: claim.owner});
        }
        let params = PatchParams::apply(FIELD_MANAGER);
        call(self.objects.patch(&spec.node_name, &params, &Patch::Merge(patch))).await
    }
}

fn out_of_time() -> Outcome {
    let message = format!("the cluster did not finish the batch within {WRITES_TIMEOUT:?}");
    Err(NodeError::new(ErrorCode::ClusterUnavailable, &message))
}
