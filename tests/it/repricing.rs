//! What commands say when they change prices, and `cost-model set --dry-run`.

use serde_json::{Value, json};

use crate::support::days::{COST, Day, SUMMARY};
use crate::support::lake::Lake;
use crate::support::payloads::Upload;

fn per_hour(rate: f64) -> Value {
    json!({"infrastructure": {"cluster_cost_per_hour": rate}})
}

/// Two clusters with one hour of May and two of June. `b` has its own rate of 10, and the other pays 1.
fn two_clusters() -> Lake {
    let lake = Lake::new();
    lake.accept(&Upload::new(1).hours(47..50).bytes());
    lake.accept(&Upload::new(2).with("cluster_id", "b").hours(47..50).bytes());
    lake.set_model(&per_hour(1.0), &[]).exits(0);
    lake.set_model(&per_hour(10.0), &["--cluster", "b"]).exits(0);
    lake
}

fn month(month: &str, before: &str, after: &str) -> Value {
    json!({"org_id": "1", "month": month, "currency": "USD", "before": before, "after": after})
}

#[test]
fn a_dry_run_stores_nothing_and_shows_what_set_then_does() {
    for (options, months) in [
        (
            &["--from", "all"][..],
            json!([month("2026-05", "11", "13"), month("2026-06", "22", "26")]),
        ),
        (&["--from", "2026-06"], json!([month("2026-06", "22", "26")])),
        (
            &["--from", "2026-06", "--cluster", "b"],
            json!([month("2026-06", "22", "8")]),
        ),
    ] {
        let lake = two_clusters();
        let stored = lake.everything();
        let set = |more: &[&str]| lake.set_model(&per_hour(3.0), &[options, more].concat()).exits(0);
        let preview = set(&["--json", "--dry-run"]).json();
        set(&["--dry-run"]).says("Nothing was stored");
        assert_eq!(lake.everything(), stored);

        let done = set(&["--json"]).json();
        assert_eq!([&preview["months"], &done["months"]], [&months; 2]);
        assert_eq!([&preview["dry_run"], &done["dry_run"]], [true, false]);
    }
}

#[test]
fn a_dry_run_counts_the_markup_on_a_cloud_bill() {
    let lake = crate::compatibility::lake_of_format_1();
    let model = json!({"markup": 50});
    let months = |more: &[&str]| {
        let options = [&["--from", "all", "--json"], more].concat();
        lake.set_model(&model, &options).exits(0).json()["months"].take()
    };
    let preview = months(&["--dry-run"]);
    assert_eq!(preview, months(&[]));
    let cloud = lake.summary().sum("infrastructure_raw_cost");
    let after: f64 = preview[0]["after"].as_str().unwrap().parse().unwrap();
    assert!(
        cloud > 0.0 && (after - 1.5 * cloud).abs() < 1e-6,
        "{after} for {cloud}"
    );
}

#[test]
fn a_dry_run_refuses_what_set_would_and_creates_no_lake() {
    let lake = two_clusters();
    lake.set_model(&per_hour(3.0), &["--dry-run"])
        .exits(2)
        .complains("--from");
    lake.run(&["labels", "map", "team", "squad"]).exits(0);
    lake.set_model(
        &json!({"tag_rates": {"squad": {"a": 1}}}),
        &["--dry-run", "--from", "all"],
    )
    .exits(1)
    .complains("prices depend on it");

    let empty = Lake::new();
    empty.set_model(&per_hour(3.0), &["--dry-run"]).exits(0);
    assert!(!empty.root().exists());
}

#[test]
fn each_command_that_reprices_says_how_the_month_moved() {
    let lake = Day::example().lake();
    let model = json!({"tag_rates": {"stage": {"metric": "cpu_core_effective_usage_per_hour", "prod": 1}}});
    lake.set_model(&model, &[]).exits(0).says("no cost");
    assert_eq!(
        lake.run(&["labels", "map", "stage", "env"]).exits(0).stdout,
        "  MONTH    CURRENCY  BEFORE  AFTER  CHANGE\n  2026-06  USD         0.00  30.00  +30.00\n"
    );
    let months =
        |arguments: &[&str]| lake.run(&[arguments, &["--json"]].concat()).exits(0).json()["months"].take();
    assert_eq!(
        months(&["category", "set", "Web", "shop"]),
        json!([month("2026-06", "30", "30")])
    );
    assert_eq!(
        months(&["rebuild", "--effective-usage", "min"]),
        json!([month("2026-06", "30", "14")])
    );

    std::fs::write(lake.root().join(&lake.keys_with(SUMMARY)[0]), "damaged").unwrap();
    lake.run(&["summarize"])
        .exits(0)
        .says("+14.00")
        .complains("the totals before leave out 1 day");
}

