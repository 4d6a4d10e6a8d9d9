//! What became of one payload. `replay --json` prints this.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use uuid::Uuid;

use super::Job;
use crate::base::calendar::Day;
use crate::base::ids::{ClusterId, OrgId};
use crate::base::text::printable;
use crate::lake::{CONFLICT, Counts, Delivered, Written, pricing_warnings};
use crate::tables::reports::{EffectiveUsage, ReportType};
use crate::usage::payload::{Stage, Timings, Unpacked};

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub org_id: OrgId,
    pub cluster_id: ClusterId,
    pub source_uuid: Uuid,
    pub manifest: Uuid,
    pub operator_release: Option<&'static str>,
    pub effective_usage: EffectiveUsage,
    /// Files that the manifest lists and no tarball has brought yet.
    pub missing_files: BTreeSet<String>,
    pub rows: Counts,
    pub days: Vec<DayCounts>,
    pub empty_reports: u64,
    pub warnings: Vec<String>,
    /// The keys of rejected rows and unrecognised files, by file name.
    pub kept: BTreeMap<String, String>,
    pub objects: Vec<Written>,
    pub stage_seconds: Timings,
    pub throughput: Throughput,
    /// Something was wrong with the reports, and not one row is left.
    #[serde(skip)]
    pub is_unusable: bool,
}

#[derive(Debug, Serialize)]
pub struct DayCounts {
    pub report: ReportType,
    /// `None` for rejected rows whose day cannot be read.
    pub day: Option<Day>,
    #[serde(flatten)]
    pub rows: Counts,
}

#[derive(Debug, Serialize)]
pub struct Throughput {
    pub seconds: f64,
    pub payload_bytes: u64,
    pub inflated_bytes: u64,
    pub rows_per_second: f64,
    pub inflated_bytes_per_second: f64,
}

impl Outcome {
    pub(super) fn new(
        job: &Job,
        source_uuid: Uuid,
        unpacked: &Unpacked,
        delivered: Delivered,
        payload_bytes: u64,
        elapsed: Duration,
    ) -> Self {
        let mut by_day: BTreeMap<_, _> = delivered
            .counts
            .iter()
            .map(|(&(day, report), &rows)| ((report, Some(day)), rows))
            .collect();
        for member in unpacked
            .reports
            .iter()
            .filter(|member| member.undated_rejections > 0)
        {
            if let Some(report) = member.report {
                *by_day.entry((report, None)).or_default() += Counts::rejected(member.undated_rejections);
            }
        }
        let mut rows = Counts::default();
        by_day.values().for_each(|&counts| rows += counts);

        let mut warnings = unpacked.warnings();
        warnings.extend(
            delivered
                .conflicts
                .iter()
                .map(|name| format!("{}: {CONFLICT}", printable(name))),
        );
        for (count, what) in [
            (rows.forgotten, "of a forgotten manifest or source"),
            (rows.expired, "of expired months"),
        ] {
            warnings.extend((count > 0).then(|| format!("rows {what} are discarded: {count}")));
        }
        warnings.extend(pricing_warnings(
            &delivered.written,
            delivered.missing_files.is_empty(),
        ));
        let mut stage_seconds = unpacked.timings.clone();
        stage_seconds.add(Stage::Store, delivered.storing);
        stage_seconds.add(Stage::Publish, delivered.publishing);
        let (seconds, members) = (elapsed.as_secs_f64(), &unpacked.reports);
        Self {
            org_id: job.org.clone(),
            cluster_id: unpacked.manifest.cluster_id.clone(),
            source_uuid,
            manifest: unpacked.manifest.uuid,
            operator_release: unpacked.manifest.operator_release(),
            effective_usage: unpacked.rule,
            missing_files: delivered.missing_files,
            rows,
            days: by_day
                .into_iter()
                .map(|((report, day), rows)| DayCounts { report, day, rows })
                .collect(),
            empty_reports: members
                .iter()
                .filter(|member| member.days.is_empty() && member.problem().is_none())
                .count() as u64,
            warnings,
            kept: delivered.kept,
            objects: delivered.written,
            stage_seconds,
            throughput: Throughput {
                seconds,
                payload_bytes,
                inflated_bytes: unpacked.inflated_bytes,
                rows_per_second: rows.read as f64 / seconds,
                inflated_bytes_per_second: unpacked.inflated_bytes as f64 / seconds,
            },
            is_unusable: rows.read == rows.rejected
                && members.iter().any(|member| member.problem().is_some()),
        }
    }
}
