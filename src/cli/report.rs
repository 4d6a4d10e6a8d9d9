//! `report`.

use std::path::PathBuf;

use super::output::{Output, say, table};
use super::settings::read_model;
use super::shared::Shared;
use super::{Exit, notes};
use crate::base::error::Result;
use crate::base::text::printable;
use crate::lake::Selection;
use crate::query;
use crate::query::{GroupBy, Query, render};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
    Html,
}

#[derive(clap::Args)]
pub struct Report {
    /// project, node, cluster, day or label:KEY
    #[arg(long, value_name = "WHAT", default_value = "project")]
    group_by: GroupBy,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Preview the prices of this cost model; nothing is stored
    #[arg(long, value_name = "FILE")]
    cost_model: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Report {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let preview = self.cost_model.as_deref().map(read_model).transpose()?;
        let lake = shared.existing_lake(false).await?;
        let query = Query {
            org: shared.org(),
            cluster: self.selection.cluster,
            from: self.selection.from,
            to: self.selection.to,
            group_by: self.group_by,
        };
        let report = query::run(&lake, &query, preview.as_ref()).await?;
        let notes = notes::sentences(&report);
        match self.format {
            Format::Table => describe_report(&report),
            Format::Json => Output { json: true }.show(&render::json(&report, &notes), |_| {}),
            Format::Html => say(render::html(&report, &notes)),
            Format::Csv => {
                for note in &notes {
                    tracing::warn!("{}", printable(note));
                }
                say(render::csv(&report).trim_end_matches('\n'));
            }
        }
        Ok(0)
    }
}

pub fn describe_report(report: &query::Report) {
    if let (Some(from), Some(to)) = (report.from, report.to) {
        say(format!(
            "Organisation {}, {from} to {to}, effective usage {}",
            report.org, report.effective_usage
        ));
        let rows = render::table(report);
        table(&rows, rows[0].len() - 1);
    }
    for note in notes::sentences(report) {
        say(printable(&note));
    }
}
