//! `cost-model`: the prices of an organisation's clusters.

use std::path::{Path, PathBuf};

use chrono::Utc;

use super::first_month::first_month;
use super::recomputed::{Recomputed, compare_months, current_settings, reprice};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, OrgId};
use crate::base::text::quoted;
use crate::cli::context::{Access, Context};
use crate::cli::options::FirstMonth;
use crate::cli::output::{Exit, Output, Table, print_json, say};
use crate::costing::pricing::{self, ModelDraft};
use crate::lake::operations::{change_settings, refresh};
use crate::lake::read::{
    ModelPreview, any_node_has_label, days_priced_by, preview_model, unmatched_tag_rates,
};
use crate::lake::{DatedModel, LakeReader, ModelFile, OrgSettings, SettingsChange};

#[derive(clap::Subcommand)]
pub enum CostModelCommand {
    /// Price the organisation's clusters, or one of them, by a model or price lists in Koku's JSON, or the simple form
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
    /// The first month that it prices, or all; required when it replaces a model, unless a month is closed
    #[arg(long, value_name = "YYYY-MM|all")]
    from: Option<FirstMonth>,
    /// Show how each month's total would move, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
}

impl CostModelCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Set(set) => return set.run(context).await,
            Self::List(output) => {
                let settings = current_settings(context).await?;
                output.show(&settings.models, |models| {
                    describe(models);
                    describe_ends(&settings);
                });
            }
            Self::Show { cluster, month } => {
                let settings = current_settings(context).await?;
                let month = month.or_else(|| month_to_show(&settings, cluster.as_ref()));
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

/// What `set` has to do.
enum Setting {
    /// These prices are in force from that month, so only days that are out of date change.
    InForce(Option<Month>),
    New(Option<Month>),
}

impl SetModel {
    async fn run(self, context: &Context) -> Result<Exit> {
        let draft = read_draft(&self.file)?;
        let lake = if self.dry_run {
            let lake = context.unopened_lake(Access::Read)?;
            lake.reader.format.open(context.options.effective_usage).await?;
            lake
        } else {
            context.new_or_existing_lake().await?
        };
        let org = context.org();
        let settings = lake.reader.settings.current(&org).await?;
        let file =
            ModelFile::new(draft, &settings.catalog).map_err(|error| error.within(self.file.display()))?;
        let first = first_month(&lake.reader, &org, self.from).await?;
        let setting = self.decide(&file, &settings, first)?;
        let (Setting::InForce(from) | Setting::New(from)) = setting;
        let now = Utc::now();
        let models = file.dated_models(self.cluster.as_ref(), from, now);
        let change = file.change(self.cluster.as_ref(), from, now);
        let scope = models[0].scope(&org);
        let mut done = match setting {
            _ if self.dry_run => preview(&lake.reader, &org, &change).await?,
            Setting::InForce(_) => reprice(&lake, &scope, refresh(&lake, &scope)).await?,
            Setting::New(_) => reprice(&lake, &scope, change_settings(&lake, &org, change.clone())).await?,
        };
        for dated in &models {
            let days = days_priced_by(&lake.reader, &org, &change, dated).await?;
            for rate in unmatched_tag_rates(&lake.reader, &dated.model, &days, &done.objects).await? {
                done.warnings
                    .push(format!("the tag rate for {rate} matches nothing"));
            }
            if let Some(label) = &dated.model.distribution.pool_label
                && !days.is_empty()
                && !any_node_has_label(&lake.reader, &days, label).await?
            {
                let label = quoted(label);
                done.warnings.push(format!(
                    "no node has the pool_label {label}, so all nodes are one pool"
                ));
            }
        }
        Ok(done.show(self.output))
    }

    /// Works out from when the model applies. Only one that replaces other prices has to say.
    ///
    /// `first` is the month that `--from` gives, or else the first open one if any is closed.
    fn decide(&self, file: &ModelFile, settings: &OrgSettings, first: Option<Month>) -> Result<Setting> {
        let in_force = settings.model_for(self.cluster.as_ref(), None);
        let replaced = in_force.filter(|dated| dated.cluster == self.cluster);
        match (self.from, replaced, file.only_model()) {
            (Some(_), ..) | (None, None, _) => Ok(Setting::New(first)),
            (None, Some(current), Some(model)) if current.model == model => {
                Ok(Setting::InForce(current.from))
            }
            (None, Some(current), Some(model)) if current.model.has_prices_of(&model) => {
                Ok(Setting::New(current.from.max(first)))
            }
            (None, Some(_), None) if file.is_in_force(settings, self.cluster.as_ref()) => {
                Ok(Setting::InForce(None))
            }
            (None, Some(_), _) if first.is_some() => Ok(Setting::New(first)),
            (None, Some(_), _) => Err(Error::misconfigured(
                "a cost model is set already; say from when the new one applies: \
                 --from YYYY-MM, or --from all to reprice invoiced months too",
            )),
        }
    }
}

async fn preview(lake: &LakeReader, org: &OrgId, change: &SettingsChange) -> Result<Recomputed> {
    let ModelPreview {
        before,
        after,
        written,
    } = preview_model(lake, org, change).await?;
    let mut done = Recomputed::new(written, compare_months(&before, &after));
    done.dry_run = true;
    Ok(done)
}

pub fn read_draft(file: &Path) -> Result<ModelDraft> {
    let bytes =
        std::fs::read(file).map_err(|cause| Error::rejected(cause.to_string()).within(file.display()))?;
    pricing::parse_draft(&bytes, "USD").map_err(|error| error.within(file.display()))
}

/// The current month, if the latest model only marks the end of the price lists.
fn month_to_show(settings: &OrgSettings, cluster: Option<&ClusterId>) -> Option<Month> {
    let latest = settings.model_for(cluster, None)?;
    let current = Day::from(Utc::now().date_naive()).month();
    (latest.model.rates.is_empty() && latest.from > Some(current)).then_some(current)
}

fn describe_ends(settings: &OrgSettings) {
    for end in &settings.model_ends {
        let owner = end
            .cluster
            .as_ref()
            .map_or("the organisation".to_owned(), |id| format!("cluster {id}"));
        say(format!(
            "Of the first {} above, those of {owner} end before {}.",
            end.models_before, end.from
        ));
    }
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
