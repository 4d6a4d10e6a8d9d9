//! What a check of the lake found.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VerifyMode {
    Check,
    /// Also writes again what is missing or wrong.
    Repair,
}

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub objects_checked: u64,
    pub rows_checked: u64,
    pub findings: Vec<Finding>,
    pub pending_work: usize,
}

impl Verification {
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|finding| finding.repaired)
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub key: String,
    pub problem: String,
    pub repaired: bool,
}

impl Finding {
    pub(super) fn new(key: String, problem: impl ToString) -> Self {
        Self {
            key,
            problem: problem.to_string(),
            repaired: false,
        }
    }
}
