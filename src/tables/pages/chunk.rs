//! Encodes one column of one row group.
//!
//! The `parquet` crate's own writer hashes and compares each row's text again. Ours is numbered
//! already, so the pages are built here and the crate frames them.

use bytes::Bytes;
use foldhash::HashMap;
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::hybrid::{write_hybrid, write_run};
use super::texts::Texts;
use super::{Cell, NULL};

/// A dictionary of up to this many numbers is kept even if none repeats.
const SMALL_DICTIONARY: usize = 2048;
/// What Parquet gives a decimal of 33 digits.
const AMOUNT_BYTES: usize = 14;
/// Longer text is no bound, because every reader has to load the footer.
const LONGEST_BOUND: usize = 64;

/// How the cells of a column are read and written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageType {
    Timestamp,
    Double,
    /// An integer or a date, in a cell's low 32 bits.
    Integer,
    /// A cell is the number of a text that is an `i128`, most significant byte first.
    Amount,
    Text,
    /// Text that gets no dictionary.
    UniqueText,
}

/// The pages of a column chunk, and what the footer says about them.
pub type Chunk = (Bytes, ColumnCloseResult);

/// Holds the buffers that every chunk reuses.
#[derive(Default)]
pub struct ChunkEncoder {
    gives_text_bounds: bool,
    index_of: HashMap<Cell, u32>,
    dictionary: Vec<Cell>,
    indices: Vec<u32>,
    page: Vec<u8>,
    compressed: Vec<u8>,
}

impl ChunkEncoder {
    /// An encoder that also notes the least and the greatest of a column's texts.
    pub fn with_text_bounds() -> Self {
        Self {
            gives_text_bounds: true,
            ..Self::default()
        }
    }

    pub fn encode(
        &mut self,
        descriptor: ColumnDescPtr,
        kind: PageType,
        cells: &[Cell],
        texts: &Texts,
    ) -> Result<Chunk> {
        let present = || cells.iter().copied().filter(|&cell| cell != NULL);
        let nulls = cells.len() - present().count();
        if nulls == cells.len() {
            return self.encode_nulls(descriptor, nulls);
        }
        let may_repeat = !matches!(kind, PageType::Amount | PageType::UniqueText);
        let has_dictionary = may_repeat && self.build_dictionary(present(), kind);

        let mut pages = Vec::new();
        if has_dictionary {
            self.page.clear();
            write_plain(self.dictionary.iter().copied(), kind, texts, &mut self.page);
            pages.push(self.dictionary_page()?);
        }
        self.page.clear();
        write_definition_levels(cells, nulls, &mut self.page);
        if has_dictionary {
            let width = (self.dictionary.len() - 1).max(1).ilog2() + 1;
            self.page.push(width as u8);
            write_hybrid(&self.indices, width, &mut self.page);
            pages.push(self.data_page(cells.len(), Encoding::RLE_DICTIONARY)?);
        } else {
            write_plain(present(), kind, texts, &mut self.page);
            pages.push(self.data_page(cells.len(), Encoding::PLAIN)?);
        }
        let distinct = if has_dictionary { &self.dictionary } else { cells };
        let statistics = self.statistics(kind, distinct, texts, nulls as u64);
        frame(descriptor, pages, statistics)
    }

