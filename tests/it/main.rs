//! Tests through the real binary. Those that need a server or outside data are ignored by plain
//! `cargo test`; `scripts/test` starts the servers and runs them.

mod bad_input;
mod compatibility;
mod configuration;
mod conformance;
mod consumer;
mod consumer_faults;
mod operation;
mod overlaps;
mod replay;
mod servers;
mod soak;
mod support;
mod untidy_input;
