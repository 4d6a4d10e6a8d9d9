//! One account's billing month.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::amounts::Amounts;
use super::formats::Format;
use crate::base::calendar::{Day, Month};
use crate::base::ids::Digest;
use crate::base::money::Money;

/// A bill that has been read, with its lines on the scratch disk.
pub struct Bill {
    pub summary: BillSummary,
    pub files: BTreeMap<Day, DayFile>,
}

/// The Parquet file of one day's lines.
pub struct DayFile {
    pub path: PathBuf,
    /// The digest of the file's bytes, by which damage is noticed.
    pub digest: Digest,
}

/// What a bill holds. This is stored as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BillSummary {
    pub account: Account,
    pub month: Month,
    pub format: Format,
    pub sub_accounts: BTreeSet<String>,
    pub lines: usize,
    /// By currency.
    pub totals: BTreeMap<String, BillTotals>,
    /// The digest of each day's rows, whatever file holds them.
    pub days: BTreeMap<Day, Digest>,
}

/// What a bill's lines in one currency add up to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BillTotals {
    pub unblended: Money,
    pub amortised: Money,
    pub credit: Money,
}

impl BillTotals {
    pub(super) fn of(amounts: Amounts) -> Self {
        Self {
            unblended: amounts.unblended,
            amortised: amounts.amortised,
            credit: amounts.credit,
        }
    }

    pub(super) fn is_storable(&self) -> bool {
        [self.unblended, self.amortised, self.credit]
            .iter()
            .all(|total| total.checked().is_some())
    }
}

impl AddAssign for BillTotals {
    fn add_assign(&mut self, other: Self) {
        self.unblended += other.unblended;
        self.amortised += other.amortised;
        self.credit += other.credit;
    }
}
