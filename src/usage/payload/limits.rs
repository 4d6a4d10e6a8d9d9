//! What one payload may ask of a worker.

use bytesize::ByteSize;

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
    /// Size of one CSV record
    pub max_record_bytes: ByteSize,
    /// Distinct days in the rows
    pub max_days: u64,
    /// Rejected rows; past this the payload is rejected whole
    pub max_rejected_rows: u64,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        max_compressed_bytes: ByteSize::gib(2),
        max_inflated_bytes: ByteSize::gib(16),
        max_members: 4096,
        max_manifest_bytes: ByteSize::mib(10),
        max_record_bytes: ByteSize::mib(1),
        max_days: 400,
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
