//! The six usage reports: their columns, how their CSV is read, and how a day is rolled up.
//! Everything here is a function over data in memory.

mod batch;
pub mod cells;
mod decode;
pub mod gpu;
mod header;
pub mod labels;
pub mod records;
mod rollup;
mod schema;
#[cfg(test)]
mod tests;
mod texts;

pub use batch::{Batch, Cell, NULL};
pub use decode::Decoder;
pub use header::Header;
pub use rollup::RollUp;
pub use schema::{EffectiveUsage, Grain, Kind, Origin, Pace, ReportType};
pub use texts::Texts;
