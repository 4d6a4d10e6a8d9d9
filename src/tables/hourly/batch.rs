//! Rows on their way from a reader to a writer.

use std::ops::Range;

use crate::base::calendar::hour_of_day;
use crate::tables::pages::{Cell, NULL};
use crate::tables::reports::ReportType;

/// Rows that store what they share only once.
///
/// A column has one cell for each new period, each new series or each row, according to its pace.
/// Periods are numbered within the batch. Series are numbered across batches, so that a workload's
/// names and labels are read once a day and not once an hour.
#[derive(Debug, Default)]
pub struct Batch {
    /// Series are numbered from 0 again, starting with this batch.
    pub restarts_series: bool,
    pub columns: Vec<Vec<Cell>>,
    pub period_of_row: Vec<u32>,
    pub series_of_row: Vec<u32>,
    pub text: Vec<u8>,
}

impl Batch {
    pub fn new(report: ReportType) -> Self {
        Self {
            columns: vec![Vec::new(); report.columns().len()],
            ..Self::default()
        }
    }

    pub fn rows(&self) -> usize {
        self.series_of_row.len()
    }

    pub fn periods(&self) -> usize {
        self.columns[ReportType::INTERVAL_START].len()
    }

    /// The number of series whose cells are in this batch.
    pub fn new_series(&self) -> usize {
        // In every report, the first column after the timestamps is one of the series'.
        self.columns[ReportType::TIMESTAMPS].len()
    }

    /// Whether the batch should be handed on.
    ///
    /// That size is large enough to be worth handing to another thread, small enough for several to queue.
    pub fn is_full(&self) -> bool {
        self.rows() >= 8192 || self.text.len() >= 1 << 19
    }

    /// How much memory its content takes.
    pub fn bytes(&self) -> usize {
        let cells: usize = self.columns.iter().map(Vec::len).sum();
        cells * size_of::<Cell>() + self.rows() * 2 * size_of::<u32>() + self.text.len()
    }

    /// The rows of each series in turn.
    ///
    /// Only for a batch read from a file, where each series is new and its rows are adjacent.
    pub fn runs(&self) -> impl Iterator<Item = SeriesRun<'_>> {
        let mut end = 0;
        self.series_of_row
            .chunk_by(|series, next| series == next)
            .enumerate()
            .map(move |(series, rows)| {
                end += rows.len();
                SeriesRun {
                    batch: self,
                    series,
                    rows: end - rows.len()..end,
                }
            })
    }

    /// Stores text in the batch, and returns a cell that refers to it.
    pub fn add_text(&mut self, text: &[u8]) -> Cell {
        let start = self.text.len();
        self.text.extend_from_slice(text);
        self.text_since(start)
    }

    /// A cell for what was appended to `text` from `start` on.
    pub fn text_since(&self, start: usize) -> Cell {
        (start as u64) << 32 | (self.text.len() - start) as u64
    }

    pub fn text_of(&self, cell: Cell) -> Option<&[u8]> {
        if cell == NULL {
            return None;
        }
        let start = (cell >> 32) as usize;
        let length = cell as u32 as usize;
        Some(&self.text[start..start + length])
    }
}

/// Some rows of one series. Columns are given by position, and null reads as empty or as 0.
pub struct SeriesRun<'a> {
    batch: &'a Batch,
    series: usize,
    rows: Range<usize>,
}

impl<'a> SeriesRun<'a> {
    pub fn text(&self, column: usize) -> &'a str {
        let text = self.batch.text_of(self.batch.columns[column][self.series]);
        text.and_then(|text| str::from_utf8(text).ok())
            .unwrap_or_default()
    }

    /// A number that the series' rows share.
    pub fn size(&self, column: usize) -> f64 {
        f64::from_bits(self.batch.columns[column][self.series]).abs()
    }

    /// Each row's hour of the day, and its numbers in the columns that change with every row.
    pub fn rows<const N: usize>(&self, columns: [usize; N]) -> impl Iterator<Item = (usize, [f64; N])> + 'a {
        let Batch {
            columns: cells,
            period_of_row,
            ..
        } = self.batch;
        self.rows.clone().map(move |row| {
            let start = cells[ReportType::INTERVAL_START][period_of_row[row] as usize];
            (
                hour_of_day(start as i64),
                columns.map(|column| f64::from_bits(cells[column][row]).abs()),
            )
        })
    }
}
