//! A report as the JSON that scripts read.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::calendar::Day;
use crate::base::ids::{ClusterId, OrgId};
use crate::query::Report;
use crate::query::figures::Figures;
use crate::query::report::ReportRow;
use crate::tables::reports::EffectiveUsage;

#[derive(Serialize)]
struct ReportJson<'a> {
    org_id: &'a OrgId,
    group_by: String,
    from: Option<Day>,
    to: Option<Day>,
    clusters: &'a BTreeSet<ClusterId>,
    effective_usage: EffectiveUsage,
    notes: &'a [String],
    rows: &'a [ReportRow],
    total: &'a Figures,
}

pub fn json<'a>(report: &'a Report, notes: &'a [String]) -> impl Serialize {
    ReportJson {
        org_id: &report.org,
        group_by: report.group_by.to_string(),
        from: report.from,
        to: report.to,
        clusters: &report.clusters,
        effective_usage: report.effective_usage,
        notes,
        rows: &report.rows,
        total: &report.total,
    }
}
