//! What one payload may ask of a worker.

use bytesize::ByteSize;

use crate::error::Error;

#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits of one payload")]
pub struct Limits {
    /// Size of the tar.gz
    #[arg(long, value_name = "SIZE", default_value_t = Self::DEFAULT.max_compressed_bytes)]
    pub max_compressed_bytes: ByteSize,
    /// Size of the files in it, together
    #[arg(long, value_name = "SIZE", default_value_t = Self::DEFAULT.max_inflated_bytes)]
    pub max_inflated_bytes: ByteSize,
    /// Members of the archive
    #[arg(long, value_name = "N", default_value_t = Self::DEFAULT.max_members)]
    pub max_members: u64,
    /// Size of manifest.json
    #[arg(long, value_name = "SIZE", default_value_t = Self::DEFAULT.max_manifest_bytes)]
    pub max_manifest_bytes: ByteSize,
    /// Size of one CSV record
    #[arg(long, value_name = "SIZE", default_value_t = Self::DEFAULT.max_record_bytes)]
    pub max_record_bytes: ByteSize,
    /// Distinct days in the rows
    #[arg(long, value_name = "N", default_value_t = Self::DEFAULT.max_days)]
    pub max_days: u64,
    /// Rejected rows; past this the payload is rejected whole
    #[arg(long, value_name = "N", default_value_t = Self::DEFAULT.max_rejected_rows)]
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
        check("the archive's size", ByteSize(bytes), self.max_compressed_bytes, "max-compressed-bytes")
    }
}

pub(super) fn check<T: PartialOrd + std::fmt::Display>(
    what: &str,
    found: T,
    limit: T,
    option: &str,
) -> Result<(), Error> {
    if found > limit { Err(exceeded(what, limit, option)) } else { Ok(()) }
}

pub(super) fn exceeded(what: &str, limit: impl std::fmt::Display, option: &str) -> Error {
    Error::Rejected(format!("{what} is past the limit of {limit} (--{option})"))
}
