//! One node's configuration: its shape, its rules, and what can become of it. No I/O.

mod change;
mod claim;
mod outcome;
mod spec;
mod validate;
mod workload;

pub use change::Change;
pub use claim::{Claim, OWNER_ANNOTATION};
pub use outcome::{Applied, ErrorCode, NodeError, Outcome, WriteStatus};
pub use spec::{Interface, NodeSpec, SLOTS, interface_name};
pub use validate::{Entry, ValidSpec, is_label_value, validate_batch};
pub use workload::{KubeNode, NodeState, Progress, Stored, Workload};
