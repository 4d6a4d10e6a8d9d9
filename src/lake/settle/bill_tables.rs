//! The table of bill lines, which follows the bills as the usage tables follow their pieces.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::converge::{Derived, Look, Plan, converge};
use super::summaries::settle_org;
use super::task::{Rewrite, Task};
use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId};
use crate::base::json;
use crate::base::threads::blocking;
use crate::bills::{self, Account};
use crate::lake::keys;
use crate::lake::scope::DayRange;
use crate::lake::state::bills::StoredBill;
use crate::lake::written::Written;

/// Settles the table and the summaries of the days that one bill can reach.
pub async fn settle_bill(
    task: &Task<'_>,
    org: &OrgId,
    account: &Account,
    month: Month,
) -> Result<Vec<Written>> {
    let table = BillTable {
        task,
        org,
        account,
        month,
    };
    let mut written = converge(&table).await?.written;
    written.extend(settle_org(task, org, DayRange::between(table.first_day(), table.last_day())).await?);
    Ok(written)
}

/// One account's lines, on the days on which a billing month can have some: the months beside it too.
struct BillTable<'a> {
    task: &'a Task<'a>,
    org: &'a OrgId,
    account: &'a Account,
    month: Month,
}

impl BillTable<'_> {
    fn first_day(&self) -> Day {
        self.month.plus(-1).first_day()
    }

    fn last_day(&self) -> Day {
        self.month.plus(2).first_day().previous()
    }
}

struct BillDay {
    day: Day,
    /// The account's billing months that have lines on the day.
    bills: Vec<StoredBill>,
}

impl BillDay {
    fn fingerprint(&self) -> Option<Digest> {
        if self.bills.is_empty() {
            return None;
        }
        let identities: Vec<_> = self.bills.iter().map(|bill| bill.identity_of(self.day)).collect();
        Some(Digest::of(json::to_bytes(&identities)))
    }
}

#[async_trait]
impl Derived for BillTable<'_> {
    type Seen = ();
    type Inputs = BillDay;

    /// One at a time, so that memory holds one day's lines.
    fn concurrency(&self) -> usize {
        1
    }

    async fn look(&self) -> Result<Look<(), BillDay>> {
        let lake = &self.task.lake.reader;
        let bills = lake.bills.around(self.org, self.month).await?;
        let listing = lake
            .objects
            .store
            .list(&keys::bills::table_of_account(self.org, self.account))
            .await?;
        let stored = BTreeSet::from_iter(listing);
        let mut plans = Vec::new();
        let mut day = self.first_day();
        while day <= self.last_day() {
            let key = keys::bills::table_object(self.org, self.account, day);
            let inputs = BillDay {
                day,
                bills: bills.of_account_on(self.account, day),
            };
            if !inputs.bills.is_empty() || stored.contains(&key) {
                plans.push(Plan {
                    unit: key,
                    fingerprint: inputs.fingerprint(),
                    inputs,
                });
            }
            day = day.next();
        }
        Ok(Look { seen: (), plans })
    }

    async fn apply(&self, plan: &Plan<BillDay>) -> Result<Vec<Written>> {
        let key = plan.unit.clone();
        if !self
            .task
            .must_change(&key, plan.fingerprint, Rewrite::Stale)
            .await?
        {
            return Ok(Vec::new());
        }
        let Some(fingerprint) = plan.fingerprint else {
            return Ok(vec![self.task.remove(key).await?]);
        };
        let lake = &self.task.lake.reader;
        let BillDay { day, bills } = &plan.inputs;
        let workspace = lake.scratch().workspace()?;
        let file = workspace.path().join("lines");
        if let [only] = &bills[..] {
            lake.bills.fetch_lines(self.org, only, *day, &file).await?;
        } else {
            let lines = lake.bills.read_lines(self.org, bills, *day).await?;
            let output = file.clone();
            blocking(move || bills::write_lines(&output, &lines)).await?;
        }
        Ok(vec![self.task.stamp_and_replace(key, file, fingerprint).await?])
    }
}
