//! Matches bills, given as rows of their exports, with small clusters.

mod defects;
mod invariants;
mod links;
mod outlines;

use std::collections::BTreeMap;

use super::{ClusterDay, Link, MatchRow, match_day};
use crate::base::money::Money;
use crate::bills::fixtures::{aws, azure, gcp};
use crate::bills::{BillLine, lines_from_rows};
use crate::costing::fixtures::money;

fn pod<'a>(namespace: &'a str, node: &'a str, effective_hours: f64) -> MatchRow<'a> {
    let is_unallocated = namespace.ends_with(" unallocated");
    MatchRow {
        namespace,
        node,
        resource_id: node,
        effective_hours,
        is_unallocated,
        ..MatchRow::default()
    }
}

fn volume<'a>(namespace: &'a str, volume: &'a str, csi_handle: &'a str, claim_gib: f64) -> MatchRow<'a> {
    MatchRow {
        is_storage: true,
        namespace,
        claim: "data",
        volume,
        csi_handle,
        claim_gib,
        ..MatchRow::default()
    }
}

fn cluster<'a>(id: &str, rows: &[MatchRow<'a>]) -> ClusterDay<'a> {
    ClusterDay {
        id: id.to_owned(),
        alias: id.to_owned(),
        link: Link::Found,
        rows: rows.to_vec(),
    }
}

/// The net cost of each cluster's namespaces, and of what matched nothing, leaving out zeros.
fn costs(lines: &[BillLine], clusters: &[ClusterDay]) -> String {
    let matching = match_day(lines, clusters);
    let mut sums: BTreeMap<String, Money> = BTreeMap::new();
    for share in &matching.shares {
        let name = format!("{}/{}", clusters[share.cluster].id, share.to.namespace);
        *sums.entry(name).or_default() += share.amounts.net();
    }
    for &line in &matching.unmatched {
        *sums.entry("unmatched".to_owned()).or_default() += lines[line].amounts.net();
    }
    let sums = sums.iter().filter(|(_, cost)| **cost != Money::ZERO);
    Vec::from_iter(sums.map(|(name, cost)| format!("{name} {cost}"))).join(", ")
}
