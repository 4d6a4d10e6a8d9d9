//! Stores a payload's rows in the CSV archive, plain or compressed.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::lake::keys;
use crate::lake::store::Body;
use crate::lake::writer::Lake;

const LEVEL: u32 = 4;

/// `plain_key` is the file's key without compression. One that `may_exist` is removed in its other form, or
/// the archive would have its rows twice.
pub async fn store_archived(lake: &Lake, plain_key: &str, csv: &Path, may_exist: bool) -> Result<()> {
    let store = &lake.reader.objects.store;
    let compressed_key = keys::compressed(plain_key);
    let other_form = if lake.compresses_archive {
        let workspace = lake.reader.scratch().workspace()?;
        let from = csv.to_owned();
        let to = workspace.path().join("compressed");
        let compressed = blocking(move || compress(&from, to).map_err(Error::scratch)).await?;
        store.put(&compressed_key, Body::File(compressed)).await?;
        plain_key
    } else {
        store.put(plain_key, Body::File(csv.to_owned())).await?;
        &compressed_key
    };
    if may_exist {
        store.delete(other_form).await?;
    }
    Ok(())
}

fn compress(from: &Path, to: PathBuf) -> io::Result<PathBuf> {
    let mut encoder = GzEncoder::new(File::create(&to)?, Compression::new(LEVEL));
    io::copy(
        &mut BufReader::with_capacity(1 << 18, File::open(from)?),
        &mut encoder,
    )?;
    encoder.finish()?;
    Ok(to)
}
