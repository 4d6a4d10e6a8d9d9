//! `labels`, `category`, `cost-model` and `summarize`.

use std::path::{Path, PathBuf};

use chrono::Utc;
use serde::Serialize;

use super::Exit;
use super::output::{Output, count, say, table};
use super::shared::Shared;
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::ClusterId;
use crate::base::text::printable;
use crate::costing::pricing;
use crate::costing::pricing::Model;
use crate::lake::{Change, DatedModel, Lake, OrgSettings, Selection, Written, pricing_warnings};

#[derive(clap::Args)]
pub struct Summarize {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Summarize {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let mut lake = shared.existing_lake(true).await?;
        lake.summarizes = true;
        let written = lake.refresh(&shared.within_org(self.selection)).await?;
        conclude(&lake, written, self.output).await
    }
}

#[derive(Serialize)]
struct Recomputed {
    objects: Vec<Written>,
    warnings: Vec<String>,
}

/// Fails if a day could not be priced.
async fn conclude(lake: &Lake, objects: Vec<Written>, output: Output) -> Result<Exit> {
    lake.recheck_all().await?;
    let has_failed = objects.iter().any(|object| {
        object
            .pricing
            .as_ref()
            .is_some_and(|pricing| pricing.error.is_some())
    });
    let warnings = pricing_warnings(&objects, true);
    warnings
        .iter()
        .for_each(|warning| tracing::warn!("{}", printable(warning)));
    output.show(&Recomputed { objects, warnings }, |done| {
        say(format!("{} changed", count(done.objects.len(), "table file")))
    });
    Ok(has_failed.into())
}

async fn change(shared: &Shared, change: Change, output: Output) -> Result<Exit> {
    let lake = shared.new_or_existing_lake().await?;
    conclude(&lake, lake.change_settings(&shared.org(), change).await?, output).await
}

async fn settings(shared: &Shared) -> Result<OrgSettings> {
    shared
        .existing_lake(false)
        .await?
        .org_settings(&shared.org())
        .await
}

