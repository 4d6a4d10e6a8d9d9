//! CSV exports. One thread reads and inflates while another parses.

use std::io::{self, Read};
use std::sync::mpsc::{SyncSender, sync_channel};

use twox_hash::XxHash3_128;

use super::{Rows, unreadable};
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::bills::formats::Layout;
use crate::usage::reports::records::{Record, Split, Splitter};

const CHUNK_BYTES: usize = 1 << 19;
const LONGEST_RECORD: usize = 1 << 20;
/// How far down the header is looked for, since people put titles above it.
const HEADER_LINES: u64 = 20;

pub(super) fn read(input: impl Read + Send, rows: &mut Rows) -> Result<Digest> {
    std::thread::scope(|scope| {
        let (sender, chunks) = sync_channel(4);
        let reader = scope.spawn(move || send_chunks(input, &sender));
        let mut parser = Parser {
            rows,
            splitter: Splitter::new(LONGEST_RECORD),
            line: 1,
            widest: Vec::new(),
        };
        let mut pending = Vec::new();
        for chunk in chunks {
            let chunk: Vec<u8> = chunk.map_err(unreadable)?;
            let mut rest = &chunk[..];
            // Only the record that spans two chunks is copied.
            if let Some(end) = memchr::memchr(b'\n', rest).filter(|_| !pending.is_empty()) {
                pending.extend_from_slice(&rest[..=end]);
                rest = &rest[end + 1..];
                pending.drain(..parser.parse(&pending, false)?);
            }
            if pending.is_empty() {
                pending.extend_from_slice(&rest[parser.parse(rest, false)?..]);
            } else {
                pending.extend_from_slice(rest);
                pending.drain(..parser.parse(&pending, false)?);
            }
        }
        parser.parse(&pending, true)?;
        if parser.rows.layout().is_none() && !parser.widest.is_empty() {
            return Err(unknown(&parser.widest));
        }
        reader
            .join()
            .map_err(|_| Error::crashed("the thread that reads the file crashed".to_owned()))
    })
}

/// Stops early if nobody takes the chunks any more.
fn send_chunks(mut input: impl Read, chunks: &SyncSender<io::Result<Vec<u8>>>) -> Digest {
    let mut hasher = XxHash3_128::new();
    for is_first in std::iter::once(true).chain(std::iter::repeat(false)) {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = input.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
        if is_first && chunk.starts_with(b"\xEF\xBB\xBF") {
            chunk.drain(..3);
        }
        hasher.write(&chunk);
        let is_last = !matches!(read, Ok(CHUNK_BYTES));
        if chunks.send(read.map(|_| chunk)).is_err() || is_last {
            break;
        }
    }
    Digest(hasher.finish_128())
}

struct Parser<'a, 'r> {
    rows: &'a mut Rows<'r>,
    splitter: Splitter,
    line: u64,
    /// The likeliest header among the lines that were not one.
    widest: Vec<String>,
}

impl Parser<'_, '_> {
    /// Returns how many bytes it used.
    fn parse(&mut self, input: &[u8], is_last: bool) -> Result<usize> {
        let mut rest = input;
        loop {
            let line = self.line;
            let wrong = |cause: &str| Err(Error::rejected(format!("line {line}: {cause}")));
            let width = self.rows.layout().map(Layout::width);
            if width.is_none() {
                check_punctuation(rest)?;
            }
            let record = match self.splitter.split(rest, is_last) {
                Split::Record(record) => record,
                Split::Incomplete => return Ok(input.len() - rest.len()),
                Split::BadQuoting(_) => return wrong("its quotes do not pair up"),
                Split::TooLong => return wrong("it is longer than 1 MiB"),
            };
            match width {
                _ if record.is_blank() => {}
                Some(width) if record.cell_count() == width => self.rows.add(&record, ("line", line))?,
                Some(width) => {
                    return wrong(&format!(
                        "it has {} cells where the header has {width}",
                        record.cell_count()
                    ));
                }
                None => try_header(&record, line, self.rows, &mut self.widest)?,
            }
            self.line += record.line_count();
            rest = &rest[record.raw.len()..];
        }
    }
}

fn try_header(record: &Record, line: u64, rows: &mut Rows, widest: &mut Vec<String>) -> Result<()> {
    let names: Vec<String> = record
        .cells()
        .map(|cell| String::from_utf8_lossy(cell).into_owned())
        .collect();
    match Layout::detect(&names).map_err(Error::rejected)? {
        Some(layout) => rows.begin(layout),
        None if line >= HEADER_LINES && !widest.is_empty() => return Err(unknown(widest)),
        None if names.len() > widest.len() => *widest = names,
        None => {}
    }
    Ok(())
}

fn unknown(names: &[String]) -> Error {
    Error::rejected(Layout::unknown(names))
}

/// A spreadsheet that changes the separator changes the numbers and dates too, in ways that cannot be told
/// from the file.
fn check_punctuation(input: &[u8]) -> Result<()> {
    let line = input
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default()
        .trim_ascii();
    let count = |wanted: u8| line.iter().filter(|&&byte| byte == wanted).count();
    let others = [(b';', "semicolons"), (b'\t', "tabs"), (b'|', "vertical bars")];
    let cause = match others
        .into_iter()
        .find(|&(other, _)| count(other) > count(b',').max(2))
    {
        _ if line.contains(&b'\r') => "its lines end in a carriage return alone".to_owned(),
        Some((_, name)) => format!("its cells are separated by {name}, not commas"),
        None => return Ok(()),
    };
    Err(Error::rejected(format!(
        "{cause}; import the file as the provider wrote it"
    )))
}
