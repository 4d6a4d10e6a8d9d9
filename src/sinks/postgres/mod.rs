//! PostgreSQL: a copy of the daily summaries, in the tables that Koku's interface reads.
//!
//! A day is copied into a temporary table (`staging`), from which the scripts in `sql/` fill all
//! others (`replace`). `publish` decides when.

mod categories;
mod connection;
mod failure;
mod publish;
mod replace;
mod schema;
mod sql_state;
mod staging;
mod text;
mod tls;

pub use connection::Database;
