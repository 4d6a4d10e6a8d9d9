//! `multinic plan`: the operator's own pass, with every write left out.

mod files;
mod report;

use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use crate::cli::{Format, PlanArgs};
use crate::cluster::{self, Mode};
use crate::config::{NodeStatus, OpenstackConfig, Settings};
use crate::sync::{Ownership, Survey, SyncError};
use crate::{Fatal, print};
use files::Saved;
use report::Plan;

/// Where a plan's facts come from.
enum World {
    Live { management: Client },
    Saved(Saved),
}

pub async fn run(mut args: PlanArgs) -> Result<(), Fatal> {
    let drafts = args.file.as_deref().map(files::read_configs).transpose()?;
    let named = drafts.iter().flatten().find_map(|config| config.namespace());
    args.management.namespace = args.management.namespace.or(named);
    let world = match &args.from {
        Some(directory) => World::Saved(Saved::read(directory)?),
        None => World::Live {
            management: cluster::management(&args.management).await?,
        },
    };
    let namespace = args
        .management
        .namespace
        .clone()
        .unwrap_or_else(|| world.default_namespace());
    let mut all = world.configs(&namespace).await?;

    let chosen = match drafts {
        Some(drafts) => Some(overlay(&mut all, drafts, &namespace)?),
        None => args.name.clone().map(|name| vec![name]),
    };
    let mut plans = Vec::new();
    for config in &all {
        let name = config.name_any();
        if chosen.as_ref().is_none_or(|names| names.contains(&name)) {
            let pass = world
                .plan(config, &all, args.management.viola_endpoint.as_deref())
                .await;
            plans.push(Plan::new(name, pass));
        }
    }
    if plans.is_empty() {
        let name = args
            .name
            .map(|name| format!(" named {name:?}"))
            .unwrap_or_default();
        let file = args
            .from
            .map(|directory| format!(" in {}", directory.join(files::CONFIGS).display()));
        return Err(Fatal(format!(
            "namespace {namespace} has no OpenstackConfig{name}{}",
            file.unwrap_or_default()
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

impl World {
    fn default_namespace(&self) -> String {
        match self {
            Self::Live { management } => management.default_namespace().to_owned(),
            Self::Saved(saved) => {
                let named = saved.configs.iter().find_map(|config| config.namespace());
                named.unwrap_or("default".to_owned())
            }
        }
    }

    async fn configs(&self, namespace: &str) -> Result<Vec<OpenstackConfig>, Fatal> {
        match self {
            Self::Live { management } => {
                let configs = Api::<OpenstackConfig>::namespaced(management.clone(), namespace);
                let listing = cluster::call(configs.list(&ListParams::default())).await;
                Ok(listing
                    .map_err(|error| Fatal(format!("cannot list OpenstackConfig objects: {error}")))?
                    .items)
            }
            Self::Saved(saved) => {
                let mut configs = saved.configs.clone();
                for config in &mut configs {
                    config.metadata.namespace.get_or_insert(namespace.to_owned());
                }
                configs.retain(|config| config.metadata.namespace.as_deref() == Some(namespace));
                Ok(configs)
            }
        }
    }

    async fn plan(
        &self,
        config: &OpenstackConfig,
        all: &[OpenstackConfig],
        default_endpoint: Option<&str>,
    ) -> Result<Vec<NodeStatus>, SyncError> {
        let settings = Settings::new(&config.spec, default_endpoint).map_err(SyncError::Config)?;
        let previous = config.nodes();
        let survey = match self {
            Self::Live { management } => Survey::read(management, &settings, previous, &mut None).await?,
            Self::Saved(saved) => {
                Survey::of_saved(&saved.cloud, &saved.workload, &settings, previous).await?
            }
        };
        survey
            .draft(previous, &Ownership::new(config, all))
            .deliver(Mode::Plan)
            .await
    }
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
            None => {
                let mut created = OpenstackConfig::new(&name, draft.spec);
                created.metadata.namespace = Some(namespace.to_owned());
                all.push(created);
            }
        }
        names.push(name);
    }
    Ok(names)
}
