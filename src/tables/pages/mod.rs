//! Our own encoder of Parquet's pages, for the usage tables and the summary.

mod chunk;
mod hybrid;
mod row_group;
mod table_file;
#[cfg(test)]
mod tests;
mod texts;

pub use row_group::{RowGroupEncoder, write_row_groups};
pub use table_file::TableFile;
pub use texts::Texts;

/// One value in 64 bits: a number's bits, a timestamp's milliseconds, or a reference to text.
pub type Cell = u64;

/// As a number this is -0.0 and as a timestamp the least `i64`; no parser returns either.
pub const NULL: Cell = 1 << 63;
