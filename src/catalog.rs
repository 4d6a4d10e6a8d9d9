//! Every table of the lake, as a query engine sees it.

use crate::columnar::flat;
use crate::reports::{Grain, ReportType};
use crate::{cloud, summary};

/// The folders under each table, in order. All are text, as in Koku's tables.
pub const PARTITION_COLUMNS: [&str; 4] = ["source", "year", "month", "day"];

pub struct Table {
    pub name: String,
    /// Each with a type that Trino and DuckDB both know.
    pub columns: Vec<(&'static str, &'static str)>,
}

pub fn tables() -> Vec<Table> {
    let of_report = |report: ReportType| {
        Grain::ALL.map(|grain| Table {
            name: report.table(grain),
            columns: report
                .columns_of(grain)
                .map(|(_, column)| (column.name, column.kind.stored_as().sql_type()))
                .collect(),
        })
    };
    let columns = summary::table::schema().into_iter().map(|(name, kind)| (name, kind.sql_type())).collect();
    let summary = Table { name: summary::table::NAME.to_owned(), columns };
    let lines = Table { name: cloud::TABLE.to_owned(), columns: flat::sql_columns::<cloud::Line>() };
    ReportType::ALL.into_iter().flat_map(of_report).chain([summary, lines]).collect()
}

pub fn sql_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn sql_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
