//! Checks the table of bill lines against the bills.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bills, keys};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::threads::blocking;
use crate::bills::{Account, read_lines};
use crate::lake::pending::{Pending, Work};
use crate::lake::verify::{Finding, finding};
use crate::lake::{Lake, Selection, Verification};

impl Lake {
    pub(in crate::lake) async fn verify_bills(
        &self,
        selection: &Selection,
        repair: bool,
        found: &mut Verification,
    ) -> Result<()> {
        for org in self
            .billed_orgs(selection.org_id.as_ref())
            .await?
            .iter()
            .filter(|_| selection.cluster.is_none())
        {
            let bills = self.bills(org, |_| true).await?;
            let mut expected = BTreeMap::new();
            for bill in bills.bills.iter().map(|bill| &bill.summary) {
                let object = |&day| {
                    (
                        keys::table_object(org, &bill.account, day),
                        (&bill.account, bill.month, day),
                    )
                };
                expected.extend(bill.days.keys().map(object));
            }
            let stored = BTreeSet::from_iter(self.store.list(&keys::table_root(org)).await?);
            let strays = stored.into_iter().filter(|key| !expected.contains_key(key));
            let mut findings: Vec<Finding> = strays
                .map(|key| finding(key, "no bill has lines in it; move it out of the table"))
                .collect();
            for (key, (account, month, day)) in expected.into_iter().filter(|(_, it)| selection.has_day(it.2))
            {
                found.objects_checked += 1;
                match self.holds_its_lines(org, &bills, account, day).await {
                    Ok(true) => {}
                    Ok(false) => {
                        if repair {
                            let work = Work::Bill {
                                org_id: org.clone(),
                                account: account.clone(),
                                month,
                            };
                            let pending = Pending::new(self, work);
                            self.switch(&pending, key.clone(), None).await?;
                            pending.carry_out(false).await?;
                            pending.release().await?;
                        }
                        let problem = "it is missing, or its rows differ from the bill's";
                        findings.push(Finding {
                            repaired: repair,
                            ..finding(key, problem)
                        });
                    }
                    Err(cause) if cause.is_damage() => findings.push(finding(key, cause)),
                    Err(other) => return Err(other),
                }
            }
            // An import in the meantime is no finding.
            if findings.is_empty() || self.bills(org, |_| true).await? == bills {
                found.findings.extend(findings);
            }
        }
        Ok(())
    }

    async fn holds_its_lines(&self, org: &OrgId, bills: &Bills, account: &Account, day: Day) -> Result<bool> {
        let parts = bills
            .on(day)
            .filter(|(bill, _)| bill.summary.account == *account)
            .collect();
        let (lines, workspace) = (self.read_lines(org, parts, day).await?, self.scratch.workspace()?);
        let path = workspace.path().join("table");
        if !self
            .store
            .fetch(&keys::table_object(org, account, day), &path)
            .await?
        {
            return Ok(false);
        }
        let is_equal = blocking(move || Ok(read_lines(&path).is_ok_and(|stored| stored == lines))).await;
        Ok(is_equal.unwrap_or(false))
    }
}
