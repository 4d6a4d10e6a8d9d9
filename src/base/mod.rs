//! What every other folder builds on: ids, days, money, errors and TLS.

pub mod calendar;
pub mod cells;
pub mod currency;
pub mod error;
pub mod header_row;
pub mod ids;
pub mod json;
pub mod labels;
pub mod memory;
pub mod money;
pub mod notation;
pub mod probes;
pub mod secret;
pub mod text;
pub mod threads;
pub mod tls;
pub mod total;
pub mod wildcards;
