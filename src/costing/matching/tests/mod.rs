mod defects;
mod invariants;
mod terms;

use std::collections::BTreeMap;

use super::{ClusterDay, Link, Usage, match_day};
use crate::base::money::Money;
use crate::bills::{BillLine, lines_from_rows};

/// Each row continues `fixed`, under the columns that continue `header`.
fn read_after(header: &str, fixed: &str, columns: &str, rows: &[&str]) -> Vec<BillLine> {
    let rows: Vec<String> = rows.iter().map(|row| format!("{fixed}|{row}")).collect();
    lines_from_rows(
        &format!("{header}|{columns}"),
        &Vec::from_iter(rows.iter().map(String::as_str)),
    )
    .unwrap()
}

/// Rows of resource, cost, line type and more.
fn aws(more: &str, rows: &[&str]) -> Vec<BillLine> {
    let header = "bill/PayerAccountId|lineItem/CurrencyCode|lineItem/UsageStartDate";
    let columns = format!("lineItem/ResourceId|lineItem/UnblendedCost|lineItem/LineItemType|{more}");
    read_after(header, "111|USD|2026-06-01T00:00:00Z", &columns, rows)
}

/// Rows of resource, cost and more. `~/` stands for the start of a resource's id.
fn azure(more: &str, rows: &[&str]) -> Vec<BillLine> {
    let start = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/";
    let rows: Vec<String> = rows.iter().map(|row| row.replace("~/", start)).collect();
    let columns = format!("ResourceId|CostInBillingCurrency|{more}");
    let rows = Vec::from_iter(rows.iter().map(String::as_str));
    read_after(
        "SubscriptionId|BillingCurrency|Date",
        "s|USD|06/01/2026",
        &columns,
        &rows,
    )
}

/// Rows of resource name, cost and more.
fn gcp(more: &str, rows: &[&str]) -> Vec<BillLine> {
    let header = "billing_account_id|currency|usage_start_time|service.description";
    let fixed = "b|USD|2026-06-01 00:00:00 UTC|Compute Engine";
    read_after(header, fixed, &format!("resource.name|cost|{more}"), rows)
}

fn money(text: &str) -> Money {
    text.parse().unwrap()
}

fn pod<'a>(namespace: &'a str, node: &'a str, effective_hours: f64) -> Usage<'a> {
    let is_unallocated = namespace.ends_with(" unallocated");
    Usage {
        namespace,
        node,
        resource_id: node,
        effective_hours,
        is_unallocated,
        ..Usage::default()
    }
}

fn volume<'a>(namespace: &'a str, volume: &'a str, csi_handle: &'a str, claim_gib: f64) -> Usage<'a> {
    Usage {
        is_storage: true,
        namespace,
        claim: "data",
        volume,
        csi_handle,
        claim_gib,
        ..Usage::default()
    }
}

fn cluster<'a>(id: &str, rows: &[Usage<'a>]) -> ClusterDay<'a> {
    ClusterDay {
        id: id.to_owned(),
        alias: id.to_owned(),
        link: Link::Found,
        rows: rows.to_vec(),
    }
}

/// The net cost of each cluster's namespaces, and of what matched nothing, leaving out zeros.
fn costs(lines: &[BillLine], clusters: &[ClusterDay]) -> String {
    let (matching, mut sums) = (match_day(lines, clusters), BTreeMap::<String, Money>::new());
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
