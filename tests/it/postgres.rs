//! Publishing to a real PostgreSQL.

use serde_json::json;

use crate::support::database::Database;
use crate::support::days::{ALL_DAY, Day, SUMMARY};
use crate::support::kafka::Kafka;
use crate::support::lake::Lake;
use crate::support::payloads::{Upload, manifest_uuid};
use crate::support::{eventually, services};

const TOTAL: &str = "trim_scale(sum(cost_model_cpu_cost + cost_model_memory_cost + cost_model_volume_cost + cost_model_gpu_cost + distributed_cost))";

fn rich_day() -> Day {
    let day = Day::example()
        .node("w", "kubernetes_io_arch=amd64", ALL_DAY)
        .claim("shop,a,data", "tier=gold", 30.0);
    day.gpu("w,batch,g0,NVIDIA A100,3g.20gb", ALL_DAY)
}

fn published(day: &Day, model: serde_json::Value) -> (Lake, Database) {
    let lake = day.lake();
    let database = Database::new();
    lake.set_model(
        &model,
        &["--postgres", &format!("{}?sslmode=require", database.url)],
    )
    .exits(0);
    (lake, database)
}

#[test]
#[ignore = "needs postgres"]
fn the_tables_hold_the_lakes_figures() {
    let (lake, database) = published(
        &rich_day(),
        json!({"infrastructure": {"node_cost_per_month": 360, "cluster_cost_per_month": 1440}}),
    );
    let query = |sql: &str| database.query(sql);
    assert_eq!(
        query(&format!(
            "SELECT count(*) FROM pg_attribute WHERE attrelid = '{SUMMARY}'::regclass AND attnum > 0"
        )),
        ["58"]
    );
    let mut in_lake: Vec<_> = lake
        .summary()
        .0
        .iter()
        .filter(|row| row["data_source"] != "GPU")
        .map(|row| row["uuid"].as_str().unwrap().to_owned())
        .collect();
    in_lake.sort();
    assert_eq!(
        query(&format!(
            "SELECT uuid FROM {SUMMARY}_2026_06 JOIN reporting_ocpusagereportperiod p ON p.id = report_period_id ORDER BY 1"
        )),
        in_lake
    );
    assert_eq!(
        query(
            "SELECT cluster_id, report_period_start::date, report_period_end::date FROM reporting_ocpusagereportperiod"
        ),
        ["cluster-a|2026-06-01|2026-07-01"]
    );

    assert_eq!(
        query(&format!(
            "SELECT {TOTAL}, max(cost_category_id) FROM reporting_ocp_cost_summary_p"
        )),
        ["72|"]
    );
    assert_eq!(
        query(&format!(
            "SELECT node, {TOTAL} FROM reporting_ocp_cost_summary_by_node_p GROUP BY 1 ORDER BY 1"
        )),
        ["m|0", "w|72"]
    );
    let by_project = format!(
        "SELECT namespace, {TOTAL}, max(cost_category_id) FROM reporting_ocp_cost_summary_by_project_p WHERE namespace !~ ' ' GROUP BY 1 ORDER BY 1"
    );
    assert_eq!(
        query(&by_project),
        ["batch|27|", "openshift-etcd|0|1", "shop|45|"]
    );
    let usage = |columns, table| {
        query(&format!(
            "SELECT {columns} FROM reporting_ocp_{table}_p WHERE cost_model_rate_type IS NULL ORDER BY 1"
        ))
    };
    assert_eq!(
        usage(
            "pod_usage_cpu_core_hours::real, cluster_capacity_cpu_core_hours::real, resource_ids, resource_count",
            "pod_summary"
        ),
        ["50|192|{i-m,i-w}|2"]
    );
    assert_eq!(
        usage(
            "node, pod_request_cpu_core_hours::real, node_capacity_cpu_cores::real",
            "pod_summary_by_node"
        ),
        ["m|24|4", "w|36|4"]
    );
    assert_eq!(
        usage(
            "pod_effective_usage_cpu_core_hours::real",
            "pod_summary_by_project"
        ),
        ["18", "24", "30"]
    );
    assert_eq!(
        usage(
            "persistentvolumeclaim, storageclass, volume_request_storage_gigabyte_months::real",
            "volume_summary"
        ),
        ["data|gp3|1"]
    );
    assert_eq!(
        usage(
            "namespace, persistentvolumeclaim_usage_gigabyte_months::real",
            "volume_summary_by_project"
        ),
        ["shop|0.5"]
    );
    assert_eq!(
        usage(
            "namespace, model_name, gpu_mode, mig_slice_count, gpu_max_slices, memory_capacity_gb::int, cost_model_gpu_cost",
            "gpu_summary"
        ),
        ["batch|NVIDIA A100|MIG|3|7|43|"]
    );

    let nodes = "SELECT node, node_role, architecture, node_capacity_cpu_cores, c.cluster_id FROM reporting_ocp_nodes n JOIN reporting_ocp_clusters c ON c.uuid = n.cluster_id ORDER BY 1";
    assert_eq!(
        query(nodes),
        ["m|master||4.00|cluster-a", "w|worker|amd64|4.00|cluster-a"]
    );
    assert_eq!(
        query(
            "SELECT project FROM reporting_ocp_projects UNION SELECT persistent_volume FROM reporting_ocp_pvcs ORDER BY 1"
        ),
        ["batch", "openshift-etcd", "pv-data", "shop"]
    );
    assert_eq!(
        query(
            "SELECT namespace, node, values FROM reporting_ocpusagepodlabel_summary WHERE key = 'env' ORDER BY 1"
        ),
        ["batch|w|{dev}", "shop|w|{prod}"]
    );
    assert_eq!(
        query("SELECT key, values FROM reporting_ocpstoragevolumelabel_summary ORDER BY 1"),
        ["kubernetes_io_arch|{amd64}", "tier|{gold}"]
    );
    assert_eq!(
        query(
            "SELECT name, count(*) FROM reporting_ocp_cost_category c JOIN reporting_ocp_cost_category_namespace ON c.id = cost_category_id GROUP BY 1"
        ),
        ["Platform|4"]
    );
}

