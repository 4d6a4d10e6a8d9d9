//! What one payload may ask of a worker.

use bytesize::ByteSize;

use super::Manifest;
use crate::base::error::{Code, Error};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Size of the tar.gz
    pub max_compressed_bytes: ByteSize,
    /// Size of the files in it, together
    pub max_inflated_bytes: ByteSize,
    /// Members of the archive
    pub max_members: u64,
    /// Size of manifest.json
    pub max_manifest_bytes: ByteSize,
    /// Files that manifest.json lists
    pub max_manifest_files: u64,
    /// Size of one CSV record
    pub max_record_bytes: ByteSize,
    /// Distinct days in the rows
    pub max_days: u64,
    /// The days of each file, added up
    pub max_file_days: u64,
    /// Rejected rows; past this the payload is rejected whole
    pub max_rejected_rows: u64,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        max_compressed_bytes: ByteSize::gib(2),
        max_inflated_bytes: ByteSize::gib(16),
        max_members: 4096,
        max_manifest_bytes: ByteSize::mib(10),
        max_manifest_files: 4096,
        max_record_bytes: ByteSize::mib(1),
        max_days: 400,
        // Room for all six reports on every one of those days.
        max_file_days: 2500,
        max_rejected_rows: 1_000_000,
    };

    pub fn check_compressed(&self, bytes: u64) -> Result<(), Error> {
        check(
            "the archive's size",
            ByteSize(bytes),
            self.max_compressed_bytes,
            "max_compressed_bytes",
        )
    }

    pub(super) fn check_listed_files(&self, manifest: &Manifest) -> Result<(), Error> {
        let listed = manifest.files.len() + manifest.resource_optimization_files.len();
        check(
            "the number of files that manifest.json lists",
            listed as u64,
            self.max_manifest_files,
            "max_manifest_files",
        )
    }
}

/// Bounds the reading that bad quotes waste.
///
/// After a line with a bad quote, the lines that it seemed to span are read again. A stray quote here and
/// there adds one reading at most. Lines that each seem to span all the rest would take hours.
#[derive(Default)]
pub(super) struct Rereading {
    pub input_bytes: u64,
    wasted_bytes: u64,
}

impl Rereading {
    const ALWAYS_ALLOWED_BYTES: u64 = 16 << 20;
    const MOST_REREADINGS: u64 = 4;

    pub fn waste(&mut self, bytes: usize) -> Result<(), Error> {
        self.wasted_bytes += bytes as u64;
        if self.wasted_bytes > Self::ALWAYS_ALLOWED_BYTES + Self::MOST_REREADINGS * self.input_bytes {
            return Err(Error::rejected(
                "too many lines open a quote that runs on through the lines after them",
            ));
        }
        Ok(())
    }
}

/// Fails if `found` is past `limit`. The error has `limit_name` as its subject.
pub(super) fn check<T: PartialOrd + std::fmt::Display>(
    what: &str,
    found: T,
    limit: T,
    limit_name: &str,
) -> Result<(), Error> {
    if found > limit {
        Err(exceeded(what, limit, limit_name))
    } else {
        Ok(())
    }
}

pub(super) fn exceeded(what: &str, limit: impl std::fmt::Display, limit_name: &str) -> Error {
    Error::new(
        Code::LimitExceeded,
        format!("{what} is past the limit of {limit}"),
    )
    .about(limit_name)
}
