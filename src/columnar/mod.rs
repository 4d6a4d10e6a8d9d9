//! Parquet files: written from batches, read back into batches, and stamped with where they came from.

mod chunk;
mod cloud_tables;
mod day_writer;
pub mod flat;
mod footer;
mod merge;
mod reader;
mod rows;
mod table_file;

pub use day_writer::{DayFiles, DayWriter};
pub use footer::{FINGERPRINT_KEY, FOOTER_GUESS, Footer, RULE_KEY, restamp};
pub use merge::{RowCounts, merge, read_ahead};
pub use reader::{content_digest, read_batches};
pub use rows::{Rows, RowsFile, write_rows};
