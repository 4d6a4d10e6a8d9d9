//! Cloud bills, and what an organisation states about them.
//!
//! An import stores its days under a name of its own, and then replaces one small document that points at
//! them. Until then nobody reads them, so a month changes in one step or not at all.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::markers::WRITER_IS_GONE;
use super::settings::SettingsLog;
use super::witnesses;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{ClusterId, Digest, OrgId};
use crate::base::json;
use crate::base::threads::blocking;
use crate::bills::{self, Account, BillLine, BillSummary};
use crate::costing::matching::{Link, Markups};
use crate::lake::clock::parse_seconds;
use crate::lake::keys::{self, bills as bill_keys};
use crate::lake::objects::{Objects, concurrently};
use crate::lake::org_settings::OrgSettings;
use crate::lake::scope::Orgs;

/// The document of one scope of an account's billing month. This is the stored format.
///
/// A bill that is removed leaves `null` in its place, so that a missing document is always damage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredBill {
    #[serde(flatten)]
    pub summary: BillSummary,
    pub imported: DateTime<Utc>,
    /// The folder of its lines: when the import began, and a unique name.
    pub(in crate::lake) import: String,
    /// A digest of each day's bytes. Without it, the summary's digests are of bytes and not of rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(in crate::lake) files: Option<BTreeMap<Day, Digest>>,
}

impl StoredBill {
    /// What tells the day's lines from any others, if the bill has that day.
    pub fn identity_of(&self, day: Day) -> Option<Digest> {
        self.summary.days.get(&day).copied()
    }

    fn digest_of_file(&self, day: Day) -> Option<Digest> {
        self.files
            .as_ref()
            .unwrap_or(&self.summary.days)
            .get(&day)
            .copied()
    }

    pub(in crate::lake) fn key_of_lines(&self, org: &OrgId, day: Day) -> String {
        bill_keys::lines(org, &self.summary.account, self.summary.month, &self.import, day)
    }
}

fn key_of(org: &OrgId, bill: &BillSummary) -> String {
    bill_keys::bill(org, &bill.account, bill.month, bill.scope.as_ref())
}

/// What an organisation has imported and stated.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct OrgBills {
    /// By account, month and scope.
    pub bills: Vec<StoredBill>,
    /// The latest. `link_in` gives a month's.
    pub links: BTreeMap<ClusterId, Link>,
    /// What held before each month in which a dated link begins.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub links_before: BTreeMap<ClusterId, BTreeMap<Month, Link>>,
    pub markups: BTreeMap<Account, Markups>,
}

impl OrgBills {
    fn apply_terms(&mut self, settings: &OrgSettings) {
        for (cluster, link, from) in &settings.links {
            match *from {
                Some(from) => {
                    let before = self.link_in(cluster, from.plus(-1)).cloned().unwrap_or_default();
                    let earlier = self.links_before.entry(cluster.clone()).or_default();
                    earlier.retain(|&end, _| end < from);
                    earlier.insert(from, before);
                }
                None => {
                    self.links_before.remove(cluster);
                }
            }
            self.links.insert(cluster.clone(), link.clone());
        }
        self.links.retain(|_, link| *link != Link::Found);
        for dated in &settings.markups {
            self.markups
                .entry(dated.account.clone())
                .or_default()
                .set(dated.percentage, dated.from);
        }
    }

    /// The link that was stated for the cluster's days of a month, if any was.
    pub fn link_in(&self, cluster: &ClusterId, month: Month) -> Option<&Link> {
        let earlier = self.links_before.get(cluster);
        let link = match earlier.and_then(|earlier| earlier.range(month.plus(1)..).next()) {
            Some((_, link)) => link,
            None => self.links.get(cluster)?,
        };
        (*link != Link::Found).then_some(link)
    }

    /// The bills that have lines on the day.
    pub fn on(&self, day: Day) -> impl Iterator<Item = &StoredBill> {
        self.bills
            .iter()
            .filter(move |bill| bill.summary.days.contains_key(&day))
    }

    /// Changes with the day's lines and their markups.
    pub(in crate::lake) fn fingerprint_on(&self, day: Day) -> Digest {
        let mut lines = Vec::new();
        for bill in self.on(day) {
            let markups = self.markups.get(&bill.summary.account);
            let markup = markups
                .map(|markups| markups.of(bill.summary.month))
                .unwrap_or_default();
            lines.push((bill.identity_of(day), markup));
        }
        Digest::of(json::to_bytes(&lines))
    }

