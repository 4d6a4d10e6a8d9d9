//! What a cloud cost is a share of.

use std::borrow::Cow;
use std::sync::Arc;

use uuid::Uuid;

use crate::base::calendar::Month;
use crate::base::money::Money;
use crate::bills::{Amounts, Item, tags_as_json};
use crate::costing::matching::Rule;
use crate::tables::values::Value;

#[derive(Debug, Clone, PartialEq)]
pub struct Billed {
    pub item: Arc<Item>,
    /// The account's.
    pub source_uuid: Uuid,
    pub month: Month,
    pub rule: Rule,
    /// The share, before any markup.
    pub amounts: Amounts,
    pub markup_percent: Money,
}

impl Billed {
    pub(super) fn text<'a>(&'a self, of: fn(&'a Item) -> &'a String) -> Value<'a> {
        Value::text(Some(of(&self.item).as_str()).filter(|text| !text.is_empty()))
    }

    pub(super) fn cost_categories(&self) -> Value<'_> {
        match &self.item.cost_categories[..] {
            [] => Value::Null,
            pairs => Value::Text(Cow::Owned(tags_as_json(pairs))),
        }
    }
}
