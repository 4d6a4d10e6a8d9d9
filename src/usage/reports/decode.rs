//! Turns the records of one file into batches.

use std::ops::Range;

use foldhash::HashMap;
use twox_hash::XxHash3_128;

use super::records::{Record, SEPARATOR};
use super::{Header, gpu};
use crate::base::cells;
use crate::base::notation::Notation;
use crate::base::text::quoted;
use crate::tables::hourly::Batch;
use crate::tables::labels;
use crate::tables::pages::{Cell, NULL};
use crate::tables::reports::{CellType, Pace, ReportType};

/// Past this the known series are forgotten, which costs time and changes no result. Their table
/// then has 26 MB, and is just short of doubling.
const MOST_SERIES: usize = 900_000;

/// The years 2000 to 2099, in milliseconds. Outside them lie the times of clocks and fields that were never set.
///
/// They are fixed, so that every replay gives the same answer. A manifest's date is no guide: Koku's samples
/// are dated a century after their rows.
const PLAUSIBLE_STARTS: Range<i64> = 946_684_800_000..4_102_444_800_000;

/// A column that changes with every row.
#[derive(Clone, Copy)]
struct Measure {
    column: usize,
    /// Its place in a record, if the file has it.
    cell: Option<usize>,
}

pub struct Decoder {
    header: Header,
    /// Runs of adjacent cells, so that a row is recognised with few comparisons.
    period_spans: Vec<Range<usize>>,
    series_spans: Vec<Range<usize>>,
    measures: Vec<Measure>,
    key: Vec<u8>,
    period_key: Vec<u8>,
    period: [Cell; ReportType::TIMESTAMPS],
    period_is_in_batch: bool,
    /// By a 128-bit hash of their cells. Comparing the cells themselves would miss the
    /// processor's cache on every row.
    known_series: HashMap<[u64; 2], u32>,
    row: Vec<Cell>,
    batch: Batch,
}

impl Decoder {
    pub fn new(header: Header) -> Self {
        let report = header.report;
        let mut measures = Vec::new();
        for (index, column) in report.columns_at(Pace::Row) {
            if column.is_sent() {
                measures.push(Measure {
                    column: index,
                    cell: header.cell_of_column[index],
                });
            }
        }
        Self {
            period_spans: spans_at(&header, Pace::Period),
            series_spans: spans_at(&header, Pace::Series),
            measures,
            key: Vec::new(),
            period_key: Vec::new(),
            period: [NULL; ReportType::TIMESTAMPS],
            period_is_in_batch: false,
            known_series: HashMap::default(),
            row: vec![NULL; report.columns().len()],
            batch: Batch {
                restarts_series: true,
                ..Batch::new(report)
            },
            header,
        }
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Checks a record's shape and timestamps, and returns its `interval_start`.
    #[inline]
    pub fn read_period(&mut self, record: &Record) -> Result<i64, String> {
        if record.cell_count() != self.header.cell_count {
            return Err(format!(
                "has {} cells where the header has {}",
                record.cell_count(),
                self.header.cell_count
            ));
        }
        write_key(record, &self.period_spans, &mut self.key);
        if self.key != self.period_key {
            let mut period = self.period;
            for (column, value) in period.iter_mut().enumerate() {
                let cell = self.cell(record, column).unwrap_or_default();
                let time = match column {
                    ReportType::INTERVAL_START => interval_start(cell, self.header.notation),
                    _ => self.header.notation.time(cell),
                };
                *value = time.map_err(|cause| self.describe_fault(column, cell, cause))? as Cell;
            }
            self.period = period;
            self.period_key.clone_from(&self.key);
            self.period_is_in_batch = false;
        }
        Ok(self.period[ReportType::INTERVAL_START] as i64)
    }

    /// The `interval_start` of a record that is rejected, if it has a usable one.
    pub fn salvage_start(&self, record: &Record) -> Option<i64> {
        let cell = self.header.cell_of_column[ReportType::INTERVAL_START]?;
        if cell >= record.cell_count() {
            return None;
        }
        interval_start(record.cell(cell), self.header.notation).ok()
    }

    /// Adds the record that `read_period` accepted last. On an error nothing is added.
    #[inline]
    pub fn push(&mut self, record: &Record) -> Result<(), String> {
        let notation = self.header.notation;
        for &Measure { column, cell } in &self.measures {
            if let Some(cell) = cell.map(|cell| record.cell(cell)) {
                self.row[column] = match notation.number(cell, cells::number) {
                    Ok(value) => value.to_bits(),
                    Err(cause) => self.read_again(column, cell, cause)?,
                };
            }
        }
        write_key(record, &self.series_spans, &mut self.key);
        let hash = XxHash3_128::oneshot(&self.key);
        let hash = [hash as u64, (hash >> 64) as u64];
        let series = match self.known_series.get(&hash) {
            Some(&series) => series,
            None => self.add_series(record, hash)?,
        };
        if !self.period_is_in_batch {
            for (column, value) in self.batch.columns.iter_mut().zip(self.period) {
                column.push(value);
            }
            self.period_is_in_batch = true;
        }
        for &Measure { column, .. } in &self.measures {
            self.batch.columns[column].push(self.row[column]);
        }
        self.batch.period_of_row.push(self.batch.periods() as u32 - 1);
        self.batch.series_of_row.push(series);
        Ok(())
    }

    /// Parses the cells of a series that is new, and returns its number.
    fn add_series(&mut self, record: &Record, hash: [u64; 2]) -> Result<u32, String> {
        let report = self.header.report;
        for (index, column) in report.columns_at(Pace::Series) {
            // No name in Kubernetes starts or ends with a space.
            let cell = self.cell(record, index).map(without_padding);
            self.row[index] = match cell {
                Some(cell) => parse(column.kind, cell, self.header.notation, &mut self.batch)
                    .or_else(|cause| self.read_again(index, cell, cause))?,
                None => NULL,
            };
        }
        if report == ReportType::GpuUsage {
            self.respell_utilization(record);
            gpu::complete(&mut self.row, &mut self.batch);
        }
        for (index, _) in report.columns_at(Pace::Series) {
            self.batch.columns[index].push(self.row[index]);
        }
        let series = self.known_series.len() as u32;
        self.known_series.insert(hash, series);
        Ok(series)
    }

    /// Gives a GPU's utilisation, a number that its table keeps as text, a decimal point.
    fn respell_utilization(&mut self, record: &Record) {
        let column = ReportType::GpuUsage.position("gpu_pod_utilization");
        if !self.header.notation.has_decimal_points()
            && let Some(cell) = self.cell(record, column)
            && let Ok(plain) = self.header.notation.number(cell, |plain| Ok(plain.to_vec()))
            && plain.is_ascii()
        {
            self.row[column] = self.batch.add_text(plain.trim_ascii());
        }
    }

    pub fn is_full(&self) -> bool {
        self.batch.is_full()
    }

    /// Hands over the rows so far.
    pub fn take_batch(&mut self) -> Batch {
        if self.known_series.len() > MOST_SERIES {
            return self.take_last_batch();
        }
        self.period_is_in_batch = false;
        std::mem::replace(&mut self.batch, Batch::new(self.header.report))
    }

    /// Hands over the rows so far, and forgets their series, as at the end of a day.
    pub fn take_last_batch(&mut self) -> Batch {
        self.known_series.clear();
        let batch = self.take_batch();
        self.batch.restarts_series = true;
        batch
    }

    fn cell<'a>(&self, record: &Record<'a>, column: usize) -> Option<&'a [u8]> {
        self.header.cell_of_column[column].map(|cell| record.cell(cell))
    }

    /// Accepts a refused cell if it holds byte-seconds, whose limit is higher, and else describes its fault.
    #[cold]
    fn read_again(&self, column: usize, cell: &[u8], cause: &str) -> Result<Cell, String> {
        if !self.header.report.columns()[column]
            .name
            .ends_with("_byte_seconds")
        {
            return Err(self.describe_fault(column, cell, cause));
        }
        self.header
            .notation
            .number(cell, cells::byte_seconds)
            .map(f64::to_bits)
            .map_err(|cause| self.describe_fault(column, cell, cause))
    }

    #[cold]
    fn describe_fault(&self, column: usize, cell: &[u8], cause: &str) -> String {
        format!(
            "{} {} {cause}",
            self.header.report.columns()[column].name,
            quoted(cell)
        )
    }
}

