//! Label cells, turned into JSON objects with sorted keys.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

/// Appends the JSON for `label_k:v|…` or for a JSON object. A repeated key keeps its last value.
pub fn write_json(cell: &str, out: &mut Vec<u8>) -> Result<(), &'static str> {
    if cell.trim_start().starts_with('{') {
        let object: BTreeMap<String, Value> =
            serde_json::from_str(cell).map_err(|_| "begins like a JSON object but is not one")?;
        let as_text = |value| match value {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        };
        write_object(object.into_iter().map(|(key, value)| (key, as_text(value))), out);
        return Ok(());
    }
    // Backwards, so that the stable sort and `dedup` keep a key's last value.
    let pairs = cell.rsplit('|').filter_map(|pair| pair.split_once(':'));
    let mut pairs: Vec<(&str, &str)> = pairs
        .map(|(key, value)| (key.strip_prefix("label_").unwrap_or(key), value))
        .collect();
    pairs.sort_by_key(|&(key, _)| key);
    pairs.dedup_by_key(|&mut (key, _)| key);
    write_object(pairs, out);
    Ok(())
}

/// Appends a JSON object. It is spaced as Koku spaces it, for queries that search the text.
pub fn write_object<T: AsRef<str>>(sorted: impl IntoIterator<Item = (T, T)>, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, (key, value)) in sorted.into_iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(b", ");
        }
        write_string(key.as_ref(), out);
        out.extend_from_slice(b": ");
        write_string(value.as_ref(), out);
    }
    out.push(b'}');
}

/// Hands `each` the pairs of an object that [`write_object`] wrote. Empty text has none.
pub fn read_object<'a>(json: &'a str, mut each: impl FnMut(Cow<'a, str>, Cow<'a, str>)) {
    if json.contains('\\') {
        let object: BTreeMap<Cow<str>, Cow<str>> = serde_json::from_str(json).unwrap_or_default();
        for (key, value) in object {
            each(key, value);
        }
        return;
    }
    // Without escapes, every quote opens or closes a text.
    let mut quotes = memchr::memchr_iter(b'"', json.as_bytes());
    let mut next_text = || Some(&json[quotes.next()? + 1..quotes.next()?]);
    while let (Some(key), Some(value)) = (next_text(), next_text()) {
        each(key.into(), value.into());
    }
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    // Without an early exit, so that the compiler checks many bytes at once.
    let needs_escapes =
        (text.bytes()).fold(false, |found, byte| found | matches!(byte, ..0x20 | b'"' | b'\\'));
    if needs_escapes {
        serde_json::to_writer(out, text).expect("writing a string to memory cannot fail");
    } else {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    }
}
