//! The `ocp-usage` program: OpenShift usage reports from Kafka to partitioned Parquet.
//!
//! Its interface is the command line, and [`run`] is the only supported item here.

mod calendar;
mod catalog;
mod cli;
mod cloud;
mod columnar;
mod consumer;
mod cost;
mod duckdb;
mod error;
mod exports;
mod generate;
mod ids;
mod json;
mod lake;
mod money;
mod payload;
mod pipeline;
mod postgres;
mod registry;
mod report;
mod reports;
mod ros;
#[cfg(test)]
mod schemas;
mod scratch;
mod secret;
mod store;
mod summary;
mod tls;
mod trino;
mod values;

#[doc(hidden)]
pub mod harness;

pub use cli::run;

/// Property tests see the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(2026), cases: 2000, failure_persistence: None, ..Config::default() }
}
