//! One reconciliation: sync a config if it is due, and record what happened.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::{Timestamp, Unit};
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::reflector::Store;
use kube::{Api, Client, ResourceExt};
use serde::Serialize;
use serde_json::json;

use super::leader::Tenure;
use super::schedule::{Health, Schedule};
use super::status::{Verdict, with_new_slots};
use crate::cluster::{self, FIELD_MANAGER, KubeError, Mode};
use crate::config::{NodeResult, NodeStatus, OpenstackConfig, Polling, Settings};
use crate::openstack::Session;
use crate::sync::{Ownership, Survey, SyncError};
use crate::telemetry::OperatorMetrics;

pub struct Reconciler {
    client: Client,
    configs: Api<OpenstackConfig>,
    cache: Store<OpenstackConfig>,
    default_endpoint: Option<String>,
    tenure: Tenure,
    metrics: Arc<OperatorMetrics>,
    /// By the config's UID. The controller never runs one config twice at a time.
    memories: Mutex<HashMap<Option<String>, Arc<tokio::sync::Mutex<Memory>>>>,
}

/// What is kept between syncs. Losing it costs one login and one early sync.
#[derive(Default)]
struct Memory {
    schedule: Schedule,
    polling: Polling,
    session: Option<Session>,
}

impl Reconciler {
    pub fn new(
        client: Client,
        cache: Store<OpenstackConfig>,
        default_endpoint: Option<String>,
        tenure: Tenure,
        metrics: Arc<OperatorMetrics>,
    ) -> Self {
        let configs = Api::default_namespaced(client.clone());
        Self {
            client,
            configs,
            cache,
            default_endpoint,
            tenure,
            metrics,
            memories: Mutex::default(),
        }
    }

    /// Returns the time until the next sync.
    pub async fn reconcile(&self, cached: &OpenstackConfig) -> Duration {
        let memory = self.memory_of(cached);
        let mut memory = memory.lock().await;
        let started = Instant::now();
        if let Some(wait) = memory.schedule.wait(cached.metadata.generation, started) {
            return wait;
        }

        let name = cached.name_any();
        let mut generation = cached.metadata.generation;
        // The cache may not have the slots that the last sync recorded.
        let verdict = match cluster::call(self.configs.get_opt(&name)).await {
            Ok(Some(config)) if config.uid() == cached.uid() => {
                generation = config.metadata.generation;
                self.sync_and_record(config, &mut memory).await
            }
            Ok(_deleted) => return memory.polling.slow_interval,
            Err(error) => Verdict::of_error(&SyncError::Management(error)),
        };

        let Memory {
            schedule, polling, ..
        } = &mut *memory;
        let delay = schedule.record(
            generation,
            verdict.health,
            verdict.nodes_changed,
            polling,
            Instant::now(),
        );
        self.report_sync(&name, &verdict, started.elapsed(), delay);
        delay
    }

    fn memory_of(&self, config: &OpenstackConfig) -> Arc<tokio::sync::Mutex<Memory>> {
        let existing: HashSet<_> = self.cache.state().iter().map(|config| config.uid()).collect();
        let mut memories = self.memories.lock().unwrap_or_else(PoisonError::into_inner);
        memories.retain(|uid, _| existing.contains(uid));
        Arc::clone(memories.entry(config.uid()).or_default())
    }

    async fn sync_and_record(&self, mut config: OpenstackConfig, memory: &mut Memory) -> Verdict {
        let (verdict, nodes) = match self.sync(&mut config, memory).await {
            Ok(nodes) => {
                for node in &nodes {
                    self.report_node(&config.name_any(), node);
                }
                (Verdict::of_nodes(&nodes), Some(nodes))
            }
            Err(error) => (Verdict::of_error(&error), None),
        };
        let now = Timestamp::now();
        let previous = config.status.take().unwrap_or_default();
        let status = verdict.status(
            previous,
            nodes,
            config.metadata.generation,
            now.round(Unit::Second).unwrap_or(now),
        );
        match self.write_status(&config, status).await {
            Ok(_) => verdict,
            Err(error) => Verdict::of_error(&error),
        }
    }

