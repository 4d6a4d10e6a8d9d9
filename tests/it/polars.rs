//! A Parquet reader that predates the format's newer column orders.

use serde_json::{Value, json};

use crate::compatibility::lake_of_format_1;
use crate::support::days::SUMMARY;
use crate::support::engines::{import_bill, new_upload, set_cost_model};
use crate::support::lake::{Lake, Ran};
use crate::support::services;
use crate::support::tables::{PODS, PODS_DAILY, rows_of};

/// Prints each file's rows. A filter on the bounds of each double makes the reader use the statistics.
const COUNT_ROWS: &str = "
import json, sys, polars
counts = []
for path in sys.argv[1:]:
    table = polars.read_parquet(path, hive_partitioning=False)
    for column in table.select(polars.col(polars.Float64)):
        for bound in {column.min(), column.max()} - {None}:
            found = polars.scan_parquet(path, hive_partitioning=False).filter(polars.col(column.name) == bound)
            assert found.collect().height == (column == bound).sum(), (path, column.name)
    counts.append(table.height)
print(json.dumps(counts))
";

fn count_rows(lake: &Lake, keys: &[String]) -> Ran {
    let mut python = lake.command_of(&services::polars_python());
    Ran::of(
        python
            .current_dir(lake.root())
            .args(["-c", COUNT_ROWS])
            .args(keys),
    )
}

#[track_caller]
fn assert_polars_reads_every_table(lake: &Lake) {
    let objects = lake.objects().0;
    let keys: Vec<String> = objects
        .keys()
        .filter(|key| key.ends_with(".parquet"))
        .cloned()
        .collect();
    for table in [PODS, PODS_DAILY, SUMMARY, "cloud_line_items_daily"] {
        assert!(
            keys.iter().any(|key| key.contains(&format!("/{table}/"))),
            "{table}"
        );
    }
    let expected: Vec<Value> = keys
        .iter()
        .map(|key| json!(rows_of(objects[key].clone()).len()))
        .collect();
    assert_eq!(count_rows(lake, &keys).exits(0).json(), json!(expected));
}

#[test]
#[ignore = "needs polars"]
fn hourly_daily_summary_and_bill_tables_can_be_read() {
    let lake = Lake::new();
    lake.accept(&new_upload().bytes());
    let every_report = &lake.generate(&["--pods", "40", "--hours", "3"])[0];
    lake.run(&["replay", every_report]).exits(0);
    set_cost_model(&lake);
    import_bill(&lake, &[]);
    assert_polars_reads_every_table(&lake);
}

#[test]
#[ignore = "needs polars"]
fn rebuild_mends_the_tables_of_an_earlier_release() {
    let lake = lake_of_format_1();
    count_rows(&lake, &lake.keys_with(&format!("/{PODS}/"))).exits(1);
    lake.run(&["rebuild"]).exits(0);
    assert_polars_reads_every_table(&lake);
}
