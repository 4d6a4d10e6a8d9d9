//! Passes over blank records without cutting them into cells. A gigabyte of them compresses to a megabyte.

/// Where a byte lies in a record that is blank so far.
#[derive(Clone, Copy)]
enum Place {
    CellStart,
    InBareCell,
    InQuotes,
    AfterQuotes,
    AfterQuotesAndReturn,
}

/// The whole blank records at the start of `input`, with their line endings.
pub fn leading_blank_records(input: &[u8]) -> &[u8] {
    let mut length = 0;
    let mut place = Place::CellStart;
    for (index, &byte) in input.iter().enumerate() {
        place = match (place, byte) {
            (Place::InQuotes, b'"') => Place::AfterQuotes,
            (Place::InQuotes, b' ' | b'\t' | b'\x0C' | b'\r' | b'\n') => Place::InQuotes,
            (Place::InQuotes, _) => break,
            (_, b'\n') => {
                length = index + 1;
                Place::CellStart
            }
            (Place::CellStart | Place::InBareCell | Place::AfterQuotes, b',') => Place::CellStart,
            (Place::CellStart | Place::InBareCell, b' ' | b'\t' | b'\x0C' | b'\r') => Place::InBareCell,
            (Place::CellStart, b'"') => Place::InQuotes,
            (Place::AfterQuotes, b'\r') => Place::AfterQuotesAndReturn,
            _ => break,
        };
    }
    &input[..length]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::usage::reports::records::{Split, Splitter};

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn exactly_the_records_that_the_splitter_finds_blank_are_passed_over(
            text in "(\n|\n|\r\n|,|\"\"|\" \n\"|[ \t\x0C\r]|[\"x\n]){0,24}",
        ) {
            let mut splitter = Splitter::new(usize::MAX);
            let mut rest = text.as_bytes();
            while let Split::Record(record) = splitter.split(rest, false) && record.is_blank() {
                rest = &rest[record.raw.len()..];
            }
            prop_assert_eq!(leading_blank_records(text.as_bytes()).len(), text.len() - rest.len());
        }
    }
}
