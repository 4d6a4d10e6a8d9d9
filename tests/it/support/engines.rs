//! What every query engine must see in a lake.

use serde_json::{Value, json};

use super::lake::Lake;
use super::payloads::{Upload, pod_csv, pod_row};

pub type Rows = Vec<Vec<Value>>;

/// An operator from before `node_role` and `resource_id`: 1,800 core-seconds in each of hours 46 and 47.
pub fn old_upload() -> Upload {
    let csv = pod_csv((46..48).map(|hour| pod_row(hour, "old", 1800)));
    Upload::new(1).file(
        csv.replace("node_role,resource_id,", "")
            .replace("worker,i-aaa,", ""),
    )
}

/// 36 core-seconds in each of the first ten hours of June.
pub fn new_upload() -> Upload {
    Upload::new(2)
        .file(pod_csv((48..58).map(|hour| pod_row(hour, "web", 36))))
        .node_hours(48..58)
}

/// Charges 0.5 for a used core-hour.
pub fn set_cost_model(lake: &Lake) {
    let rate = json!({"metric": {"name": "cpu_core_usage_per_hour"}, "cost_type": "Supplementary",
        "tiered_rates": [{"value": 0.5, "unit": "USD"}]});
    lake.run(&[
        "cost-model",
        "set",
        &lake.file(json!({"source_type": "OCP", "rates": [rate]}).to_string()),
    ])
    .exits(0);
}

/// The sample bill, which has lines for 1 June.
pub fn import_bill(lake: &Lake, options: &[&str]) {
    let bill = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/bills/aws.csv");
    lake.run(&[&["bill", "import", bill], options].concat()).exits(0);
}

/// For a lake that holds the two uploads, the model and the bill above.
pub fn assert_engine_reads(lake: &Lake, query: impl Fn(&str) -> Rows) {
    let by_operator = query(
        "SELECT node_role, pod_labels, month, day, count(*), sum(pod_usage_cpu_core_seconds),
                substr(CAST(min(interval_start) AS varchar), 1, 19), substr(CAST(max(interval_end) AS varchar), 1, 19)
         FROM openshift_pod_usage_line_items GROUP BY 1, 2, 3, 4 ORDER BY 3",
    );
    let expected = json!([
        [
            null,
            r#"{"app": "old"}"#,
            "05",
            "31",
            2,
            3600.0,
            "2026-05-31 22:00:00",
            "2026-05-31 23:59:59"
        ],
        [
            "worker",
            r#"{"app": "web"}"#,
            "06",
            "01",
            10,
            360.0,
            "2026-06-01 00:00:00",
            "2026-06-01 09:59:59"
        ],
    ]);
    assert_eq!(json!(by_operator), expected);
    assert_every_table_is_whole(lake, &query);

    let billed =
        query("SELECT day, CAST(sum(amortised_cost) AS double) FROM cloud_line_items_daily GROUP BY 1");
    assert_eq!(json!(billed), json!([["01", 13.54]]));

    let costs = query(include_str!("../../../queries/namespace-costs.sql"));
    let cost_of = |row: &Vec<Value>| row[3].to_string().trim_matches('"').parse::<f64>().unwrap();
    let costs: Vec<_> = costs
        .iter()
        .filter(|row| row[1] == "shop")
        .map(|row| (row[0].clone(), row[2].clone(), cost_of(row)))
        .collect();
    assert_eq!(
        json!(costs),
        json!([["2026-05-31", "USD", 0.5], ["2026-06-01", "USD", 0.05]])
    );

    let shipped = |sql: &str| json!(query(sql));
    let usage = query(include_str!("../../../queries/namespace-usage.sql"));
    let usage: Vec<_> = usage.iter().map(|row| &row[..4]).collect();
    assert_eq!(
        json!(usage),
        json!([["2026", "05", "shop", 1.0], ["2026", "06", "shop", 0.1]])
    );
    assert_eq!(
        shipped(include_str!("../../../queries/idle-requests.sql")),
        json!([["shop", "web", 140.0 / 3600.0], ["shop", "old", 0.0]])
    );
    assert_eq!(
        shipped(include_str!("../../../queries/usage-by-label.sql")),
        json!([["old", 1.0], ["web", 0.1]])
    );
    let covered = query(include_str!("../../../queries/hours-covered.sql"));
    let covered: Vec<_> = covered.iter().map(|row| &row[1..]).collect();
    assert_eq!(json!(covered), json!([["2026-05-31", 2], ["2026-06-01", 10]]));
}

/// Every column of every table can be read, and the engine finds as many rows as the files hold.
pub fn assert_every_table_is_whole(lake: &Lake, query: &impl Fn(&str) -> Rows) {
    let tables: Value = serde_json::from_str(include_str!("../../../schemas/tables.json")).unwrap();
    let objects = lake.objects();
    for key in objects.0.keys().filter(|key| key.contains("/parquet/")) {
        assert!(
            tables.get(key.split('/').nth(3).unwrap()).is_some(),
            "no definition covers {key}"
        );
    }
    for (table, columns) in tables.as_object().unwrap() {
        let rows = query(&format!("SELECT * FROM {table}"));
        let stored = objects.rows(table);
        assert_eq!(rows.len(), stored.len(), "{table}");
        for (index, column) in columns.as_array().unwrap().iter().enumerate() {
            let name = column.as_str().unwrap().split(' ').next().unwrap();
            let nulls = rows.iter().filter(|row| row[index].is_null()).count();
            assert_eq!(
                nulls,
                stored.iter().filter(|row| row[name].is_null()).count(),
                "{table}.{name}"
            );
        }
    }
}
