//! The `eip-monitor` program. It is a library only so that its benchmark can call it: there is no stable API.
//!
//! `sources` fetches JSON, `snapshot` parses it and `rules` derives every figure. `report`, `series` and
//! `plot` present the figures, and `commands` ties the steps together.

mod cli;
mod commands;
mod error;
mod plot;
mod report;
mod rules;
mod series;
mod snapshot;
mod sources;
mod text;

#[doc(hidden)]
pub use {commands::run, rules::Sample, sources::read_directory};
