//! Compares a month's bills with the clusters, by matching its days afresh.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::summaries::{DayContents, billed_clusters};
use super::summary_inputs::{BilledDay, usage_of_org};
use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::threads::blocking;
use crate::bills::Account;
use crate::costing::matching::Reconciliation;
use crate::costing::sharing::reconcile_day;
use crate::lake::reader::LakeReader;

/// Which bills are reconciled. Other bills of the same days still take part in the matching.
#[derive(Clone)]
struct Shown {
    account: Option<Account>,
    month: Month,
}

impl Shown {
    fn includes(&self, account: &Account, month: Month) -> bool {
        month == self.month && self.account.as_ref().is_none_or(|only| only == account)
    }
}

/// Reconciles a billing month, of one account or of all.
pub async fn reconcile(
    lake: &LakeReader,
    org: &OrgId,
    account: Option<&Account>,
    month: Month,
) -> Result<Reconciliation> {
    let shown = Shown {
        account: account.cloned(),
        month,
    };
    let bills = Arc::new(lake.bills.around(org, month).await?);
    let mut days: BTreeSet<Day> = BTreeSet::new();
    for bill in &bills.bills {
        if shown.includes(&bill.summary.account, bill.summary.month) {
            days.extend(bill.summary.days.keys());
        }
    }
    let all_usage = usage_of_org(lake, org, &days).await?;
    let mut reconciliation = Reconciliation::default();
    for day in days {
        let billed_day = BilledDay::new(org, day, &bills, &all_usage);
        let DayContents { lines, summaries } = DayContents::read(lake, &billed_day).await?;
        let shown = shown.clone();
        reconciliation = blocking(move || {
            let clusters = billed_clusters(&billed_day, summaries);
            reconcile_day(&mut reconciliation, &lines, &clusters, |line| {
                shown.includes(&line.item.account, line.billing_month)
            });
            Ok(reconciliation)
        })
        .await?;
    }
    Ok(reconciliation)
}
