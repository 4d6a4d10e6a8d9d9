//! A report as the JSON that scripts read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::calendar::Day;
use crate::base::ids::{ClusterId, OrgId};
use crate::lake::read::gaps::{Gap, runs_of};
use crate::query::figures::Figures;
use crate::query::report::ReportRow;
use crate::query::{Report, ReportNote};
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
    gaps: Vec<GapJson<'a>>,
    rows: &'a [ReportRow],
    total: &'a Figures,
}

#[derive(Serialize)]
struct GapJson<'a> {
    #[serde(flatten)]
    gap: &'a Gap,
    /// Each cluster's runs of days, first to last.
    clusters: BTreeMap<&'a ClusterId, Vec<[Day; 2]>>,
}

fn gaps_of(report: &Report) -> Vec<GapJson<'_>> {
    let mut gaps = Vec::new();
    for note in &report.notes {
        if let ReportNote::Gap { gap, days } = note {
            let clusters = days
                .iter()
                .map(|(cluster, days)| (cluster, runs_of(days)))
                .collect();
            gaps.push(GapJson { gap, clusters });
        }
    }
    gaps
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
        gaps: gaps_of(report),
        rows: &report.rows,
        total: &report.total,
    }
}
