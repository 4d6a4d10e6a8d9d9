//! Changes to an organisation's bills, and to what it states about them.

use chrono::DateTime;
use serde::Serialize;
use uuid::Uuid;

use super::{StoredBill, keys};
use crate::base::calendar::Month;
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, OrgId, Source};
use crate::base::json;
use crate::base::money::Money;
use crate::base::threads::blocking;
use crate::bills::{Account, Bill, BillSummary, digest_of_lines};
use crate::costing::matching::{Link, Markups};
use crate::lake::pending::{WRITER_IS_GONE, Work};
use crate::lake::store::Body;
use crate::lake::{Lake, concurrently};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    New,
    Replaced,
    Unchanged,
    /// Its month has been pruned, so it was not stored.
    Expired,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub change: Change,
    #[serde(flatten)]
    pub summary: BillSummary,
    /// The bill that was stored before.
    pub before: Option<BillSummary>,
}

impl Lake {
    /// Stores the lines of all of the bills before it switches the first.
    pub async fn import_bills(&self, org: &OrgId, bills: Vec<Bill>, dry_run: bool) -> Result<Vec<Imported>> {
        let (floor, now) = (self.read_floor(org).await?, self.ambient.now());
        let import = format!("{}.{}", now.timestamp(), self.ambient.unique_name());
        if !dry_run {
            self.store
                .create(&format!("{}{org}", keys::billed_orgs()), "".into())
                .await?;
        }
        let mut staged = Vec::new();
        for Bill { summary, files } in bills {
            let BillSummary { account, month, .. } = &summary;
            let stored = match self
                .get_json::<StoredBill>(&keys::bill(org, account, *month))
                .await
            {
                Err(cause) if cause.is_damage() => None,
                stored => stored?,
            };
            let change = match &stored {
                _ if floor.is_some_and(|floor| *month < floor) => Change::Expired,
                Some(stored) if self.is_unchanged(org, stored, &summary).await? => Change::Unchanged,
                Some(_) => Change::Replaced,
                None => Change::New,
            };
            let file_digests = files.iter().map(|(&day, file)| (day, file.digest)).collect();
            if matches!(change, Change::New | Change::Replaced) && !dry_run {
                let files = files
                    .into_iter()
                    .map(|(day, file)| (keys::lines(org, account, *month, &import, day), file.path));
                concurrently(files.map(async |(key, file)| self.store.put(&key, Body::File(file)).await))
                    .await?;
            }
            let summary = match &stored {
                Some(stored) if change == Change::Unchanged => stored.summary.clone(),
                _ => summary,
            };
            staged.push((
                change,
                StoredBill {
                    summary,
                    imported: now,
                    import: import.clone(),
                    files: Some(file_digests),
                },
                stored,
            ));
        }
        for (change, bill, stored) in staged
            .iter()
            .filter(|(change, ..)| *change != Change::Expired && !dry_run)
        {
            let BillSummary { account, month, .. } = &bill.summary;
            let work = Work::Bill {
                org_id: org.clone(),
                account: account.clone(),
                month: *month,
            };
            match change {
                // An earlier import of the same files may have stopped half-way.
                Change::Unchanged => drop(self.perform(work).await?),
                _ => {
                    self.switch_bill(org, account, *month, Some(bill), stored.as_ref())
                        .await?
                }
            }
        }
        let imported = |(change, bill, stored): (Change, StoredBill, Option<StoredBill>)| Imported {
            change,
            summary: bill.summary,
            before: stored.map(|stored| stored.summary),
        };
        Ok(staged.into_iter().map(imported).collect())
    }

    async fn read_floor(&self, org: &OrgId) -> Result<Option<Month>> {
        Ok(self
            .read_policy(&Source {
                org_id: org.clone(),
                source_uuid: Uuid::nil(),
            })
            .await?
            .floor)
    }

    /// Whether a stored bill has the rows of `new`, in files that are whole.
    async fn is_unchanged(&self, org: &OrgId, stored: &StoredBill, new: &BillSummary) -> Result<bool> {
        let mut summary = stored.summary.clone();
        if stored.files.is_some() && summary != *new {
            return Ok(false);
        }
        let workspace = self.scratch.workspace()?;
        for (&day, content) in &mut summary.days {
            let path = workspace.path().join("lines");
            match self.fetch_lines(org, stored, day, *content, &path).await {
                Ok(_) => {}
                Err(cause) if cause.is_damage() => return Ok(false),
                Err(other) => return Err(other),
            }
            if stored.files.is_none() {
                *content = blocking(move || digest_of_lines(&path)).await?;
            }
        }
        Ok(summary == *new)
    }

