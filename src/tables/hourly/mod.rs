//! The hourly and daily usage tables. They are the hot path, so their rows have a form of their own.

mod batch;
mod chunk;
mod day_writer;
mod merge;
mod read;
mod rollup;
mod table_file;
#[cfg(test)]
mod tests;
mod texts;

pub use batch::{Batch, Cell, NULL};
pub use day_writer::{DayFiles, DayWriter};
pub use merge::{RowCounts, merge, read_ahead};
pub use read::{cells_of, read_batches};
pub use rollup::RollUp;
pub use table_file::TableFile;
pub use texts::Texts;
