//! A month's cloud bills against the clusters. Matching reads every day, so its result is kept.

use std::collections::BTreeSet;
use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::cache::bounded_cache;
use crate::base::calendar::Month;
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId};
use crate::base::json;
use crate::costing::matching::Balance;
use crate::lake::read::reconcile;
use crate::lake::{LakeReader, OrgBills};

/// About 12 MiB.
const CACHED_ROWS: u64 = 50_000;

#[derive(Clone)]
struct RowCount;

impl Weighter<Digest, Arc<[Balance]>> for RowCount {
    fn weight(&self, _: &Digest, balances: &Arc<[Balance]>) -> u64 {
        let rows = |balance: &Balance| balance.clusters.len() + balance.unmatched_resources.len();
        (1 + balances.iter().map(rows).sum::<usize>()) as u64
    }
}

/// Each month's balances, under a digest of the bills and the usage that they follow from.
pub(super) struct BalanceCache(Cache<Digest, Arc<[Balance]>, RowCount>);

impl Default for BalanceCache {
    fn default() -> Self {
        Self(bounded_cache(CACHED_ROWS, RowCount))
    }
}

impl BalanceCache {
    /// `usage` has a fingerprint of each of the [`months_with_lines`], or `None` where damage hides it.
    pub async fn get(
        &self,
        lake: &LakeReader,
        org: &OrgId,
        month: Month,
        bills: &OrgBills,
        usage: &[Option<Digest>],
    ) -> Result<Arc<[Balance]>> {
        let read = async { Ok(reconcile(lake, org, None, month).await?.finish().bills.into()) };
        if usage.contains(&None) {
            return read.await;
        }
        let key = Digest::of(json::to_bytes(&(org, month, bills, usage)));
        self.0.get_or_insert_async(&key, read).await
    }
}

/// The months in which the bills of a billing month have lines.
pub(super) fn months_with_lines(bills: &OrgBills, billing_month: Month) -> BTreeSet<Month> {
    let mut months = BTreeSet::new();
    for bill in bills
        .bills
        .iter()
        .filter(|bill| bill.summary.month == billing_month)
    {
        months.extend(bill.summary.days.keys().map(|day| day.month()));
    }
    months
}
