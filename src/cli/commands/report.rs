//! `report`.

use std::path::PathBuf;

use super::Exit;
use super::output::{Output, say, table};
use super::settings::read_model;
use super::shared::Shared;
use crate::base::error::Result;
use crate::base::text::printable;
use crate::lake::Selection;
use crate::query;
use crate::query::{GroupBy, gather};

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
        let report = gather(
            &lake,
            &shared.org(),
            self.selection,
            &self.group_by,
            preview.as_ref(),
        )
        .await?;
        match self.format {
            Format::Table => describe_report(&report),
            Format::Json => Output { json: true }.show(&report, |_| {}),
            Format::Html => say(query::html(&report)),
            Format::Csv => {
                report
                    .notes
                    .iter()
                    .for_each(|note| tracing::warn!("{}", printable(note)));
                say(query::csv(&report));
            }
        }
        Ok(0)
    }
}

pub fn describe_report(report: &query::Report) {
    if let (Some(from), Some(to)) = (report.from, report.to) {
        say(format!(
            "Organisation {}, {from} to {to}, effective usage {}",
            report.org_id, report.effective_usage
        ));
        let rows = query::table(report);
        table(&rows, rows[0].len() - 1);
    }
    report.notes.iter().for_each(|note| say(printable(note)));
}
