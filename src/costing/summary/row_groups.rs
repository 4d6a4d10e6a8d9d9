//! A summary's lines as row groups of the lake's table.

use super::columns::{Heading, encode_rows};
use super::day::DaySummary;
use super::line::SummaryLine;
use super::merged_labels::{Labels, LongLabels};
use super::rows::{Owner, SummaryRow, rows_of};
use crate::base::error::{Error, Result};
use crate::tables::pages::{TableFile, write_row_groups};

const MOST_ROWS: usize = 32 * 1024;
/// Fewer rows are not worth a second thread.
const MOST_UNSHARED_ROWS: usize = 16 * 1024;
/// Ends a row group early, since its writer and every reader hold all of its labels.
const MOST_LABEL_BYTES: usize = 2 << 20;

/// Takes a summary's lines in order, some at a time.
pub struct SummaryEncoder {
    heading: Heading,
    rows_so_far: usize,
    long_labels: LongLabels,
}

impl SummaryEncoder {
    pub fn new(owner: Owner, summary: &DaySummary) -> Self {
        Self {
            heading: Heading {
                owner,
                day: summary.day,
                cluster_capacity: summary.cluster_capacity,
            },
            rows_so_far: 0,
            long_labels: LongLabels::default(),
        }
    }

    pub fn write(&mut self, lines: &[SummaryLine], file: &mut TableFile) -> Result<()> {
        for line in lines {
            self.long_labels.count(label_bytes(line), &line.namespace)?;
        }
        let rows: Vec<SummaryRow> = rows_of(lines, self.rows_so_far).collect();
        self.rows_so_far += rows.len();
        write_row_groups(file, &row_groups(&rows), |rows, encoder| {
            encode_rows(&self.heading, rows, encoder);
        })
        .map_err(Error::scratch)
    }
}

fn label_bytes(line: &SummaryLine) -> usize {
    line.labels.as_ref().map_or(0, Labels::bytes)
}