    pub fn of_account_on(&self, account: &Account, day: Day) -> Vec<StoredBill> {
        self.on(day)
            .filter(|bill| bill.summary.account == *account)
            .cloned()
            .collect()
    }

    /// Whether the cluster may run on an account that has lines on the day.
    pub fn may_charge(&self, cluster: &ClusterId, day: Day) -> bool {
        let mut accounts = self.on(day).map(|bill| &bill.summary.account);
        match self.link_in(cluster, day.month()) {
            Some(Link::Stated(stated)) => accounts.any(|account| stated.contains(account)),
            Some(Link::Found) | None => accounts.next().is_some(),
        }
    }
}

pub struct BillStore {
    settings: Arc<SettingsLog>,
    objects: Objects,
}

impl BillStore {
    pub(in crate::lake) fn new(objects: Objects, settings: Arc<SettingsLog>) -> Self {
        Self { settings, objects }
    }

    pub async fn all(&self, org: &OrgId) -> Result<OrgBills> {
        self.of_months(org, |_| true).await
    }

    /// The bills of the wanted billing months, with the links and markups.
    pub async fn of_months(&self, org: &OrgId, is_wanted: impl Fn(Month) -> bool) -> Result<OrgBills> {
        let mut bills = self.read_index(org, is_wanted).await?;
        bills.apply_terms(&self.settings.current(org).await?);
        Ok(bills)
    }

    /// The same for charging clusters. It takes one request for an organisation without bills.
    pub(in crate::lake) async fn to_charge(
        &self,
        org: &OrgId,
        is_wanted: impl Fn(Month) -> bool,
    ) -> Result<OrgBills> {
        let mut bills = self.read_index(org, is_wanted).await?;
        if !bills.bills.is_empty() {
            bills.apply_terms(&self.settings.current(org).await?);
        }
        Ok(bills)
    }

