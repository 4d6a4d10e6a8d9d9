//! Queries, pages and a closing, on a lake of many clusters. `benches/query` runs it and names its options.

#[allow(dead_code)]
#[path = "../../tests/it/support/mod.rs"]
mod support;

mod closing;
mod expected;
mod lakes;
mod pages;
mod reports;
#[allow(dead_code)]
#[path = "../support/slow_store.rs"]
mod slow_store;

use std::path::PathBuf;
use std::time::Duration;

const BETWEEN_QUERIES: Duration = Duration::from_millis(100);

fn main() {
    let clusters = std::env::var("QUERY_CLUSTERS").map_or(100, |count| count.parse().unwrap());
    let parts = std::env::var("QUERY_PARTS").unwrap_or("closing,pages,folder,bucket".to_owned());
    let temporary = tempfile::tempdir().unwrap();
    let kept = std::env::var_os("QUERY_LAKE").map_or_else(|| temporary.path().to_owned(), PathBuf::from);

    let lake = lakes::folder_lake(&kept, clusters);
    for part in parts.split(',') {
        match part {
            "closing" => closing::measure_closing(&lake, clusters),
            "pages" => pages::measure_pages(&lake, clusters),
            "folder" => reports::measure_folder(&lake, clusters),
            "bucket" => reports::measure_bucket(&lake, clusters),
            other => panic!("QUERY_PARTS names {other}, which is no part of this benchmark"),
        }
    }
}
