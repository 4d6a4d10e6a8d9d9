//! Items as bytes, which take little memory and sort as the items do.
//!
//! Each text ends in a NUL, which no text of a bill contains. A day's digest hashes these bytes, so a change
//! to them makes every stored bill differ from its next import.

use super::account::Provider;
use super::line::{Direction, Item, Tags};

const END: u8 = 0;
const ANOTHER_PAIR: u8 = 1;
const TEXTS: usize = 17;

impl Item {
    /// Appends the item's bytes.
    pub(super) fn pack(&self, packed: &mut Vec<u8>) {
        packed.push(match self.account.provider {
            Provider::Aws => 1,
            Provider::Azure => 2,
            Provider::Gcp => 3,
        });
        for text in self.texts() {
            pack_text(text, packed);
        }
        packed.push(match self.direction {
            None => 0,
            Some(Direction::In) => 1,
            Some(Direction::Out) => 2,
        });
        pack_pairs(&self.tags, packed);
        pack_pairs(&self.cost_categories, packed);
    }

    /// Overwrites this item, so that a run of items needs few allocations. `None` if `pack` did not write
    /// the bytes.
    pub(super) fn unpack(&mut self, packed: &[u8]) -> Option<()> {
        let mut rest = Unread(str::from_utf8(packed).ok()?);
        self.account.provider = match rest.byte()? {
            1 => Provider::Aws,
            2 => Provider::Azure,
            3 => Provider::Gcp,
            _ => return None,
        };
        for text in self.texts_mut() {
            rest.text()?.clone_into(text);
        }
        self.direction = match rest.byte()? {
            0 => None,
            1 => Some(Direction::In),
            2 => Some(Direction::Out),
            _ => return None,
        };
        rest.pairs(&mut self.tags)?;
        rest.pairs(&mut self.cost_categories)?;
        rest.0.is_empty().then_some(())
    }

    /// The plain texts, in the order in which items compare.
    fn texts(&self) -> [&String; TEXTS] {
        [
            &self.account.id,
            &self.sub_account,
            &self.sub_account_name,
            &self.resource_id,
            &self.resource_name,
            &self.line_type,
            &self.service,
            &self.service_id,
            &self.product_family,
            &self.sku,
            &self.sku_id,
            &self.operation,
            &self.region,
            &self.zone,
            &self.instance_type,
            &self.unit,
            &self.currency,
        ]
    }

    fn texts_mut(&mut self) -> [&mut String; TEXTS] {
        [
            &mut self.account.id,
            &mut self.sub_account,
            &mut self.sub_account_name,
            &mut self.resource_id,
            &mut self.resource_name,
            &mut self.line_type,
            &mut self.service,
            &mut self.service_id,
            &mut self.product_family,
            &mut self.sku,
            &mut self.sku_id,
            &mut self.operation,
            &mut self.region,
            &mut self.zone,
            &mut self.instance_type,
            &mut self.unit,
            &mut self.currency,
        ]
    }
}

fn pack_text(text: &str, packed: &mut Vec<u8>) {
    packed.extend_from_slice(text.as_bytes());
    packed.push(END);
}

fn pack_pairs(pairs: &Tags, packed: &mut Vec<u8>) {
    for (key, value) in pairs {
        packed.push(ANOTHER_PAIR);
        pack_text(key, packed);
        pack_text(value, packed);
    }
    packed.push(END);
}

/// What is left of a packed item.
struct Unread<'a>(&'a str);

impl<'a> Unread<'a> {
    fn byte(&mut self) -> Option<u8> {
        let (first, rest) = self.0.split_at_checked(1)?;
        self.0 = rest;
        first.bytes().next()
    }

    fn text(&mut self) -> Option<&'a str> {
        let end = self.0.bytes().position(|byte| byte == END)?;
        let text = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Some(text)
    }

    fn pairs(&mut self, pairs: &mut Tags) -> Option<()> {
        pairs.clear();
        while self.byte()? == ANOTHER_PAIR {
            let key = self.text()?;
            let value = self.text()?;
            pairs.push((key.to_owned(), value.to_owned()));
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
        let text = || select(&["", "\x01", "a", "a\x01", "aa", "é", "éa"][..]).prop_map(str::to_owned);
        let pairs = || prop::collection::vec((text(), text()), 0..3);
        let texts = prop::collection::vec((0..TEXTS, text()), 0..2);
        let providers = select(&Provider::ALL[..]);
        let directions = select(vec![None, Some(Direction::In), Some(Direction::Out)]);
        (providers, directions, texts, pairs(), pairs()).prop_map(
            |(provider, direction, texts, tags, cost_categories)| {
                let mut item = Item {
                    direction,
                    tags,
                    cost_categories,
                    ..Item::default()
                };
                item.account.provider = provider;
                for (position, text) in texts {
                    *item.texts_mut()[position] = text;
                }
                item
            },
        )
    }

    fn packed(item: &Item) -> Vec<u8> {
        let mut bytes = Vec::new();
        item.pack(&mut bytes);
        bytes
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn packed_items_keep_their_content_and_order(mut items in prop::collection::vec(any_item(), 40)) {
            let mut packed = Vec::from_iter(items.iter().map(packed));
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