/// Cuts many rows into an even number of equal groups, so that two threads finish together.
fn row_groups<'a>(rows: &'a [SummaryRow<'a>]) -> Vec<&'a [SummaryRow<'a>]> {
    let mut most_rows = MOST_ROWS;
    if rows.len() > MOST_UNSHARED_ROWS {
        most_rows = rows.len().div_ceil(2 * rows.len().div_ceil(2 * MOST_ROWS));
    }
    let mut groups = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for (index, row) in rows.iter().enumerate() {
        let end = index + 1;
        if rows
            .get(end)
            .is_none_or(|next| !std::ptr::eq(row.line, next.line))
        {
            bytes += label_bytes(row.line);
        }
        if end - start == most_rows || bytes >= MOST_LABEL_BYTES || end == rows.len() {
            groups.push(&rows[start..end]);
            start = end;
            bytes = 0;
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use arrow_array::RecordBatch;

    use super::*;
    use crate::base::error::Code;
    use crate::costing::fixtures::{claim, money, pod, priced, summarize};
    use crate::costing::summary::line::{LineUsage, StorageUsage};
    use crate::tables::arrays::Columns;
    use crate::tables::{TableReader, summary};

    /// Writes the lines in parts of this size, and reads them back.
    fn round_trip(day: &DaySummary, part_lines: usize) -> Result<Vec<RecordBatch>> {
        let owner = Owner {
            source_uuid: "source".to_owned(),
            cluster_id: "cluster".to_owned(),
            cluster_alias: "alias".to_owned(),
        };
        let scratch = tempfile::NamedTempFile::new().unwrap();
        let mut file = TableFile::create(scratch.path(), &summary::schema(), Vec::new()).unwrap();
        let mut encoder = SummaryEncoder::new(owner, day);
        for lines in day.lines.chunks(part_lines) {
            encoder.write(lines, &mut file)?;
        }
        file.close().unwrap();
        TableReader::open(scratch.path(), &summary::schema())?
            .read_all()?
            .collect()
    }

    fn batches_of(day: &DaySummary) -> Vec<RecordBatch> {
        round_trip(day, usize::MAX).unwrap()
    }

    fn texts<'a>(batch: &'a RecordBatch, name: &str) -> Vec<Option<&'a str>> {
        (0..batch.num_rows())
            .map(|row| batch.texts(name).get(row))
            .collect()
    }

    fn repeated_line(count: usize, labels: Labels) -> DaySummary {
        let mut summary = summarize(&[]);
        let line = SummaryLine {
            labels: Some(labels),
            usage: Some(LineUsage::Storage(StorageUsage {
                usage_months: -0.0,
                ..StorageUsage::default()
            })),
            ..SummaryLine::default()
        };
        summary.lines = vec![line; count];
        summary
    }

    #[test]
    fn usage_and_costs_come_back_from_a_file_on_rows_of_their_own() {
        let reports = [
            pod("shop", "w").labelled(r#"{"app": "web"}"#).cpu(192.0, 0.0),
            claim("shop", "data", [30.0; 3]).with("persistentvolume_labels", r#"{"disk": "ssd"}"#),
        ];
        let summary = priced(&reports, r#"{"supplementary": {"cpu_core_usage_per_hour": 0.5}}"#);
        let batch = batches_of(&summary).remove(0);

        let web = Some(r#"{"app": "web"}"#);
        let ssd = Some(r#"{"disk": "ssd"}"#);
        assert_eq!(texts(&batch, "pod_labels"), [web, web, None, None]);
        assert_eq!(texts(&batch, "volume_labels"), [None, None, None, ssd]);
        assert_eq!(texts(&batch, "all_labels"), [web, web, Some("{}"), ssd]);
        assert_eq!(
            texts(&batch, "cost_model_rate_type"),
            [None, Some("Supplementary"), None, None]
        );
        assert_eq!(texts(&batch, "cloud_service"), [None; 4]);
        let usage: Vec<_> = batch.doubles("pod_usage_cpu_core_hours").iter().collect();
        assert_eq!(usage, [Some(192.0), None, Some(0.0), None]);
        let costs: Vec<_> = batch.amounts("cost_model_cpu_cost").iter().collect();
        assert_eq!(costs, [None, Some(money("96").units()), None, None]);
    }

    #[test]
    fn a_long_day_comes_in_parts_and_no_uuid_repeats() {
        let lines = MOST_UNSHARED_ROWS + 7;
        let batches = round_trip(&repeated_line(lines, Labels::of([("app", "web")])), lines - 5).unwrap();
        assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), lines);
        let uuids: BTreeSet<_> = batches.iter().flat_map(|batch| texts(batch, "uuid")).collect();
        assert_eq!(uuids.len(), lines);
        assert!(batches_of(&summarize(&[])).is_empty());
    }

    #[test]
    fn very_long_labels_end_a_row_group_early_and_are_held_once() {
        let labels = Labels::of([("note", "x".repeat(MOST_LABEL_BYTES / 64))]);
        let batches = batches_of(&repeated_line(65, labels));
        assert_eq!(batches[0].num_rows(), 64);
        assert_eq!(batches[0].texts("all_labels").key(63), Some(0));
    }

    #[test]
    fn labels_past_the_days_limit_are_refused() {
        let labels = Labels::of([("note", "x".repeat(1 << 20))]);
        let refusal = round_trip(&repeated_line(256, labels), 256).unwrap_err();
        assert_eq!(refusal.code(), Code::LabelsTooLong);
    }

    #[test]
    fn negative_zero_is_written_as_zero() {
        let batches = batches_of(&repeated_line(1, Labels::of([("app", "web")])));
        let months = batches[0].doubles("persistentvolumeclaim_usage_gigabyte_months");
        assert_eq!(months.value(0).to_bits(), 0);
    }
}
