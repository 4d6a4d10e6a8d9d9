//! Any text that the lake accepts gets into PostgreSQL.

use serde_json::json;

use crate::support::database::Database;
use crate::support::days::{ALL_DAY, COST, Day, SUMMARY};
use crate::support::lake::Lake;

/// Text that does not compress, which would let it fit in an index.
fn noise(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.alphanumeric()).collect()
}

/// Publishes a priced day in which every name and label is `text`, and compares the totals with the lake's.
fn publish_everywhere(text: &str) -> Database {
    let labels = format!("{text}={text} vm_kubevirt_io_name={text}");
    let day = Day::example()
        .steady(&format!("{text}/{text}/{text}"), &labels, ALL_DAY, 1.0)
        .steady(
            &format!("{text}2/{text}2/pod"),
            &format!("app={text}"),
            ALL_DAY,
            2.0,
        )
        .node(text, &format!("kubernetes_io_arch={text}"), ALL_DAY)
        .claim(&format!("{text},{text},{text}"), &labels, 30.0)
        .gpu(&[text; 5].join(","), ALL_DAY);
    let lake = day.lake();
    let database = Database::new();
    let options = ["--postgres", &database.url];
    lake.set_model(
        &json!({"supplementary": {"cpu_core_usage_per_hour": 0.5}}),
        &options,
    )
    .exits(0);

    let summary = lake.summary();
    let totals = "sum(pod_usage_cpu_core_hours)::real, sum(cost_model_cpu_cost)::real";
    assert_eq!(
        database.query(&format!("SELECT {totals} FROM {SUMMARY}")),
        [format!(
            "{}|{}",
            summary.sum("pod_usage_cpu_core_hours"),
            summary.sum(COST)
        )]
    );
    // These leave out what is unallocated.
    for table in [
        "reporting_ocp_pod_summary_by_project_p",
        "reporting_ocp_pod_summary_by_node_p",
    ] {
        assert_eq!(
            database.query(&format!("SELECT {totals} FROM {table}")),
            ["122|61"],
            "{table}"
        );
    }
    assert_eq!(
        database.query("SELECT count(*) FROM reporting_ocp_projects"),
        ["5"]
    );
    assert_eq!(
        database.query("SELECT count(*) FROM reporting_ocp_gpu_summary_p"),
        ["1"]
    );
    database
}

fn app_labels(database: &Database) -> Vec<String> {
    database.query("SELECT value FROM reporting_ocptags_values WHERE key = 'app'")
}

#[test]
#[ignore = "needs postgres"]
fn a_nul_becomes_the_replacement_character() {
    let database = publish_everywhere("a\0b\\u0000");
    assert_eq!(app_labels(&database), ["a\u{FFFD}b\\u0000"]);
}

#[test]
#[ignore = "needs postgres"]
fn names_beyond_kokus_limits_are_stored_whole() {
    let text = noise(1500);
    let database = publish_everywhere(&text);
    assert_eq!(
        database.query("SELECT namespace, model_name FROM reporting_ocp_gpu_summary_p"),
        [format!("{text}|{text}")]
    );
}

#[test]
#[ignore = "needs postgres"]
fn labels_too_long_for_an_index_are_stored_whole() {
    for length in [4096, 20_000] {
        let text = noise(length);
        assert_eq!(app_labels(&publish_everywhere(&text)), [text]);
    }
}

#[test]
#[ignore = "needs postgres"]
fn nodes_that_differ_only_by_a_nul_and_its_replacement_both_count() {
    let lake = Day::default()
        .steady("n\0/shop/a", "", ALL_DAY, 1.0)
        .steady("n\u{FFFD}/shop/b", "", ALL_DAY, 1.0)
        .lake();
    let database = Database::new();
    lake.run(&["summarize", "--postgres", &database.url]).exits(0);
    assert_eq!(
        database.query("SELECT pod_usage_cpu_core_hours::real FROM reporting_ocp_pod_summary_p"),
        ["48"]
    );
}

