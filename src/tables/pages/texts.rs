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

    /// The length of all the texts together.
    pub fn text_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..]) + self.index.allocation_size()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.index.clear();
    }

    /// The number of a text, if it was interned.
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        self.find_hashed(text, self.hasher.hash_one(text) as u32)
    }

    fn find_hashed(&self, text: &[u8], hash: u32) -> Option<u32> {
        let is_it = |&(id, other): &(u32, u32)| other == hash && self.get(id) == text;
        self.index.find(spread(hash), is_it).map(|&(id, _)| id)
    }

    /// The number of a text, which is added if it is new.
    pub fn intern(&mut self, text: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(text) as u32;
        if let Some(id) = self.find_hashed(text, hash) {
            return id;
        }
        let id = self.push_with(|out| out.extend_from_slice(text));
        self.index
            .insert_unique(spread(hash), (id, hash), |&(_, hash)| spread(hash));
        id
    }

    /// Gives a new number to the text that `write` appends, even if an equal one is known.
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        self.ends.len() as u32 - 1
    }
}
