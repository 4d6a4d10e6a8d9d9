//! Tests through the real binary. Those that need a server or outside data are ignored by plain
//! `cargo test`; `scripts/test` starts the servers that their reasons name, and runs them.

mod architecture;
mod bad_input;
mod cloud;
mod compatibility;
mod configuration;
mod conformance;
mod consumer;
mod consumer_faults;
mod costs;
mod damage;
mod deploy;
mod doctor;
mod duckdb;
mod events;
mod fairness;
mod koku_sources;
mod on_premises;
mod operation;
mod overlaps;
mod postgres;
mod registry;
mod replay;
mod reports;
mod ros;
mod secured;
mod servers;
mod shadow;
mod soak;
mod summary;
mod support;
mod trino;
mod untidy_input;
