//! Tests through the real binary. Those that need a server or outside data are ignored by plain
//! `cargo test`; `scripts/test` starts the servers and runs them.

mod bad_input;
mod compatibility;
mod configuration;
mod conformance;
mod consumer;
mod consumer_faults;
mod costs;
mod operation;
mod overlaps;
mod postgres;
mod replay;
mod reports;
mod servers;
mod soak;
mod summary;
mod support;
mod untidy_input;
