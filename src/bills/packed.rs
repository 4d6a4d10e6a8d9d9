//! Items as bytes, which take little memory and sort as the items do.
//!
//! Each text ends in a NUL, which no text of a bill contains.

use std::ops::AddAssign;

use super::{Account, Amounts, Direction, Item, Provider, Tags};

const DIRECTIONS: [Option<Direction>; 3] = [None, Some(Direction::In), Some(Direction::Out)];
const ANOTHER_PAIR: u8 = 1;

/// What a line has beside its item and its day.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LineTotals {
    pub amounts: Amounts,
    pub disk_gib: u32,
}

impl AddAssign for LineTotals {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.amounts += other.amounts;
        self.disk_gib = self.disk_gib.max(other.disk_gib);
    }
}

/// The plain texts of an item, borrowed as the item is, in the order in which items compare.
macro_rules! texts {
    ($item:expr => $($field:ident),*) => {{
        let Item { account: Account { id, provider: _ }, $($field,)* direction: _, tags: _, cost_categories: _ } = $item;
        [id, $($field),*]
    }};
    ($item:expr) => {
        texts!($item => sub_account, sub_account_name, resource_id, resource_name, line_type, service, service_id,
            product_family, sku, sku_id, operation, region, zone, instance_type, unit, currency)
    };
}

impl Item {
    pub fn pack(&self) -> Vec<u8> {
        fn put(text: &str, packed: &mut Vec<u8>) {
            packed.extend_from_slice(text.as_bytes());
            packed.push(0);
        }
        let mut packed = Vec::with_capacity(512);
        packed.push(1 + self.account.provider as u8);
        texts!(self).into_iter().for_each(|text| put(text, &mut packed));
        packed.push(self.direction.map_or(0, |direction| 1 + direction as u8));
        for pairs in [&self.tags, &self.cost_categories] {
            for (key, value) in pairs {
                packed.push(ANOTHER_PAIR);
                put(key, &mut packed);
                put(value, &mut packed);
            }
            packed.push(0);
        }
        packed
    }

    /// Overwrites this item, so that a run of items needs few allocations.
    pub fn unpack(&mut self, packed: &[u8]) -> Option<()> {
        let mut rest = Unread(str::from_utf8(packed).ok()?);
        self.account.provider = *Provider::ALL.get(usize::from(rest.byte()?.checked_sub(1)?))?;
        for text in texts!(&mut *self) {
            rest.text()?.clone_into(text);
        }
        self.direction = *DIRECTIONS.get(usize::from(rest.byte()?))?;
        rest.pairs(&mut self.tags)?;
        rest.pairs(&mut self.cost_categories)?;
        rest.0.is_empty().then_some(())
    }
}

struct Unread<'a>(&'a str);

impl<'a> Unread<'a> {
    fn byte(&mut self) -> Option<u8> {
        let (first, rest) = self.0.split_at_checked(1)?;
        self.0 = rest;
        first.bytes().next()
    }

    fn text(&mut self) -> Option<&'a str> {
        let (text, rest) = self.0.split_at(self.0.bytes().position(|byte| byte == 0)?);
        self.0 = &rest[1..];
        Some(text)
    }

    fn pairs(&mut self, pairs: &mut Tags) -> Option<()> {
        pairs.clear();
        while self.byte()? == ANOTHER_PAIR {
            pairs.push((self.text()?.to_owned(), self.text()?.to_owned()));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    /// Nearly all of it is the same each time, so that comparisons reach every field.
    fn any_item() -> impl Strategy<Value = Item> {
        let text = || "[\\x01aé]{0,2}";
        let pairs = || prop::collection::vec((text(), text()), 0..3);
        let texts = prop::collection::vec((0..17usize, text()), 0..2);
        let kinds = (select(&Provider::ALL[..]), select(&DIRECTIONS[..]));
        (kinds, texts, pairs(), pairs()).prop_map(|((provider, direction), texts, tags, cost_categories)| {
            let mut item = Item {
                direction,
                tags,
                cost_categories,
                ..Item::default()
            };
            item.account.provider = provider;
            for (position, text) in texts {
                *texts!(&mut item)[position] = text;
            }
            item
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn packed_items_keep_their_content_and_order(mut items in prop::collection::vec(any_item(), 40)) {
            let mut packed = Vec::from_iter(items.iter().map(Item::pack));
            packed.sort();
            items.sort();
            let mut unpacked = Item::default();
            for (packed, item) in packed.iter().zip(&items) {
                prop_assert_eq!(unpacked.unpack(packed), Some(()));
                prop_assert_eq!(&unpacked, item);
            }
        }
    }
}
