//! Views of the lake for DuckDB.

use reqwest::Url;

use crate::tables::catalog::{PARTITION_COLUMNS, Table, sql_name, sql_text};

/// `folder` is the table's place, ending in `/`, or `None` while it has no file: DuckDB refuses a
/// pattern that matches nothing.
pub fn view(table: &Table, folder: Option<&str>) -> String {
    let columns = table
        .sql_columns()
        .chain(PARTITION_COLUMNS.map(|name| (name, "varchar")));
    let create = format!("CREATE OR REPLACE VIEW {} AS", sql_name(&table.name));
    let Some(folder) = folder else {
        let nulls: Vec<_> = columns
            .map(|(name, kind)| format!("NULL::{kind} AS {}", sql_name(name)))
            .collect();
        let advice = "-- No file yet. Run `ocp-usage ddl` again once there is one.";
        return format!(
            "{advice}\n{create}\nSELECT\n  {}\nWHERE false",
            nulls.join(",\n  ")
        );
    };
    let names: Vec<_> = columns.map(|(name, _)| sql_name(name)).collect();
    let files = sql_text(&format!("{}*/*/*/*/*.parquet", without_wildcards(folder)));
    let options = "hive_partitioning = true, hive_types_autocast = false";
    format!(
        "{create}\nSELECT\n  {}\nFROM read_parquet({files}, {options})",
        names.join(",\n  ")
    )
}

/// Holds no key: DuckDB finds those in the `AWS_*` variables, as we do.
pub fn s3_settings(endpoint: &Url) -> Vec<String> {
    let host = endpoint.host_str().unwrap_or_default();
    let address = endpoint
        .port()
        .map_or(host.to_owned(), |port| format!("{host}:{port}"));
    vec![
        format!("SET s3_endpoint = {}", sql_text(&address)),
        "SET s3_url_style = 'path'".to_owned(),
        format!("SET s3_use_ssl = {}", endpoint.scheme() == "https"),
    ]
}

fn without_wildcards(path: &str) -> String {
    path.chars()
        .map(|each| {
            if "*?[".contains(each) {
                format!("[{each}]")
            } else {
                each.into()
            }
        })
        .collect()
}
