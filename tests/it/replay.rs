//! `replay`, `generate` and `demo` on good input.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::downloads::{Answer, Downloads, SIGNATURE};
use crate::support::lake::{Lake, Ran};
use crate::support::payloads::{POD_HEADER, Upload, manifest_uuid, marks, period, pod_csv, pod_row};
use crate::support::tables::{PODS, PODS_DAILY, footer_value, sum};

const TIMES: &str = "report_period_start,report_period_end,interval_start,interval_end";

#[test]
fn a_compressed_archive_has_the_same_rows_once_and_is_forgotten_like_a_plain_one() {
    let lake = Lake::new();
    let upload = Upload::new(1).hours(0..6).bytes();
    lake.accept(&upload);
    let [plain] = &lake.keys_with("/csv/")[..] else {
        panic!("one report has one file");
    };
    let rows = lake.objects().0[plain].clone();

    let compressed = format!("{plain}.gz");
    lake.replay(&upload, &["--compress-csv-archive"]).exits(0);
    assert_eq!(lake.keys_with("/csv/"), [compressed.as_str()]);
    let stored = lake.objects().0[&compressed].clone();
    assert_eq!(
        std::io::read_to_string(flate2::read::GzDecoder::new(&stored[..])).unwrap(),
        rows
    );

    lake.accept(&upload);
    assert_eq!(lake.keys_with("/csv/"), [plain.as_str()]);
    lake.replay(&upload, &["--compress-csv-archive"]).exits(0);
    lake.run(&["forget", "--manifest", &manifest_uuid(1)]).exits(0);
    assert!(lake.keys_with("/csv/").is_empty());
}

#[test]
fn objects_have_their_promised_keys_and_the_archive_holds_the_rows_as_sent() {
    let lake = Lake::new();
    let upload = Upload::new(1).file("").hours(22..26);
    lake.replay(&upload.bytes(), &["--org-id", "42"])
        .exits(0)
        .says("pod_usage  2026-05-31     2          2           0         0");
    let source = uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, b"ocp-usage:42/cluster-a");
    let objects = lake.objects().0;
    for (day, hours) in [(30, 22..24), (31, 24..26)] {
        let archived = &objects[&format!(
            "org42/openshift/csv/2026-05-{day}/pod_usage.2026-05-{day}.{}.1.csv",
            manifest_uuid(1)
        )];
        assert_eq!(*archived, pod_csv(hours.map(|hour| pod_row(hour, "web", 1))));
        for table in [PODS, PODS_DAILY] {
            let file = &objects[&format!(
                "org42/openshift/parquet/{table}/source={source}/year=2026/month=05/day={day}/part-00000.parquet"
            )];
            assert_eq!(
                footer_value(file.clone(), "ocp-usage.effective_usage").unwrap(),
                "min"
            );
        }
    }
    assert_eq!(objects.keys().filter(|key| key.contains("pod_usage")).count(), 6);
    assert!(lake.keys_with("scratch").is_empty() && lake.keys_with("pending").is_empty());
}

#[test]
fn effective_usage_is_taken_per_hour_and_a_lake_keeps_its_rule() {
    let payload = Upload::new(1)
        .file(pod_csv([pod_row(0, "web", 10), pod_row(1, "web", 80)]))
        .bytes();
    for (options, other, expected) in [
        (&[][..], "max", 60.0),
        (&["--effective-usage", "max"][..], "min", 130.0),
    ] {
        let lake = Lake::new();
        lake.replay(&payload, options).exits(0);
        lake.replay(&payload, &["--effective-usage", other])
            .exits(2)
            .complains("rebuild --effective-usage");
        lake.accept(&Upload::new(2).file(pod_csv([pod_row(1, "web", 80)])).bytes());
        assert_eq!(
            sum(
                &lake.objects().rows(PODS_DAILY),
                "pod_effective_usage_cpu_core_seconds"
            ),
            expected
        );
    }
}

