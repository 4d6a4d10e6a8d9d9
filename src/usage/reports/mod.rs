//! How the CSV of the six usage reports is read. Everything here is a function over data in memory.

mod blank;
mod decode;
pub mod gpu;
mod header;
pub mod records;
#[cfg(test)]
mod tests;

pub use blank::leading_blank_records;
pub use decode::Decoder;
pub use header::Header;