#[derive(clap::Subcommand)]
pub enum Labels {
    /// Keep only these keys, and those that a cost model prices
    Set {
        /// As stored, such as app_kubernetes_io_name
        #[arg(value_name = "KEY", required = true, value_parser = parse_key)]
        keys: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Keep every key again
    Reset(Output),
    /// Rename the CHILD keys to PARENT; the first that a row has wins. No CHILD ends the mapping
    Map {
        #[arg(value_parser = parse_key)]
        parent: String,
        #[arg(value_name = "CHILD", value_parser = parse_key)]
        children: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show the kept keys and the mappings
    #[command(alias = "show")]
    List(Output),
}

fn parse_key(key: &str) -> Result<String, String> {
    if key.is_empty() || key.contains(',') {
        Err("give each key as an argument of its own".to_owned())
    } else {
        Ok(key.to_owned())
    }
}

impl Labels {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        match self {
            Self::Set { keys, output } => {
                for key in keys.iter().filter(|key| key.contains(['.', '/', '-'])) {
                    tracing::warn!(
                        "the operator reports the key {key:?} as {:?}",
                        key.replace(['.', '/', '-'], "_")
                    );
                }
                change(
                    shared,
                    Change::Labels {
                        keys: Some(keys.into_iter().collect()),
                    },
                    output,
                )
                .await
            }
            Self::Reset(output) => change(shared, Change::Labels { keys: None }, output).await,
            Self::Map {
                parent,
                children,
                output,
            } => change(shared, Change::Mapping { parent, children }, output).await,
            Self::List(output) => {
                output.show(&settings(shared).await?.labels, |rules| {
                    match &rules.keys {
                        Some(keys) => keys.iter().for_each(|key| say(printable(key))),
                        None => say("Every key is kept."),
                    }
                    rules.mappings.iter().for_each(|(parent, children)| {
                        say(printable(&format!("{parent} <- {}", children.join(", "))))
                    });
                });
                Ok(0)
            }
        }
    }
}

#[derive(clap::Subcommand)]
pub enum Category {
    /// Replace a category's patterns. Those of Platform are added to its built-in ones
    Set {
        name: String,
        /// Matches a whole namespace; % is any run of characters and _ any one
        #[arg(value_name = "PATTERN")]
        patterns: Vec<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show the categories
    #[command(alias = "show")]
    List(Output),
}

impl Category {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        match self {
            Self::Set {
                name,
                patterns,
                output,
            } => change(shared, Change::Category { name, patterns }, output).await,
            Self::List(output) => {
                output.show(&settings(shared).await?.categories, |categories| {
                    let rows = categories
                        .0
                        .iter()
                        .map(|each| vec![each.id.to_string(), each.name.clone(), each.patterns.join(", ")]);
                    table(&rows.collect::<Vec<_>>(), 0);
                });
                Ok(0)
            }
        }
    }
}

#[derive(clap::Subcommand)]
pub enum CostModel {
    /// Price the organisation's clusters, or one of them, by a model in Koku's JSON or the simple form
    Set {
        file: PathBuf,
        /// Only this cluster
        #[arg(long, value_name = "ID")]
        cluster: Option<ClusterId>,
        /// The first month that it prices, or all; required when it replaces a model
        #[arg(long, value_name = "YYYY-MM|all", value_parser = parse_from)]
        from: Option<From>,
        #[command(flatten)]
        output: Output,
    },
    /// Show every model that was set, oldest first
    List(Output),
    /// Print the model in force as JSON
    Show {
        /// For this cluster
        #[arg(long, value_name = "ID")]
        cluster: Option<ClusterId>,
        /// In this month [default: the latest]
        #[arg(long, value_name = "YYYY-MM")]
        month: Option<Month>,
    },
}

#[derive(Clone)]
pub struct From(Option<Month>);

fn parse_from(text: &str) -> Result<From, String> {
    (text != "all").then(|| text.parse()).transpose().map(From)
}

pub fn read_model(file: &Path) -> Result<Model> {
    let model = std::fs::read(file)
        .map_err(|cause| Error::rejected(cause.to_string()))
        .and_then(|bytes| pricing::parse(&bytes));
    model.map_err(|error| error.within(file.display()))
}

impl CostModel {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        match self {
            Self::Set {
                file,
                cluster,
                from,
                output,
            } => {
                return set_model(shared, read_model(&file)?, cluster, from, output).await;
            }
            Self::List(output) => output.show(&settings(shared).await?.models, |models| {
                let mut rows = vec![
                    ["SET", "CLUSTER", "FROM", "NAME", "CURRENCY", "RATES"]
                        .map(str::to_owned)
                        .to_vec(),
                ];
                rows.extend(models.iter().map(
                    |DatedModel {
                         cluster,
                         from,
                         set_at,
                         model,
                     }| {
                        let (cluster, from) = (
                            cluster.as_ref().map(ToString::to_string),
                            from.map(|month| month.to_string()),
                        );
                        let all = || "all".to_owned();
                        vec![
                            set_at.date_naive().to_string(),
                            cluster.unwrap_or_else(all),
                            from.unwrap_or_else(all),
                            model.name.clone(),
                            model.currency.clone(),
                            model.rates.len().to_string(),
                        ]
                    },
                ));
                table(&rows, 1);
            }),
            Self::Show { cluster, month } => match settings(shared).await?.model_for(cluster.as_ref(), month)
            {
                Some(dated) => Output { json: true }.show(&pricing::to_kokus_form(&dated.model), |_| {}),
                None => {
                    return Err(Error::rejected(
                        "no cost model applies; `ocp-usage cost-model set FILE` sets one".to_owned(),
                    ));
                }
            },
        }
        Ok(0)
    }
}

async fn set_model(
    shared: &Shared,
    model: Model,
    cluster: Option<ClusterId>,
    from: Option<From>,
    output: Output,
) -> Result<Exit> {
    let (lake, org) = (shared.new_or_existing_lake().await?, shared.org());
    let written = match (
        lake.org_settings(&org).await?.model_for(cluster.as_ref(), None),
        from,
    ) {
        (Some(current), None) if current.model == model && current.cluster == cluster => {
            lake.refresh(&Selection {
                org_id: Some(org),
                cluster,
                ..Selection::default()
            })
            .await?
        }
        (Some(_), None) => {
            let advice = "say from when the new one applies: --from YYYY-MM, or --from all to reprice invoiced months too";
            return Err(Error::misconfigured(format!(
                "a cost model is set already; {advice}"
            )));
        }
        (_, from) => {
            let dated = DatedModel {
                cluster,
                from: from.and_then(|from| from.0),
                set_at: Utc::now(),
                model,
            };
            lake.change_settings(&org, Change::CostModel(dated)).await?
        }
    };
    conclude(&lake, written, output).await
}
