//! Numbers the rows of a Parquet export by their descriptive cells, without looking at their text.
//!
//! Text is compared by its keys into the file's dictionaries, so a number holds only while those stay.

use arrow_array::{Array, Int32Array};

use super::column::{Column, Dictionaries};
use crate::tables::pages::Texts;

/// The numbering starts again when it takes about this much memory.
const MOST_BYTES: usize = 16 << 20;
/// About what a number takes beside the bytes that it stands for.
const NUMBER_BYTES: usize = 40;

/// No dictionary has this key.
const NULL_KEY: i32 = -1;

/// A number for each row of a batch. Rows with the same number have the same descriptive cells.
pub(super) struct RowKeys {
    pub keys: Vec<u32>,
    /// Whether the numbers of earlier batches have lost their meaning.
    pub starts_again: bool,
}

#[derive(Default)]
pub(super) struct RowNumbering {
    dictionaries: Vec<Dictionaries>,
    numbers: Texts,
    count: u32,
    held_bytes: usize,
}

impl RowNumbering {
    pub fn number(&mut self, columns: &[&Column], rows: usize) -> RowKeys {
        let dictionaries: Vec<Dictionaries> = columns.iter().map(|column| column.dictionaries()).collect();
        let starts_again = dictionaries != self.dictionaries || self.held_bytes > MOST_BYTES;
        if starts_again {
            *self = Self {
                dictionaries,
                ..Self::default()
            };
        }

        // Nearly all columns are text, and those are copied much faster a column at a time.
        let mut texts = Vec::new();
        let mut others = Vec::new();
        for &column in columns {
            match column {
                Column::Text { keys, .. } => texts.push(keys),
                other => others.push(other),
            }
        }
        let text_keys = row_by_row(&texts, rows);

        let mut keys = Vec::with_capacity(rows);
        let mut bytes = Vec::new();
        for row in 0..rows {
            bytes.clear();
            bytes.extend_from_slice(text_keys[row * texts.len()..][..texts.len()].as_flattened());
            for column in &others {
                column.write_key(row, &mut bytes);
            }
            let number = self.numbers.intern(&bytes);
            if number == self.count {
                self.count += 1;
                self.held_bytes += NUMBER_BYTES + bytes.len();
            }
            keys.push(number);
        }
        RowKeys { keys, starts_again }
    }
}

/// The dictionary keys of the first row, then those of the second, and so on.
fn row_by_row(columns: &[&Int32Array], rows: usize) -> Vec<[u8; 4]> {
    let mut table = vec![NULL_KEY.to_le_bytes(); rows * columns.len()];
    for (position, keys) in columns.iter().enumerate() {
        let values: &[i32] = keys.values();
        let mut copy = |row: usize| table[row * columns.len() + position] = values[row].to_le_bytes();
        match keys.nulls() {
            Some(nulls) => {
                for row in nulls.valid_indices() {
                    copy(row);
                }
            }
            None => {
                for row in 0..rows {
                    copy(row);
                }
            }
        }
    }
    table
}
