//! The cloud providers' billing files, from bytes to checked daily lines.

pub mod files;
pub mod formats;
mod line;
mod line_table;
mod packed;
pub mod reserved_tags;

pub use line::{Account, Amounts, BillLine, Direction, Item, Provider, Tags, tags_as_json};
pub use packed::LineTotals;

pub use crate::tables::bill_lines::NAME as TABLE;
