//! Why publishing failed, and whose fault that is.

use tokio_postgres::error::SqlState;

use super::Database;
use crate::base::error::{Code, Error};

/// A failure that has not been put into words yet, which takes the database's name.
pub enum PublishFailure {
    Server(tokio_postgres::Error),
    Ours(Error),
}

impl From<tokio_postgres::Error> for PublishFailure {
    fn from(cause: tokio_postgres::Error) -> Self {
        Self::Server(cause)
    }
}

impl From<Error> for PublishFailure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl PublishFailure {
    pub fn into_error(self, database: &Database) -> Error {
        match self {
            Self::Ours(error) => error,
            Self::Server(cause) if cause.code().is_some_and(blames_the_rows) => database
                .failed("store these rows in", &cause)
                .with_code(Code::RowsRefused)
                .caused_by(cause),
            Self::Server(cause) => database.failed("publish to", &cause).caused_by(cause),
        }
    }
}

/// Whether the same rows would be refused again. Any other failure may pass.
fn blames_the_rows(state: &SqlState) -> bool {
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