#[test]
#[ignore = "needs postgres"]
fn each_vm_has_its_own_rows() {
    let label = "vm_kubevirt_io_name=db";
    let day = Day::default()
        .steady("w/one/vm", label, ALL_DAY, 0.5)
        .steady("w/one/other", "", ALL_DAY, 0.5)
        .steady("w/two/vm", label, ALL_DAY, 1.0);
    let (_, database) = published(
        &day.claim("two,vm,root", "", 30.0),
        json!({"infrastructure": {"node_cost_per_month": 240, "pvc_cost_per_month": 90}}),
    );
    let vms = "SELECT namespace, vm_name, max(node), max(persistentvolumeclaim), sum(pod_request_cpu_core_hours)::real, sum(cost_model_cpu_cost)::real,
        sum(cost_model_volume_cost)::real, sum(distributed_cost)::real FROM reporting_ocp_vm_summary_p GROUP BY 1, 2 ORDER BY 1";
    assert_eq!(
        database.query(vms),
        ["one|db|w||12|1|0|1", "two|db|w|root|24|2|3|2"]
    );
}

#[test]
#[ignore = "needs postgres"]
fn after_any_history_the_database_equals_one_filled_from_the_lake() {
    let (lake, database) = published(
        &rich_day(),
        json!({"supplementary": {"cpu_core_usage_per_hour": 0.05}}),
    );
    let run = |arguments: &[&str]| {
        lake.run(&[arguments, &["--postgres", &database.url]].concat())
            .exits(0)
    };
    let replay = |upload: Upload| run(&["replay", &lake.file(upload.bytes())]);
    replay(
        Day::following()
            .steady("w:infra/shop/a", "env=test", ALL_DAY, 1.0)
            .steady("x/o'; DROP TABLE\t\\N/b", "env=prod", ALL_DAY, 1.0)
            .upload(2),
    );
    replay(rich_day().upload(3).with("cluster_id", "b"));
    assert_eq!(
        database.query("SELECT cluster_ids, nodes FROM reporting_ocptags_values WHERE value = 'prod'"),
        ["{b,cluster-a}|{w,x}"]
    );
    assert_eq!(
        database.query("SELECT project FROM reporting_ocp_projects WHERE project LIKE 'o''%'"),
        ["o'; DROP TABLE\t\\N"]
    );
    replay(Upload::new(4).hours(40..60));
    replay(Upload::new(5).hours(90..100));
    for command in [
        &["forget", "--manifest", &manifest_uuid(2)][..],
        &["prune", "--before", "2026-06"],
        &["labels", "set", "env"],
    ] {
        run(command);
        let refilled = Database::new();
        lake.run(&["summarize", "--postgres", &refilled.url]).exits(0);
        assert_eq!(database.contents(), refilled.contents(), "after {command:?}");
    }
    // A retraction made without the database reaches it with the next `summarize`.
    let before = database.contents();
    replay(Upload::new(6).hours(500..501));
    lake.run(&["forget", "--manifest", &manifest_uuid(6)]).exits(0);
    assert_ne!(database.contents(), before);
    run(&["summarize"]);
    assert_eq!(database.contents(), before);
}

