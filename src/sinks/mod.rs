//! The systems that follow the lake.

pub mod duckdb;
pub mod postgres;
pub mod ros;
#[cfg(test)]
mod tests;
pub mod trino;