    /// Only format 1 stored links and markups here.
    async fn read_index(&self, org: &OrgId, is_wanted: impl Fn(Month) -> bool) -> Result<OrgBills> {
        let documents = self.documents(org).await?;
        let named = |kind: &'static str| {
            documents
                .iter()
                .filter(move |key| keys::name(key).starts_with(kind))
        };
        let wanted = documents
            .iter()
            .filter(|key| bill_keys::month_of_bill(key).is_some_and(&is_wanted));
        let (bills, links, markups) = futures::try_join!(
            concurrently(wanted.map(|key| self.read_bill(org, key))),
            concurrently(named("link.").map(|key| self.objects.require_json::<(ClusterId, Link)>(key))),
            concurrently(named("markups.").map(|key| self.objects.require_json::<(Account, Markups)>(key))),
        )?;
        let mut bills: Vec<StoredBill> = bills.into_iter().flatten().collect();
        bills.sort_by_key(|bill| {
            let BillSummary {
                account,
                month,
                scope,
                ..
            } = &bill.summary;
            (account.clone(), *month, scope.clone())
        });
        Ok(OrgBills {
            links_before: BTreeMap::new(),
            bills,
            links: links.into_iter().collect(),
            markups: markups.into_iter().collect(),
        })
    }

    async fn read_bill(&self, org: &OrgId, key: &str) -> Result<Option<StoredBill>> {
        match self.objects.require_json(key).await {
            Err(error) if error.is_damage() => {
                // A prune may have dropped it since it was listed.
                let is_listed = self.documents(org).await?.iter().any(|listed| listed == key);
                if is_listed {
                    return Err(error.followed_by("import that bill again"));
                }
                Ok(None)
            }
            read => read,
        }
    }

    async fn documents(&self, org: &OrgId) -> Result<Vec<String>> {
        let listing = self.objects.store.list(&bill_keys::index(org)).await?;
        Ok(witnesses::documents_in(&listing))
    }

    /// Drops what stands for the removed bills of expired months, since the floor says the same.
    pub(in crate::lake) async fn drop_removed_before(&self, org: &OrgId, floor: Month) -> Result<()> {
        for key in self.documents(org).await? {
            let has_expired = bill_keys::month_of_bill(&key).is_some_and(|month| month < floor);
            if has_expired && self.read_bill(org, &key).await?.is_none() {
                // A witness that outlived its document would tell of damage.
                self.objects.store.delete(&witnesses::witness_of(&key)).await?;
                self.objects.store.switch(&key, None).await?;
            }
        }
        Ok(())
    }

    /// Replaces the bill that has the account, month and scope of `place`, or with `None` removes it.
    pub(in crate::lake) async fn switch(
        &self,
        org: &OrgId,
        place: &BillSummary,
        bill: Option<&StoredBill>,
    ) -> Result<()> {
        let key = key_of(org, place);
        self.objects.switch_json(&key, &bill).await?;
        witnesses::add(&self.objects, &key).await
    }

    /// Deletes the lines of imports that never count again: those `switched` that are not current, and those
    /// that were abandoned. Any other import may be under way.
    pub(in crate::lake) async fn remove_unused_lines(
        &self,
        org: &OrgId,
        account: &Account,
        month: Month,
        switched: &[&StoredBill],
    ) -> Result<()> {
        let mut stored = self
            .objects
            .store
            .list(&bill_keys::imports(org, account, month))
            .await?;
        let current = self.scopes(org, account, month).await?;
        let now = self.objects.clock.now();
        stored.retain(|key| {
            let import = bill_keys::import_of_lines(key);
            let started = import.split('.').next().and_then(parse_seconds);
            let is_abandoned = started.is_some_and(|started| now - started >= WRITER_IS_GONE);
            let was_switched = switched.iter().any(|bill| bill.import == import);
            let is_current = current.iter().any(|bill| bill.import == import);
            !is_current && (was_switched || is_abandoned)
        });
        self.objects.delete_all(stored).await
    }

    /// The bills that can share a day with those of `month`.
    pub async fn around(&self, org: &OrgId, month: Month) -> Result<OrgBills> {
        let months = month.plus(-2)..=month.plus(2);
        self.of_months(org, |other| months.contains(&other)).await
    }

    /// The stored bill that has the account, month and scope of `place`.
    pub(in crate::lake) async fn get(&self, org: &OrgId, place: &BillSummary) -> Result<Option<StoredBill>> {
        let document = self.objects.get_json(&key_of(org, place)).await?;
        Ok(document.unwrap_or(None))
    }

    /// All the scopes of an account's billing month.
    pub(in crate::lake) async fn scopes(
        &self,
        org: &OrgId,
        account: &Account,
        month: Month,
    ) -> Result<Vec<StoredBill>> {
        let start = bill_keys::scopes(org, account, month);
        let mut documents = self.documents(org).await?;
        documents.retain(|key| key.starts_with(&start));
        let bills = concurrently(documents.iter().map(|key| self.read_bill(org, key))).await?;
        Ok(bills.into_iter().flatten().collect())
    }

    /// The one organisation, or all that have imported a bill.
    pub(in crate::lake) async fn billed_orgs(&self, orgs: &Orgs) -> Result<Vec<OrgId>> {
        if let Orgs::One(org) = orgs {
            return Ok(vec![org.clone()]);
        }
        let listing = self.objects.store.list(&bill_keys::billed_orgs()).await?;
        Ok(listing
            .iter()
            .filter_map(|key| keys::name(key).parse().ok())
            .collect())
    }

    /// The day's lines in some bills. They count as damaged also if an import has changed them just now.
    pub(in crate::lake) async fn read_lines(
        &self,
        org: &OrgId,
        bills: &[StoredBill],
        day: Day,
    ) -> Result<Vec<BillLine>> {
        let workspace = self.objects.scratch.workspace()?;
        let mut lines = Vec::new();
        for bill in bills {
            let path = workspace.path().join("lines");
            let key = self.fetch_lines(org, bill, day, &path).await?;
            let of_bill =
                blocking(move || bills::read_lines(&path).map_err(|cause| Error::damaged(&key, cause)));
            lines.extend(of_bill.await?);
        }
        Ok(lines)
    }

    /// Makes the bill's lines of a day readable at `to`, and returns their key.
    pub(in crate::lake) async fn fetch_lines(
        &self,
        org: &OrgId,
        bill: &StoredBill,
        day: Day,
        to: &Path,
    ) -> Result<String> {
        let mut bill = bill.clone();
        loop {
            let key = bill.key_of_lines(org, day);
            if self.objects.store.fetch(&key, to).await? {
                let path = to.to_owned();
                let digest = blocking(move || Digest::of_file(&path).map_err(Error::scratch)).await?;
                if Some(digest) == bill.digest_of_file(day) {
                    return Ok(key);
                }
            }
            // A reissue moves also the days that it does not change, and no fingerprint shows that.
            match self.get(org, &bill.summary).await? {
                Some(reissue)
                    if reissue.import != bill.import && reissue.identity_of(day) == bill.identity_of(day) =>
                {
                    bill = reissue;
                }
                _ => {
                    let cause = format!(
                        "it is missing or has changed; import the {} again",
                        bill.summary.name()
                    );
                    return Err(Error::damaged(&key, cause));
                }
            }
        }
    }
}