#[test]
fn a_folder_a_pipe_and_a_url_give_the_same_tables_as_a_file() {
    let upload = Upload::new(1).hours(0..30);
    let reference = Lake::new();
    reference.accept(&upload.bytes());
    let folder = Lake::new();
    let pipe = Lake::new();
    let url = Lake::new();
    std::fs::create_dir(folder.path("unpacked")).unwrap();
    for (name, content) in upload.members() {
        std::fs::write(folder.path("unpacked").join(name), content).unwrap();
    }
    folder.run(&["replay", "unpacked"]).exits(0);
    Ran::of(
        pipe.command(&["replay", "-"])
            .stdin(std::fs::File::open(pipe.path(&pipe.file(upload.bytes()))).unwrap()),
    )
    .exits(0);
    let fetched = url
        .run(&[
            "replay",
            &Downloads::start().serve(upload.bytes(), &[Answer::Whole]),
        ])
        .exits(0);
    assert!(!fetched.stdout.contains(SIGNATURE));
    for lake in [folder, pipe, url] {
        assert_eq!(lake.objects().0, reference.objects().0);
    }
}

#[test]
fn a_dry_run_predicts_the_counts_and_writes_nothing() {
    let lake = Lake::new();
    lake.replay(&Upload::new(2).hours(0..6).bytes(), &["--dry-run"])
        .exits(0);
    assert!(!lake.root().exists());
    lake.accept(&Upload::new(2).hours(0..6).bytes());
    let before = lake.everything();
    let older = Upload::new(1).hours(0..10).bytes();
    let predicted = lake.replay(&older, &["--dry-run", "--json"]).exits(0).json();
    assert_eq!(lake.everything(), before);
    let counts =
        json!({"read": 10, "published": 4, "superseded": 6, "rejected": 0, "forgotten": 0, "expired": 0});
    assert_eq!(predicted["payloads"][0]["rows"], counts);
    let real = &lake
        .replay(&older, &["--json", "--no-csv-archive"])
        .exits(0)
        .json()["payloads"][0];
    assert_eq!(real["rows"], counts);
    assert!(real["stage_seconds"]["parse"].is_f64() && real["throughput"]["rows_per_second"].is_f64());
    assert!(
        real["objects"]
            .as_array()
            .unwrap()
            .iter()
            .all(|object| lake.root().join(object["key"].as_str().unwrap()).is_file())
    );
    assert_eq!(lake.keys_with("/csv/").len(), 1);
}

#[test]
fn a_cluster_and_its_source_belong_to_each_other() {
    let lake = Lake::new();
    let source = manifest_uuid(71);
    let other = manifest_uuid(72);
    lake.replay(&Upload::new(1).hours(0..2).bytes(), &["--source-uuid", &source])
        .exits(0);
    lake.replay(&Upload::new(2).hours(0..3).bytes(), &["--source-uuid", &other])
        .exits(2)
        .complains(&source);
    lake.replay(
        &Upload::new(3).with("cluster_id", "b").hours(0..9).bytes(),
        &["--source-uuid", &source],
    )
    .exits(2)
    .complains("cluster-a");
    lake.accept(&Upload::new(4).hours(2..4).bytes()).says(&source);
    assert_eq!(lake.marks(), marks([(0..2, 1), (2..4, 4)]));
}

#[test]
fn one_organisation_cannot_touch_anothers_cluster() {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(0..6).bytes());
    let before = lake.objects().0;
    lake.replay(&Upload::new(1).hours(0..9).bytes(), &["--org-id", "11"])
        .exits(0);
    lake.run(&["forget", "--manifest", &manifest_uuid(1), "--org-id", "11"])
        .exits(0);
    assert_eq!(lake.objects().0, before);
}

#[test]
fn rows_in_any_order_give_the_same_tables() {
    let mut rows: Vec<String> = (0..24 * 5)
        .flat_map(|hour| ["a", "b", "c"].map(|pod| pod_row(hour, pod, 0.1 * hour as f64)))
        .collect();
    let ordered = Lake::new();
    let shuffled = Lake::new();
    ordered.accept(&Upload::new(1).file(pod_csv(rows.clone())).bytes());
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    rows.push(pod_row(3, "late", "bad"));
    shuffled
        .accept(&Upload::new(1).file(pod_csv(rows).trim_end()).bytes())
        .complains("line 362");
    assert_eq!(shuffled.objects().tables(), ordered.objects().tables());
    let archived_lines = |lake: &Lake| {
        lake.keys_with("/csv/")
            .iter()
            .map(|key| lake.everything()[key].split(|&byte| byte == b'\n').count())
            .collect::<Vec<_>>()
    };
    assert_eq!(archived_lines(&shuffled), archived_lines(&ordered));
    shuffled.run(&["verify"]).exits(0);
}

