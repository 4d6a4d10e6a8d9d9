//! DuckDB runs what `ddl` prints.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::support::engines::{
    Rows, assert_engine_reads, import_bill, new_upload, old_upload, set_cost_model,
};
use crate::support::lake::{Lake, Ran};
use crate::support::services;

/// The values of a JSON object in their written order.
struct Cells(Vec<Value>);

impl<'de> Deserialize<'de> for Cells {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Cells {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut row: A) -> Result<Self, A::Error> {
        while let Some((_, cell)) = row.next_entry::<String, Value>()? {
            self.0.push(cell);
        }
        Ok(self)
    }
}

fn check(lake: &Lake) {
    lake.accept(&old_upload().bytes());
    lake.accept(&new_upload().bytes());
    set_cost_model(lake);
    import_bill(lake, &[]);
    let definitions = lake.run(&["ddl", "--engine", "duckdb"]).exits(0).stdout;
    assert_engine_reads(lake, |sql| -> Rows {
        let sql = sql.replace("json_extract_scalar", "json_extract_string");
        let script = lake.file(format!(
            "SET autoinstall_known_extensions = false;\n{definitions}{sql};"
        ));
        let mut duckdb = lake.command_of(&services::duckdb_program());
        duckdb.env("HOME", lake.folder.path()).current_dir("/");
        let output = Ran::of(duckdb.args(["-bail", "-jsonlines", "-f"]).arg(lake.path(&script)))
            .exits(0)
            .stdout;
        output
            .lines()
            // It prints a lone brace for an empty result.
            .filter(|line| !["", "{"].contains(line))
            .map(|line| serde_json::from_str::<Cells>(line).unwrap().0)
            .collect()
    });
}

#[test]
#[ignore = "needs duckdb"]
fn views_of_a_folder_show_every_row_whatever_its_name() {
    let mut lake = Lake::new();
    lake.folder = tempfile::Builder::new()
        .prefix("it's [a] lake")
        .tempdir()
        .unwrap();
    check(&lake);
}

/// Only the text: DuckDB loads no `httpfs` but the signed one from its own site.
#[test]
#[ignore = "needs minio"]
fn views_of_a_bucket_name_its_server_and_no_key() {
    let lake = Lake::on_minio();
    lake.accept(&new_upload().bytes());
    let address = services::minio_url().replace("http://", "");
    let ran = lake.run(&["ddl", "--engine", "duckdb"]).exits(0);
    let ran = ran
        .says(&format!("SET s3_endpoint = '{address}'"))
        .says("SET s3_use_ssl = false");
    assert!(
        !ran.says(&format!("read_parquet('{}/org1/", lake.location()))
            .stdout
            .contains("minioadmin")
    );
}
