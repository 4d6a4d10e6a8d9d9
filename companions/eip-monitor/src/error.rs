use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

/// Ends a command. A source that cannot be read is not one of these: see [`crate::sources::ReadError`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot draw {}: {cause}", path.display())]
    Draw { path: PathBuf, cause: String },
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: io::Error },
}

impl Error {
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File {
            action,
            path: path.to_owned(),
            cause,
        }
    }

    pub fn system(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}
