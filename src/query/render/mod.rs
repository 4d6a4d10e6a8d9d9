//! A report as a table, CSV, JSON or a page. Those that show notes take them already worded.

mod chart;
mod csv;
mod html;
mod json;
mod numbers;
mod table;

pub use self::csv::csv;
pub use self::html::html;
pub use self::json::json;
pub use self::table::table;
