//! What the server's error codes mean to us.

use tokio_postgres::error::SqlState;

use crate::base::error::Code;

/// Whether the same rows would be refused again. Any other failure may pass.
pub fn blames_the_rows(state: &SqlState) -> bool {
    const BAD_DATA: &str = "22";
    const BROKEN_CONSTRAINT: &str = "23";
    const LIMIT_EXCEEDED: &str = "54";
    matches!(class_of(state), BAD_DATA | BROKEN_CONSTRAINT | LIMIT_EXCEEDED)
}

/// Our code for what the driver reports.
pub fn code_of(cause: &tokio_postgres::Error) -> Code {
    const INVALID_AUTHORIZATION: &str = "28";
    match cause.code() {
        Some(state) if class_of(state) == INVALID_AUTHORIZATION => Code::PasswordRefused,
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => Code::PrivilegeMissing,
        Some(_) => Code::ServiceFailed,
        None => Code::of_connection(cause),
    }
}

fn class_of(state: &SqlState) -> &str {
    state.code().get(..2).unwrap_or_default()
}
