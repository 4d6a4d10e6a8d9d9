//! A real Trino over MinIO.

use serde_json::{Value, json};

use crate::support::engines::{
    Rows, assert_engine_reads, assert_every_table_is_whole, import_bill, new_upload, old_upload,
    set_cost_model,
};
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, manifest_uuid};
use crate::support::{block_on, eventually, services, unique};

const NOBODY: &str = "http://127.0.0.1:1";

struct Trino {
    url: String,
    catalog: &'static str,
    prefix: String,
}

impl Trino {
    fn new(catalog: &'static str) -> Self {
        Self {
            url: services::trino_url(),
            catalog,
            prefix: unique("t").replace('-', "_"),
        }
    }

    fn options_at<'a>(&'a self, url: &'a str) -> [&'a str; 6] {
        [
            "--trino",
            url,
            "--trino-catalog",
            self.catalog,
            "--trino-schema-prefix",
            &self.prefix,
        ]
    }

    fn options(&self) -> [&str; 6] {
        self.options_at(&self.url)
    }

    #[track_caller]
    fn query(&self, sql: &str) -> Rows {
        let rows = block_on(async {
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let mut rows = Vec::new();
            let mut request = client
                .post(format!("{}/v1/statement", self.url))
                .body(sql.to_owned());
            request = request
                .header("X-Trino-Catalog", self.catalog)
                .header("X-Trino-Schema", format!("{}1", self.prefix));
            loop {
                let bytes = request
                    .header("X-Trino-User", "test")
                    .send()
                    .await
                    .unwrap()
                    .bytes()
                    .await
                    .unwrap();
                let page: Value = serde_json::from_slice(&bytes).unwrap();
                if let Some(message) = page["error"]["message"].as_str() {
                    return Err(message.to_owned());
                }
                rows.extend(
                    page["data"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|row| row.as_array().unwrap().clone()),
                );
                let Some(next) = page["nextUri"].as_str() else {
                    return Ok(rows);
                };
                request = client.get(next);
            }
        });
        rows.unwrap_or_else(|message| panic!("{message}: {sql}"))
    }

    fn run_printed_definitions(&self, lake: &Lake) {
        let definitions = lake
            .run(&["ddl", "--engine", "trino", "--trino-schema-prefix", &self.prefix])
            .exits(0);
        for statement in definitions.stdout.split(";\n") {
            if !statement.trim().is_empty() {
                self.query(statement);
            }
        }
    }

    fn registered_days(&self) -> Value {
        json!(
            self.query("SELECT month || day FROM \"openshift_pod_usage_line_items$partitions\" ORDER BY 1")
                .concat()
        )
    }
}

#[test]
#[ignore = "needs minio trino"]
fn old_and_new_operators_rows_can_be_queried_as_soon_as_replay_ends() {
    let lake = Lake::on_minio();
    let trino = Trino::new("hive");
    lake.replay(&old_upload().bytes(), &trino.options()).exits(0);
    lake.replay(&new_upload().bytes(), &trino.options()).exits(0);
    set_cost_model(&lake);
    import_bill(&lake, &trino.options());
    assert_engine_reads(&lake, |sql| trino.query(sql));
    assert_eq!(lake.keys_with("/outbox/"), [""; 0]);

    lake.run(&[&["forget", "--manifest", &manifest_uuid(1)], &trino.options()[..]].concat())
        .exits(0);
    assert_eq!(trino.registered_days(), json!(["0601"]));

    let other_lake = Lake::on_minio();
    other_lake
        .replay(&Upload::new(3).hours(0..1).bytes(), &trino.options())
        .exits(2)
        .complains("does not lie at");
    assert_eq!(trino.registered_days(), json!(["0601"]));
}

#[test]
#[ignore = "needs minio trino"]
fn printed_definitions_find_the_partitions_of_every_report_type() {
    let lake = Lake::on_minio();
    let trino = Trino::new("hive");
    lake.run(&["replay", &lake.generate(&["--pods", "40", "--hours", "3"])[0]])
        .exits(0);
    trino.run_printed_definitions(&lake);
    assert_every_table_is_whole(&lake, &|sql| trino.query(sql));
}

#[test]
#[ignore = "needs minio trino"]
fn an_outage_of_trino_holds_up_no_payload_and_loses_no_partition() {
    let mut kafka = Kafka::mock();
    let lake = Lake::on_minio();
    let trino = Trino::new("direct");
    lake.replay(&Upload::new(1).hours(0..1).bytes(), &trino.options())
        .exits(0);
    lake.replay(&Upload::new(2).hours(24..25).bytes(), &trino.options_at(NOBODY))
        .exits(3)
        .complains("lake is written");
    let cut_off = kafka.consume(&lake, &trino.options_at(NOBODY));
    kafka.announce("during", Upload::new(3).hours(48..49).bytes());
    kafka.expect_success("during");
    kafka.await_lag(0);
    eventually("the failure is counted", || {
        cut_off.metric("outbox_failures_total{queue=\"trino\"}") > 0.0
    });
    // A kill during a sweep would leave a marker, which keeps its notes in the outbox for hours.
    eventually("no work is under way", || lake.keys_with("/pending/").is_empty());
    drop(cut_off);
    assert_eq!(trino.registered_days(), json!(["0530"]));

    let _consumer = kafka.consume(&lake, &trino.options());
    eventually("the outbox is empty", || lake.keys_with("/outbox/").is_empty());
    assert_eq!(trino.registered_days(), json!(["0530", "0531", "0601"]));

    // Written without a word to Trino, so that the delivery finds nothing left to write.
    let known = Upload::new(4).hours(72..73).bytes();
    lake.accept(&known);
    kafka.announce("again", known);
    kafka.expect_success("again");
    eventually("the outbox is empty", || lake.keys_with("/outbox/").is_empty());
    assert_eq!(
        trino.query("SELECT count(*) FROM openshift_pod_usage_line_items"),
        [[json!(4)]]
    );
}

#[test]
#[ignore = "needs minio trino"]
fn a_folder_lake_gets_tables_that_have_no_file_and_can_lose_its_last_day() {
    let lake = Lake::new();
    let trino = Trino::new("hive");
    lake.replay(&Upload::new(1).hours(0..1).bytes(), &trino.options())
        .exits(0);
    assert_eq!(
        trino.query("SELECT count(*) FROM openshift_pod_usage_line_items"),
        [[json!(1)]]
    );
    assert_eq!(
        trino.query("SELECT count(*) FROM cloud_line_items_daily"),
        [[json!(0)]]
    );
    lake.run(&[&["forget", "--manifest", &manifest_uuid(1)], &trino.options()[..]].concat())
        .exits(0);
    assert_eq!(trino.registered_days(), json!([]));
}

#[test]
#[ignore = "needs minio trino"]
fn printed_definitions_run_on_a_folder_lake_that_lacks_some_reports() {
    let lake = Lake::new();
    let trino = Trino::new("hive");
    lake.accept(&Upload::new(1).hours(0..1).bytes());
    trino.run_printed_definitions(&lake);
    assert_eq!(trino.registered_days(), json!(["0530"]));
}