#[test]
fn a_change_of_currency_is_shown_in_both() {
    let lake = two_clusters();
    let model = json!({"currency": "EUR", "infrastructure": {"cluster_cost_per_hour": 4}});
    let done = lake
        .set_model(&model, &["--from", "2026-06", "--json"])
        .exits(0)
        .json();
    let mut euros = month("2026-06", "0", "8");
    euros["currency"] = json!("EUR");
    assert_eq!(done["months"], json!([euros, month("2026-06", "22", "20")]));
}

#[test]
fn a_clusters_first_own_model_applies_to_all_months() {
    assert_eq!(
        two_clusters()
            .summary()
            .by("cluster_id", ["cluster-a", "b"], COST),
        [3.0, 30.0]
    );
}

#[test]
fn a_tag_rate_that_matches_nothing_is_named_when_it_is_set_and_not_with_each_upload() {
    let lake = Day::example().lake();
    let following = Day::following().steady("w/shop/a", "tier=gold", 0..1, 1.0);
    lake.accept(&following.upload(2).bytes());
    let model = json!({"tag_rates": {"env": {"prod": 1}, "tier": {"gold": 1}, "zone": {"east": 1}}});
    let warning = "warning: the tag rate for node_cost_per_month by \"zone\" matches nothing\n";
    // The last one changes no summary.
    for options in [&["--dry-run"][..], &[], &[]] {
        assert_eq!(lake.set_model(&model, options).exits(0).stderr, warning);
    }
    let preview = lake.run(&["report", "--cost-model", &lake.file(model.to_string())]);
    assert_eq!(preview.exits(0).stderr, warning);
    assert_eq!(lake.accept(&Day::example().upload(3).bytes()).stderr, "");
    assert_eq!(lake.run(&["labels", "set", "app"]).exits(0).stderr, "");
}

#[test]
fn a_tag_rate_that_can_never_match_is_named_before_any_upload() {
    let model =
        json!({"tag_rates": {"env": {"prod": 1}, "tier": {"metric": "cluster_cost_per_month", "gold": 1}}});
    assert_eq!(
        Lake::new().set_model(&model, &[]).exits(0).stderr,
        "warning: the tag rate for cluster_cost_per_month by \"tier\" matches nothing\n"
    );
}

#[test]
fn a_pool_label_that_no_node_has_is_named_when_it_is_set() {
    let day = Day::default().steady("w/shop/a", "", 0..1, 1.0);
    let lake = day.node("w", "example_com_pool=gpu", 0..1).lake();
    let warning_for = |label| {
        let rate = json!({"metric": {"name": "node_cost_per_month"}, "tiered_rates": [{"value": 30, "unit": "USD"}]});
        let model = json!({"rates": [rate], "distribution_info": {"pool_label": label}});
        lake.set_model(&model, &["--from", "all"]).exits(0).stderr
    };
    assert_eq!(warning_for("example.com/pool"), "");
    assert_eq!(
        warning_for("example.com/pol"),
        "warning: no node has the pool_label \"example.com/pol\", so all nodes are one pool\n"
    );
}

#[test]
fn naming_a_rate_needs_no_month_and_moves_no_total() {
    let lake = two_clusters();
    lake.set_model(&per_hour(3.0), &["--from", "2026-06"]).exits(0);
    let named = json!({"infrastructure": {"cluster_cost_per_hour": {"rate": 3, "name": "Control plane"}}});
    let done = lake.set_model(&named, &["--json"]).exits(0).json();
    assert_eq!(done["months"], json!([month("2026-06", "26", "26")]));
    let shown = lake.run(&["cost-model", "show"]).exits(0).json();
    assert_eq!(shown["rates"][0]["custom_name"], "Control plane");
    assert_eq!(lake.summary().sum(COST), 11.0 + 26.0);
}
