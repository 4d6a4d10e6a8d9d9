//! The items that a file has named so far, so that each is read only once.
//!
//! A row's *spelling* is the text of its descriptive cells. Several spellings can mean one item.

use foldhash::HashMap;

use crate::bills::account::Account;
use crate::bills::formats::{Cells, Row, RowRules, describe};
use crate::tables::pages::Texts;

/// About what a spelling takes beside its bytes.
const SPELLING_BYTES: usize = 120;

/// Ends each cell of a spelling. Valid UTF-8 never contains it.
const SEPARATOR: u8 = 0xFF;

#[derive(Default)]
pub(super) struct Items {
    spellings: Texts,
    /// By the number of the spelling. `None` for a row of another provider.
    meanings: Vec<Option<Meaning>>,
    /// The spelling that each row key stands for.
    spellings_by_key: Vec<Option<usize>>,
    packed: Texts,
    /// The number of each item's account, by the number of the item.
    owners: Vec<u32>,
    accounts: HashMap<Account, u32>,
    held_bytes: usize,
    buffer: Vec<u8>,
}

/// What one spelling means.
pub(super) struct Meaning {
    pub item: u32,
    pub rules: RowRules,
    pub tag_fault: Option<String>,
}

impl Items {
    /// The number of a row's spelling. Numbers count up from 0.
    #[inline]
    pub fn spelling_of(&mut self, row: &Row<impl Cells>) -> Result<usize, String> {
        self.buffer.clear();
        for &column in row.layout.descriptive_columns() {
            self.buffer.extend_from_slice(&row.cells.cell(column).into_text());
            self.buffer.push(SEPARATOR);
        }
        let spelling = self.spellings.intern(&self.buffer) as usize;
        if spelling >= self.meanings.len() {
            self.held_bytes += SPELLING_BYTES + self.buffer.len();
            self.add_meaning(row)?;
        }
        Ok(spelling)
    }

    /// As `spelling_of`, but looks at the row's text only if its key is new.
    #[inline]
    pub fn spelling_of_key(&mut self, key: u32, row: &Row<impl Cells>) -> Result<usize, String> {
        let key = key as usize;
        if key >= self.spellings_by_key.len() {
            self.spellings_by_key.resize(key + 1, None);
        }
        if let Some(spelling) = self.spellings_by_key[key] {
            return Ok(spelling);
        }
        let spelling = self.spelling_of(row)?;
        self.spellings_by_key[key] = Some(spelling);
        Ok(spelling)
    }

    pub fn forget_keys(&mut self) {
        self.spellings_by_key.clear();
    }

    fn add_meaning(&mut self, row: &Row<impl Cells>) -> Result<(), String> {
        let Some(described) = describe(row)? else {
            self.meanings.push(None);
            return Ok(());
        };
        self.buffer.clear();
        described.item.pack(&mut self.buffer);
        self.held_bytes += self.buffer.len();
        let item = self.packed.intern(&self.buffer);
        if item as usize == self.owners.len() {
            let next = self.accounts.len() as u32;
            self.owners
                .push(*self.accounts.entry(described.item.account).or_insert(next));
        }
        self.meanings.push(Some(Meaning {
            item,
            rules: described.rules,
            tag_fault: described.tag_fault,
        }));
        Ok(())
    }

    #[inline]
    pub fn meaning(&self, spelling: usize) -> Option<&Meaning> {
        self.meanings[spelling].as_ref()
    }

    pub fn packed(&self, item: u32) -> &[u8] {
        self.packed.get(item)
    }

    /// The number of an item's account.
    pub fn owner(&self, item: u32) -> u32 {
        self.owners[item as usize]
    }

    pub fn accounts_by_number(&self) -> HashMap<u32, &Account> {
        self.accounts
            .iter()
            .map(|(account, &number)| (number, account))
            .collect()
    }

    /// Each item's place in the order of all items, by the number of the item.
    pub fn ranks(&self) -> Vec<u32> {
        let mut sorted: Vec<u32> = (0..self.owners.len() as u32).collect();
        sorted.sort_unstable_by_key(|&item| self.packed(item));
        let mut ranks = vec![0; sorted.len()];
        for (rank, item) in sorted.into_iter().enumerate() {
            ranks[item as usize] = rank as u32;
        }
        ranks
    }

    /// An estimate of the memory in use.
    #[inline]
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }
}
