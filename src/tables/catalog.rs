//! Every table of the lake, as a query engine sees it.

use arrow_schema::SchemaRef;

use super::reports::{Grain, ReportType};
use super::schema::ColumnType;
use super::{bill_lines, summary};

/// The folders under each table, in order. All are text, as in Koku's tables.
pub const PARTITION_COLUMNS: [&str; 4] = ["source", "year", "month", "day"];

pub struct Table {
    pub name: String,
    pub schema: SchemaRef,
}

impl Table {
    /// Each stored column's name, with a type that Trino and DuckDB both know.
    pub fn sql_columns(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let fields = self.schema.fields().iter();
        fields.map(|field| (field.name().as_str(), ColumnType::of(field).sql_type()))
    }
}

pub fn tables() -> Vec<Table> {
    let mut tables = Vec::new();
    for report in ReportType::ALL {
        for grain in Grain::ALL {
            tables.push(Table {
                name: report.table(grain),
                schema: report.schema(grain),
            });
        }
    }
    tables.push(Table {
        name: summary::NAME.to_owned(),
        schema: summary::schema(),
    });
    tables.push(Table {
        name: bill_lines::NAME.to_owned(),
        schema: bill_lines::schema(),
    });
    tables
}

pub fn sql_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn sql_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
