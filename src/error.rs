//! Errors, classified once by what the caller does next.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input is at fault, so trying again gives the same answer.
    #[error("{0}")]
    Rejected(String),
    /// The payload's cluster is not in the source registry yet.
    #[error("{0}")]
    Unregistered(String),
    /// An option or a setting is wrong.
    #[error("{0}")]
    Usage(String),
    /// A store or server failed; the same work may succeed later.
    #[error("{0}")]
    Unavailable(String),
    /// The local disk failed or is full; the same work may succeed later.
    #[error("cannot use the scratch disk: {0}")]
    Scratch(String),
    /// Something in the lake is unreadable, or the database refuses it, and a person has to look.
    #[error("{0}")]
    Damaged(String),
    /// The work panicked, or nobody waits for it any more.
    #[error("{0}")]
    Crashed(String),
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Rejected(_) | Self::Unregistered(_) | Self::Damaged(_) | Self::Crashed(_) => 1,
            Self::Usage(_) => 2,
            Self::Unavailable(_) | Self::Scratch(_) => 3,
        }
    }

    pub fn scratch(cause: impl Display) -> Self {
        Self::Scratch(cause.to_string())
    }

    pub fn damaged(key: &str, cause: impl Display) -> Self {
        Self::Damaged(format!("the lake's object {key} is damaged: {cause}"))
    }
}

/// Runs CPU or disk work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|cause| Error::Crashed(format!("the worker crashed: {cause}")))?
}

/// An error with its causes on one line.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut line = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    printable(&line)
}

/// Text from outside, made safe for one line of a terminal.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { line.extend(character.escape_default()) } else { line.push(character) }
    }
    line
}

/// Text from outside for a message: quoted, escaped and cut short.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 120;
    let text = text.as_ref();
    let shown = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]);
    format!("{shown:?}{}", if text.len() > LONGEST { "…" } else { "" })
}
