//! Reads providers' exports from disk into daily lines, in memory that does not grow with the files.

mod csv;
mod parquet;
mod runs;
mod spool;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;
pub use spool::{Bill, Summary};

use self::spool::Spool;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::text::printable;
use crate::bills::formats::{Cells, DailySums, Format, Layout};

/// Sums go to the scratch disk when they take about this much.
pub const MEMORY_BYTES: usize = 192 << 20;

pub struct Export {
    /// As the user gave it.
    pub name: String,
    pub path: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct FileRead {
    pub file: String,
    pub format: Format,
    pub rows: u64,
    pub names_resources: bool,
}

/// Reads all of the files or fails, leaving one Parquet file in `folder` for each day of each bill.
pub fn read(exports: &[Export], folder: &Path, memory_bytes: usize) -> Result<(Vec<FileRead>, Vec<Bill>)> {
    let mut spool = Spool::new(folder);
    let (mut files, mut contents) = (Vec::<FileRead>::new(), BTreeMap::new());
    for export in exports {
        let mut rows = Rows {
            spool: &mut spool,
            memory_bytes,
            sums: None,
            count: 0,
        };
        let read = read_one(&export.path, &mut rows).and_then(|content| {
            let sums = rows
                .sums
                .ok_or_else(|| Error::rejected("it is empty".to_owned()))?;
            let (format, names_resources) = (sums.layout().format, sums.layout().names_resources());
            if let Some(twin) = contents.insert(content, &export.name).filter(|_| rows.count > 0) {
                let cause = format!("it has the same content as {twin}, which would be billed twice");
                return Err(Error::rejected(cause));
            }
            rows.spool.add(&sums)?;
            Ok(FileRead {
                file: export.name.clone(),
                format,
                rows: rows.count,
                names_resources,
            })
        });
        files.push(read.map_err(|error| match error {
            error if error.kind() == crate::base::error::Kind::Rejected => {
                Error::rejected(printable(&format!("{}: {error}", export.name)))
            }
            other => other,
        })?);
    }
    Ok((files, spool.finish()?))
}

/// Returns a digest of the content.
fn read_one(path: &Path, rows: &mut Rows) -> Result<Digest> {
    let file = File::open(path).map_err(unreadable)?;
    let mut start = Vec::new();
    (&file).take(4).read_to_end(&mut start).map_err(unreadable)?;
    let whole = start.as_slice().chain(&file);
    match start[..] {
        [b'P', b'A', b'R', b'1'] => {
            let content = Digest::while_copying(&mut { whole }, &mut std::io::sink()).map_err(unreadable)?;
            parquet::read(file, rows).map(|()| content)
        }
        [0x1F, 0x8B, ..] => {
            let compressed = std::io::BufReader::with_capacity(1 << 18, whole);
            csv::read(flate2::bufread::MultiGzDecoder::new(compressed), rows)
        }
        [b'P', b'K', 3, 4] | [0xD0, 0xCF, 0x11, 0xE0] => Err(Error::rejected(
            "it is a ZIP archive or a workbook; unpack it, or save it as CSV".to_owned(),
        )),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [_, 0, _, 0] | [0, _, 0, _] => Err(Error::rejected(
            "it is UTF-16; save it as CSV in UTF-8".to_owned(),
        )),
        _ => csv::read(whole, rows),
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::rejected(format!("it cannot be read: {cause}"))
}

/// Where a file's rows go once its header is known.
struct Rows<'a> {
    spool: &'a mut Spool,
    memory_bytes: usize,
    sums: Option<DailySums>,
    count: u64,
}

impl Rows<'_> {
    fn layout(&self) -> Option<&Layout> {
        self.sums.as_ref().map(DailySums::layout)
    }

    fn begin(&mut self, layout: Layout) {
        self.sums = Some(DailySums::new(layout));
    }

    /// `place` is what the file calls the row, such as line 12.
    #[inline]
    fn add(&mut self, cells: &impl Cells, place: (&str, u64)) -> Result<()> {
        let Some(sums) = &mut self.sums else { return Ok(()) };
        sums.add(cells)
            .map_err(|cause| Error::rejected(format!("{} {}: {cause}", place.0, place.1)))?;
        self.count += 1;
        if sums.held_bytes() > self.memory_bytes {
            self.spool.add(sums)?;
            sums.make_room(self.memory_bytes);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    /// The file is longer than a chunk, and has line breaks inside its cells.
    #[test]
    fn a_bill_that_exceeds_the_memory_gives_the_same_lines() {
        let folder = tempfile::tempdir().unwrap();
        let mut csv = "SubscriptionId,BillingCurrency,Date,ResourceId,Cost,MeterName\n".to_owned();
        for row in 0..3000 {
            let meter = "a long,\nname ".repeat(40);
            writeln!(
                csv,
                "s,USD,2026-06-0{},disk-{},0.01,\"{meter}\"",
                1 + row % 9,
                row % 101
            )
            .unwrap();
        }
        let path = folder.path().join("bill.csv");
        std::fs::write(&path, csv).unwrap();
        let exports = [Export {
            name: "bill.csv".to_owned(),
            path,
        }];
        let within = |memory| read(&exports, folder.path(), memory).unwrap().1.remove(0).summary;
        let roomy = within(MEMORY_BYTES);
        assert_eq!(
            (roomy.lines, roomy.totals["USD"].amortised.to_string()),
            (909, "30".to_owned())
        );
        // With the items kept, with them read again, and with more runs than are merged at once.
        for memory in [200_000, 100_000, 2_000] {
            assert_eq!(within(memory), roomy);
        }
    }
}