#[test]
fn a_day_larger_than_a_row_group_keeps_every_row() {
    let lake = Lake::new();
    let pods = 11_200;
    let rows = (0..24)
        .map(period)
        .flat_map(|period| (0..pods).map(move |pod| format!("{period},ns-{pod},label_n:{}\n", pod % 7)));
    lake.accept(
        &Upload::new(1)
            .file(format!(
                "{TIMES},namespace,namespace_labels\n{}",
                rows.collect::<String>()
            ))
            .bytes(),
    );
    let objects = lake.objects();
    let hourly = objects.rows("openshift_namespace_labels_line_items");
    let distinct: BTreeSet<_> = hourly
        .iter()
        .map(|row| (row["namespace"].as_str(), row["interval_start"].as_i64()))
        .collect();
    assert_eq!((hourly.len(), distinct.len()), (24 * pods, 24 * pods));
    for row in &hourly {
        assert_eq!(
            row["namespace_labels"],
            format!(
                "{{\"n\": \"{}\"}}",
                row["namespace"].as_str().unwrap()[3..].parse::<u32>().unwrap() % 7
            )
        );
    }
    assert_eq!(
        objects.rows("openshift_namespace_labels_line_items_daily").len(),
        pods
    );
}

#[test]
fn text_is_stored_as_sent() {
    let lake = Lake::new();
    let odd = pod_row(0, "x", 1).replace(",shop,x,", ",null,\"<b>&'é',\"\"\n\",");
    let lookalike = pod_row(1, "x", 1).replace(",node-a,shop,x,", ",\"node-a,shop\",x,,");
    lake.accept(
        &Upload::new(1)
            .file(pod_csv([odd, pod_row(1, "x", 1), lookalike]))
            .bytes(),
    );
    let names: BTreeSet<_> = lake
        .objects()
        .rows(PODS_DAILY)
        .iter()
        .map(|row| json!([row["node"], row["namespace"], row["pod"]]).to_string())
        .collect();
    let expected = [
        json!(["node-a", "null", "<b>&'é',\"\n"]),
        json!(["node-a", "shop", "x"]),
        json!(["node-a,shop", "x", ""]),
    ];
    assert_eq!(names, expected.iter().map(Value::to_string).collect());
}

#[test]
fn rfc_3339_times_json_labels_and_a_short_vm_header_are_accepted() {
    let pod = "2026-05-01,2026-06-01,2026-05-30T02:00:00+02:00,2026-05-30T01:00:00Z,n,ns,p,1,2,,3,4,,4,14400,1,3600,,i,\"{\"\"b\"\":\"\"2\"\",\"\"a\"\":\"\"1\"\"}\"\n";
    let vm = format!(
        "{TIMES},namespace,node,resource_id,vm_uptime_total_seconds,vm_cpu_limit_cores\n{},ns,n,i,3600,2\n",
        period(0)
    );
    let lake = Lake::new();
    lake.replay(
        &Upload::new(1).file(pod_csv([pod.to_owned()])).file(vm).bytes(),
        &["--strict"],
    )
    .exits(0);
    assert_eq!(lake.marks(), [(0, 1)]);
    assert_eq!(
        lake.objects().rows(PODS)[0]["pod_labels"],
        r#"{"a": "1", "b": "2"}"#
    );
    let vm = &lake.objects().rows("openshift_vm_usage_line_items_daily")[0];
    assert_eq!(
        json!([
            vm["vm_uptime_total_seconds"],
            vm["vm_name"],
            vm["vm_cpu_usage_total_seconds"]
        ]),
        json!([3600.0, null, null])
    );
}

#[test]
fn gpu_rows_get_their_mig_columns() {
    let header = format!(
        "{TIMES},node,namespace,pod,gpu_uuid,gpu_model_name,gpu_vendor_name,gpu_memory_capacity_mib,gpu_pod_uptime,mig_instance_id,mig_profile,mig_strategy"
    );
    let rows = [
        ("a", "NVIDIA_A30-x", "2G.12gb"),
        ("b", "H100", "1g.5gb+me"),
        ("c", "Mystery", "1g.5gb"),
        ("d", "A100", ""),
    ];
    let rows: String = rows
        .map(|(pod, model, profile)| {
            format!(
                "{},n,ns,{pod},g,{model},nvidia_com_gpu,1,60,1,{profile},mixed\n",
                period(0)
            )
        })
        .concat();
    let lake = Lake::new();
    lake.accept(&Upload::new(1).file(format!("{header}\n{rows}")).bytes());
    let columns = [
        "gpu_model_name",
        "gpu_vendor_name",
        "gpu_max_slices",
        "mig_profile",
        "mig_slice_count",
        "mig_memory_capacity_mib",
    ];
    let found: Vec<_> = lake
        .objects()
        .rows("openshift_gpu_usage_line_items_daily")
        .iter()
        .map(|row| columns.map(|column| row[column].clone()))
        .collect();
    let expected = json!([
        ["NVIDIA A30 x", "nvidia", 4.0, "2G.12gb", 2.0, 12288.0],
        ["H100", "nvidia", 7.0, "1g.5gb+me", null, null],
        ["Mystery", "nvidia", null, null, null, null],
        ["A100", "nvidia", null, "", null, null],
    ]);
    assert_eq!(json!(found), expected);
}

