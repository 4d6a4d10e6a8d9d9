//! Sorted runs of one day's packed lines on the scratch disk, and their merging.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use snap::read::FrameDecoder;
use snap::write::FrameEncoder;

use crate::base::error::{Error, Result};
use crate::base::money::Money;
use crate::bills::formats::PackedLine;
use crate::bills::{Amounts, LineTotals};

/// How many runs are open at once.
const FAN_IN: usize = 32;
/// A line starts with its amounts, its disk's size and its item's length.
const HEAD_BYTES: usize = 16 * Amounts::COUNT + 4 + 4;

pub(super) struct Run {
    pub path: PathBuf,
    lines: usize,
}

pub(super) struct RunWriter {
    run: Run,
    output: FrameEncoder<File>,
}

impl RunWriter {
    pub fn create(path: PathBuf) -> Result<Self> {
        let output = FrameEncoder::new(File::create(&path).map_err(Error::scratch)?);
        Ok(Self {
            run: Run { path, lines: 0 },
            output,
        })
    }

    /// Lines must come in the order of their items.
    pub fn push(&mut self, (item, charge): PackedLine) -> Result<()> {
        let mut head = [0; HEAD_BYTES];
        let (amounts, numbers) = head.as_chunks_mut();
        amounts.copy_from_slice(
            &charge
                .amounts
                .to_array()
                .map(|amount| amount.units().to_le_bytes()),
        );
        numbers.copy_from_slice(
            [charge.disk_gib, item.len() as u32]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        self.run.lines += 1;
        self.output
            .write_all(&head)
            .and_then(|()| self.output.write_all(item))
            .map_err(Error::scratch)
    }

    pub fn finish(mut self) -> Result<Run> {
        self.output.flush().map_err(Error::scratch)?;
        Ok(self.run)
    }
}

struct RunReader {
    input: FrameDecoder<File>,
    unread: usize,
    /// Of the line that was read last.
    charge: LineTotals,
}

impl RunReader {
    /// Returns false after the last line.
    fn next(&mut self, item: &mut Vec<u8>) -> io::Result<bool> {
        let Some(unread) = self.unread.checked_sub(1) else {
            return Ok(false);
        };
        self.unread = unread;
        let mut head = [0; HEAD_BYTES];
        self.input.read_exact(&mut head)?;
        let (amounts, numbers) = head.as_chunks();
        let amounts = std::array::from_fn(|index| Money::from_units(i128::from_le_bytes(amounts[index])));
        let [disk_gib, length] = [0, 1].map(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
        self.charge = LineTotals {
            amounts: Amounts::from_array(amounts),
            disk_gib,
        };
        item.resize(length as usize, 0);
        self.input.read_exact(item).map(|()| true)
    }
}

/// Gives each item once, in order, with the sum of its charges, and deletes the runs.
pub(super) fn merge(mut runs: Vec<Run>, each: impl FnMut(PackedLine) -> Result<()>) -> Result<()> {
    while runs.len() > FAN_IN {
        let mut merged = RunWriter::create(runs[0].path.with_added_extension("merged"))?;
        merge_at_once(&runs[..FAN_IN], |line| merged.push(line))?;
        runs.drain(..FAN_IN);
        runs.push(merged.finish()?);
    }
    merge_at_once(&runs, each)
}

fn merge_at_once(runs: &[Run], mut each: impl FnMut(PackedLine) -> Result<()>) -> Result<()> {
    let (mut readers, mut heads) = (Vec::new(), BinaryHeap::new());
    for (index, run) in runs.iter().enumerate() {
        let input = FrameDecoder::new(File::open(&run.path).map_err(Error::scratch)?);
        let (mut reader, mut item) = (
            RunReader {
                input,
                unread: run.lines,
                charge: LineTotals::default(),
            },
            Vec::new(),
        );
        if reader.next(&mut item).map_err(Error::scratch)? {
            heads.push(Reverse((item, index)));
        }
        readers.push(reader);
    }
    let mut sum = LineTotals::default();
    while let Some(Reverse((mut item, index))) = heads.pop() {
        sum += readers[index].charge;
        if heads.peek().is_none_or(|Reverse((next, _))| *next != item) {
            each((&item, &std::mem::take(&mut sum)))?;
        }
        if readers[index].next(&mut item).map_err(Error::scratch)? {
            heads.push(Reverse((item, index)));
        }
    }
    runs.iter()
        .try_for_each(|run| std::fs::remove_file(&run.path))
        .map_err(Error::scratch)
}
