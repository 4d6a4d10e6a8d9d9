//! The footer of a table file says which choice of rows it holds.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};

use crate::base::error::{Error, Result};
use crate::base::ids::Digest;

pub const RULE_KEY: &str = "ocp-usage.effective_usage";
pub const FINGERPRINT_KEY: &str = "ocp-usage.fingerprint";

/// This much of a file's end holds the footer of a day of several million rows.
pub const FOOTER_GUESS: u64 = 32 * 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Footer {
    Stamped(Digest),
    /// The footer takes this many bytes, which is more than were given.
    Longer(u64),
    /// Not a file that we published.
    Foreign,
}

impl Footer {
    /// Reads the fingerprint from the last bytes of a file.
    pub fn read(tail: &[u8]) -> Self {
        let Some((body, &[a, b, c, d, b'P', b'A', b'R', b'1'])) = tail.split_last_chunk() else {
            return Self::Foreign;
        };
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        let Some(start) = body.len().checked_sub(length) else {
            return Self::Longer(length as u64 + 8);
        };
        fingerprint_in(&body[start..]).map_or(Self::Foreign, Self::Stamped)
    }
}

fn fingerprint_in(footer: &[u8]) -> Option<Digest> {
    let metadata = ParquetMetaDataReader::decode_metadata(footer).ok()?;
    let pairs = metadata.file_metadata().key_value_metadata()?;
    let pair = pairs.iter().find(|pair| pair.key == FINGERPRINT_KEY)?;
    pair.value.as_ref()?.parse().ok()
}

/// Copies a file of ours with a fingerprint added to its footer, and decodes none of its rows.
pub fn restamp(from: &Path, to: &Path, fingerprint: Digest) -> Result<()> {
    copy_with_fingerprint(from, to, fingerprint).map_err(Error::scratch)
}

fn copy_with_fingerprint(from: &Path, to: &Path, fingerprint: Digest) -> Result<(), ParquetError> {
    let mut input = File::open(from)?;
    let mut reader = ParquetMetaDataReader::new();
    reader.try_parse(&input)?;
    let body = input.metadata()?.len() - reader.metadata_size().unwrap_or_default() as u64;
    let metadata = reader.finish()?;
    let old = metadata.file_metadata();
    let mut pairs = old.key_value_metadata().cloned().unwrap_or_default();
    pairs.push(KeyValue::new(FINGERPRINT_KEY.to_owned(), fingerprint.to_string()));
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
    ParquetMetaDataWriter::new(
        &mut output,
        &ParquetMetaData::new(stamped, metadata.row_groups().to_vec()),
    )
    .finish()?;
    Ok(output.flush()?)
}
