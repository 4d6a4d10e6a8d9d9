//! Appends to one file per day, with bounded memory and no file kept open.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use super::writeback::Writeback;
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};

const BUFFERED_BYTES: usize = 1 << 20;

pub(super) struct DaySpool {
    stem: PathBuf,
    buffers: BTreeMap<Day, Vec<u8>>,
    buffered: usize,
    writeback: Option<Writeback>,
}

impl DaySpool {
    pub fn new(stem: PathBuf) -> Self {
        Self {
            stem,
            buffers: BTreeMap::new(),
            buffered: 0,
            writeback: None,
        }
    }

    /// Syncs the files in the background as they grow.
    pub fn with_writeback(self) -> Self {
        Self {
            writeback: Some(Writeback::default()),
            ..self
        }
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
        if self.buffered >= BUFFERED_BYTES {
            self.write_out()?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.write_out()?;
        if let Some(writeback) = &mut self.writeback {
            writeback.wait().map_err(Error::scratch)?;
        }
        Ok(())
    }

    fn write_out(&mut self) -> Result<()> {
        for (&day, buffer) in self.buffers.iter().filter(|(_, buffer)| !buffer.is_empty()) {
            let mut file = OpenOptions::new()
                .create(true)
                .append(true)
                .open(self.path(day))
                .map_err(Error::scratch)?;
            file.write_all(buffer).map_err(Error::scratch)?;
            if let Some(writeback) = &mut self.writeback {
                writeback.wrote(file, buffer.len()).map_err(Error::scratch)?;
            }
        }
        // Rows mostly come day by day, so only a buffer that did most of the work is worth keeping.
        self.buffers.retain(|_, buffer| buffer.len() > BUFFERED_BYTES / 2);
        for buffer in self.buffers.values_mut() {
            buffer.clear();
        }
        self.buffered = 0;
        Ok(())
    }
}
