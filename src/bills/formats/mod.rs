//! Turns the rows of a provider's export into daily lines.

mod charge;
mod describe;
mod layout;
mod row;

use foldhash::HashMap;
pub use layout::{Format, Layout};
pub use row::Cells;

use self::charge::Reading;
use self::layout::Field;
use self::row::Row;
use super::{Account, LineTotals};
use crate::base::calendar::{Day, Month};
use crate::tables::hourly::Texts;
use crate::usage::reports::records::SEPARATOR;

/// About what an item takes beside its text, and what one of its days takes.
const ITEM_BYTES: usize = 120;
const DAY_BYTES: usize = 200;

/// One day of one bill.
pub type BillDay = (Account, Month, Day);

/// A packed item, and what it charges on one day.
pub type PackedLine<'a> = (&'a [u8], &'a LineTotals);

/// Sums rows by item and day. An item is recognised by its cells as they are, and only read once.
pub struct DailySums {
    layout: Layout,
    key: Vec<u8>,
    items: Items,
    positions: HashMap<(Month, Day, u32), u32>,
    sums: Vec<LineTotals>,
}

#[derive(Default)]
struct Items {
    /// The descriptive cells of rows. Several spellings can mean one item.
    spellings: Texts,
    known: Vec<Known>,
    packed: Texts,
    /// For each packed item, the number of its account.
    owners: Vec<u32>,
    accounts: HashMap<Account, u32>,
    bytes: usize,
}

/// What one spelling means.
struct Known {
    item: u32,
    reading: Reading,
    /// The day of its last row, and where that day's sum is.
    last: Option<(Day, u32)>,
}

impl Items {
    #[inline]
    fn find(&mut self, spelling: &[u8], row: &Row<impl Cells>) -> Result<&mut Known, String> {
        let id = self.spellings.intern(spelling) as usize;
        if id >= self.known.len() {
            let (described, reading) = describe::describe(row)?;
            let packed = described.pack();
            let item = self.packed.intern(&packed);
            if item as usize == self.owners.len() {
                let next = self.accounts.len() as u32;
                self.owners
                    .push(*self.accounts.entry(described.account).or_insert(next));
            }
            self.known.push(Known {
                item,
                reading,
                last: None,
            });
            self.bytes += ITEM_BYTES + spelling.len() + packed.len();
        }
        Ok(&mut self.known[id])
    }
}

impl DailySums {
    pub fn new(layout: Layout) -> Self {
        let (key, items, positions, sums) = Default::default();
        Self {
            layout,
            key,
            items,
            positions,
            sums,
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// After an error the sums are of no further use.
    #[inline]
    pub fn add(&mut self, cells: &impl Cells) -> Result<(), String> {
        let row = Row {
            layout: &self.layout,
            cells,
        };
        let start = row.time(Field::Start)?;
        self.key.clear();
        for &column in &self.layout.descriptive {
            self.key.extend_from_slice(cells.cell(column));
            self.key.push(SEPARATOR);
        }
        let (Known { item, reading, last }, day) =
            (self.items.find(&self.key, &row)?, Day::containing(start));
        let position = match *last {
            Some((same, position)) if same == day => position,
            _ => {
                let month = reading.billing_month.unwrap_or_else(|| day.month());
                let booked = if bills_for(day).contains(&month) {
                    day
                } else {
                    month.first_day()
                };
                *self.positions.entry((month, booked, *item)).or_insert_with(|| {
                    self.sums.push(LineTotals::default());
                    self.sums.len() as u32 - 1
                })
            }
        };
        *last = Some((day, position));
        self.sums[position as usize] += LineTotals {
            amounts: reading.amounts(&row)?,
            disk_gib: reading.disk_gib(&row, start)?,
        };
        Ok(())
    }

    /// An estimate, for deciding when to `make_room`.
    pub fn held_bytes(&self) -> usize {
        self.items.bytes + self.sums.len() * DAY_BYTES
    }

    /// What has been summed. Each day's lines are in the order of their items.
    pub fn days(&self) -> Vec<(BillDay, Vec<PackedLine<'_>>)> {
        let Items {
            packed,
            owners,
            accounts,
            ..
        } = &self.items;
        // Ranking the items once is cheaper than comparing their texts for each day.
        let mut ranked = Vec::from_iter(0..owners.len() as u32);
        ranked.sort_unstable_by_key(|&item| packed.get(item));
        let mut ranks = vec![0; ranked.len()];
        (0..)
            .zip(&ranked)
            .for_each(|(rank, &item)| ranks[item as usize] = rank);
        let placed = |(&(month, day, item), &position): (&(Month, Day, u32), &u32)| {
            (
                (owners[item as usize], month, day),
                ranks[item as usize],
                position,
            )
        };
        let mut lines: Vec<(_, u32, u32)> = self.positions.iter().map(placed).collect();
        lines.sort_unstable();
        let accounts: HashMap<u32, &Account> = accounts.iter().map(|(account, &id)| (id, account)).collect();
        let line = |&(_, rank, position): &(_, u32, u32)| {
            (packed.get(ranked[rank as usize]), &self.sums[position as usize])
        };
        let days = lines.chunk_by(|one, next| one.0 == next.0).map(|lines| {
            let (owner, month, day) = lines[0].0;
            (
                (accounts[&owner].clone(), month, day),
                lines.iter().map(line).collect(),
            )
        });
        days.collect()
    }

    /// Forgets the sums. Items tend to come again, and stay unless they would crowd the sums out of `bytes`.
    pub fn make_room(&mut self, bytes: usize) {
        if self.items.bytes > bytes / 4 * 3 {
            self.items = Items::default();
        }
        self.items.known.iter_mut().for_each(|known| known.last = None);
        (self.positions, self.sums) = Default::default();
    }
}

/// The billing months that can have lines on a day. A correction for a day further off is booked on the
/// first of its billing month, so that no day has to search every bill.
pub fn bills_for(day: Day) -> [Month; 3] {
    let month = day.month();
    [-1, 0, 1].map(|months| month.plus(months))
}
