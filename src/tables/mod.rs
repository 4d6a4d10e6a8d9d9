//! Each table's Arrow schema, declared once, and Parquet files in and out.

pub mod arrays;
pub mod bill_lines;
pub mod catalog;
mod column_order;
mod digest;
mod files;
mod footer;
pub mod hourly;
pub mod labels;
pub mod pages;
pub mod reports;
pub mod roll_up;
mod schema;
mod seal;
pub mod summary;
mod text_store;

pub use digest::content_digest;
pub use files::{TableReader, TableWriter};
pub use footer::{
    CALCULATION_KEY, FINGERPRINT_KEY, FOOTER_GUESS, Footer, Origin, RULE_KEY, SHARING_KEY, footer_pairs,
    pieces_of, restamp,
};
pub use schema::ColumnType;
pub use seal::{Seal, add_seal, check_seal};
pub use text_store::{StoredText, TextStore};
