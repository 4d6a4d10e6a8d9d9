//! Parquet files: written from batches, read back into batches, and stamped with where they came from.

mod chunk;
mod day_writer;
mod footer;
mod merge;
mod reader;
mod table_file;

pub use day_writer::{DayFiles, DayWriter};
pub use footer::{FOOTER_GUESS, Footer, restamp};
pub use merge::merge;
pub use reader::{content_digest, read_batches};
