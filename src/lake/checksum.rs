//! A stored JSON object ends in a digest of the bytes before it, so that a changed digit does not pass.

use serde::Serialize;

use crate::base::ids::Digest;
use crate::base::json;

const FIELD: &[u8] = br#","checksum":""#;
const DIGITS: usize = 32;
const END: &[u8] = br#""}"#;

/// The value as JSON. Only an object gets a checksum.
pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let bytes = json::to_bytes(value);
    match bytes.strip_suffix(b"}") {
        Some(fields) => [fields, FIELD, Digest::of(fields).to_string().as_bytes(), END].concat(),
        None => bytes,
    }
}

/// Whether the document has a checksum that does not match. Those of format 1 have none.
pub fn is_wrong(document: &[u8]) -> bool {
    let parts = document
        .strip_suffix(END)
        .and_then(|rest| rest.split_last_chunk::<DIGITS>());
    let Some((rest, digits)) = parts else {
        return false;
    };
    rest.strip_suffix(FIELD)
        .is_some_and(|fields| Digest::of(fields).to_string().as_bytes() != digits)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn no_flipped_bit_changes_a_field_unnoticed() {
        let document = to_bytes(&json!({"rate": "12.5"}));
        assert!(!is_wrong(&document) && !is_wrong(br#"{"rate":"12.5"}"#));
        for bit in 0..document.len() * 8 {
            let mut flipped = document.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            if let Ok(read) = serde_json::from_slice::<Value>(&flipped) {
                assert!(is_wrong(&flipped) || read["rate"] == "12.5", "{read}");
            }
        }
    }
}