    async fn sync(
        &self,
        config: &mut OpenstackConfig,
        memory: &mut Memory,
    ) -> Result<Vec<NodeStatus>, SyncError> {
        let settings =
            Settings::new(&config.spec, self.default_endpoint.as_deref()).map_err(SyncError::Config)?;
        memory.polling = settings.polling;
        let survey = Survey::read(&self.client, &settings, config.nodes(), &mut memory.session).await?;
        let all = self.all_configs(config, &survey).await?;
        let batch = survey.draft(
            config.nodes(),
            &Ownership::new(config, all.iter().map(Arc::as_ref)),
        );

        // Slots and names are stored before they are used, so a crash after delivery cannot renumber them
        // and another config that sees the object finds its holder.
        if let Some(nodes) = with_new_slots(config.nodes(), batch.pending()) {
            *config = self.write_status(config, json!({"nodes": nodes})).await?;
        }
        self.check_tenure()?;
        batch.deliver(Mode::Apply).await
    }

    /// The cache may not show yet that another config has just taken a node, so it does not settle a dispute.
    async fn all_configs(
        &self,
        config: &OpenstackConfig,
        survey: &Survey<'_>,
    ) -> Result<Vec<Arc<OpenstackConfig>>, SyncError> {
        let own = config.as_owner();
        if survey.owners().all(|owner| owner == own) {
            return Ok(self.cache.state());
        }
        let listing = cluster::call(self.configs.list(&ListParams::default())).await;
        Ok(listing
            .map_err(SyncError::Management)?
            .into_iter()
            .map(Arc::new)
            .collect())
    }

    /// Refused if the config has changed since it was read.
    async fn write_status(
        &self,
        config: &OpenstackConfig,
        status: impl Serialize,
    ) -> Result<OpenstackConfig, SyncError> {
        self.check_tenure()?;
        let patch = json!({"metadata": {"resourceVersion": config.resource_version()}, "status": status});
        let name = config.name_any();
        let params = PatchParams::apply(FIELD_MANAGER);
        cluster::call(self.configs.patch_status(&name, &params, &Patch::Merge(patch)))
            .await
            .map_err(SyncError::Management)
    }

    /// A process that was frozen can wake in mid-sync, after another has taken over.
    fn check_tenure(&self) -> Result<(), SyncError> {
        if self.tenure.is_current() {
            return Ok(());
        }
        Err(SyncError::Management(KubeError::Conflict(
            "this replica no longer holds the lease".to_owned(),
        )))
    }

    fn report_node(&self, config: &str, status: &NodeStatus) {
        let node = status.label();
        let result = status.result.as_str();
        let detail = status.message.as_str();
        if let Some(state) = status.state {
            self.metrics
                .node_states
                .get_or_create(&[("state", state.as_str().to_owned())])
                .inc();
        }
        if let Some(detail) = status.fault() {
            tracing::warn!(config, node, detail, "node is not configured");
        }
        self.metrics
            .nodes
            .get_or_create(&[("result", result.to_owned())])
            .inc();
        match status.result {
            NodeResult::Failed | NodeResult::Stale => tracing::warn!(config, node, result, detail, "node"),
            NodeResult::Created | NodeResult::Updated => tracing::info!(config, node, result, detail, "node"),
            NodeResult::Unchanged | NodeResult::Skipped | NodeResult::Pending => {
                tracing::debug!(config, node, result, detail, "node");
            }
        }
    }

    fn report_sync(&self, config: &str, verdict: &Verdict, took: Duration, next_in: Duration) {
        let reason = verdict.reason;
        let detail = verdict.message.as_str();
        self.metrics
            .syncs
            .get_or_create(&[("reason", reason.to_owned())])
            .inc();
        self.metrics.sync_seconds.observe(took.as_secs_f64());
        if verdict.health == Health::Good {
            tracing::info!(config, reason, detail, ?next_in, "synced");
        } else {
            tracing::warn!(config, reason, detail, ?next_in, "sync failed");
        }
    }
}
