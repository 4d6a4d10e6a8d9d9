//! Promise 6: memory stays within the budget, here under a cap that the system enforces.

use crate::support::lake::{Lake, Ran};
use crate::support::payloads::{Upload, period, pod_csv, pod_row};

const SUMMARY: &str = "reporting_ocpusagelineitem_daily_summary";
const MODEL: &str = r#"{"infrastructure": {"node_cost_per_month": 310}}"#;

/// Runs a command that cannot get more than this of heap and stacks.
fn capped(lake: &Lake, mebibytes: u32, arguments: &[&str]) -> Ran {
    let cap = format!("ulimit -c 0; ulimit -d {}", mebibytes * 1024);
    // Each thread of the runtime has a stack, so their number must not follow the machine.
    Ran::of(
        lake.command_after(&cap, arguments)
            .env("TOKIO_WORKER_THREADS", "2"),
    )
}

/// Pods with a label each of their own, a hundred to a node, in a namespace with these labels.
fn day_of(pods: usize, namespace_labels: &str) -> Vec<u8> {
    let rows = (0..pods)
        .map(|pod| pod_row(0, &format!("pod-{pod}"), 36).replace("node-a", &format!("node-{}", pod / 100)));
    let header =
        "report_period_start,report_period_end,interval_start,interval_end,namespace,namespace_labels";
    Upload::new(1)
        .file(pod_csv(rows))
        .file(format!("{header}\n{},shop,{namespace_labels}\n", period(0)))
        .bytes()
}

fn priced_lake() -> Lake {
    let lake = Lake::new();
    lake.run(&["cost-model", "set", &lake.file(MODEL)]).exits(0);
    lake
}

fn has_summary(lake: &Lake) -> bool {
    let keys = lake.keys_with(SUMMARY);
    keys.iter().any(|key| key.contains("day=30"))
}

#[test]
fn a_day_whose_labels_would_not_fit_is_priced_within_the_budget() {
    let lake = priced_lake();
    // Merged for each pod, they come to 180 MB.
    let payload = lake.file(day_of(6000, &format!("label_note:{}", "x".repeat(30_000))));
    capped(&lake, 128, &["replay", &payload, "--memory", "128MiB"]).exits(0);
    // Sixty nodes, for one day of May's 31.
    lake.run(&["report", "--month", "2026-05"])
        .exits(0)
        .says("600.00");
}

#[test]
fn a_day_beyond_the_budget_is_refused_before_the_cap_and_finished_with_more() {
    let lake = priced_lake();
    let payload = lake.file(day_of(70_000, "label_team:a"));
    capped(&lake, 128, &["replay", &payload, "--memory", "64MiB"])
        .exits(1)
        .complains("needs more memory than the limit of 64.0 MiB (--memory)");
    assert!(!has_summary(&lake));
    capped(&lake, 192, &["replay", &payload, "--memory", "192MiB"]).exits(0);
    lake.run(&["report", "--month", "2026-05"])
        .exits(0)
        .says("7000.00");
}

#[test]
fn a_huge_label_on_many_pods_is_refused_and_its_marker_stops_nothing() {
    let lake = priced_lake();
    let payload = lake.file(day_of(5000, &format!("label_note:{}", "x".repeat(900_000))));
    capped(&lake, 256, &["replay", &payload])
        .exits(1)
        .complains("the summary of cluster cluster-a on 2026-05-30")
        .complains("more than the limit of 256.0 MiB; one in namespace \"shop\"")
        .complains("labels set");
    assert!(!has_summary(&lake));

    let next_month = lake.file(Upload::new(2).hours(48..50).bytes());
    capped(&lake, 256, &["replay", &next_month]).exits(0);
    capped(
        &lake,
        256,
        &["labels", "map", "team", "squad", "--from", "2026-06"],
    )
    .exits(0)
    .complains("cannot finish the work of a writer that stopped");
    capped(&lake, 256, &["labels", "set", "app"]).exits(0);
    assert!(has_summary(&lake));
}
