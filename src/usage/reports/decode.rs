//! Turns the records of one file into batches.

use std::ops::Range;

use foldhash::HashMap;
use twox_hash::XxHash3_128;

use super::records::{Record, SEPARATOR};
use super::{Header, gpu};
use crate::base::cells;
use crate::base::text::quoted;
use crate::tables::hourly::{Batch, Cell, NULL};
use crate::tables::labels;
use crate::tables::reports::{Kind, Pace, ReportType};

/// Past this the known series are forgotten, which costs time and changes no result.
const MOST_SERIES: usize = 200_000;

pub struct Decoder {
    header: Header,
    /// Runs of adjacent cells, so that a row is recognised with few comparisons.
    period_spans: Vec<Range<usize>>,
    series_spans: Vec<Range<usize>>,
    /// Each column that changes with every row, and its cell.
    measures: Vec<(usize, Option<usize>)>,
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
        let cells_at = |pace| {
            let columns = report
                .columns()
                .iter()
                .zip(header.cell_of_column.iter().copied())
                .enumerate();
            columns
                .filter(move |(_, (column, _))| column.pace == pace)
                .map(|(index, (_, cell))| (index, cell))
        };
        let spans = |pace| {
            let mut cells: Vec<usize> = cells_at(pace).filter_map(|(_, cell)| cell).collect();
            cells.sort_unstable();
            cells
                .chunk_by(|cell, next| cell + 1 == *next)
                .map(|run| run[0]..run[0] + run.len())
                .collect()
        };
        Self {
            period_spans: spans(Pace::Period),
            series_spans: spans(Pace::Series),
            measures: cells_at(Pace::Row)
                .filter(|&(index, _)| report.columns()[index].is_sent())
                .collect(),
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
                *value = cells::timestamp(cell).map_err(|cause| self.blame(column, cell, cause))? as Cell;
            }
            self.period = period;
            self.period_key.clone_from(&self.key);
            self.period_is_in_batch = false;
        }
        Ok(self.period[ReportType::INTERVAL_START] as i64)
    }

    /// The `interval_start` of a record that is rejected, if it has a readable one.
    pub fn salvage_start(&self, record: &Record) -> Option<i64> {
        let cell = self.header.cell_of_column[ReportType::INTERVAL_START]?;
        (cell < record.cell_count()).then(|| cells::timestamp(record.cell(cell)).ok())?
    }

    /// Adds the record that `read_period` accepted last. On an error nothing is added.
    #[inline]
    pub fn push(&mut self, record: &Record) -> Result<(), String> {
        for &(column, cell) in &self.measures {
            if let Some(cell) = cell.map(|cell| record.cell(cell)) {
                self.row[column] = cells::number(cell)
                    .map_err(|cause| self.blame(column, cell, cause))?
                    .to_bits();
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
        for &(column, _) in &self.measures {
            self.batch.columns[column].push(self.row[column]);
        }
        self.batch.period_of_row.push(self.batch.periods() as u32 - 1);
        self.batch.series_of_row.push(series);
        Ok(())
    }

    fn add_series(&mut self, record: &Record, hash: [u64; 2]) -> Result<u32, String> {
        let report = self.header.report;
        let columns = || {
            report
                .columns()
                .iter()
                .enumerate()
                .filter(|(_, column)| column.pace == Pace::Series)
        };
        for (index, column) in columns() {
            let cell = self.cell(record, index);
            self.row[index] = match if self.header.is_padded {
                cell.map(<[u8]>::trim_ascii)
            } else {
                cell
            } {
                Some(cell) => parse(column.kind, cell, &mut self.batch)
                    .map_err(|cause| self.blame(index, cell, cause))?,
                None => NULL,
            };
        }
        if report == ReportType::GpuUsage {
            gpu::complete(&mut self.row, &mut self.batch);
        }
        for (index, _) in columns() {
            self.batch.columns[index].push(self.row[index]);
        }
        let series = self.known_series.len() as u32;
        self.known_series.insert(hash, series);
        Ok(series)
    }

    pub fn is_full(&self) -> bool {
        self.batch.is_full()
    }

    /// Hands over the rows so far. After `ends_day` the next batch knows nothing of earlier ones.
    pub fn take(&mut self, ends_day: bool) -> Batch {
        let mut next = Batch::new(self.header.report);
        if ends_day || self.known_series.len() > MOST_SERIES {
            self.known_series.clear();
            next.restarts_series = true;
        }
        self.period_is_in_batch = false;
        std::mem::replace(&mut self.batch, next)
    }

    fn cell<'a>(&self, record: &Record<'a>, column: usize) -> Option<&'a [u8]> {
        self.header.cell_of_column[column].map(|cell| record.cell(cell))
    }

    #[cold]
    fn blame(&self, column: usize, cell: &[u8], cause: &str) -> String {
        format!(
            "{} {} {cause}",
            self.header.report.columns()[column].name,
            quoted(cell)
        )
    }
}

/// Equal keys mean equal cells.
#[inline]
fn write_key(record: &Record, spans: &[Range<usize>], key: &mut Vec<u8>) {
    key.clear();
    for span in spans {
        key.extend_from_slice(record.span(span.start, span.end));
        key.push(if record.has_quotes { SEPARATOR } else { b'\n' });
    }
}

fn parse(kind: Kind, cell: &[u8], batch: &mut Batch) -> Result<Cell, &'static str> {
    let text = || str::from_utf8(cell).map_err(|_| "is not UTF-8; save the file as UTF-8");
    match kind {
        Kind::Timestamp => cells::timestamp(cell).map(|millis| millis as Cell),
        Kind::Number => cells::number(cell).map(f64::to_bits),
        Kind::Text => Ok(batch.add_text(text()?.as_bytes())),
        Kind::Labels => {
            let start = batch.text.len();
            labels::write_json(text()?, &mut batch.text)?;
            Ok(batch.text_since(start))
        }
    }
}
