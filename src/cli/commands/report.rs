//! `report`: usage and cost as a table, CSV, JSON or a web page.

use std::path::PathBuf;

use super::cost_model::read_model;
use super::report_notes::sentences;
use crate::base::error::Result;
use crate::base::text::printable;
use crate::cli::context::{Access, Context};
use crate::cli::options::SelectionOptions;
use crate::cli::output::{Exit, Table, print_json, say};
use crate::query::{self, GroupBy, Query, Report, render};

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportFormat {
    Table,
    Csv,
    Json,
    Html,
}

#[derive(clap::Args)]
pub struct ReportCommand {
    /// project, node, cluster, day or label:KEY
    #[arg(long, value_name = "WHAT", default_value = "project")]
    group_by: GroupBy,
    #[arg(long, value_enum, default_value = "table")]
    format: ReportFormat,
    /// Preview the prices of this cost model; nothing is stored
    #[arg(long, value_name = "FILE")]
    cost_model: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionOptions,
}

impl ReportCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let preview = self.cost_model.as_deref().map(read_model).transpose()?;
        let lake = context.existing_lake(Access::Read).await?.reader;
        let SelectionOptions { cluster, from, to } = self.selection;
        let query = Query {
            org: context.org(),
            cluster,
            from,
            to,
            group_by: self.group_by,
        };
        let report = query::run(&lake, &query, preview.as_ref()).await?;
        let notes = sentences(&report);
        match self.format {
            ReportFormat::Table => describe_report(&report),
            ReportFormat::Json => print_json(&render::json(&report, &notes)),
            ReportFormat::Html => say(render::html(&report, &notes)),
            ReportFormat::Csv => {
                for note in &notes {
                    tracing::warn!("{}", printable(note));
                }
                say(render::csv(&report).trim_end_matches('\n'));
            }
        }
        Ok(0)
    }
}

pub fn describe_report(report: &Report) {
    if let (Some(from), Some(to)) = (report.from, report.to) {
        say(format!(
            "Organisation {}, {from} to {to}, effective usage {}",
            report.org, report.effective_usage
        ));
        let rows = render::table(report);
        let mut table = Table::default().ending_in_numbers(rows[0].len() - 1);
        for row in rows {
            table.add(row);
        }
        table.print();
    }
    for note in sentences(report) {
        say(printable(&note));
    }
}
