use std::time::Duration;

use super::costs;
use crate::lake::SettingsChange;
use crate::lake::operations::change_settings;
use crate::lake::read::gaps::Gap;
use crate::lake::read::versions::QueriedTable;
use crate::query::fixtures::{Row, TestLake, granted, june, org};
use crate::query::{EngineOptions, ReportNote};

#[test]
fn a_changed_added_or_removed_file_is_seen_by_the_next_listing() {
    let lake = TestLake::new();
    let by_team = || costs(&lake.answer("group-by=namespace-label:team"));
    let labelled = |json| [Row::of("shop").with("namespace_labels", json)];
    lake.put_summary("prod", june(1), &[Row::cost("shop", 1)]);
    assert_eq!(by_team(), "(none)=1");
    lake.put_namespace_labels("prod", june(1), &labelled(r#"{"team": "a"}"#));
    assert_eq!(by_team(), "a=1");
    lake.put_namespace_labels("prod", june(1), &labelled(r#"{"team": "b"}"#));
    assert_eq!(by_team(), "b=1");
    lake.put_summary("prod", june(1), &[Row::cost("shop", 2)]);
    assert_eq!(by_team(), "b=2");
    lake.put_summary("test", june(2), &[Row::cost("shop", 4)]);
    assert_eq!(by_team(), "(none)=4 b=2");
    std::fs::remove_file(lake.path(QueriedTable::Summary, "prod", june(1))).unwrap();
    assert_eq!(by_team(), "(none)=4");
}

#[test]
fn a_change_of_state_that_touches_no_table_is_seen_too() {
    let lake = TestLake::new();
    let change = SettingsChange::Labels {
        keys: Some(["team".to_owned()].into()),
    };
    lake.runtime
        .block_on(change_settings(&lake.writer(), &org(), change))
        .unwrap();
    lake.put_summary("prod", june(1), &[Row::cost("shop", 1)]);
    let has_damaged_state = || {
        let notes = lake.answer("").notes;
        notes.iter().any(|note| {
            matches!(
                note,
                ReportNote::Gap {
                    gap: Gap::DamagedState(_),
                    ..
                }
            )
        })
    };
    assert!(!has_damaged_state());
    let entry = crate::lake::keys::settings_entry(&org(), 1);
    std::fs::write(lake.folder.path().join(entry), "junk").unwrap();
    assert!(has_damaged_state());
}

#[test]
fn a_warm_answer_reads_no_file_until_its_listing_is_too_old() {
    let lake = TestLake::with_options(EngineOptions {
        listing_trusted_for: Duration::from_secs(3600),
        ..EngineOptions::LONG_LIVED
    });
    lake.put_summary("prod", june(1), &[Row::cost("shop", 1)]);
    assert_eq!(costs(&lake.answer("")), "shop=1");
    std::fs::remove_file(lake.path(QueriedTable::Summary, "prod", june(1))).unwrap();
    assert_eq!(costs(&lake.answer("group-by=cluster")), "prod=1");
    lake.runtime.block_on(async {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(3600)).await;
    });
    assert_eq!(costs(&lake.answer("")), "");
}

#[test]
fn a_cache_that_is_too_small_stays_within_its_bytes_and_changes_no_answer() {
    const BYTES: u64 = 16 << 10;
    let lake = TestLake::with_options(EngineOptions {
        cache_bytes: BYTES,
        ..EngineOptions::LONG_LIVED
    });
    let rows: Vec<Row> = (0..20)
        .map(|project| Row::cost(&project.to_string(), 1))
        .collect();
    for day in 1..=10 {
        lake.put_summary("prod", june(day), &rows);
    }
    for _ in 0..2 {
        assert_eq!(costs(&lake.answer("group-by=month")), "2026-06=200");
        assert!((1..=BYTES).contains(&lake.engine.days.cached_bytes()));
    }
}

#[test]
fn a_kept_answer_serves_no_other_grant_and_outlasts_no_change() {
    let lake = TestLake::new();
    lake.put_summary("prod", june(1), &[Row::cost("shop", 1), Row::cost("bank", 2)]);
    for _ in 0..2 {
        assert_eq!(costs(&lake.answer("")), "bank=2 shop=1");
        assert_eq!(costs(&lake.answer_for("", &granted(&[["", "shop"]]))), "shop=1");
    }
    for team in ["a", "b"] {
        lake.set_owners(&format!("*,,{team},,"), None, None);
        assert_eq!(costs(&lake.answer("group-by=team")), format!("{team}=3"));
    }
}

#[test]
fn an_answer_with_a_damaged_day_is_not_kept() {
    let lake = TestLake::with_options(EngineOptions {
        listing_trusted_for: Duration::from_secs(3600),
        ..EngineOptions::LONG_LIVED
    });
    lake.put_summary("prod", june(1), &[Row::cost("shop", 1)]);
    let path = lake.path(QueriedTable::Summary, "prod", june(1));
    let sound = std::fs::read(&path).unwrap();
    std::fs::write(&path, "junk").unwrap();
    assert_eq!(costs(&lake.answer("")), "");
    std::fs::write(&path, sound).unwrap();
    assert_eq!(costs(&lake.answer("")), "shop=1");
}
