//! An outline stands in for its cluster.

use proptest::prelude::*;

use super::invariants::{any_line, any_row};
use super::*;
use crate::costing::matching::{BillShare, BilledTags, Outline, Standing, standings};
use crate::costing::summary::Text;

type Rows = Vec<(MatchRow<'static>, bool)>;

fn any_cluster() -> impl Strategy<Value = Rows> {
    let hours_overflow = prop::bool::weighted(0.03);
    let row = (any_row(), hours_overflow, prop::bool::weighted(0.1));
    let varied = row.prop_map(|((mut row, has_label), overflows, is_of_one_instance)| {
        if overflows {
            row.effective_hours = f64::INFINITY;
        }
        if is_of_one_instance && !row.is_storage {
            row.is_of_one_instance = true;
            row.resource_id = "n-3";
        }
        (row, has_label)
    });
    prop::collection::vec(varied, 0..6)
}

fn days<'a>(clusters: &[Rows], labels: &'a [(Text, Text)]) -> Vec<ClusterDay<'a>> {
    let mut days = Vec::new();
    for (id, rows) in clusters.iter().enumerate() {
        let labelled = |&(row, has_label)| {
            if has_label {
                MatchRow { labels, ..row }
            } else {
                row
            }
        };
        days.push(cluster(
            &id.to_string(),
            &Vec::from_iter(rows.iter().map(labelled)),
        ));
    }
    days
}

fn outlines_of(lines: &[BillLine], days: &[ClusterDay]) -> Vec<Outline> {
    let tags = BilledTags::of(lines);
    days.iter().map(|day| Outline::of(day, &tags)).collect()
}

fn standings_of(lines: &[BillLine], days: &[ClusterDay]) -> Vec<Standing> {
    standings(lines, &Vec::from_iter(&outlines_of(lines, days)))
}

fn shares_of<'a>(cluster: usize, lines: &[BillLine], days: &[ClusterDay<'a>]) -> Vec<BillShare<'a>> {
    let mut shares = match_day(lines, days).shares;
    shares.retain(|share| share.cluster == cluster);
    shares
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_clusters_shares_are_the_same_beside_the_outlines_of_all_but_its_partners(
        lines in prop::collection::vec(any_line(), 1..12),
        clusters in prop::collection::vec(any_cluster(), 2..5),
    ) {
        let web = [("app".into(), "web".into())];
        let whole = days(&clusters, &web);
        let outlines = outlines_of(&lines, &whole);
        let stand_ins: Vec<_> = outlines.iter().map(Outline::stand_in).collect();
        for (own, standing) in standings_of(&lines, &whole).into_iter().enumerate() {
            let mut mixed = days(&clusters, &web);
            for (other, day) in mixed.iter_mut().enumerate() {
                if other != own && !standing.partners.contains(&other) {
                    *day = stand_ins[other].day();
                }
            }
            assert_eq!(shares_of(own, &lines, &mixed), shares_of(own, &lines, &whole));
        }
    }

    #[test]
    fn a_change_in_another_cluster_reaches_the_shares_only_through_the_standing(
        lines in prop::collection::vec(any_line(), 1..8),
        clusters in prop::collection::vec(any_cluster(), 3),
        replacement in any_cluster(),
    ) {
        let web = [("app".into(), "web".into())];
        let before = days(&clusters, &web);
        let after = days(&[clusters[0].clone(), replacement, clusters[2].clone()], &web);
        let old = standings_of(&lines, &before);
        let new = standings_of(&lines, &after);
        for own in [0, 2] {
            if old[own] == new[own] && !old[own].partners.contains(&1) {
                assert_eq!(shares_of(own, &lines, &before), shares_of(own, &lines, &after));
            }
        }
    }
}

#[test]
fn more_usage_leaves_an_outline_as_it_is_and_a_new_node_does_not() {
    let lines = aws("resource_tags", &["n-1|8|Usage"]);
    let outline = |rows: &[MatchRow]| outlines_of(&lines, &[cluster("a", rows)]).remove(0);
    let morning = outline(&[pod("shop", "n-1", 1.0)]);
    assert_eq!(
        outline(&[pod("shop", "n-1", 5.0), pod("shop", "n-1", 2.0)]),
        morning
    );
    assert_ne!(
        outline(&[pod("shop", "n-1", 1.0), pod("shop", "n-2", 1.0)]),
        morning
    );
}
