//! Views of the lake for DuckDB.

use reqwest::Url;

use crate::catalog::{PARTITION_COLUMNS, Table, sql_name, sql_text};

/// `folder` is the table's place, ending in `/`, or `None` while it has no file: DuckDB refuses a
/// pattern that matches nothing.
pub fn view(table: &Table, folder: Option<&str>) -> String {
    let columns = table.columns.iter().copied().chain(PARTITION_COLUMNS.map(|name| (name, "varchar")));
    let create = format!("CREATE OR REPLACE VIEW {} AS", sql_name(&table.name));
    let Some(folder) = folder else {
        let nulls: Vec<_> =
            columns.map(|(name, kind)| format!("NULL::{kind} AS {}", sql_name(name))).collect();
        let advice = "-- No file yet. Run `ocp-usage ddl` again once there is one.";
        return format!("{advice}\n{create}\nSELECT\n  {}\nWHERE false", nulls.join(",\n  "));
    };
    let names: Vec<_> = columns.map(|(name, _)| sql_name(name)).collect();
    let files = sql_text(&format!("{}*/*/*/*/*.parquet", without_wildcards(folder)));
    let options = "hive_partitioning = true, hive_types_autocast = false";
    format!("{create}\nSELECT\n  {}\nFROM read_parquet({files}, {options})", names.join(",\n  "))
}

/// Holds no key: DuckDB finds those in the `AWS_*` variables, as we do.
pub fn secret(bucket: &str, endpoint: Option<&Url>) -> String {
    let server = endpoint.map(|url| {
        let host = url.host_str().unwrap_or_default();
        let address = url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"));
        format!(", ENDPOINT {}, URL_STYLE 'path', USE_SSL {}", sql_text(&address), url.scheme() == "https")
    });
    let scope = sql_text(&format!("s3://{bucket}/"));
    let server = server.unwrap_or_default();
    format!("CREATE OR REPLACE SECRET ocp_usage (TYPE s3, PROVIDER credential_chain, SCOPE {scope}{server})")
}

fn without_wildcards(path: &str) -> String {
    path.chars().map(|each| if "*?[".contains(each) { format!("[{each}]") } else { each.into() }).collect()
}
