//! The operator's payloads, from bytes to checked rows.

pub mod generate;
pub mod payload;
pub mod reports;
