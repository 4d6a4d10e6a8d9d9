//! Turns the rows of a provider's export into daily lines.

mod charge;
mod describe;
mod layout;
mod row;

use std::collections::BTreeMap;

use foldhash::HashMap;
pub use layout::{Format, Layout};
pub use row::Cells;

use self::charge::Reading;
use self::layout::Field;
use self::row::Row;
use super::{Account, Amounts, Line, consolidate};
use crate::calendar::{Day, Month};
use crate::reports::Texts;
use crate::reports::records::SEPARATOR;

/// About what an item takes beside its text, and what one of its days takes.
const ITEM_BYTES: usize = 1200;
const DAY_BYTES: usize = 400;

/// One day of one bill.
pub type BillDay = (Account, Month, Day);

/// Sums rows by item and day. An item is recognised by its cells as they are, and only read once.
pub struct DailySums {
    layout: Layout,
    key: Vec<u8>,
    keys: Texts,
    /// With the day of the item's last row, and where that day's sum is.
    readings: Vec<(Reading, Option<(Day, usize)>)>,
    positions: HashMap<(u32, Day), usize>,
    sums: Vec<(Amounts, u32)>,
    item_bytes: usize,
}

impl DailySums {
    pub fn new(layout: Layout) -> Self {
        let (key, keys, readings, positions, sums) = Default::default();
        Self { layout, key, keys, readings, positions, sums, item_bytes: 0 }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// After an error the sums are of no further use.
    #[inline]
    pub fn add(&mut self, cells: &impl Cells) -> Result<(), String> {
        let row = Row { layout: &self.layout, cells };
        let start = row.time(Field::Start)?;
        self.key.clear();
        for &column in &self.layout.descriptive {
            self.key.extend_from_slice(cells.cell(column));
            self.key.push(SEPARATOR);
        }
        let id = self.keys.intern(&self.key);
        if id as usize >= self.readings.len() {
            self.readings.push((describe::describe(&row)?, None));
            self.item_bytes += ITEM_BYTES + 3 * self.key.len();
        }
        let ((reading, last), day) = (&mut self.readings[id as usize], Day::containing(start));
        let position = match *last {
            Some((same, position)) if same == day => position,
            _ => *self.positions.entry((id, day)).or_insert_with(|| {
                self.sums.push(Default::default());
                self.sums.len() - 1
            }),
        };
        *last = Some((day, position));
        let (amounts, disk_gib) = &mut self.sums[position];
        *amounts += reading.amounts(&row)?;
        *disk_gib = reading.disk_gib(&row, start)?.max(*disk_gib);
        Ok(())
    }

    /// An estimate, for deciding when to `take`.
    pub fn held_bytes(&self) -> usize {
        self.item_bytes + self.sums.len() * DAY_BYTES
    }

    /// Hands over what has been summed, consolidated, and starts afresh.
    pub fn take(&mut self) -> BTreeMap<BillDay, Vec<Line>> {
        let Self { readings, positions, sums, .. } = std::mem::replace(self, Self::new(self.layout.clone()));
        // Ranking the items once leaves every day's lines in order, which is cheaper than sorting each day.
        let mut ranked: Vec<usize> = (0..readings.len()).collect();
        ranked.sort_unstable_by_key(|&id| &readings[id].0.item);
        let mut days_of_item = vec![Vec::new(); readings.len()];
        for ((id, day), position) in positions {
            days_of_item[id as usize].push((day, &sums[position]));
        }
        let mut days: BTreeMap<BillDay, Vec<Line>> = BTreeMap::new();
        for id in ranked {
            let Reading { item, billing_month, .. } = &readings[id].0;
            for &(day, &(amounts, disk_gib)) in &days_of_item[id] {
                let billing_month = billing_month.unwrap_or(day.month());
                let day =
                    if bills_for(day).contains(&billing_month) { day } else { billing_month.first_day() };
                let line = Line { billing_month, day, item: item.clone(), amounts, disk_gib };
                days.entry((item.account.clone(), billing_month, day)).or_default().push(line);
            }
        }
        days.values_mut().for_each(consolidate);
        days
    }
}

/// The billing months that can have lines on a day. A correction for a day further off is booked on the
/// first of its billing month, so that no day has to search every bill.
pub fn bills_for(day: Day) -> [Month; 3] {
    [-1, 0, 1].map(|months| day.month().plus(months))
}
