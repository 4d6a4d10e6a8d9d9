//! What a user states about clusters and accounts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::calendar::Month;
use crate::base::money::Money;
use crate::bills::Account;

/// The accounts whose lines a cluster can be charged.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// Each day, those that bill one of its nodes.
    #[default]
    Found,
    Stated(BTreeSet<Account>),
}

/// An account's markup in percent, over time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Markups {
    initial: Money,
    changes: BTreeMap<Month, Money>,
}

impl Markups {
    /// From a month on, or for all months.
    pub fn set(&mut self, percentage: Money, from: Option<Month>) {
        self.changes
            .retain(|&month, _| from.is_some_and(|from| month < from));
        match from {
            Some(month) => drop(self.changes.insert(month, percentage)),
            None => self.initial = percentage,
        }
    }

    pub fn of(&self, month: Month) -> Money {
        self.changes
            .range(..=month)
            .next_back()
            .map_or(self.initial, |(_, &percentage)| percentage)
    }
}

impl std::fmt::Display for Markups {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}%", self.initial)?;
        self.changes
            .iter()
            .try_for_each(|(month, percentage)| write!(f, ", from {month} {percentage}%"))
    }
}
