//! One node's configuration: its shape, its rules, and what can become of it. No I/O.

mod change;
mod outcome;
mod spec;
mod validate;

pub use change::{Change, Stored};
pub use outcome::{Applied, ErrorCode, NodeError, Outcome, WriteStatus};
pub use spec::{Interface, NodeSpec, SLOTS, interface_name};
pub use validate::{Entry, ValidSpec, is_label_value, validate_batch};
