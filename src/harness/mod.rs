//! Entry points for this repository's benchmarks and fuzz targets. They may change in any release.

mod cloud;

use std::path::Path;

pub use cloud::CloudDay;

use crate::base::cells;
use crate::tables::hourly::{Batch, Cell, DayFiles, DayWriter, NULL, RollUp, Texts};
use crate::tables::labels;
use crate::tables::reports::{EffectiveUsage, Pace, ReportType};
use crate::usage::payload::{Archive, Input, Limits, Manifest, Progress, UnpackOptions, unpack};
use crate::usage::reports::records::{Split, Splitter};
use crate::usage::reports::{Decoder, Header};

/// Returns the number of records.
pub fn split(mut csv: &[u8]) -> usize {
    let (mut splitter, mut records) = (Splitter::new(1 << 20), 0);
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
        let (mut rest, report) = (&csv[header.end..], header.report);
        let (mut splitter, mut decoder, mut batches) =
            (Splitter::new(1 << 20), Decoder::new(header), Vec::new());
        while let Split::Record(record) = splitter.split(rest, true) {
            rest = &rest[record.raw.len()..];
            if decoder
                .read_period(&record)
                .and_then(|_| decoder.push(&record))
                .is_ok()
                && decoder.is_full()
            {
                batches.push(decoder.take(false));
            }
        }
        batches.push(decoder.take(true));
        Some(Self { report, batches })
    }

    /// Writes the hourly and the daily file.
    pub fn convert(&self, folder: &Path) -> Result<(), String> {
        let write = || {
            let mut writer = DayWriter::create(
                &DayFiles::new(folder.join("day")),
                self.report,
                EffectiveUsage::Min,
            )?;
            self.batches.iter().try_for_each(|batch| writer.push(batch))?;
            writer.finish()
        };
        write().map_err(|error| error.to_string())
    }

    /// Groups and sums without encoding, and returns the number of groups.
    pub fn roll_up(&self) -> usize {
        let columns = self.report.columns();
        let (mut roll_up, mut texts) = (RollUp::new(self.report), Texts::default());
        let (mut series, mut group_of_series) = (vec![Vec::<Cell>::new(); columns.len()], Vec::new());
        for batch in &self.batches {
            for (index, column) in columns
                .iter()
                .enumerate()
                .filter(|(_, column)| column.pace == Pace::Series)
            {
                let mut intern = |cell| batch.text_of(cell).map_or(NULL, |text| texts.intern(text).into());
                series[index].extend(
                    batch.columns[index]
                        .iter()
                        .map(|&cell| if column.kind.is_text() { intern(cell) } else { cell }),
                );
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
    let unpacked =
        unpack(&input, scratch, &options, &Progress::default()).map_err(|error| error.to_string())?;
    Ok(unpacked.reports.iter().map(|member| member.accepted()).sum())
}

pub fn number(cell: &[u8]) -> Option<f64> {
    cells::number(cell).ok()
}

pub fn timestamp(cell: &[u8]) -> Option<i64> {
    cells::timestamp(cell).ok()
}

pub fn labels_json(cell: &str) -> Option<Vec<u8>> {
    let mut json = Vec::new();
    labels::write_json(cell, &mut json).ok().map(|()| json)
}

pub fn is_manifest(bytes: &[u8]) -> bool {
    Manifest::parse(bytes).is_ok()
}

pub fn is_announcement(bytes: &[u8]) -> bool {
    crate::ingest::announcement::Announcement::parse(bytes).is_ok()
}
