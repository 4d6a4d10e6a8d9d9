//! A summary as record batches of the lake's table.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::columns::arrays_of;
use super::day::DaySummary;
use super::rows::{Owner, SummaryRow, rows_of};
use crate::tables;

const BATCH_ROWS: usize = 8 * 1024;
/// Ends a batch of very long labels early, because an Arrow array holds at most 2 GiB of text.
const BATCH_LABEL_BYTES: usize = 64 << 20;

/// The summary's rows in order. Each batch is made when it is asked for, so memory does not grow.
pub fn record_batches(owner: &Owner, summary: &DaySummary) -> impl Iterator<Item = RecordBatch> {
    let schema = tables::summary::schema();
    let mut remaining = rows_of(summary);
    std::iter::from_fn(move || {
        let rows = take_batch(&mut remaining);
        if rows.is_empty() {
            return None;
        }
        Some(record_batch(&schema, owner, summary, &rows))
    })
}

fn take_batch<'a>(remaining: &mut impl Iterator<Item = SummaryRow<'a>>) -> Vec<SummaryRow<'a>> {
    let mut rows = Vec::new();
    let mut label_bytes = 0;
    for row in remaining {
        label_bytes += row.line.labels.as_ref().map_or(0, |labels| labels.json().len());
        rows.push(row);
        if rows.len() == BATCH_ROWS || label_bytes >= BATCH_LABEL_BYTES {
            break;
        }
    }
    rows
}

fn record_batch(schema: &SchemaRef, owner: &Owner, summary: &DaySummary, rows: &[SummaryRow]) -> RecordBatch {
    let arrays = arrays_of(owner, summary, rows);
    debug_assert_eq!(arrays.len(), schema.fields().len());
    let in_order = schema
        .fields()
        .iter()
        .map(|field| arrays[field.name().as_str()].clone())
        .collect();
    RecordBatch::try_new(schema.clone(), in_order).expect("each array has its column's type")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::costing::fixtures::{claim, money, pod, priced, summarize};
    use crate::costing::summary::labels::Labels;
    use crate::costing::summary::line::{LineUsage, StorageUsage, SummaryLine};
    use crate::tables::arrays::Columns;
    use crate::tables::{TableReader, TableWriter};

    fn batches_of(summary: &DaySummary) -> Vec<RecordBatch> {
        let owner = Owner {
            source_uuid: "source".to_owned(),
            cluster_id: "cluster".to_owned(),
            cluster_alias: "alias".to_owned(),
        };
        record_batches(&owner, summary).collect()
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
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("summary");
        let schema = tables::summary::schema();
        let mut writer = TableWriter::create(&path, schema.clone(), Vec::new()).unwrap();
        writer.write(&batches_of(&summary)[0]).unwrap();
        writer.close().unwrap();
        let reader = TableReader::open(&path, &schema).unwrap();
        let batch = reader.read_all().unwrap().next().unwrap().unwrap();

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
    fn a_long_day_comes_in_batches_and_no_uuid_repeats() {
        let batches = batches_of(&repeated_line(BATCH_ROWS + 5, Labels::of([("app", "web")])));
        let sizes: Vec<usize> = batches.iter().map(RecordBatch::num_rows).collect();
        assert_eq!(sizes, [BATCH_ROWS, 5]);
        let uuids: BTreeSet<_> = batches.iter().flat_map(|batch| texts(batch, "uuid")).collect();
        assert_eq!(uuids.len(), BATCH_ROWS + 5);
        assert!(batches_of(&summarize(&[])).is_empty());
    }

    #[test]
    fn very_long_labels_end_a_batch_early_and_are_held_once() {
        let labels = Labels::of([("note", "x".repeat(BATCH_LABEL_BYTES / 64))]);
        let batches = batches_of(&repeated_line(65, labels));
        assert_eq!(batches[0].num_rows(), 64);
        assert_eq!(batches[0].texts("all_labels").key(63), Some(0));
    }

    #[test]
    fn negative_zero_is_written_as_zero() {
        let batches = batches_of(&repeated_line(1, Labels::of([("app", "web")])));
        let months = batches[0].doubles("persistentvolumeclaim_usage_gigabyte_months");
        assert_eq!(months.value(0).to_bits(), 0);
    }
}
