//! The cloud providers' billing files, from bytes to checked daily lines.
//!
//! `files` decodes CSV and Parquet into rows, `formats` says what a row means, `sums` adds the rows up by
//! item and day, and `stored` keeps a day's lines as Parquet.

mod account;
mod amounts;
mod bill;
mod files;
mod formats;
mod line;
mod packed;
pub mod reserved_tags;
mod stored;
mod sums;

pub use account::{Account, Provider};
pub use amounts::Amounts;
pub use bill::{Bill, BillSummary};
pub use files::{BillFile, FileRead, MEMORY_BYTES, read_files};
pub use line::{BillLine, Direction, Item, Tags, billing_months_of, tags_as_json};
pub use stored::{digest_of_lines, read_lines, write_lines};
#[cfg(test)]
pub use sums::lines_from_rows;

pub use crate::tables::bill_lines::NAME as TABLE;