    pub async fn forget_bill(&self, org: &OrgId, bill: &StoredBill) -> Result<()> {
        self.switch_bill(org, &bill.summary.account, bill.summary.month, None, Some(bill))
            .await
    }

    /// Removes the bills of the months before `floor`, of one organisation or of all.
    pub(in crate::lake) async fn prune_bills(&self, org: Option<&OrgId>, floor: Month) -> Result<()> {
        for org in &self.billed_orgs(org).await? {
            for bill in self.bills(org, |month| month < floor).await?.bills {
                self.forget_bill(org, &bill).await?;
            }
        }
        Ok(())
    }

    async fn switch_bill(
        &self,
        org: &OrgId,
        account: &Account,
        month: Month,
        new: Option<&StoredBill>,
        old: Option<&StoredBill>,
    ) -> Result<()> {
        let key = keys::bill(org, account, month);
        let work = Work::Bill {
            org_id: org.clone(),
            account: account.clone(),
            month,
        };
        self.decide(work, self.switch_document(&key, new), false).await?;
        // An import that has been replaced never counts again. One that is neither may be under way.
        let mut stored = self.store.list(&keys::imports(org, account, month)).await?;
        let current = self.get_json::<StoredBill>(&key).await?.map(|bill| bill.import);
        let is_abandoned = |import: &str| {
            let started = import
                .split('.')
                .next()
                .and_then(|time| DateTime::from_timestamp(time.parse().ok()?, 0));
            started.is_some_and(|started| self.ambient.now() - started >= WRITER_IS_GONE)
        };
        stored.retain(|key| {
            let import = keys::import_of_lines(key);
            let is_replaced = [old, new].into_iter().flatten().any(|bill| bill.import == import);
            current.as_deref() != Some(import) && (is_replaced || is_abandoned(import))
        });
        self.delete_all(stored).await
    }

    /// Sent once, so that a retry cannot land on top of a later change.
    async fn switch_document(&self, key: &str, document: Option<&impl Serialize>) -> Result<()> {
        let Some(document) = document else {
            return self.store.switch(key, None).await;
        };
        let workspace = self.scratch.workspace()?;
        let file = workspace.path().join("document");
        std::fs::write(&file, json::to_bytes(document)).map_err(Error::scratch)?;
        self.store.switch(key, Some(&file)).await
    }

    pub async fn set_link(&self, org: &OrgId, cluster: &ClusterId, link: Link) -> Result<()> {
        let document = (link != Link::Found).then_some((cluster, link));
        self.restate(org, &keys::link(org, cluster), document.as_ref(), None)
            .await
    }

    /// `from` is `Some(None)` for all months. Only an account's first markup can do without it.
    pub async fn set_markup(
        &self,
        org: &OrgId,
        account: &Account,
        percentage: Money,
        from: Option<Option<Month>>,
    ) -> Result<()> {
        let key = keys::markups(org, account);
        let stored = self
            .get_json::<(Account, Markups)>(&key)
            .await?
            .map(|(_, markups)| markups);
        let mut markups = stored.clone().unwrap_or_default();
        markups.set(percentage, from.flatten());
        if from.is_none() && stored.is_some_and(|stored| stored != markups) {
            let advice = "--from MONTH leaves earlier months as they are, and --from all reprices them";
            return Err(Error::misconfigured(format!(
                "{account} has a markup already; {advice}"
            )));
        }
        self.restate(org, &key, Some(&(account, markups)), from.flatten())
            .await
    }

    async fn restate(
        &self,
        org: &OrgId,
        key: &str,
        document: Option<&impl Serialize>,
        from: Option<Month>,
    ) -> Result<()> {
        // A billing month can have lines in the month before.
        let from = from.map(|month| month.plus(-1).first_day());
        let work = Work::Summaries {
            org_id: org.clone(),
            from,
            to: None,
        };
        self.decide(work, self.switch_document(key, document), false)
            .await
            .map(drop)
    }
}
