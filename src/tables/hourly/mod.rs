//! The hourly and daily usage tables. They are the hot path, so their rows have a form of their own.

mod batch;
mod day_writer;
mod merge;
mod overflow;
mod part;
mod read;
mod rollup;
#[cfg(test)]
mod tests;

pub use batch::Batch;
pub use day_writer::{DayFiles, DayWriter};
pub use merge::{RowCounts, merge, read_ahead, reading_bytes};
pub use read::{Times, cells_of, read_batches};
pub use rollup::RollUp;
