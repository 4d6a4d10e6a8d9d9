//! The table of bill lines, which follows the bills as the usage tables follow their pieces.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::billed::settle_org;
use super::converge::{Derived, Look, Plan, converge};
use super::task::{Rewrite, Task};
use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId};
use crate::base::json;
use crate::base::threads::blocking;
use crate::bills::{self, Account, BillSummary};
use crate::lake::keys;
use crate::lake::scope::DayRange;
use crate::lake::state::bills::StoredBill;
use crate::lake::state::markers::Work;
use crate::lake::writer::Lake;
use crate::lake::written::Written;
use crate::tables::Origin;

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
        range: DayRange::ALL,
        rewrite: Rewrite::Stale,
    };
    let mut written = table.settle().await?;
    written.extend(settle_org(task, org, DayRange::between(table.first_day(), table.last_day())).await?);
    task.lake
        .reader
        .bills
        .remove_unused_lines(org, account, month, &[])
        .await?;
    Ok(written)
}

/// Removes one scope of an account's billing month, under a marker of its own.
pub async fn remove_bill(lake: &Lake, org: &OrgId, bill: &StoredBill) -> Result<()> {
    let BillSummary { account, month, .. } = &bill.summary;
    let task = Task::new(lake, Work::of_bill(org, account, *month));
    task.cover().await?;
    lake.reader.bills.switch(org, &bill.summary, None).await?;
    settle_bill(&task, org, account, *month).await?;
    lake.reader
        .bills
        .remove_unused_lines(org, account, *month, &[bill])
        .await?;
    task.release().await
}

/// Removes the organisation's bills that have expired, and settles the lines of the others within a range.
pub async fn settle_bills_of_org(
    task: &Task<'_>,
    org: &OrgId,
    range: DayRange,
    rewrite: Rewrite,
) -> Result<Vec<Written>> {
    let lake = &task.lake.reader;
    let floor = lake.retractions.floor(org).await?;
    let mut written = Vec::new();
    for bill in lake.bills.all(org).await?.bills {
        let BillSummary {
            account, month, days, ..
        } = &bill.summary;
        if floor.is_some_and(|floor| *month < floor) {
            task.set_aside(remove_bill(task.lake, org, &bill).await)?;
            continue;
        }
        let mut wanted = days.keys().copied().filter(|&day| range.contains(day));
        if let Some(first) = wanted.next() {
            let range = DayRange::between(first, wanted.next_back().unwrap_or(first));
            written.extend(
                BillTable {
                    task,
                    org,
                    account,
                    month: *month,
                    range,
                    rewrite,
                }
                .settle()
                .await?,
            );
        }
    }
    if let Some(floor) = floor {
        lake.bills.drop_removed_before(org, floor).await?;
    }
    Ok(written)
}

/// One account's lines, on the days on which a billing month can have some: the months beside it too.
struct BillTable<'a> {
    task: &'a Task<'a>,
    org: &'a OrgId,
    account: &'a Account,
    month: Month,
    /// Days outside it are left alone.
    range: DayRange,
    rewrite: Rewrite,
}

impl BillTable<'_> {
    async fn settle(&self) -> Result<Vec<Written>> {
        let settled = converge(self).await?;
        for (_, failure) in settled.failed {
            self.task.fail(failure);
        }
        Ok(settled.written)
    }

    fn first_day(&self) -> Day {
        self.month.plus(-1).first_day()
    }

    fn last_day(&self) -> Day {
        self.month.plus(2).first_day().previous()
    }
}

struct BillDay {
    day: Day,
    /// The account's billing months and scopes that have lines on the day.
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
            if self.range.contains(day) && (!inputs.bills.is_empty() || stored.contains(&key)) {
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
        let footer = self.task.lake.reader.tables.footer(&key).await?;
        if !self.rewrite.must_change(footer.as_ref(), plan.fingerprint) {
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
        Ok(vec![
            self.task
                .stamp_and_replace(
                    key,
                    file,
                    Origin {
                        fingerprint,
                        pieces: Vec::new(),
                        sharing: None,
                    },
                )
                .await?,
        ])
    }
}
