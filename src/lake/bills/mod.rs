//! Cloud bills in the lake.
//!
//! An import stores its days under a name of its own, and then replaces one small document that points at
//! them. Until then nobody reads them, so a month changes in one step or not at all.

mod import;
pub mod keys;
mod matching;
mod table;
mod verify;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
pub use import::{Change, Imported};
pub(super) use matching::CloudDay;
use serde::{Deserialize, Serialize};

use super::keys::name;
use super::{Lake, concurrently};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest, OrgId};
use crate::base::threads::blocking;
use crate::bills::{Account, BillLine, BillSummary, read_lines};
use crate::costing::matching::{Link, Markups};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredBill {
    #[serde(flatten)]
    pub summary: BillSummary,
    pub imported: DateTime<Utc>,
    import: String,
    /// The digest of the bytes of each day's file. Without it, the summary's `days` are digests of bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    files: Option<BTreeMap<Day, Digest>>,
}

impl StoredBill {
    /// The digest that the bytes of a day's file must have.
    fn file_digest(&self, day: Day) -> Option<Digest> {
        self.files
            .as_ref()
            .unwrap_or(&self.summary.days)
            .get(&day)
            .copied()
    }
}

/// What an organisation has imported and stated.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Bills {
    /// By account and month.
    pub bills: Vec<StoredBill>,
    pub links: BTreeMap<ClusterId, Link>,
    pub markups: BTreeMap<Account, Markups>,
}

impl Bills {
    pub fn on(&self, day: Day) -> impl Iterator<Item = (&StoredBill, Digest)> {
        self.bills
            .iter()
            .filter_map(move |bill| Some((bill, *bill.summary.days.get(&day)?)))
    }
}

impl Lake {
    /// Takes one request for an organisation without bills.
    pub async fn bills(&self, org: &OrgId, wants: impl Fn(Month) -> bool) -> Result<Bills> {
        let listed = self.store.list(&keys::index(org)).await?;
        let named = |kind: &'static str| listed.iter().filter(move |key| name(key).starts_with(kind));
        let wanted = listed
            .iter()
            .filter(|key| keys::month_of_bill(key).is_some_and(&wants));
        let (bills, links, markups) = futures::try_join!(
            concurrently(wanted.map(|key| self.get_json::<StoredBill>(key))),
            concurrently(named("link.").map(|key| self.get_json::<(ClusterId, Link)>(key))),
            concurrently(named("markups.").map(|key| self.get_json::<(Account, Markups)>(key))),
        )?;
        let mut bills: Vec<StoredBill> = bills.into_iter().flatten().collect();
        bills.sort_by_key(|bill| (bill.summary.account.clone(), bill.summary.month));
        let (links, markups) = (
            links.into_iter().flatten().collect(),
            markups.into_iter().flatten().collect(),
        );
        Ok(Bills {
            bills,
            links,
            markups,
        })
    }

    /// The one organisation, or all that have imported a bill.
    async fn billed_orgs(&self, only: Option<&OrgId>) -> Result<Vec<OrgId>> {
        let Some(org) = only else {
            let listed = self.store.list(&keys::billed_orgs()).await?;
            return Ok(listed.iter().filter_map(|key| name(key).parse().ok()).collect());
        };
        Ok(vec![org.clone()])
    }

    /// The day's lines in some bills. They are `Damaged` also if an import has changed them just now.
    async fn read_lines(
        &self,
        org: &OrgId,
        bills: Vec<(&StoredBill, Digest)>,
        day: Day,
    ) -> Result<Vec<BillLine>> {
        let workspace = self.scratch.workspace()?;
        let mut lines = Vec::new();
        for (bill, content) in bills {
            let path = workspace.path().join("lines");
            let key = self.fetch_lines(org, bill, day, content, &path).await?;
            lines.extend(
                blocking(move || read_lines(&path).map_err(|cause| Error::damaged(&key, cause))).await?,
            );
        }
        Ok(lines)
    }

    /// Returns their key.
    async fn fetch_lines(
        &self,
        org: &OrgId,
        bill: &StoredBill,
        day: Day,
        content: Digest,
        to: &std::path::Path,
    ) -> Result<String> {
        let BillSummary { account, month, .. } = &bill.summary;
        let mut import = bill.import.clone();
        let mut expected = bill.file_digest(day);
        loop {
            let (key, path) = (keys::lines(org, account, *month, &import, day), to.to_owned());
            if self.store.fetch(&key, to).await?
                && Some(blocking(move || Digest::of_file(&path).map_err(Error::scratch)).await?) == expected
            {
                return Ok(key);
            }
            // A reissue moves also the days that it does not change, and no fingerprint shows that.
            match self
                .get_json::<StoredBill>(&keys::bill(org, account, *month))
                .await?
            {
                Some(now) if now.import != import && now.summary.days.get(&day) == Some(&content) => {
                    expected = now.file_digest(day);
                    import = now.import;
                }
                _ => {
                    let advice = format!("import the bill of {account} for {month} again");
                    return Err(Error::damaged(
                        &key,
                        format!("it is missing or has changed; {advice}"),
                    ));
                }
            }
        }
    }
}
