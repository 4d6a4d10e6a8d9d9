//! The lake's text, in a form that PostgreSQL can store and index.

use std::borrow::Cow;

use crate::base::ids::Digest;

/// Stands for NUL, which neither `text` nor `jsonb` can hold.
const REPLACEMENT: &str = "\u{FFFD}";
const NUL_IN_JSON: &str = "\\u0000";
const BACKSLASH_IN_JSON: &str = "\\\\";

/// In bytes. Names are indexed, and a B-tree's entry holds 2,704.
const LONGEST_NAME: usize = 2048;

/// A name without NUL, and short enough for an index.
pub fn storable_name(name: &str) -> Cow<'_, str> {
    if name.contains('\0') {
        let replaced = name.replace('\0', REPLACEMENT);
        return Cow::Owned(shortened(&replaced, LONGEST_NAME).into_owned());
    }
    shortened(name, LONGEST_NAME)
}

/// JSON without NUL in its strings.
pub fn storable_json(json: &str) -> Cow<'_, str> {
    if !json.contains(NUL_IN_JSON) {
        return Cow::Borrowed(json);
    }
    // After an escaped backslash, `u0000` is plain text.
    let parts: Vec<String> = json
        .split(BACKSLASH_IN_JSON)
        .map(|part| part.replace(NUL_IN_JSON, REPLACEMENT))
        .collect();
    Cow::Owned(parts.join(BACKSLASH_IN_JSON))
}

/// Cuts text to at most `limit` bytes. What is cut ends in `~` and a digest, so that two texts stay two.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let ending = format!("~{}", Digest::of(text));
    let kept = text.floor_char_boundary(limit - ending.len());
    Cow::Owned(format!("{}{ending}", &text[..kept]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn long_names_that_differ_only_at_their_end_stay_apart() {
        let start = "é".repeat(LONGEST_NAME / 2);
        assert_eq!(storable_name(&start), start);
        let first = storable_name(&format!("{start}a")).into_owned();
        let second = storable_name(&format!("{start}b")).into_owned();
        assert_ne!(first, second);
        assert!(first.len() <= LONGEST_NAME && first.starts_with("ééé"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn json_changes_in_nothing_but_its_nuls(text in "(\\x00|\\\\|u0000|\"|a){0,8}") {
            let json = serde_json::to_string(&text).unwrap();
            let stored: String = serde_json::from_str(&storable_json(&json)).unwrap();
            prop_assert_eq!(stored, text.replace('\0', REPLACEMENT));
        }
    }
}
