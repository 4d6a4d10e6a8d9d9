//! The systems that follow the lake.

pub mod duckdb;
pub mod events;
pub mod postgres;
pub mod ros;
pub mod trino;