#[test]
#[ignore = "needs postgres"]
fn the_longest_ids_and_long_categories_are_published() {
    let lake = Lake::new();
    let database = Database::new();
    let cluster = noise(200);
    let payload = Day::example()
        .upload(1)
        .with("cluster_id", cluster.clone())
        .bytes();
    for last in ["a", "b"] {
        let org = format!("{}{last}", "7".repeat(63));
        let options = ["--org-id", &org, "--postgres", &database.url];
        lake.replay(&payload, &options).exits(0);
        let long = noise(4096);
        lake.run(&[&["category", "set", &long, &long, "shop"], &options[..]].concat())
            .exits(0);
    }
    let schemas = database.query("SELECT quote_ident(nspname) FROM pg_namespace WHERE nspname LIKE 'org7%'");
    assert_eq!(schemas.len(), 2);
    for schema in schemas {
        assert_eq!(
            database.query(&format!(
                "SELECT cluster_id, sum(pod_usage_cpu_core_hours)::real FROM {schema}.reporting_ocp_pod_summary_p GROUP BY 1"
            )),
            [format!("{cluster}|50")]
        );
    }
}

#[test]
#[ignore = "needs postgres"]
fn a_bills_long_text_is_published() {
    let lake = Day::default().steady("aaa1/shop/a", "", ALL_DAY, 1.0).lake();
    let database = Database::new();
    let text = noise(4096);
    let bill = format!(
        "bill/PayerAccountId,bill/BillingPeriodStartDate,lineItem/UsageAccountId,lineItem/LineItemType,\
         lineItem/UsageStartDate,lineItem/ProductCode,lineItem/ResourceId,lineItem/CurrencyCode,\
         lineItem/UnblendedCost,costCategory/team\n\
         012345678901,2026-06-01T00:00:00Z,012345678901,Usage,2026-06-01T00:00:00Z,{text},i-aaa1,USD,4.80,{text}\n"
    );
    lake.run(&["bill", "import", &lake.file(bill), "--postgres", &database.url])
        .exits(0);
    assert_eq!(
        database.query(
            "SELECT trim_scale(sum(unblended_cost)), max(length(aws_cost_category ->> 'team'))
             FROM reporting_ocpawscostlineitem_project_daily_summary_p"
        ),
        ["4.8|4096"]
    );
}

#[test]
#[ignore = "needs postgres"]
fn an_earlier_schema_is_migrated_with_its_rows_and_the_views_on_them() {
    let database = Database::new();
    database.query(&format!(
        "CREATE SCHEMA org1;
         CREATE TABLE ocp_usage_migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());
         INSERT INTO ocp_usage_migrations VALUES (1), (2);
         {}{}
         CREATE TABLE {SUMMARY}_2026_06 PARTITION OF {SUMMARY} FOR VALUES FROM ('2026-06-01') TO ('2026-07-01');
         INSERT INTO {SUMMARY} (uuid, usage_start, usage_end, cluster_id, node)
         VALUES (gen_random_uuid(), '2026-06-09', '2026-06-09', 'earlier', 'old');
         CREATE VIEW dashboard AS SELECT DISTINCT node FROM {SUMMARY}",
        include_str!("../../schemas/postgres/0001_daily_summary.sql"),
        include_str!("../../schemas/postgres/0002_cloud_costs.sql"),
    ));
    let day = Day::default().steady(
        &format!("new/{}/a", noise(300)),
        &format!("app={}", noise(4096)),
        ALL_DAY,
        1.0,
    );
    let payload = day.upload(1).with("cluster_id", noise(51)).bytes();
    Lake::new()
        .replay(&payload, &["--postgres", &database.url])
        .exits(0);

    assert_eq!(
        database.query("SELECT node FROM dashboard ORDER BY 1"),
        ["new", "old"]
    );
    assert_eq!(
        database.query(&format!(
            "SELECT DISTINCT length(cluster_id) FROM {SUMMARY} ORDER BY 1"
        )),
        ["7", "51"]
    );
    assert_eq!(app_labels(&database), [noise(4096)]);
}
