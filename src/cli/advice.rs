//! What an error means for someone at the command line.

use crate::base::error::{Code, Error, Kind};

pub fn exit_code(error: &Error) -> u8 {
    match error.kind() {
        Kind::Rejected | Kind::Unregistered | Kind::Damaged | Kind::Crashed => 1,
        Kind::Misconfigured => 2,
        Kind::Unavailable | Kind::Scratch => 3,
    }
}

/// The error's message, with the option or the command that would help.
pub fn explain(error: &Error) -> String {
    let subject = error.subject().unwrap_or_default();
    match error.code() {
        Code::LimitExceeded => format!("{error} (--{})", subject.replace('_', "-")),
        Code::HostNotAllowed => format!("{error} by --download-host"),
        Code::PriceListNotRead => format!("{error}, and date them with --from"),
        Code::InvalidSetting if !subject.is_empty() => format!("--{subject}: {error}"),
        Code::ForeignTable => format!("{error}; drop it, or choose another --trino-schema-prefix"),
        _ => error.to_string(),
    }
}
