//! The command line: options in, results to stdout, logs to stderr.

mod advice;
mod commands;
mod context;
mod fallbacks;
mod help;
mod layers;
mod logging;
mod memory_limit;
mod options;
mod output;
mod program;
mod services;

pub use program::run;
