//! Finds the header of a CSV export, which people sometimes put a title above.

use super::records::Records;
use crate::base::error::{Error, Result};
use crate::bills::formats::Layout;

/// How far down the header is looked for.
const HEADER_LINES: u64 = 20;

const OTHER_SEPARATORS: [(u8, &str); 3] = [(b';', "semicolons"), (b'\t', "tabs"), (b'|', "vertical bars")];

/// Reads up to and including the header.
pub(super) fn find(records: &mut Records) -> Result<Layout> {
    // The likeliest header among the lines that were not one.
    let mut widest = Vec::new();
    loop {
        let advanced = records.advance();
        // Wrong punctuation also upsets the quoting, and is the better cause to give.
        check_punctuation(records.raw())?;
        if !advanced? {
            break;
        }
        if records.is_blank() {
            continue;
        }
        let names = names_in(records);
        if let Some(layout) = Layout::detect(&names).map_err(Error::rejected)? {
            return Ok(layout);
        }
        if records.line() >= HEADER_LINES && !widest.is_empty() {
            break;
        }
        if names.len() > widest.len() {
            widest = names;
        }
    }
    if widest.is_empty() {
        return Err(Error::rejected("it is empty"));
    }
    Err(Error::rejected(Layout::unknown_format(&widest)))
}

fn names_in(records: &Records) -> Vec<String> {
    let name = |cell| String::from_utf8_lossy(cell).trim_end_matches('\r').to_owned();
    records.cells().iter().map(name).collect()
}

/// Refuses other separators and line endings. A spreadsheet that changes those changes the numbers and dates
/// too, in ways that cannot be told from the file.
fn check_punctuation(raw: &[u8]) -> Result<()> {
    let line = raw
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default()
        .trim_ascii();
    let refuse = |cause: &str| {
        Err(Error::rejected(format!(
            "{cause}; import the file as the provider wrote it"
        )))
    };
    if line.contains(&b'\r') {
        return refuse("its lines end in a carriage return alone");
    }
    let count = |wanted: u8| line.iter().filter(|&&byte| byte == wanted).count();
    for (separator, name) in OTHER_SEPARATORS {
        if count(separator) > count(b',').max(2) {
            return refuse(&format!("its cells are separated by {name}, not commas"));
        }
    }
    Ok(())
}
