//! The table of bill lines, which follows the bills as the usage tables follow their pieces.

use std::collections::BTreeSet;

use super::{Bills, StoredBill, keys};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId};
use crate::base::json;
use crate::base::threads::blocking;
use crate::bills::{Account, write_lines};
use crate::lake::pending::Pending;
use crate::lake::{Lake, Written};
use crate::tables;
use crate::tables::Footer;

/// The first and the last day on which a billing month can have lines.
fn reach(month: Month) -> (Day, Day) {
    (month.plus(-1).first_day(), month.plus(2).first_day().previous())
}

impl Lake {
    /// The table and the summaries of the days that one bill can reach.
    pub(in crate::lake) async fn settle_bill(
        &self,
        pending: &Pending<'_>,
        org: &OrgId,
        account: &Account,
        month: Month,
    ) -> Result<Vec<Written>> {
        let (mut written, (first, last)) = (
            self.settle_bill_table(pending, org, account, month).await?,
            reach(month),
        );
        written.extend(self.settle_org(pending, org, (Some(first), Some(last))).await?);
        Ok(written)
    }

    async fn settle_bill_table(
        &self,
        pending: &Pending<'_>,
        org: &OrgId,
        account: &Account,
        month: Month,
    ) -> Result<Vec<Written>> {
        let (mut written, mut applied) = (Vec::new(), None::<(Bills, Option<Error>)>);
        let (first, last) = reach(month);
        loop {
            let mut bills = self
                .bills(org, |other| (month.plus(-2)..=month.plus(2)).contains(&other))
                .await?;
            bills.bills.retain(|bill| bill.summary.account == *account);
            if let Some((_, damage)) = applied.take().filter(|(old, _)| old.bills == bills.bills) {
                return damage.map_or(Ok(written), Err);
            }
            let stored = BTreeSet::from_iter(self.store.list(&keys::table_of_account(org, account)).await?);
            let mut damage = None;
            for day in
                std::iter::successors(Some(first), |day| Some(day.next())).take_while(|&day| day <= last)
            {
                let (key, parts) = (
                    keys::table_object(org, account, day),
                    Vec::from_iter(bills.on(day)),
                );
                if parts.is_empty() && !stored.contains(&key) {
                    continue;
                }
                match self.publish_bill_day(pending, org, key, day, &parts).await {
                    Err(error) if error.is_damage() => damage = Some(error),
                    result => written.extend(result?),
                }
            }
            applied = Some((bills, damage));
        }
    }

    async fn publish_bill_day(
        &self,
        pending: &Pending<'_>,
        org: &OrgId,
        key: String,
        day: Day,
        parts: &[(&StoredBill, Digest)],
    ) -> Result<Option<Written>> {
        let fingerprint = Digest::of(json::to_bytes(&Vec::from_iter(parts.iter().map(|part| part.1))));
        if self.read_footer(&key).await? == Some(Footer::Stamped(fingerprint)) {
            return Ok(None);
        }
        let workspace = self.scratch.workspace()?;
        let (file, stamped) = (workspace.path().join("lines"), workspace.path().join("stamped"));
        match *parts {
            [] => return self.switch(pending, key, None).await.map(Some),
            [(bill, content)] => drop(self.fetch_lines(org, bill, day, content, &file).await?),
            _ => {
                let (lines, file) = (self.read_lines(org, parts.to_vec(), day).await?, file.clone());
                blocking(move || write_lines(&file, &lines)).await?;
            }
        }
        let stamped =
            blocking(move || tables::restamp(&file, &stamped, fingerprint).map(|()| stamped)).await?;
        self.switch(pending, key, Some(&stamped)).await.map(Some)
    }
}
