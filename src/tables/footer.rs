//! The footer of a table file says which choice of rows it holds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataReader};

use super::column_order::footer_in_type_defined_order;
use super::files::TableReader;
use super::reports::EffectiveUsage;
use super::seal::seal_length;
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;

pub const RULE_KEY: &str = "ocp-usage.effective_usage";
pub const FINGERPRINT_KEY: &str = "ocp-usage.fingerprint";
/// The version of the calculation that made a summary. Those of version 1 do not say.
pub const CALCULATION_KEY: &str = "ocp-usage.calculation";
/// How the other clusters bore on a summary of a billed day. Its fingerprint covers this and its own inputs.
pub const SHARING_KEY: &str = "ocp-usage.sharing";
/// The names of the pieces that the file was made from.
const PIECES_KEY: &str = "ocp-usage.pieces";

/// This much of a file's end holds the footer of a day of several million rows.
pub const FOOTER_GUESS: u64 = 32 * 1024;

/// What a published file says of itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Stamp {
    pub fingerprint: Digest,
    /// `None` for bill lines.
    pub rule: Option<EffectiveUsage>,
    /// `None` for a file that was written under format 1.
    pub pieces: Option<Vec<String>>,
    /// See [`CALCULATION_KEY`]. It means nothing in other tables.
    pub calculation: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Footer {
    Stamped(Stamp),
    /// The footer takes this many bytes, which is more than were given.
    Longer(u64),
    /// Not a file that we published.
    Foreign,
}

impl Footer {
    pub fn fingerprint(&self) -> Option<Digest> {
        match self {
            Self::Stamped(stamp) => Some(stamp.fingerprint),
            Self::Longer(_) | Self::Foreign => None,
        }
    }

    /// Reads the stamp from the last bytes of a file.
    pub fn read(tail: &[u8]) -> Self {
        let Some((body, &[a, b, c, d, b'P', b'A', b'R', b'1'])) = tail.split_last_chunk() else {
            return Self::Foreign;
        };
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        let Some(start) = body.len().checked_sub(length) else {
            return Self::Longer(length as u64 + 8);
        };
        stamp_in(&body[start..]).map_or(Self::Foreign, Self::Stamped)
    }
}

/// The keys and values in a file's footer. `None` if `tail` does not end in a whole, readable one.
pub fn footer_pairs(tail: &[u8]) -> Option<BTreeMap<String, String>> {
    let metadata = ParquetMetaDataReader::new()
        .parse_and_finish(&bytes::Bytes::copy_from_slice(tail))
        .ok()?;
    let pairs = metadata.file_metadata().key_value_metadata()?.iter().cloned();
    Some(pairs.filter_map(|pair| Some((pair.key, pair.value?))).collect())
}

fn stamp_in(footer: &[u8]) -> Option<Stamp> {
    let metadata = ParquetMetaDataReader::decode_metadata(footer).ok()?;
    let pairs = metadata.file_metadata().key_value_metadata()?;
    let value_of = |key: &str| pairs.iter().find(|pair| pair.key == key)?.value.as_deref();
    let rules = [EffectiveUsage::Min, EffectiveUsage::Max];
    Some(Stamp {
        fingerprint: value_of(FINGERPRINT_KEY)?.parse().ok()?,
        rule: rules
            .into_iter()
            .find(|rule| value_of(RULE_KEY) == Some(&rule.to_string())),
        pieces: value_of(PIECES_KEY).and_then(parse_pieces),
        calculation: value_of(CALCULATION_KEY)
            .and_then(|text| text.parse().ok())
            .unwrap_or(1),
    })
}

/// The value of [`PIECES_KEY`]. It starts with a digest, or a damaged name would pass for a lost piece.
fn pieces_value(names: &[String]) -> String {
    let names = names.join(" ");
    format!("{} {names}", Digest::of(&names))
}

/// The names of the pieces that a file was made from, if its footer has them.
pub fn pieces_of(file: &TableReader) -> Option<Vec<String>> {
    parse_pieces(file.footer(PIECES_KEY)?)
}

fn parse_pieces(value: &str) -> Option<Vec<String>> {
    let (digest, names) = value.split_once(' ')?;
    (digest.parse() == Ok(Digest::of(names))).then(|| names.split_whitespace().map(str::to_owned).collect())
}

/// What a file was made from.
pub struct Origin {
    pub fingerprint: Digest,
    pub pieces: Vec<String>,
    /// See [`SHARING_KEY`].
    pub sharing: Option<Digest>,
}

/// Copies a file of ours with its origin added to its footer, and decodes none of its rows.
pub fn restamp(from: &Path, to: &Path, origin: &Origin) -> Result<()> {
    copy_with_origin(from, to, origin).map_err(Error::scratch)
}

fn copy_with_origin(from: &Path, to: &Path, origin: &Origin) -> Result<(), ParquetError> {
    let mut input = File::open(from)?;
    let mut reader = ParquetMetaDataReader::new();
    reader.try_parse(&input)?;
    let body =
        input.metadata()?.len() - reader.metadata_size().unwrap_or_default() as u64 - seal_length(&input)?;
    let metadata = reader.finish()?;
    let old = metadata.file_metadata();
    let mut pairs = old.key_value_metadata().cloned().unwrap_or_default();
    pairs.push(KeyValue::new(
        FINGERPRINT_KEY.to_owned(),
        origin.fingerprint.to_string(),
    ));
    pairs.push(KeyValue::new(PIECES_KEY.to_owned(), pieces_value(&origin.pieces)));
    if let Some(sharing) = origin.sharing {
        pairs.push(KeyValue::new(SHARING_KEY.to_owned(), sharing.to_string()));
    }
    let stamped = FileMetaData::new(
        old.version(),
        old.num_rows(),
        old.created_by().map(str::to_owned),
        Some(pairs),
        old.schema_descr_ptr(),
        old.column_orders().cloned(),
    );
    let mut output = BufWriter::new(File::create(to)?);
    input.rewind()?;
    io::copy(&mut input.take(body), &mut output)?;
    let metadata = ParquetMetaData::new(stamped, metadata.row_groups().to_vec());
    output.write_all(&footer_in_type_defined_order(metadata)?)?;
    Ok(output.flush()?)
}
