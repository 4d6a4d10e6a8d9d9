//! Sets aside the workloads of a day that do not fit in memory, in files on the scratch disk.
//!
//! All of a workload's rows go to the same file, so each file can be rolled up like a small day.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use twox_hash::XxHash3_128;

use super::batch::Batch;
use crate::tables::pages::NULL;
use crate::tables::reports::{Daily, Pace, ReportType};

const FILES: usize = 16;
/// The share that stays in memory comes after those of the files.
const KEPT: usize = FILES;
/// A file's rows are written once they take this much.
const WRITE_BYTES: usize = 128 * 1024;

pub struct Overflow {
    report: ReportType,
    /// Differs with the depth, or a file that overflows in its turn would send all it has to one new file.
    seed: u64,
    routes: Vec<Route>,
    shares: Vec<Share>,
    files: Vec<File>,
}

/// Where the rows of one series go, and its number there.
#[derive(Clone, Copy)]
struct Route {
    share: u32,
    series: u32,
}

/// The rows that are bound for one place.
struct Share {
    batch: Batch,
    series_count: u32,
    /// The number in `batch` of each period of the batch that is being split.
    periods: Vec<Option<u32>>,
}

impl Overflow {
    /// Begins after `series_count` series, which all stay in memory.
    pub fn create(folder: &Path, report: ReportType, depth: u64, series_count: usize) -> io::Result<Self> {
        let new_share = |_| Share {
            batch: Batch::new(report),
            series_count: 0,
            periods: Vec::new(),
        };
        let mut shares: Vec<Share> = (0..=KEPT).map(new_share).collect();
        shares[KEPT].series_count = series_count as u32;
        let kept = |series| Route {
            share: KEPT as u32,
            series,
        };
        Ok(Self {
            report,
            seed: depth,
            routes: (0..series_count as u32).map(kept).collect(),
            shares,
            files: (0..FILES)
                .map(|_| tempfile::tempfile_in(folder))
                .collect::<io::Result<_>>()?,
        })
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        2 * (FILES * WRITE_BYTES + size_of_val(&self.routes[..]))
    }

    /// Returns the rows of the series that stay, and sets the others aside. `stays` is asked about each new one.
    pub fn split(&mut self, batch: &Batch, stays: impl Fn(usize) -> bool) -> io::Result<Batch> {
        if batch.restarts_series {
            self.write_shares(0)?;
            self.routes.clear();
            for share in &mut self.shares {
                share.batch.restarts_series = true;
                share.series_count = 0;
            }
        }
        for series in 0..batch.new_series() {
            let share = if stays(series) {
                KEPT
            } else {
                self.file_for(batch, series)
            };
            self.routes.push(Route {
                share: share as u32,
                series: self.shares[share].add_series(self.report, batch, series),
            });
        }
        self.distribute_rows(batch);
        self.write_shares(WRITE_BYTES)?;
        Ok(std::mem::replace(
            &mut self.shares[KEPT].batch,
            Batch::new(self.report),
        ))
    }

    /// Depends only on the cells that tell one workload from another.
    fn file_for(&self, batch: &Batch, series: usize) -> usize {
        let mut hash = self.seed;
        for (cells, column) in batch.columns.iter().zip(self.report.columns()) {
            if column.daily == Daily::Key {
                let text = batch.text_of(cells[series]).unwrap_or_default();
                hash = XxHash3_128::oneshot_with_seed(hash, text) as u64;
            }
        }
        hash as usize % FILES
    }

    fn distribute_rows(&mut self, batch: &Batch) {
        let routes: Vec<Route> = (batch.series_of_row.iter())
            .map(|&series| self.routes[series as usize])
            .collect();
        for share in &mut self.shares {
            share.periods.clear();
            share.periods.resize(batch.periods(), None);
        }
        for (route, &period) in routes.iter().zip(&batch.period_of_row) {
            self.shares[route.share as usize].add_row(route.series, batch, period as usize);
        }
        for (index, _) in self.report.columns_at(Pace::Row) {
            for (route, &cell) in routes.iter().zip(&batch.columns[index]) {
                self.shares[route.share as usize].batch.columns[index].push(cell);
            }
        }
    }

