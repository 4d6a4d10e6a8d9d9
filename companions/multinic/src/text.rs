//! Text from outside, made safe for a log, a status or a terminal.

use std::error::Error;
use std::fmt;

/// Keeps a status with a thousand failed nodes below the size limit of an object.
const MAX_CHARS: usize = 800;

/// A credential. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// For replies from servers that might quote the credential back.
    pub fn redact_from(&self, text: &str) -> String {
        text.replace(&self.0, "[redacted]")
    }

    pub fn fits_in_header(&self) -> bool {
        !self.0.is_empty() && self.0.bytes().all(|byte| byte.is_ascii_graphic())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[redacted]")
    }
}

/// One line of bounded length, with control characters escaped.
pub fn printable(text: &str) -> String {
    let mut line = String::new();
    for (index, character) in text.chars().enumerate() {
        if index == MAX_CHARS {
            line.push('…');
            break;
        }
        let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders_text {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// An error with its causes, which is where HTTP clients keep the useful part.
pub fn with_causes(error: &dyn Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

/// The hyphenated form that OpenStack uses for servers, ports and subnets.
pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_cannot_forge_a_line_or_move_the_cursor() {
        assert_eq!(printable("nœud\n\u{1b}[2J\u{202e}"), r"nœud\n\u{1b}[2J\u{202e}");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(printable(&"é".repeat(5000)), "é".repeat(MAX_CHARS) + "…");
    }

    #[test]
    fn secret_is_hidden_from_debug_output() {
        assert_eq!(format!("{:?}", Some(Secret::new("hunter2"))), "Some([redacted])");
    }

    #[test]
    fn only_the_hyphenated_form_is_a_uuid() {
        assert!(is_uuid("0F8D1B84-e2eb-4164-b098-9e12b5fc0001"));
        for text in [
            "",
            "worker-1",
            "0f8d1b84e2eb4164b0989e12b5fc0001",
            "../d1b84-e2eb-4164-b098-9e12b5fc0001",
        ] {
            assert!(!is_uuid(text), "{text}");
        }
    }
}
