//! Entry points for this repository's benchmarks and fuzz targets. They may change in any release.

mod cloud;
mod contenders;
mod encoding;

use std::path::Path;

pub use cloud::CloudDay;
pub use contenders::split_with_csv_crate;
pub use encoding::HourlyColumns;

use crate::base::memory::Meter;
use crate::base::notation::Notation;
use crate::base::{cells, json, text};
use crate::bills::{self, BillFile};
use crate::costing::pricing;
use crate::tables::hourly::{Batch, DayFiles, DayWriter, RollUp};
use crate::tables::labels;
use crate::tables::pages::{Cell, NULL, Texts};
use crate::tables::reports::{EffectiveUsage, Pace, ReportType};
use crate::usage::payload::{Archive, Input, Limits, Manifest, Progress, UnpackOptions, unpack};
use crate::usage::reports::records::{Split, Splitter};
use crate::usage::reports::{Decoder, Header};

/// Cuts CSV into cells, and returns the number of records.
pub fn split(mut csv: &[u8]) -> usize {
    let mut splitter = Splitter::new(1 << 20);
    let mut records = 0;
    loop {
        csv = match splitter.split(csv, true) {
            Split::Record(record) => &csv[std::hint::black_box(record).raw.len()..],
            Split::BadQuoting(line) => &csv[line.len()..],
            Split::Incomplete | Split::TooLong => return records,
        };
        records += 1;
    }
}

/// The rows of one report, in memory.
pub struct Parsed {
    report: ReportType,
    batches: Vec<Batch>,
}

impl Parsed {
    pub fn of(csv: &[u8]) -> Option<Self> {
        let header = Header::detect(csv).ok()??;
        let rows = header.dialect.with_line_feeds(&csv[header.end..]);
        let mut rest = &rows[..];
        let report = header.report;
        let mut splitter = Splitter::new(1 << 20).with_separator(header.dialect.separator);
        let mut decoder = Decoder::new(header);
        let mut batches = Vec::new();
        while let Split::Record(record) = splitter.split(rest, true) {
            rest = &rest[record.raw.len()..];
            let is_accepted = decoder.read_period(&record).is_ok() && decoder.push(&record).is_ok();
            if is_accepted && decoder.is_full() {
                batches.push(decoder.take_batch());
            }
        }
        batches.push(decoder.take_last_batch());
        Some(Self { report, batches })
    }

    /// Writes the hourly and the daily file.
    pub fn convert(&self, folder: &Path) -> Result<(), String> {
        let meter = Meter::unlimited();
        let write = || {
            let mut writer = DayWriter::create(
                &DayFiles::new(folder.join("day")),
                self.report,
                EffectiveUsage::Min,
                &meter,
            )?;
            for batch in &self.batches {
                writer.push(batch)?;
            }
            writer.finish()
        };
        write().map_err(|error| error.to_string())
    }

    /// Groups and sums without encoding, and returns the number of groups.
    pub fn roll_up(&self) -> usize {
        let columns = self.report.columns();
        let mut roll_up = RollUp::new(self.report);
        let mut texts = Texts::default();
        let mut series = vec![Vec::<Cell>::new(); columns.len()];
        let mut group_of_series = Vec::new();
        for batch in &self.batches {
            for (index, column) in self.report.columns_at(Pace::Series) {
                for mut cell in batch.columns[index].iter().copied() {
                    if column.kind.is_text() {
                        cell = batch.text_of(cell).map_or(NULL, |text| texts.intern(text).into());
                    }
                    series[index].push(cell);
                }
            }
            let new = group_of_series.len()..series[ReportType::TIMESTAMPS].len();
            group_of_series.extend(new.map(|number| roll_up.group(|column| series[column][number])));
            let groups: Vec<u32> = batch
                .series_of_row
                .iter()
                .map(|&number| group_of_series[number as usize])
                .collect();
            for (index, column) in columns.iter().enumerate() {
                let cells = match column.pace {
                    Pace::Period => batch
                        .period_of_row
                        .iter()
                        .map(|&period| batch.columns[index][period as usize])
                        .collect(),
                    Pace::Series => batch
                        .series_of_row
                        .iter()
                        .map(|&number| series[index][number as usize])
                        .collect(),
                    Pace::Row => batch.columns[index].clone(),
                };
                roll_up.add(index, &cells, &groups, &texts);
            }
        }
        roll_up.order(&texts).len()
    }
}

/// Reads a tar.gz, or a folder, into `scratch`. Returns the rows accepted, or the reason for refusing it.
pub fn unpack_payload(payload: &Path, scratch: &Path) -> Result<u64, String> {
    let input = if payload.is_dir() {
        Input::Folder(payload.to_owned())
    } else {
        Input::Archive(payload.to_owned())
    };
    let options = UnpackOptions {
        limits: Limits::DEFAULT,
        rule: EffectiveUsage::Min,
        archive: Archive::None,
    };
    let unpacked = unpack(
        &input,
        scratch,
        &options,
        &Progress::default(),
        &Meter::unlimited(),
    )
    .map_err(|error| error.to_string())?;
    Ok(unpacked.reports.iter().map(|member| member.accepted()).sum())
}

/// Reads a bill's file of any kind into `scratch`. Returns its rows, or the reason for refusing it.
pub fn read_bill(path: &Path, scratch: &Path) -> Result<u64, String> {
    let file = BillFile {
        name: "bill".to_owned(),
        path: path.to_owned(),
        date_order: None,
    };
    let (files, _) =
        bills::read_files(&[file], scratch, bills::MEMORY_BYTES).map_err(|error| error.to_string())?;
    Ok(files.iter().map(|file| file.rows).sum())
}

/// Reads a cost model's file. Returns whether it is the same model after being stored, or `None` if it is
/// refused.
pub fn cost_model_survives_storing(bytes: &[u8]) -> Option<bool> {
    let model = pricing::parse(bytes).ok()?;
    Some(json::parse(&json::to_bytes(&model)) == Ok(model))
}

/// Whether a file is TOML, as the configuration and the sources file must be.
pub fn is_toml(bytes: &[u8]) -> bool {
    text::decode(bytes).is_ok_and(|text| text::parse_toml::<toml::Table>(&text).is_ok())
}

/// A number in any notation, if it has just one reading.
pub fn number_in_any_notation(cell: &[u8]) -> Option<f64> {
    Notation::default().number(cell, cells::number).ok()
}

/// A time in any notation, if it has just one reading.
pub fn time_in_any_notation(cell: &[u8]) -> Option<i64> {
    Notation::default().time(cell).ok()
}

pub fn number(cell: &[u8]) -> Option<f64> {
    cells::number(cell).ok()
}

pub fn timestamp(cell: &[u8]) -> Option<i64> {
    cells::timestamp(cell).ok()
}

pub fn labels_json(cell: &str) -> Option<Vec<u8>> {
    let mut json = Vec::new();
    labels::write_json(cell, &mut json).ok()?;
    Some(json)
}

pub fn is_manifest(bytes: &[u8]) -> bool {
    Manifest::parse(bytes).is_ok()
}

pub fn is_announcement(bytes: &[u8]) -> bool {
    crate::ingest::announcement::Announcement::parse(bytes).is_ok()
}
