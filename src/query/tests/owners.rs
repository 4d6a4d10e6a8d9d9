use std::time::Duration;

use super::{costs, other_notes};
use crate::lake::SettingsChange;
use crate::lake::read::gaps::Gap;
use crate::lake::read::versions::QueriedTable;
use crate::query::fixtures::{Row, TestLake, granted, june, org, owners, query, with_teams};
use crate::query::{EngineOptions, Key, ReportNote, Visibility};

const SHEET: &str = "kafka,prod,pay,C1,60\nkafka,prod,search,C2,40\npay-*,,pay,C1,";

fn fill(lake: &TestLake) {
    let rows = [
        Row::usage("kafka", 5.0),
        Row::cost("kafka", 10).with("distributed_cost", 5),
        Row::cost("pay-api", 1),
        Row::cost("blog", 2).with("all_labels", r#"{"team": "pods"}"#),
        Row::cost("stray", 4).with("all_labels", r#"{"team": "pods"}"#),
    ];
    lake.put_summary("prod", june(1), &rows);
    let labels = [Row::of("blog").with("namespace_labels", r#"{"team": "media", "squad": "blue"}"#)];
    lake.put_namespace_labels("prod", june(1), &labels);
}

fn owned_lake() -> TestLake {
    let lake = TestLake::new();
    lake.set_owners(SHEET, Some("team"), None);
    fill(&lake);
    lake
}

#[test]
fn a_split_divides_cost_overhead_and_usage_and_keeps_the_total() {
    let lake = owned_lake();
    let by_team = lake.answer("group-by=team,cost-centre");
    assert_eq!(
        costs(&by_team),
        "pay/C1=10 search/C2=6 (unassigned)/(none)=4 media/(none)=2"
    );
    let search = &by_team.rows[1].figures;
    assert_eq!(search.cpu_core_hours.usage, 2.0);
    assert_eq!(search.cost("USD").before_distribution.to_string(), "4");
    assert_eq!(by_team.total, lake.answer("").total);
    assert_eq!(costs(&lake.answer("filter=cost-centre=C1")), "kafka=9 pay-api=1");
    assert_eq!(
        costs(&lake.answer("group-by=cluster&exclude=team=pay")),
        "prod=12"
    );
}

#[test]
fn days_that_are_alike_but_for_their_order_or_a_namespace_label_keep_their_own_teams() {
    let lake = TestLake::new();
    lake.set_owners("shop,,retail,,", Some("team"), None);
    let days = [
        (["shop", "blog"], "media"),
        (["shop", "blog"], "media"),
        (["blog", "shop"], "media"),
        (["blog", "shop"], "press"),
    ];
    for (day, ([first, second], team)) in (1..).zip(days) {
        let rows = [Row::cost(first, day), Row::cost(second, 100 * day)];
        lake.put_summary("prod", june(day), &rows);
        let labels = Row::of("blog").with("namespace_labels", format!(r#"{{"team": "{team}"}}"#));
        lake.put_namespace_labels("prod", june(day), &[labels]);
    }
    assert_eq!(
        costs(&lake.answer("group-by=team")),
        "retail=703 media=303 press=4"
    );
    let media = with_teams(granted(&[["", ""]]), "media");
    assert_eq!(
        costs(&lake.answer_for("group-by=day", &media)),
        "2026-06-01=100 2026-06-02=200 2026-06-03=3"
    );
}

#[test]
fn each_day_goes_to_the_owners_of_its_month() {
    let lake = TestLake::new();
    lake.set_owners("shop,,old", None, None);
    lake.set_owners("shop,,new", None, Some(june(1).month()));
    lake.put_summary("prod", june(1).previous(), &[Row::cost("shop", 1)]);
    lake.put_summary("prod", june(1), &[Row::cost("shop", 2)]);
    assert_eq!(costs(&lake.answer("group-by=team")), "new=2 old=1");
    let old_team = with_teams(granted(&[["", ""]]), "old");
    assert_eq!(costs(&lake.answer_for("group-by=month", &old_team)), "2026-05=1");
}

#[test]
fn the_label_counts_whatever_keys_are_kept_or_mapped() {
    let keeps_others = SettingsChange::Labels {
        keys: Some(["app".to_owned()].into()),
    };
    let mapping = |parent: &str, child: &str| SettingsChange::Mapping {
        parent: parent.to_owned(),
        children: vec![child.to_owned()],
    };
    for (change, label, expected) in [
        (keeps_others, "team", "media=2"),
        (mapping("group", "team"), "team", "media=2"),
        (mapping("group", "squad"), "group", "blue=2"),
    ] {
        let lake = TestLake::new();
        lake.change(change);
        lake.set_owners("", Some(label), None);
        fill(&lake);
        assert_eq!(costs(&lake.answer("group-by=team&filter=project=blog")), expected);
    }
}

#[test]
fn a_damaged_table_of_labels_is_a_gap_and_reassigns_nothing() {
    let lake = owned_lake();
    std::fs::write(lake.path(QueriedTable::NamespaceLabels, "prod", june(1)), "junk").unwrap();
    let report = lake.answer("group-by=team");
    assert_eq!(costs(&report), "");
    let is_unreadable = |note: &ReportNote| {
        matches!(
            note,
            ReportNote::Gap {
                gap: Gap::Unreadable(_),
                ..
            }
        )
    };
    assert!(report.notes.iter().any(is_unreadable));
}

#[test]
fn other_owners_are_applied_to_the_cached_days() {
    let lake = TestLake::with_options(EngineOptions {
        listing_trusted_for: Duration::from_secs(3600),
        ..EngineOptions::LONG_LIVED
    });
    fill(&lake);
    lake.set_owners("*,,first", None, None);
    assert_eq!(costs(&lake.answer("group-by=team")), "first=22");
    let cached = lake.engine.days.cached_bytes();

    let proposed = owners("*,,proposed", None);
    let by_team = query("group-by=team");
    let org = org();
    let preview =
        lake.engine
            .answer_with_owners(&org, &by_team, &proposed, &Visibility::Everything, june(20));
    let preview = lake.runtime.block_on(preview).unwrap();
    assert_eq!(costs(&preview), "proposed=22");
    assert_eq!(other_notes(&preview), [ReportNote::OwnersPreview]);

    lake.set_owners("*,,second", None, None);
    lake.engine.notice_change(&org);
    assert_eq!(costs(&lake.answer("group-by=team")), "second=22");
    assert_eq!(lake.engine.days.cached_bytes(), cached);
}

#[test]
fn a_grant_of_a_team_shows_its_share_and_is_anded_with_the_rest() {
    let lake = owned_lake();
    let seen = |alternative, teams| costs(&lake.answer_for("", &with_teams(granted(&[alternative]), teams)));
    assert_eq!(seen(["", ""], "search"), "kafka=6");
    assert_eq!(seen(["", ""], "search media"), "kafka=6 blog=2");
    assert_eq!(seen(["", "kafka"], "pay"), "kafka=9");
    assert_eq!(seen(["test", ""], "pay"), "");
    assert_eq!(seen(["", ""], "pods"), "");
}

#[test]
fn notes_tell_of_missing_owners_and_suggest_only_teams_that_the_caller_sees() {
    let lake = TestLake::new();
    fill(&lake);
    let months = [june(1).month()].into();
    assert_eq!(
        other_notes(&lake.answer("group-by=team")),
        [ReportNote::NoOwners(months)]
    );

    lake.set_owners(SHEET, None, None);
    let unknown = |near: &[&str]| ReportNote::UnknownOwner {
        key: Key::Team,
        name: "serach".to_owned(),
        near: near.iter().map(ToString::to_string).collect(),
    };
    let first_note = |visibility| other_notes(&lake.answer_for("filter=team=serach", &visibility)).remove(0);
    assert_eq!(first_note(Visibility::Everything), unknown(&["search"]));
    assert_eq!(
        first_note(with_teams(granted(&[["prod", ""]]), "pay")),
        unknown(&[])
    );
}