#[test]
fn unknown_columns_and_reports_are_warned_of_and_kept() {
    let wider = format!(
        "{POD_HEADER},pod_mood\n{},calm\n",
        pod_row(0, "web", 1).trim_end()
    );
    let unknown = format!("{TIMES},quantum_seconds\n{},7\n", period(0));
    let lake = Lake::new();
    let ran = lake
        .replay(
            &Upload::new(1).file(wider.clone()).file(unknown.clone()).bytes(),
            &["--json"],
        )
        .exits(0);
    let result = &ran
        .complains("pod_mood")
        .complains("report.1.csv: not recognised")
        .json()["payloads"][0];
    assert_eq!(result["missing_files"], json!([]));
    assert_eq!(
        lake.everything()[result["kept"]["report.1.csv"].as_str().unwrap()],
        unknown
    );
    assert_eq!(lake.everything()[&lake.keys_with("/csv/")[0]], wider);
    assert_eq!(lake.marks(), [(0, 1)]);
}

#[test]
fn manifests_are_read_in_every_producers_spelling() {
    let lake = Lake::new();
    let dates = [
        "2026-06-01T18:01:21.705677301Z",
        "2026-06-02T00:00:00.000000+00:00",
        "2026-06-03 15:48:24.275561",
        "2026-06-04",
    ];
    for (number, date) in (1..).zip(dates) {
        let upload = Upload::new(9 - number)
            .with("date", date)
            .with("cluster_id", "my cluster #1")
            .with("cr_status", json!({"upload": "True"}));
        lake.accept(
            &upload
                .with("resource_optimization_files", Value::Null)
                .hours(0..1)
                .bytes(),
        );
        assert_eq!(lake.marks(), [(0, 9 - number)]);
    }
    lake.accept(&Upload::new(9).with("files", Value::Null).bytes());
}

#[test]
fn generated_payloads_are_repeatable_and_agree_across_forms() {
    let whole = Lake::new();
    let split = Lake::new();
    let legacy = Lake::new();
    let recipe = [
        "--pods",
        "120",
        "--start",
        "2026-05-31T18:00:00Z",
        "--hours",
        "14",
        "--seed",
        "5",
    ];
    for (lake, form) in [
        (&whole, &[][..]),
        (&split, &["--split", "3"][..]),
        (&legacy, &["--legacy"][..]),
    ] {
        for name in lake.generate(&[&recipe, form].concat()) {
            assert_eq!(lake.run(&["replay", "--strict", &name]).exits(0).stderr, "");
        }
    }
    let generated =
        |seed| std::fs::read(whole.path(&whole.generate(&["--pods", "9", "--seed", seed])[0])).unwrap();
    assert!(generated("1") == generated("1") && generated("1") != generated("2"));
    assert_eq!(split.objects().tables(), whole.objects().tables());
    assert_eq!(
        whole
            .objects()
            .tables()
            .keys()
            .filter(|key| key.contains("line_items"))
            .count(),
        6 * 2 * 2
    );
    let rows = whole.objects().rows(PODS);
    assert_eq!(rows.len(), 120 * 14);
    assert!(
        rows.iter()
            .map(|row| row["pod"].as_str())
            .collect::<BTreeSet<_>>()
            .len()
            > 120,
        "pods come and go"
    );
    assert!(
        legacy
            .objects()
            .rows(PODS_DAILY)
            .iter()
            .all(|row| row["node_role"].is_null())
    );
}

#[test]
fn the_demo_fills_a_lake_that_verifies() {
    let lake = Lake::new();
    assert_eq!(lake.run(&["demo"]).exits(0).says("2026-06-03").stderr, "");
    assert_eq!(lake.objects().rows(PODS).len(), 3 * 24 * 400);
    lake.run(&["verify"]).exits(0);
}