#[test]
#[ignore = "needs postgres"]
fn a_schema_that_is_not_ours_is_refused() {
    let lake = Day::example().lake();
    let database = Database::new();
    database.query(&format!(
        "CREATE SCHEMA org1; CREATE TABLE org1.{SUMMARY} AS SELECT 'theirs' AS owner"
    ));
    let before = database.contents();
    lake.run(&["summarize", "--postgres", &database.url])
        .exits(2)
        .complains("did not create");
    assert_eq!(database.contents(), before);
    database.query(&format!("DROP TABLE {SUMMARY}"));
    lake.run(&["summarize", "--postgres", &database.url]).exits(0);
    database.query("INSERT INTO ocp_usage_migrations VALUES (999)");
    lake.run(&["summarize", "--postgres", &database.url])
        .exits(2)
        .complains("later release");
}

#[test]
#[ignore = "needs postgres"]
fn an_outage_holds_the_offset_and_refused_rows_are_parked() {
    let mut kafka = Kafka::mock();
    let lake = Lake::new();
    let database = Database::new();
    let server = Database {
        url: services::postgres_url(),
    };
    let alter_database = |setting: &str| {
        server.query(&format!(
            "ALTER DATABASE \"{}\" {setting}",
            database.url.rsplit('/').next().unwrap()
        ))
    };
    let earlier = Day::example().lake();
    earlier.run(&["summarize", "--postgres", &database.url]).exits(0);
    earlier
        .run(&[
            "forget",
            "--manifest",
            &manifest_uuid(1),
            "--postgres",
            &database.url,
        ])
        .exits(0);
    database.query(&format!(
        "ALTER TABLE {SUMMARY} ADD CHECK (cluster_id <> 'unwelcome')"
    ));
    alter_database("ALLOW_CONNECTIONS false");
    kafka.announce("good", Day::example().upload(1).bytes());
    kafka.announce(
        "refused",
        Day::example().upload(2).with("cluster_id", "unwelcome").bytes(),
    );
    let consumer = kafka.consume(&lake, &["--postgres", &database.url]);
    eventually("both wait", || consumer.metric("blocked_messages") == 2.0);
    assert_eq!(
        (kafka.lag(), kafka.reply_counts().len(), consumer.get("/readyz").0),
        (Some(2), 0, 503)
    );
    alter_database("ALLOW_CONNECTIONS true");
    kafka.expect_success("good");
    kafka.expect_failure("refused", "check constraint");
    kafka.await_lag(0);
    assert_eq!(lake.status()["unpublished"][0]["state"], "parked");
    assert_eq!(
        database.query(&format!("SELECT cluster_id, count(*) FROM {SUMMARY} GROUP BY 1")),
        ["cluster-a|5"]
    );
}