/// Parses the time that decides a row's day and price.
fn interval_start(cell: &[u8], notation: Notation) -> Result<i64, &'static str> {
    let start = notation.time(cell)?;
    if !PLAUSIBLE_STARTS.contains(&start) {
        return Err("is not in the years 2000 to 2099");
    }
    Ok(start)
}

/// The runs of adjacent cells that hold the columns of one pace.
fn spans_at(header: &Header, pace: Pace) -> Vec<Range<usize>> {
    let columns = header.report.columns_at(pace);
    let mut cells: Vec<usize> = columns
        .filter_map(|(index, _)| header.cell_of_column[index])
        .collect();
    cells.sort_unstable();
    let runs = cells.chunk_by(|cell, next| cell + 1 == *next);
    runs.map(|run| run[0]..run[0] + run.len()).collect()
}

/// Joins the cells of `spans` in `key`, so that equal keys mean equal cells.
#[inline]
fn write_key(record: &Record, spans: &[Range<usize>], key: &mut Vec<u8>) {
    key.clear();
    for span in spans {
        key.extend_from_slice(record.span(span.start, span.end));
        key.push(if record.has_quotes { SEPARATOR } else { b'\n' });
    }
}

fn parse(kind: CellType, cell: &[u8], notation: Notation, batch: &mut Batch) -> Result<Cell, &'static str> {
    let text = || str::from_utf8(cell).map_err(|_| "is not UTF-8; save the file as UTF-8");
    match kind {
        CellType::Timestamp => notation.time(cell).map(|millis| millis as Cell),
        CellType::Number => notation.number(cell, cells::number).map(f64::to_bits),
        CellType::Text => Ok(batch.add_text(text()?.as_bytes())),
        CellType::Labels => {
            let start = batch.text.len();
            labels::write_json(text()?, &mut batch.text)?;
            Ok(batch.text_since(start))
        }
    }
}

/// Only spaces and tabs pad a cell. A line break is in it because it was quoted, and so is part of the text.
fn without_padding(mut cell: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = cell {
        cell = rest;
    }
    cell
}
