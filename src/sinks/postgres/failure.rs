//! Why publishing failed, and whose fault that is.

use super::Database;
use super::sql_state::blames_the_rows;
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