    /// A chunk in which every row is null.
    pub fn encode_nulls(&mut self, descriptor: ColumnDescPtr, rows: usize) -> Result<Chunk> {
        let mut levels = Vec::new();
        write_run(0, rows, 1, &mut levels);
        self.page.clear();
        write_with_length(&levels, &mut self.page);
        let page = self.data_page(rows, Encoding::PLAIN)?;
        let nulls = Some(rows as u64);
        let statistics = match descriptor.physical_type() {
            Type::INT32 => Statistics::int32(None, None, None, nulls, false),
            Type::INT64 => Statistics::int64(None, None, None, nulls, false),
            Type::DOUBLE => Statistics::double(None, None, None, nulls, false),
            Type::FIXED_LEN_BYTE_ARRAY => Statistics::fixed_len_byte_array(None, None, None, nulls, false),
            _ => Statistics::byte_array(None, None, None, nulls, false),
        };
        frame(descriptor, vec![page], statistics)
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

    fn dictionary_page(&mut self) -> Result<CompressedPage> {
        let page = Page::DictionaryPage {
            buf: self.compress_page()?,
            num_values: self.dictionary.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        Ok(CompressedPage::new(page, self.page.len()))
    }

    fn data_page(&mut self, rows: usize, encoding: Encoding) -> Result<CompressedPage> {
        let page = Page::DataPage {
            buf: self.compress_page()?,
            num_values: rows as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        Ok(CompressedPage::new(page, self.page.len()))
    }

    fn compress_page(&mut self) -> Result<Bytes> {
        if self.page.len() > i32::MAX as usize / 2 {
            return Err(ParquetError::General(
                "a column's distinct text exceeds 1 GiB".to_owned(),
            ));
        }
        let room = snap::raw::max_compress_len(self.page.len());
        if self.compressed.len() < room {
            // Fresh zeros take no memory until they are written to, and most never are.
            self.compressed = vec![0; room];
        }
        let length = snap::raw::Encoder::new().compress(&self.page, &mut self.compressed)?;
        Ok(Bytes::copy_from_slice(&self.compressed[..length]))
    }

    fn statistics(&self, kind: PageType, cells: &[Cell], texts: &Texts, nulls: u64) -> Statistics {
        let values = || cells.iter().copied().filter(|&cell| cell != NULL);
        let nulls = Some(nulls);
        match kind {
            PageType::Timestamp => {
                let times = || values().map(|cell| cell as i64);
                Statistics::int64(times().min(), times().max(), None, nulls, false)
            }
            PageType::Integer => {
                let numbers = || values().map(|cell| cell as i32);
                Statistics::int32(numbers().min(), numbers().max(), None, nulls, false)
            }
            PageType::Double => {
                let numbers = || values().map(f64::from_bits);
                // The format asks for -0.0 as the lower bound of 0.
                let least = numbers()
                    .min_by(f64::total_cmp)
                    .map(|least| if least == 0.0 { -0.0 } else { least });
                Statistics::double(least, numbers().max_by(f64::total_cmp), None, nulls, false)
            }
            PageType::Amount => {
                let amounts = || values().map(|cell| amount_of(cell, texts));
                let bound = |units| stored_amount(units).to_vec().into();
                let least = amounts().min().map(bound);
                Statistics::fixed_len_byte_array(least, amounts().max().map(bound), None, nulls, false)
            }
            PageType::Text if self.gives_text_bounds => {
                let all = || values().map(|cell| texts.get(cell as u32));
                let bounds = Option::zip(all().min(), all().max())
                    .filter(|(least, greatest)| least.len().max(greatest.len()) <= LONGEST_BOUND)
                    .map(|(least, greatest)| (least.to_vec().into(), greatest.to_vec().into()));
                let (least, greatest) = bounds.unzip();
                Statistics::byte_array(least, greatest, None, nulls, false)
            }
            PageType::Text | PageType::UniqueText => Statistics::byte_array(None, None, None, nulls, false),
        }
    }
}

/// Joins a data page and the dictionary page before it, if there is one.
fn frame(descriptor: ColumnDescPtr, pages: Vec<CompressedPage>, statistics: Statistics) -> Result<Chunk> {
    const HEADER_BYTES: usize = 64;
    let size = pages.iter().map(|page| HEADER_BYTES + page.data().len()).sum();
    let has_dictionary = pages.len() > 1;
    let mut sink = TrackedWrite::new(Vec::with_capacity(size));
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut encodings = vec![Encoding::RLE];
    let mut uncompressed = 0;
    let mut rows = 0;
    let mut data_offset = 0;
    for page in pages {
        encodings.push(page.encoding());
        rows = page.num_values();
        let written = writer.write_page(page)?;
        uncompressed += written.uncompressed_size;
        data_offset = written.offset;
    }
    let bytes = sink.into_inner()?;
    let metadata = ColumnChunkMetaData::builder(descriptor)
        .set_compression(Compression::SNAPPY)
        .set_encodings(encodings)
        .set_num_values(rows.into())
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(uncompressed as i64)
        .set_dictionary_page_offset(has_dictionary.then_some(0))
        .set_data_page_offset(data_offset as i64)
        .set_statistics(statistics)
        .build()?;
    Ok((bytes.into(), closed(metadata)))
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

fn amount_of(cell: Cell, texts: &Texts) -> i128 {
    let bytes = texts.get(cell as u32).try_into();
    i128::from_be_bytes(bytes.expect("an amount has 16 bytes"))
}

fn stored_amount(units: i128) -> [u8; AMOUNT_BYTES] {
    let [_, _, low @ ..] = units.to_be_bytes();
    low
}

fn write_plain(cells: impl Iterator<Item = Cell>, kind: PageType, texts: &Texts, out: &mut Vec<u8>) {
    for cell in cells {
        match kind {
            PageType::Text | PageType::UniqueText => write_with_length(texts.get(cell as u32), out),
            PageType::Timestamp | PageType::Double => out.extend_from_slice(&cell.to_le_bytes()),
            PageType::Integer => out.extend_from_slice(&(cell as u32).to_le_bytes()),
            PageType::Amount => out.extend_from_slice(&stored_amount(amount_of(cell, texts))),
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
    write_with_length(&levels, out);
}

fn write_with_length(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}
