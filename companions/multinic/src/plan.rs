//! `multinic plan`: the operator's own pass, with every write left out.

use std::path::Path;

use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde::Serialize;
use serde_json::Value;

use crate::cli::{Format, PlanArgs};
use crate::cluster::{self, Mode};
use crate::config::{NodeResult, NodeStatus, OpenstackConfig, Settings};
use crate::sync::{Batch, SyncError, claimed_by_older};
use crate::text::printable;
use crate::{Fatal, print};

#[derive(Serialize)]
struct Plan {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    nodes: Vec<NodeStatus>,
}

#[derive(Serialize)]
struct Failure {
    reason: &'static str,
    message: String,
}

pub async fn run(mut args: PlanArgs) -> Result<(), Fatal> {
    let drafts = args.file.as_deref().map(read_file).transpose()?;
    let named = drafts.iter().flatten().find_map(|config| config.namespace());
    args.management.namespace = args.management.namespace.or(named);
    let client = cluster::management(&args.management).await?;
    let namespace = client.default_namespace();
    let configs = Api::<OpenstackConfig>::default_namespaced(client.clone());
    let listing = cluster::call(configs.list(&ListParams::default())).await;
    let mut all = listing
        .map_err(|error| Fatal(format!("cannot list OpenstackConfig objects: {error}")))?
        .items;

    let chosen = match drafts {
        Some(drafts) => Some(overlay(&mut all, drafts, namespace)?),
        None => args.name.clone().map(|name| vec![name]),
    };
    let mut plans = Vec::new();
    for config in all.iter().filter(|config| {
        chosen
            .as_ref()
            .is_none_or(|names| names.contains(&config.name_any()))
    }) {
        let (nodes, error) =
            match plan(&client, config, &all, args.management.viola_endpoint.as_deref()).await {
                Ok(nodes) => (nodes, None),
                Err(error) => (
                    Vec::new(),
                    Some(Failure {
                        reason: error.reason(),
                        message: error.to_string(),
                    }),
                ),
            };
        plans.push(Plan {
            name: config.name_any(),
            error,
            nodes,
        });
    }
    if plans.is_empty() {
        let name = args
            .name
            .map(|name| format!(" named {name:?}"))
            .unwrap_or_default();
        return Err(Fatal(format!(
            "namespace {namespace} has no OpenstackConfig{name}"
        )));
    }

    print(&match args.output {
        Format::Text => plans.iter().map(Plan::to_text).collect(),
        Format::Json => format!("{:#}\n", serde_json::json!(plans)),
    })?;
    match plans.iter().filter(|plan| plan.has_failure()).count() {
        0 => Ok(()),
        count => Err(Fatal(format!(
            "{count} of {} configs would not sync completely",
            plans.len()
        ))),
    }
}

async fn plan(
    client: &Client,
    config: &OpenstackConfig,
    all: &[OpenstackConfig],
    default_endpoint: Option<&str>,
) -> Result<Vec<NodeStatus>, SyncError> {
    let settings = Settings::new(&config.spec, default_endpoint).map_err(SyncError::Config)?;
    let claimed = claimed_by_older(config, all);
    Batch::prepare(client, &settings, config.nodes(), &claimed, &mut None)
        .await?
        .deliver(Mode::Plan)
        .await
}

/// Objects of other kinds are passed over, so one file can serve both this and `kubectl apply`.
fn read_file(path: &Path) -> Result<Vec<OpenstackConfig>, Fatal> {
    let failed = |problem: String| Fatal(format!("{}: {problem}", path.display()));
    let yaml = std::fs::read_to_string(path).map_err(|error| failed(error.to_string()))?;
    let documents: Vec<Value> =
        serde_saphyr::from_multiple(&yaml).map_err(|error| failed(error.without_snippet().to_string()))?;
    let mut configs = Vec::new();
    for document in documents
        .iter()
        .filter(|document| document["kind"] == "OpenstackConfig")
    {
        let config: OpenstackConfig =
            serde_path_to_error::deserialize(document).map_err(|error| failed(error.to_string()))?;
        if let Some(field) = unknown_field(&document["spec"], &serde_json::json!(config.spec)) {
            return Err(failed(format!("spec.{field}: unknown field")));
        }
        if config.metadata.name.is_none() {
            return Err(failed("metadata.name is required".to_owned()));
        }
        configs.push(config);
    }
    if configs.is_empty() {
        return Err(failed("holds no OpenstackConfig".to_owned()));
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

/// Does to `all` what applying the drafts would do, and returns their names.
fn overlay(
    all: &mut Vec<OpenstackConfig>,
    drafts: Vec<OpenstackConfig>,
    namespace: &str,
) -> Result<Vec<String>, Fatal> {
    let mut names = Vec::new();
    for draft in drafts {
        let name = draft.name_any();
        if let Some(other) = draft.namespace().filter(|own| own != namespace) {
            return Err(Fatal(format!(
                "{name} is in namespace {other}, but the plan is for {namespace}"
            )));
        }
        match all.iter_mut().find(|live| live.name_any() == name) {
            Some(live) => live.spec = draft.spec,
            None => all.push(OpenstackConfig::new(&name, draft.spec)),
        }
        names.push(name);
    }
    Ok(names)
}

impl Plan {
    fn has_failure(&self) -> bool {
        self.error.is_some() || self.nodes.iter().any(|node| node.result == NodeResult::Failed)
    }

    fn to_text(&self) -> String {
        let count = |result| self.nodes.iter().filter(|node| node.result == result).count();
        let headline = match &self.error {
            Some(Failure { reason, message }) => format!("{reason}: {message}"),
            None => format!(
                "{} to create, {} to update, {} unchanged, {} without ports, {} failing",
                count(NodeResult::Created),
                count(NodeResult::Updated),
                count(NodeResult::Unchanged),
                count(NodeResult::Skipped) + count(NodeResult::Stale),
                count(NodeResult::Failed),
            ),
        };
        let mut lines = vec![format!("{}: {headline}", self.name)];
        for node in &self.nodes {
            let mark = match node.result {
                NodeResult::Created => '+',
                NodeResult::Updated => '~',
                NodeResult::Failed => '!',
                NodeResult::Skipped | NodeResult::Stale | NodeResult::Pending => '?',
                NodeResult::Unchanged => continue,
            };
            let detail = node.message.strip_prefix(&format!("{}: ", node.result.as_str()));
            lines.push(format!(
                "  {mark} {}: {}",
                node.label(),
                detail.unwrap_or(&node.message)
            ));
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }
}
