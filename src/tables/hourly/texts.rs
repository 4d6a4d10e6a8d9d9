//! Distinct byte strings, numbered in order of first appearance.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Cell, NULL};

#[derive(Default)]
pub struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// A text's number and 32 bits of its hash, so that growing rereads no text.
    index: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// Widens a hash. The table takes its buckets from the low bits and its tags from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Texts {
    pub fn get(&self, id: u32) -> &[u8] {
        let start = id
            .checked_sub(1)
            .map_or(0, |previous| self.ends[previous as usize]);
        &self.bytes[start..self.ends[id as usize]]
    }

    /// Every text, in the order of their numbers.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.ends.len() as u32).map(|id| self.get(id))
    }

    pub fn of_cell(&self, cell: Cell) -> Option<&[u8]> {
        (cell != NULL).then(|| self.get(cell as u32))
    }

    /// The number of a text, which is added if it is new.
    pub fn intern(&mut self, text: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(text) as u32;
        let known = self
            .index
            .find(spread(hash), |&(id, other)| other == hash && self.get(id) == text);
        if let Some(&(id, _)) = known {
            return id;
        }
        let id = self.ends.len() as u32;
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
        self.index
            .insert_unique(spread(hash), (id, hash), |&(_, hash)| spread(hash));
        id
    }
}
