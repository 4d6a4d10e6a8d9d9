//! Every test here runs the real program, against files or servers on loopback.

mod azure;
mod cluster_api;
mod example;
mod faults;
mod kubernetes;
mod merge;
mod monitor;
mod plot;
mod prometheus;
mod rules;
mod saved_files;
mod support;
