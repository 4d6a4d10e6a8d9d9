//! Counts how often the process died over a payload or other work, in a file that outlives the process.
//!
//! Every payload in work is a suspect when the process dies. A suspect is therefore run alone before
//! it is blamed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::ids::Digest;

const RUN_ALONE_AFTER: u64 = 2;
pub const GIVE_UP_AFTER: u64 = 4;

/// The file's length is the count, which a kill cannot leave half-written.
pub struct CrashRecord(PathBuf);

/// Takes its attempt off the record unless it crashed or the process dies.
pub struct Attempt<'a> {
    record: &'a CrashRecord,
    count_before: u64,
}

impl CrashRecord {
    pub fn new(scratch_root: &Path, message: Digest) -> Self {
        Self(scratch_root.join(format!("ocp-usage-attempts-{message}")))
    }

    pub fn count(&self) -> u64 {
        self.0.metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn must_run_alone(&self) -> bool {
        self.count() >= RUN_ALONE_AFTER
    }

    /// For work that cannot be parked: how long the process serves others before it tries again.
    pub fn respite(&self, unit: Duration) -> Duration {
        match self.count() {
            ..RUN_ALONE_AFTER => Duration::ZERO,
            count => unit.saturating_mul(4u32.pow(count.min(8) as u32 - 1)),
        }
    }

    pub fn begin(&self) -> Result<Attempt<'_>> {
        let count_before = self.count();
        self.set(count_before + 1)?;
        Ok(Attempt {
            record: self,
            count_before,
        })
    }

    pub fn clear(&self) {
        // Usually there is no file.
        let _ = fs::remove_file(&self.0);
    }

    fn set(&self, count: u64) -> Result<()> {
        let file = fs::OpenOptions::new().create(true).append(true).open(&self.0);
        file.and_then(|file| file.set_len(count)).map_err(Error::scratch)
    }
}

impl Attempt<'_> {
    pub fn crashed(self) {
        std::mem::forget(self);
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if self.count_before == 0 {
            self.record.clear();
        } else {
            // A count that stays too high only makes the payload run alone sooner.
            let _ = self.record.set(self.count_before);
        }
    }
}
