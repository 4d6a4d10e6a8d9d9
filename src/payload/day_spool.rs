//! Appends to one file per day, with bounded memory and no file kept open.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use crate::calendar::Day;
use crate::error::{Error, Result};

const BUFFERED_BYTES: usize = 1 << 20;

pub(super) struct DaySpool {
    stem: PathBuf,
    buffers: BTreeMap<Day, Vec<u8>>,
    buffered: usize,
}

impl DaySpool {
    pub fn new(stem: PathBuf) -> Self {
        Self { stem, buffers: BTreeMap::new(), buffered: 0 }
    }

    pub fn path(&self, day: Day) -> PathBuf {
        self.stem.with_added_extension(day.to_string())
    }

    #[inline]
    pub fn append(&mut self, day: Day, parts: &[&[u8]]) -> Result<()> {
        let buffer = self.buffers.entry(day).or_default();
        for part in parts {
            buffer.extend_from_slice(part);
            self.buffered += part.len();
        }
        if self.buffered >= BUFFERED_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        for (&day, buffer) in self.buffers.iter().filter(|(_, buffer)| !buffer.is_empty()) {
            let file = OpenOptions::new().create(true).append(true).open(self.path(day));
            file.and_then(|mut file| file.write_all(buffer)).map_err(Error::scratch)?;
        }
        // Rows mostly come day by day, so only a buffer that did most of the work is worth keeping.
        self.buffers.retain(|_, buffer| buffer.len() > BUFFERED_BYTES / 2);
        self.buffers.values_mut().for_each(Vec::clear);
        self.buffered = 0;
        Ok(())
    }
}
