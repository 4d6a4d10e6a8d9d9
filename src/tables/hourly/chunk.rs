//! Encodes one column of one row group.
//!
//! The `parquet` crate's own writer hashes and compares each row's text again. Ours is numbered
//! already, so the pages are built here and the crate frames them.

use bytes::Bytes;
use foldhash::HashMap;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use crate::tables::hourly::{Cell, NULL, Texts};

/// A dictionary of up to this many numbers is kept even if none repeats.
const SMALL_DICTIONARY: usize = 2048;

/// The column types that usage tables have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageType {
    Timestamp,
    Double,
    Text,
}

/// Holds the buffers that every chunk reuses.
#[derive(Default)]
pub struct ChunkEncoder {
    index_of: HashMap<Cell, u32>,
    dictionary: Vec<Cell>,
    indices: Vec<u32>,
    page: Vec<u8>,
}

impl ChunkEncoder {
    /// Returns the pages of a column chunk, and what the footer says about them.
    pub fn encode(
        &mut self,
        descriptor: ColumnDescPtr,
        kind: PageType,
        cells: &[Cell],
        texts: &Texts,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let present = || cells.iter().copied().filter(|&cell| cell != NULL);
        let nulls = cells.len() - present().count();
        let has_dictionary = nulls < cells.len() && self.build_dictionary(present(), kind);

        let mut sink = TrackedWrite::new(Vec::new());
        let mut pages = SerializedPageWriter::new(&mut sink);
        let mut uncompressed = 0;
        if has_dictionary {
            self.page.clear();
            write_plain(self.dictionary.iter().copied(), kind, texts, &mut self.page);
            let page = Page::DictionaryPage {
                buf: snappy(&self.page)?,
                num_values: self.dictionary.len() as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            uncompressed += pages
                .write_page(CompressedPage::new(page, self.page.len()))?
                .uncompressed_size;
        }

        self.page.clear();
        write_definition_levels(cells, nulls, &mut self.page);
        let encoding = if has_dictionary {
            let width = (self.dictionary.len() - 1).max(1).ilog2() + 1;
            self.page.push(width as u8);
            write_hybrid(&self.indices, width, &mut self.page);
            Encoding::RLE_DICTIONARY
        } else {
            write_plain(present(), kind, texts, &mut self.page);
            Encoding::PLAIN
        };
        let page = Page::DataPage {
            buf: snappy(&self.page)?,
            num_values: cells.len() as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let data = pages.write_page(CompressedPage::new(page, self.page.len()))?;
        let bytes = sink.into_inner()?;

        let distinct = if has_dictionary { &self.dictionary } else { cells };
        let metadata = ColumnChunkMetaData::builder(descriptor)
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
            .set_num_values(cells.len() as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size((uncompressed + data.uncompressed_size) as i64)
            .set_dictionary_page_offset(has_dictionary.then_some(0))
            .set_data_page_offset(data.offset as i64)
            .set_statistics(statistics(kind, distinct, nulls as u64))
            .build()?;
        Ok((bytes.into(), closed(metadata)))
    }

    /// Fills `dictionary` and `indices`. Gives up, with `false`, on numbers that rarely repeat.
    fn build_dictionary(&mut self, cells: impl Iterator<Item = Cell>, kind: PageType) -> bool {
        self.index_of.clear();
        self.dictionary.clear();
        self.indices.clear();
        let mut previous = NULL;
        let mut index = 0;
        for cell in cells {
            if cell != previous {
                previous = cell;
                let size = self.dictionary.len();
                index = *self.index_of.entry(cell).or_insert(size as u32);
                if index as usize == size {
                    let rarely_repeats = size > SMALL_DICTIONARY && size > self.indices.len() / 2;
                    if rarely_repeats && kind != PageType::Text {
                        return false;
                    }
                    self.dictionary.push(cell);
                }
            }
            self.indices.push(index);
        }
        true
    }
}

/// Describes a finished chunk that has no indexes.
pub fn closed(metadata: ColumnChunkMetaData) -> ColumnCloseResult {
    ColumnCloseResult {
        bytes_written: metadata.compressed_size() as u64,
        rows_written: metadata.num_values() as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    }
}

fn snappy(page: &[u8]) -> Result<Bytes> {
    if page.len() > i32::MAX as usize / 2 {
        return Err(ParquetError::General(
            "a column's distinct text exceeds 1 GiB".to_owned(),
        ));
    }
    Ok(snap::raw::Encoder::new().compress_vec(page)?.into())
}

fn write_plain(cells: impl Iterator<Item = Cell>, kind: PageType, texts: &Texts, out: &mut Vec<u8>) {
    for cell in cells {
        match kind {
            PageType::Text => {
                let text = texts.get(cell as u32);
                out.extend_from_slice(&(text.len() as u32).to_le_bytes());
                out.extend_from_slice(text);
            }
            PageType::Timestamp | PageType::Double => out.extend_from_slice(&cell.to_le_bytes()),
        }
    }
}

fn write_definition_levels(cells: &[Cell], nulls: usize, out: &mut Vec<u8>) {
    let mut levels = Vec::new();
    if nulls == 0 {
        write_run(1, cells.len(), 1, &mut levels);
    } else {
        let is_present: Vec<u32> = cells.iter().map(|&cell| u32::from(cell != NULL)).collect();
        write_hybrid(&is_present, 1, &mut levels);
    }
    out.extend_from_slice(&(levels.len() as u32).to_le_bytes());
    out.extend_from_slice(&levels);
}

/// Parquet's hybrid encoding, as all runs or all packed bits, whichever is smaller.
fn write_hybrid(values: &[u32], width: u32, out: &mut Vec<u8>) {
    let runs = 1 + values
        .iter()
        .zip(&values[1..])
        .filter(|(value, next)| value != next)
        .count();
    let bits_as_runs = runs * (1 + width.div_ceil(8) as usize) * 8;
    let bits_packed = values.len() * width as usize;
    if bits_as_runs <= bits_packed {
        for run in values.chunk_by(|value, next| value == next) {
            write_run(run[0], run.len(), width, out);
        }
        return;
    }
    // Some readers unpack a whole run at once, and expect no more than 63 groups of 8 in it.
    for values in values.chunks(63 * 8) {
        let groups = values.len().div_ceil(8);
        write_varint(groups << 1 | 1, out);
        let end = out.len() + groups * width as usize;
        let mut bits = 0u64;
        let mut filled = 0;
        for &value in values {
            bits |= u64::from(value) << filled;
            filled += width;
            if filled >= 32 {
                out.extend_from_slice(&(bits as u32).to_le_bytes());
                bits >>= 32;
                filled -= 32;
            }
        }
        out.extend_from_slice(&bits.to_le_bytes());
        out.resize(end, 0);
    }
}

fn write_run(value: u32, length: usize, width: u32, out: &mut Vec<u8>) {
    write_varint(length << 1, out);
    out.extend_from_slice(&value.to_le_bytes());
    out.truncate(out.len() - 4 + width.div_ceil(8) as usize);
}

fn write_varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn statistics(kind: PageType, cells: &[Cell], nulls: u64) -> Statistics {
    let values = || cells.iter().copied().filter(|&cell| cell != NULL);
    let nulls = Some(nulls);
    match kind {
        PageType::Timestamp => {
            let times = || values().map(|cell| cell as i64);
            Statistics::int64(times().min(), times().max(), None, nulls, false)
        }
        PageType::Double => {
            let numbers = || values().map(f64::from_bits);
            // The format asks for -0.0 as the lower bound of 0.
            let least = numbers()
                .min_by(f64::total_cmp)
                .map(|least| if least == 0.0 { -0.0 } else { least });
            Statistics::double(least, numbers().max_by(f64::total_cmp), None, nulls, false)
        }
        PageType::Text => Statistics::byte_array(None, None, None, nulls, false),
    }
}
