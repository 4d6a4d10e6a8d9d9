//! Each table's Arrow schema, declared once, and Parquet files in and out.

pub mod arrays;
pub mod bill_lines;
pub mod catalog;
mod files;
mod footer;
pub mod hourly;
pub mod labels;
pub mod reports;
mod rows;
mod schema;
pub mod summary;
pub mod values;

pub use files::{TableReader, TableWriter};
pub use footer::{FINGERPRINT_KEY, FOOTER_GUESS, Footer, RULE_KEY, restamp};
pub use rows::{Rows, RowsFile, write_rows};
pub use schema::ColumnType;
