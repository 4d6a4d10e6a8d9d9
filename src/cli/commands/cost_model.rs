//! `cost-model`: the prices of an organisation's clusters.

use std::path::{Path, PathBuf};

use chrono::Utc;

use super::recomputed::{conclude, current_settings};
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::ClusterId;
use crate::cli::context::Context;
use crate::cli::options::FirstMonth;
use crate::cli::output::{Exit, Output, Table, print_json};
use crate::costing::pricing::{self, Model};
use crate::lake::operations::{change_settings, refresh};
use crate::lake::{DatedModel, Orgs, Scope, SettingsChange};

#[derive(clap::Subcommand)]
pub enum CostModelCommand {
    /// Price the organisation's clusters, or one of them, by a model in Koku's JSON or the simple form
    Set(SetModel),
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

#[derive(clap::Args)]
pub struct SetModel {
    file: PathBuf,
    /// Only this cluster
    #[arg(long, value_name = "ID")]
    cluster: Option<ClusterId>,
    /// The first month that it prices, or all; required when it replaces a model
    #[arg(long, value_name = "YYYY-MM|all")]
    from: Option<FirstMonth>,
    #[command(flatten)]
    output: Output,
}

impl CostModelCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Set(set) => return set.run(context).await,
            Self::List(output) => output.show(&current_settings(context).await?.models, |models| {
                describe(models)
            }),
            Self::Show { cluster, month } => {
                let settings = current_settings(context).await?;
                let Some(dated) = settings.model_for(cluster.as_ref(), month) else {
                    return Err(Error::rejected(
                        "no cost model applies; `ocp-usage cost-model set FILE` sets one",
                    ));
                };
                print_json(&pricing::to_kokus_form(&dated.model));
            }
        }
        Ok(0)
    }
}

impl SetModel {
    async fn run(self, context: &Context) -> Result<Exit> {
        let Self {
            file,
            cluster,
            from,
            output,
        } = self;
        let model = read_model(&file)?;
        let lake = context.new_or_existing_lake().await?;
        let org = context.org();
        let settings = lake.reader.settings.current(&org).await?;
        let from = match (from, settings.model_for(cluster.as_ref(), None)) {
            (Some(FirstMonth::Month(month)), _) => Some(month),
            (Some(FirstMonth::All), _) | (None, None) => None,
            (None, Some(current)) if current.model == model && current.cluster == cluster => {
                let written = refresh(
                    &lake,
                    &Scope {
                        cluster,
                        ..Scope::of_org(&org)
                    },
                )
                .await?;
                return conclude(&lake, &Orgs::One(org), written, output).await;
            }
            (None, Some(_)) => {
                return Err(Error::misconfigured(
                    "a cost model is set already; say from when the new one applies: \
                     --from YYYY-MM, or --from all to reprice invoiced months too",
                ));
            }
        };
        let dated = DatedModel {
            cluster,
            from,
            set_at: Utc::now(),
            model,
        };
        let written = change_settings(&lake, &org, SettingsChange::CostModel(dated)).await?;
        conclude(&lake, &Orgs::One(org), written, output).await
    }
}

pub fn read_model(file: &Path) -> Result<Model> {
    let bytes =
        std::fs::read(file).map_err(|cause| Error::rejected(cause.to_string()).within(file.display()))?;
    pricing::parse(&bytes).map_err(|error| error.within(file.display()))
}

fn describe(models: &[DatedModel]) {
    let mut table =
        Table::headed(&["SET", "CLUSTER", "FROM", "NAME", "CURRENCY", "RATES"]).ending_in_numbers(1);
    for DatedModel {
        cluster,
        from,
        set_at,
        model,
    } in models
    {
        table.add(vec![
            set_at.date_naive().to_string(),
            cluster.as_ref().map_or("all".to_owned(), ClusterId::to_string),
            from.as_ref().map_or("all".to_owned(), Month::to_string),
            model.name.clone(),
            model.currency.clone(),
            model.rates.len().to_string(),
        ]);
    }
    table.print();
}