    /// Writes the rows that wait for each file, if they take more than `least_bytes`.
    fn write_shares(&mut self, least_bytes: usize) -> io::Result<()> {
        for (share, file) in self.shares.iter_mut().zip(&mut self.files) {
            if share.batch.bytes() > least_bytes {
                let batch = std::mem::replace(&mut share.batch, Batch::new(self.report));
                file.write_all(&to_bytes(&batch))?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Vec<SetAside>> {
        self.write_shares(0)?;
        let mut finished = Vec::new();
        for mut file in self.files {
            file.rewind()?;
            finished.push(SetAside {
                report: self.report,
                file: BufReader::new(file),
            });
        }
        Ok(finished)
    }
}

impl Share {
    /// Copies one of a batch's new series, and returns its number here.
    fn add_series(&mut self, report: ReportType, from: &Batch, series: usize) -> u32 {
        for (index, column) in report.columns_at(Pace::Series) {
            let mut cell = from.columns[index][series];
            if column.kind.is_text() {
                cell = from.text_of(cell).map_or(NULL, |text| self.batch.add_text(text));
            }
            self.batch.columns[index].push(cell);
        }
        self.series_count += 1;
        self.series_count - 1
    }

    fn add_row(&mut self, series: u32, from: &Batch, period: usize) {
        let number = *self.periods[period].get_or_insert_with(|| {
            for index in 0..ReportType::TIMESTAMPS {
                self.batch.columns[index].push(from.columns[index][period]);
            }
            self.batch.periods() as u32 - 1
        });
        self.batch.period_of_row.push(number);
        self.batch.series_of_row.push(series);
    }
}

/// One file of batches. It has no name, and is gone when this is dropped.
pub struct SetAside {
    report: ReportType,
    file: BufReader<File>,
}

impl SetAside {
    pub fn next_batch(&mut self) -> io::Result<Option<Batch>> {
        if self.file.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut batch = Batch::new(self.report);
        batch.restarts_series = self.read_list(u8::from_le_bytes)? == [1];
        for cells in &mut batch.columns {
            *cells = self.read_list(u64::from_le_bytes)?;
        }
        batch.period_of_row = self.read_list(u32::from_le_bytes)?;
        batch.series_of_row = self.read_list(u32::from_le_bytes)?;
        batch.text = self.read_list(u8::from_le_bytes)?;
        Ok(Some(batch))
    }

    fn read_list<T, const N: usize>(&mut self, decode: impl Fn([u8; N]) -> T) -> io::Result<Vec<T>> {
        let mut length = [0; size_of::<usize>()];
        self.file.read_exact(&mut length)?;
        let mut items = vec![[0; N]; usize::from_le_bytes(length)];
        self.file.read_exact(items.as_flattened_mut())?;
        Ok(items.into_iter().map(decode).collect())
    }
}

fn to_bytes(batch: &Batch) -> Vec<u8> {
    const ROOM_FOR_LENGTHS: usize = 512;
    let mut out = Vec::with_capacity(batch.bytes() + ROOM_FOR_LENGTHS);
    write_list(&[u8::from(batch.restarts_series)], u8::to_le_bytes, &mut out);
    for cells in &batch.columns {
        write_list(cells, u64::to_le_bytes, &mut out);
    }
    write_list(&batch.period_of_row, u32::to_le_bytes, &mut out);
    write_list(&batch.series_of_row, u32::to_le_bytes, &mut out);
    write_list(&batch.text, u8::to_le_bytes, &mut out);
    out
}

fn write_list<T: Copy, const N: usize>(items: &[T], encode: impl Fn(T) -> [u8; N], out: &mut Vec<u8>) {
    out.extend_from_slice(&items.len().to_le_bytes());
    out.extend(items.iter().flat_map(|&item| encode(item)));
}
