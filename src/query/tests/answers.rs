use super::{costs, other_notes};
use crate::base::error::Code;
use crate::costing::summary::{PLATFORM_UNALLOCATED, WORKER_UNALLOCATED};
use crate::lake::read::gaps::Gap;
use crate::lake::read::versions::QueriedTable;
use crate::query::fixtures::{Row, TestLake, june, query};
use crate::query::question::QueryLimits;
use crate::query::{EngineOptions, Outlook, ReportNote, Visibility};

fn lake_of(rows: &[Row]) -> TestLake {
    let lake = TestLake::new();
    lake.put_summary("prod", june(1), rows);
    lake
}

#[test]
fn unallocated_capacity_is_idle_and_never_negative() {
    const EFFECTIVE: &str = "pod_effective_usage_cpu_core_hours";
    let lake = lake_of(&[
        Row::usage("shop", 1.0).with(EFFECTIVE, 2),
        Row::usage(WORKER_UNALLOCATED, 7.0).with(EFFECTIVE, 6),
        Row::of(PLATFORM_UNALLOCATED).with(EFFECTIVE, -3),
    ]);
    let cpu = lake.answer("").total.cpu_core_hours;
    assert_eq!([cpu.usage, cpu.effective, cpu.idle], [1.0, 2.0, 6.0]);
}

#[test]
fn cost_is_every_own_cost_and_then_what_was_distributed_in_each_currency() {
    let mut row = Row::cost("shop", "0.1").with("distributed_cost", "-0.25");
    for column in [
        "infrastructure_raw_cost",
        "infrastructure_markup_cost",
        "cost_model_memory_cost",
        "cost_model_volume_cost",
        "cost_model_gpu_cost",
    ] {
        row = row.with(column, "0.1");
    }
    let total = lake_of(&[row, Row::cost("shop", 5).with("raw_currency", "EUR")])
        .answer("")
        .total;
    assert_eq!(total.cost("USD").before_distribution.to_string(), "0.6");
    assert_eq!(total.cost("USD").after_distribution.to_string(), "0.35");
    assert_eq!(total.cost("EUR").after_distribution.to_string(), "5");
}

#[test]
fn rows_are_ranked_by_cost_and_then_usage_within_their_days() {
    let lake = lake_of(&[
        Row::usage("a", 1.0),
        Row::cost("a", 1),
        Row::usage("b", 2.0),
        Row::cost("b", 1),
        Row::cost("c", 2),
    ]);
    assert_eq!(costs(&lake.answer("")), "c=2 b=1 a=1");
    lake.put_summary("prod", june(2), &[Row::cost("a", 9)]);
    assert_eq!(
        costs(&lake.answer("group-by=project,day&top=2")),
        "c/2026-06-01=2 a/2026-06-02=9 (others)/(others)=2"
    );
}

#[test]
fn a_clusters_capacity_counts_once_in_each_row_in_the_rest_and_in_the_total() {
    let on = |project, node, core_hours| {
        Row::usage(project, 1.0)
            .with("node", node)
            .with("node_capacity_cpu_core_hours", core_hours)
            .with("cluster_capacity_cpu_core_hours", 30)
    };
    let lake = lake_of(&[on("a", "x", 10), on("b", "x", 5), on("c", "y", 20)]);
    lake.put_summary("test", june(1), &[on("c", "x", 30)]);
    let capacities = |text| -> Vec<f64> {
        let report = lake.answer(text);
        let figures = report.rows.iter().map(|row| &row.figures).chain([&report.total]);
        figures.map(|figures| figures.capacity.cpu_core_hours).collect()
    };
    assert_eq!(capacities(""), [60.0, 30.0, 30.0, 60.0]);
    assert_eq!(capacities("top=1"), [60.0, 30.0, 60.0]);
    assert_eq!(capacities("group-by=node"), [40.0, 20.0, 60.0]);
    assert_eq!(capacities("filter=node=y"), [20.0, 20.0]);
}

#[test]
fn a_comparison_keeps_what_has_gone_and_meets_day_with_day() {
    let lake = lake_of(&[Row::cost("shop", 5)]);
    lake.put_summary("prod", "2026-05-01".parse().unwrap(), &[Row::cost("shop", 2)]);
    lake.put_summary("prod", "2026-05-31".parse().unwrap(), &[Row::cost("old", 7)]);
    let compared = |text| -> Vec<String> {
        let rows = lake.answer(text).rows.into_iter();
        rows.map(|row| row.compared.cost("USD").after_distribution.to_string())
            .collect()
    };
    for (text, now, then) in [
        ("against=2026-05", "shop=5 old=0", &["2", "7"][..]),
        (
            "against=2026-05&group-by=day",
            "2026-05-31=0 2026-06-01=5",
            &["7", "2"],
        ),
        ("against=2026-05&group-by=month", "2026-06=5", &["9"]),
        ("against=2026-05&exclude=project=old", "shop=5", &["2"]),
    ] {
        assert_eq!(costs(&lake.answer(text)), now);
        assert_eq!(compared(text), then);
    }
    assert_eq!(
        other_notes(&lake.answer("against=2026-04")),
        [ReportNote::NothingToCompare("2026-04".parse().unwrap())]
    );
}

#[test]
fn a_damaged_table_of_namespace_labels_is_a_gap_of_the_queries_that_need_it() {
    let lake = lake_of(&[Row::cost("shop", 5)]);
    lake.put_namespace_labels("prod", june(1), &[Row::of("shop")]);
    std::fs::write(lake.path(QueriedTable::NamespaceLabels, "prod", june(1)), "junk").unwrap();
    assert_eq!(costs(&lake.answer("")), "shop=5");
    let notes = lake.answer("group-by=namespace-label:team").notes;
    let names_the_table = |note: &ReportNote| matches!(note, ReportNote::Gap { gap: Gap::Unreadable(damage), .. } if damage.cause.contains("namespace_labels"));
    assert!(notes.iter().any(names_the_table), "{notes:?}");
}

#[test]
fn a_query_past_a_limit_is_refused_and_one_at_the_limit_is_not() {
    let lake = TestLake::with_options(EngineOptions {
        limits: QueryLimits { days: 2, groups: 3 },
        ..EngineOptions::FOR_ONE_QUERY
    });
    for day in 1..=3 {
        lake.put_summary(
            "prod",
            june(day),
            &["a", "b", "c"].map(|project| Row::cost(project, 1)),
        );
    }
    assert_eq!(
        costs(&lake.answer("from=1990-01-01&to=2026-06-02")),
        "a=2 b=2 c=2"
    );
    for (text, parameter) in [
        ("", "from"),
        ("to=2026-06-02&group-by=project,day&top=1", "group-by"),
    ] {
        let error = lake.try_answer(query(text), &Visibility::Everything).unwrap_err();
        assert_eq!(
            (error.code(), error.subject()),
            (Code::LimitExceeded, Some(parameter))
        );
    }
}

#[test]
fn a_project_that_has_ended_is_not_forecast_to_go_on() {
    let lake = TestLake::new();
    for day in 1..=14 {
        let mut rows = vec![Row::cost("shop", 1)];
        rows.extend((day <= 2).then(|| Row::cost("backfill", 100)));
        lake.put_summary("prod", june(day), &rows);
    }
    let forecast = |project: &str| {
        let history = lake.answer(&format!("group-by=day&filter=project={project}"));
        Outlook::of(&history, "USD", june(15)).unwrap().total.to_string()
    };
    assert_eq!([forecast("backfill"), forecast("shop")], ["200", "30"]);
}
