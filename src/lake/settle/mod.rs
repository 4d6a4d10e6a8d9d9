//! Writes the tables until they match the stored state.
//!
//! `converge` is the one loop, and `source_days`, `roll_ups` and `bill_tables` are its uses.
//! `billed` extends it to the days on which clusters share a bill.
//! A `Task` keeps a marker in the lake meanwhile, and `work` carries out what a marker names.

mod bill_tables;
mod billed;
mod cleanup;
mod converge;
mod roll_ups;
mod source_days;
mod summaries;
mod task;
mod usage_tables;
mod work;

pub use bill_tables::remove_bill;
pub use roll_ups::settle_roll_ups;
pub use task::{Rewrite, Task};
pub use usage_tables::SourceWork;
pub use work::{carry_out, perform, record_and_settle, settle_slots};
