//! Checks the table of bill lines against the bills.

use std::collections::BTreeMap;

use super::findings::{Finding, Verification, VerifyMode};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::threads::blocking;
use crate::bills::{self, Account, BillSummary};
use crate::lake::keys::bills as keys;
use crate::lake::reader::LakeReader;
use crate::lake::scope::DayRange;
use crate::lake::settle::{Rewrite, Task, carry_out};
use crate::lake::state::bills::OrgBills;
use crate::lake::state::markers::Work;
use crate::lake::writer::Lake;

pub async fn verify_bills(
    lake: &Lake,
    org: &OrgId,
    range: DayRange,
    mode: VerifyMode,
    found: &mut Verification,
) -> Result<()> {
    let reader = &lake.reader;
    let bills = reader.bills.all(org).await?;
    let mut expected: BTreeMap<String, (&BillSummary, Day)> = BTreeMap::new();
    for bill in &bills.bills {
        for &day in bill.summary.days.keys() {
            expected.insert(
                keys::table_object(org, &bill.summary.account, day),
                (&bill.summary, day),
            );
        }
    }

    let mut findings = Vec::new();
    for key in reader.objects.store.list(&keys::table_root(org)).await? {
        if !expected.contains_key(&key) {
            findings.push(Finding::new(
                key,
                "no bill has lines in it; move it out of the table",
            ));
        }
    }
    for (key, (bill, day)) in expected {
        if !range.contains(day) {
            continue;
        }
        found.objects_checked += 1;
        match holds_its_lines(reader, org, &bills, &bill.account, day).await {
            Ok(true) => {}
            Ok(false) => {
                let mut finding = Finding::new(key, "it is missing, or its rows differ from the bill's");
                if mode == VerifyMode::Repair {
                    write_again(lake, org, bill, &finding.key).await?;
                    finding.repaired = true;
                }
                findings.push(finding);
            }
            Err(error) if error.is_damage() => findings.push(Finding::new(key, error)),
            Err(other) => return Err(other),
        }
    }
    // An import in the meantime is no finding.
    if !findings.is_empty() && reader.bills.all(org).await? == bills {
        found.findings.extend(findings);
    }
    Ok(())
}

async fn holds_its_lines(
    lake: &LakeReader,
    org: &OrgId,
    bills: &OrgBills,
    account: &Account,
    day: Day,
) -> Result<bool> {
    let lines = lake
        .bills
        .read_lines(org, &bills.of_account_on(account, day), day)
        .await?;
    let workspace = lake.scratch().workspace()?;
    let path = workspace.path().join("table");
    if !lake
        .objects
        .store
        .fetch(&keys::table_object(org, account, day), &path)
        .await?
    {
        return Ok(false);
    }
    let comparison = blocking(move || Ok(bills::read_lines(&path)? == lines)).await;
    Ok(comparison.unwrap_or(false))
}

async fn write_again(lake: &Lake, org: &OrgId, bill: &BillSummary, key: &str) -> Result<()> {
    let task = Task::new(lake, Work::of_bill(org, &bill.account, bill.month));
    task.remove(key.to_owned()).await?;
    carry_out(&task, Rewrite::Stale).await?;
    task.release().await
}
