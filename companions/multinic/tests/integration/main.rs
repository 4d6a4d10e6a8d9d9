//! Tests of the real binary. Those in `kubernetes` need the API server that `scripts/test` starts.

mod api;
mod cli;
mod kubernetes;
mod saved_files;
mod support;
