//! A day that is written in parts against the same day written in one.

use std::path::Path;

use super::part::PartSize;
use super::{Batch, DayFiles, DayWriter};
use crate::base::calendar::HOUR_MILLIS;
use crate::base::ids::Digest;
use crate::base::memory::Meter;
use crate::tables::content_digest;
use crate::tables::pages::NULL;
use crate::tables::reports::{Daily, EffectiveUsage, Grain, Pace, ReportType};

/// Batches in which workloads come back as new series with other attributes, and numbering starts again.
fn random_batches(report: ReportType, seed: u64) -> Vec<Batch> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut batches = Vec::new();
    let mut series_count = 0;
    for _ in 0..30 {
        let mut batch = Batch::new(report);
        batch.restarts_series = series_count == 0 || random.u8(..8) == 0;
        if batch.restarts_series {
            series_count = 0;
        }
        for _ in 0..random.usize(1..20) {
            add_series(report, random.u32(..150), &mut random, &mut batch);
            series_count += 1;
        }
        for (index, _) in report.columns_at(Pace::Period) {
            batch.columns[index] = (0..24).map(|hour| hour * HOUR_MILLIS as u64).collect();
        }
        let first_new = series_count - batch.new_series() as u32;
        batch.series_of_row.extend(first_new..series_count);
        batch
            .series_of_row
            .extend((0..40).map(|_| random.u32(..series_count)));
        batch.period_of_row = (0..batch.rows()).map(|_| random.u32(..24)).collect();
        for (index, column) in report.columns_at(Pace::Row) {
            if column.is_sent() {
                batch.columns[index] = (0..batch.rows()).map(|_| random.f64().to_bits()).collect();
            }
        }
        batches.push(batch);
    }
    batches
}

fn add_series(report: ReportType, workload: u32, random: &mut fastrand::Rng, batch: &mut Batch) {
    for (index, column) in report.columns_at(Pace::Series) {
        let cell = if column.daily == Daily::Key {
            match workload % (20 + index as u32) {
                0 => NULL,
                number => batch.add_text(number.to_string().as_bytes()),
            }
        } else if column.kind.is_text() {
            batch.add_text(&[random.alphabetic() as u8])
        } else {
            f64::from(random.u8(..)).to_bits()
        };
        batch.columns[index].push(cell);
    }
}

fn digests(folder: &Path, report: ReportType, batches: &[Batch], size: PartSize) -> [Digest; 2] {
    let files = DayFiles::new(folder.join("day"));
    let meter = Meter::unlimited();
    let mut writer = DayWriter::create(&files, report, EffectiveUsage::Min, &meter).unwrap();
    writer.set_part_size(size);
    for batch in batches {
        writer.push(batch).unwrap();
    }
    writer.finish().unwrap();
    Grain::ALL.map(|grain| content_digest(&files.path(grain)).unwrap())
}

#[test]
fn setting_workloads_aside_changes_no_row() {
    let folder = tempfile::tempdir().unwrap();
    let few_workloads = PartSize {
        workloads: 3,
        ..PartSize::DEFAULT
    };
    let little_text = PartSize {
        text_bytes: 80,
        ..PartSize::DEFAULT
    };
    for (seed, report) in ReportType::ALL.into_iter().enumerate() {
        let batches = random_batches(report, seed as u64);
        let in_one_part = digests(folder.path(), report, &batches, PartSize::DEFAULT);
        for size in [few_workloads, little_text] {
            assert_eq!(
                digests(folder.path(), report, &batches, size),
                in_one_part,
                "{report}"
            );
        }
    }
}
