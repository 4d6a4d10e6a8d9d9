//! Encodes row groups from typed values, column by column and on two threads.

use std::sync::mpsc;
use std::thread;

use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;

use super::chunk::{Chunk, ChunkEncoder, PageType};
use super::table_file::TableFile;
use super::texts::Texts;
use super::{Cell, NULL};
use crate::base::money::Money;

/// Each holds a row group in memory, so their number does not follow the machine's cores.
const THREADS: usize = 2;

/// Appends one row group for each of `groups`, whose columns `fill` gives.
pub fn write_row_groups<G: Sync>(
    file: &mut TableFile,
    groups: &[G],
    fill: impl Fn(&G, &mut RowGroupEncoder) + Sync,
) -> Result<()> {
    if let [only] = groups {
        let mut encoder = RowGroupEncoder::new(file.descriptors());
        fill(only, &mut encoder);
        return file.append_row_group(encoder.take_chunks()?);
    }
    let fill = &fill;
    thread::scope(|scope| {
        let mut queues = Vec::new();
        for first in 0..THREADS.min(groups.len()) {
            let (sender, queue) = mpsc::sync_channel(1);
            let mut encoder = RowGroupEncoder::new(file.descriptors());
            scope.spawn(move || {
                for group in groups[first..].iter().step_by(THREADS) {
                    fill(group, &mut encoder);
                    if sender.send(encoder.take_chunks()).is_err() {
                        return;
                    }
                }
            });
            queues.push(queue);
        }
        for queue in queues.iter().cycle().take(groups.len()) {
            let stopped = |_| ParquetError::General("the encoder stopped".to_owned());
            file.append_row_group(queue.recv().map_err(stopped)??)?;
        }
        Ok(())
    })
}

/// Takes the columns of one row group by name, in any order. One that is left out is all null.
///
/// Naming a column that the table lacks is a bug and panics.
pub struct RowGroupEncoder {
    descriptors: Vec<ColumnDescPtr>,
    chunks: Vec<Option<Result<Chunk>>>,
    rows: usize,
    encoder: ChunkEncoder,
    cells: Vec<Cell>,
    texts: Texts,
}

impl RowGroupEncoder {
    fn new(descriptors: Vec<ColumnDescPtr>) -> Self {
        Self {
            chunks: descriptors.iter().map(|_| None).collect(),
            descriptors,
            rows: 0,
            encoder: ChunkEncoder::with_text_bounds(),
            cells: Vec::new(),
            texts: Texts::default(),
        }
    }

    /// A column of text that repeats. A run of rows that borrow the same text costs one lookup.
    pub fn texts<'a>(&mut self, name: &str, values: impl Iterator<Item = Option<&'a str>>) {
        let mut last: Option<(&str, Cell)> = None;
        self.column(name, PageType::Text, values, |text, texts| {
            if let Some((known, cell)) = last
                && std::ptr::eq(known, text)
            {
                return cell;
            }
            let cell = texts.intern(text.as_bytes()).into();
            last = Some((text, cell));
            cell
        });
    }

    /// A column of text that is given by its numbers in `texts`.
    pub fn numbered_texts(&mut self, name: &str, numbers: impl Iterator<Item = Option<u32>>, texts: &Texts) {
        self.cells.clear();
        self.cells
            .extend(numbers.map(|number| number.map_or(NULL, Cell::from)));
        let position = self.position(name);
        let descriptor = self.descriptors[position].clone();
        self.chunks[position] = Some(
            self.encoder
                .encode(descriptor, PageType::Text, &self.cells, texts),
        );
        self.rows = self.cells.len();
    }

    /// A column of text that may repeat. `write` appends the text of one value.
    pub fn written_texts<T>(
        &mut self,
        name: &str,
        values: impl Iterator<Item = Option<T>>,
        mut write: impl FnMut(T, &mut Vec<u8>),
    ) {
        let mut text = Vec::new();
        self.column(name, PageType::Text, values, |value, texts| {
            text.clear();
            write(value, &mut text);
            texts.intern(&text).into()
        });
    }

    /// A column of text that seldom repeats. `write` appends the text of one value.
    pub fn unique_texts<T>(
        &mut self,
        name: &str,
        values: impl Iterator<Item = Option<T>>,
        mut write: impl FnMut(T, &mut Vec<u8>),
    ) {
        self.column(name, PageType::UniqueText, values, |value, texts| {
            texts.push_with(|out| write(value, out)).into()
        });
    }

    /// A column of numbers. It has 0.0 for -0.0.
    pub fn doubles(&mut self, name: &str, values: impl Iterator<Item = Option<f64>>) {
        self.column(name, PageType::Double, values, |number, _| {
            (number + 0.0).to_bits()
        });
    }

    /// A column of integers, or of dates as days since the epoch.
    pub fn integers(&mut self, name: &str, values: impl Iterator<Item = Option<i32>>) {
        self.column(name, PageType::Integer, values, |number, _| {
            number.cast_unsigned().into()
        });
    }

    pub fn amounts(&mut self, name: &str, values: impl Iterator<Item = Option<Money>>) {
        let mut last: Option<(Money, Cell)> = None;
        self.column(name, PageType::Amount, values, |amount, texts| {
            if let Some((known, cell)) = last
                && known == amount
            {
                return cell;
            }
            let bytes = amount.units().to_be_bytes();
            let cell = texts.push_with(|out| out.extend_from_slice(&bytes)).into();
            last = Some((amount, cell));
            cell
        });
    }

    fn column<T>(
        &mut self,
        name: &str,
        kind: PageType,
        values: impl Iterator<Item = Option<T>>,
        mut to_cell: impl FnMut(T, &mut Texts) -> Cell,
    ) {
        self.cells.clear();
        self.texts.clear();
        let texts = &mut self.texts;
        self.cells
            .extend(values.map(|value| value.map_or(NULL, |value| to_cell(value, texts))));
        let position = self.position(name);
        let descriptor = self.descriptors[position].clone();
        self.chunks[position] = Some(self.encoder.encode(descriptor, kind, &self.cells, &self.texts));
        self.rows = self.cells.len();
    }

    fn position(&self, name: &str) -> usize {
        let found = self.descriptors.iter().position(|column| column.name() == name);
        found.unwrap_or_else(|| panic!("the table has no column {name}"))
    }

    /// Hands over the row group, and makes room for the next.
    fn take_chunks(&mut self) -> Result<Vec<Chunk>> {
        let mut chunks = Vec::new();
        for (chunk, descriptor) in self.chunks.iter_mut().zip(&self.descriptors) {
            chunks.push(match chunk.take() {
                Some(chunk) => chunk?,
                None => self.encoder.encode_nulls(descriptor.clone(), self.rows)?,
            });
        }
        Ok(chunks)
    }
}
