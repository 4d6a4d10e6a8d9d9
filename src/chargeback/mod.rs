//! What each team pays for a month. It reads the summaries, and never writes to a table.
//!
//! 1. `allocate` turns a month's cost into the charges of a [`Book`], by the owners and the rules.
//! 2. `rounding` gives each charge its amount in cents, once, so that every sum of charges adds up.
//! 3. `adjust` adds what earlier closed months have gained or lost since they were billed.
//! 4. `close` stores the book. From then on the [`Ledger`] gives the stored one in place of a draft.
//!
//! [`Statements`], explanations and the export in FOCUS are pure functions of books.

mod adjust;
mod allocate;
mod amount;
mod background;
mod book;
mod budgets;
mod check;
mod close;
mod diff;
mod draft;
mod exchange;
pub mod explain;
pub mod focus;
mod ledger;
mod list;
mod narrow;
mod problem;
pub mod render;
mod rounding;
mod rules;
mod rules_file;
mod rules_text;
#[cfg(test)]
mod simulation;
mod statement;
mod views;

pub use amount::Amount;
pub use book::{Book, ChargeKind, Closing};
pub use budgets::Budgets;
pub use check::MonthCheck;
pub use close::{Signature, close_month, reopen_month};
pub use diff::{DiffFigures, MonthDiff};
pub use draft::Preview;
pub use ledger::{Chargeback, Ledger};
pub use list::{ListedMonth, MonthList};
pub use rules::ShownRules;
pub use rules_file::{LARGEST_RULES_FILE, parse_rules};
pub use rules_text::rules_text;
pub use statement::{StatementRequest, Statements, TeamStatement};
