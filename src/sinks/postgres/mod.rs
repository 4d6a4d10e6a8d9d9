//! PostgreSQL: a copy of the daily summaries, in the tables that Koku's interface reads.

mod cloud;
mod connection;
mod copy;
mod publish;
mod schema;
mod statements;

pub use connection::Database;

use crate::base::error::Error;

enum Failure {
    Server(tokio_postgres::Error),
    Ours(Error),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(cause: tokio_postgres::Error) -> Self {
        Self::Server(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl Failure {
    /// Bad data, a broken constraint and a limit of the server are the rows' fault. All else may pass.
    fn classify(self, database: &Database) -> Error {
        match self {
            Self::Ours(error) => error,
            Self::Server(cause) => match cause.code().map(|state| &state.code()[..2]) {
                Some("22" | "23" | "54") => database
                    .failed("store these rows in", &cause)
                    .with_code(crate::base::error::Code::RowsRefused),
                _ => database.failed("publish to", &cause),
            },
        }
    }
}
