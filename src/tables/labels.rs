//! Label cells, turned into JSON objects with sorted keys.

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

fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("writing a string to memory cannot fail");
}
