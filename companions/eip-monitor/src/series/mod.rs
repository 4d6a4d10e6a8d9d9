//! The time series: their names, and the `.log` and `.dat` files that hold them.

pub mod catalog;
pub mod format;
mod reader;
mod recorder;

pub use reader::Folder;
pub use recorder::Recorder;

/// The folders of a run's directory.
pub const LOGS: &str = "logs";
pub const DATA: &str = "data";
pub const PLOTS: &str = "plots";
