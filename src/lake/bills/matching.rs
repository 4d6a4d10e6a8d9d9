//! Brings a day's bills and usage together.
//!
//! A tagged line can be shared by several clusters, so on a day with a bill each cluster's summary depends
//! on the usage of all. Their fingerprints say so, and whoever changes one of them settles them all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::{Serialize, Serializer};

use super::Bills;
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::base::threads::{blocking, locked};
use crate::bills::{Account, BillLine, billing_months_of};
use crate::costing::matching::{ClusterDay, Link, NodeCount, Reconciliation, match_day};
use crate::costing::pricing;
use crate::costing::summary::Summary;
use crate::lake::pending::{Pending, Work};
use crate::lake::settle::{Fresh, Settling, or_damage};
use crate::lake::summarize::Inputs;
use crate::lake::{Lake, Selection, Written};

/// All that the matching of one organisation's day depends on.
pub(in crate::lake) struct CloudDay {
    org: OrgId,
    day: Day,
    bills: Arc<Bills>,
    /// Those that have usage and may run on one of the day's accounts.
    clusters: Vec<Inputs>,
    fingerprint: Digest,
    /// One matching serves all of the clusters, and each takes its part.
    unclaimed: Mutex<BTreeMap<Source, (Summary, NodeCount)>>,
}

impl Bills {
    fn may_charge(&self, inputs: &Inputs) -> bool {
        let mut accounts = self.on(inputs.day).map(|(bill, _)| &bill.summary.account);
        match self.links.get(&inputs.registered.cluster_id) {
            Some(Link::Stated(stated)) => accounts.any(|account| stated.contains(account)),
            Some(Link::Found) | None => accounts.next().is_some(),
        }
    }
}

impl CloudDay {
    /// What stands for the day in a summary's fingerprint.
    pub fn stamp<S: Serializer>(day: &Option<Arc<Self>>, serializer: S) -> Result<S::Ok, S::Error> {
        day.as_ref().map(|day| day.fingerprint).serialize(serializer)
    }

    fn new(org: &OrgId, day: Day, bills: &Arc<Bills>, all: &[Inputs]) -> Self {
        let takes_part =
            |each: &&Inputs| each.day == day && bills.may_charge(each) && each.fingerprint().is_some();
        let mut clusters: Vec<Inputs> = all.iter().filter(takes_part).cloned().collect();
        clusters.sort_by_key(|each| (each.registered.cluster_id.clone(), each.registered.source.clone()));
        let lines = bills.on(day).map(|(bill, content)| {
            let markups = bills.markups.get(&bill.summary.account);
            (
                content,
                markups
                    .map(|markups| markups.of(bill.summary.month))
                    .unwrap_or_default(),
            )
        });
        let usage = clusters
            .iter()
            .map(|each| (each.fingerprint(), bills.links.get(&each.registered.cluster_id)));
        let fingerprint = Digest::of(json::to_bytes(&(Vec::from_iter(lines), Vec::from_iter(usage))));
        Self {
            org: org.clone(),
            day,
            bills: bills.clone(),
            clusters,
            fingerprint,
            unclaimed: Mutex::default(),
        }
    }

    fn cluster_days<'a>(&self, summaries: &'a [Summary]) -> Vec<ClusterDay<'a>> {
        let days = self.clusters.iter().zip(summaries).map(|(inputs, summary)| {
            let id = &inputs.registered.cluster_id;
            ClusterDay {
                id: id.to_string(),
                alias: inputs.registered.alias.clone().unwrap_or_else(|| id.to_string()),
                link: self.bills.links.get(id).cloned().unwrap_or_default(),
                rows: pricing::cloud::usage_of(summary, inputs.settings.model.as_ref()),
            }
        });
        days.collect()
    }

    fn share_out(
        &self,
        lines: &[BillLine],
        summaries: Vec<Summary>,
    ) -> BTreeMap<Source, (Summary, NodeCount)> {
        let matching = match_day(lines, &self.cluster_days(&summaries));
        let charged = self
            .clusters
            .iter()
            .zip(&summaries)
            .enumerate()
            .map(|(cluster, (inputs, summary))| {
                let shares = matching.shares.iter().filter(|share| share.cluster == cluster);
                let (rules, markups) = (&inputs.settings.labels, &self.bills.markups);
                (
                    pricing::cloud::charged_lines(&self.org, summary, rules, lines, markups, shares),
                    matching.node_counts[cluster],
                )
            });
        let charged: Vec<_> = charged.collect();
        drop(matching);
        let results = self.clusters.iter().zip(summaries).zip(charged).map(
            |((inputs, mut summary), (lines, nodes))| {
                for line in lines {
                    summary.add_line(line);
                }
                (inputs.registered.source.clone(), (summary, nodes))
            },
        );
        results.collect()
    }
}

/// Gives the inputs that a bill may charge their day's matching.
fn attach(org: &OrgId, bills: &Arc<Bills>, all: &[Inputs], to: &mut [Inputs]) {
    let mut days: BTreeMap<Day, Arc<CloudDay>> = BTreeMap::new();
    for inputs in to.iter_mut().filter(|inputs| bills.may_charge(inputs)) {
        let day = days
            .entry(inputs.day)
            .or_insert_with(|| Arc::new(CloudDay::new(org, inputs.day, bills, all)));
        inputs.cloud = Some(day.clone());
    }
}

impl Lake {
    pub(in crate::lake) async fn bills_of_days(
        &self,
        org: &OrgId,
        days: &BTreeSet<Day>,
    ) -> Result<Arc<Bills>> {
        let months: BTreeSet<Month> = days.iter().copied().flat_map(billing_months_of).collect();
        self.bills(org, |month| months.contains(&month))
            .await
            .map(Arc::new)
    }

    /// Adds to one source's inputs what the bills make them depend on.
    pub(in crate::lake) async fn look_at_neighbours(
        &self,
        bills: &Arc<Bills>,
        own: &mut [Inputs],
    ) -> Result<()> {
        let billed = own.iter().filter(|inputs| bills.may_charge(inputs));
        let days: BTreeSet<Day> = billed.map(|inputs| inputs.day).collect();
        let Some(source) = own
            .first()
            .filter(|_| !days.is_empty())
            .map(|own| own.registered.source.clone())
        else {
            return Ok(());
        };
        let mut all = self
            .look_at_all_usage(&source.org_id, &days, Some(&source))
            .await?;
        all.extend_from_slice(own);
        attach(&source.org_id, bills, &all, own);
        Ok(())
    }

    /// Day by day, and without the bills.
    async fn look_at_all_usage(
        &self,
        org: &OrgId,
        days: &BTreeSet<Day>,
        but: Option<&Source>,
    ) -> Result<Vec<Inputs>> {
        let mut all = Vec::new();
        for registered in self
            .sources(&of_org(org))
            .await?
            .into_iter()
            .filter(|each| but != Some(&each.source))
        {
            all.extend(self.look_at_usage(&registered.source, days, None).await?.1);
        }
        all.sort_by_key(|inputs| inputs.day);
        Ok(all)
    }

    /// The cluster's usage with its shares of the bills.
    pub(in crate::lake) async fn summarize_with_bills(
        &self,
        source: &Source,
        cloud: &Arc<CloudDay>,
        fresh: &Fresh,
    ) -> Result<(Summary, NodeCount)> {
        if let Some(matched) = locked(&cloud.unclaimed).remove(source) {
            return Ok(matched);
        }
        let ((lines, summaries), day) = (self.read_cloud_day(cloud, fresh).await?, cloud.clone());
        let mut matched = blocking(move || Ok(day.share_out(&lines, summaries))).await?;
        let own = matched.remove(source);
        *locked(&cloud.unclaimed) = matched;
        own.ok_or_else(|| {
            Error::crashed(format!(
                "source {} was left out of its own matching",
                source.source_uuid
            ))
        })
    }

    async fn read_cloud_day(&self, cloud: &CloudDay, fresh: &Fresh) -> Result<(Vec<BillLine>, Vec<Summary>)> {
        let mut summaries = Vec::new();
        for inputs in &cloud.clusters {
            summaries.push(
                self.summarize_usage(inputs, fresh, self.scratch.workspace()?.path())
                    .await?,
            );
        }
        Ok((
            self.read_lines(&cloud.org, cloud.bills.on(cloud.day).collect(), cloud.day)
                .await?,
            summaries,
        ))
    }

    /// Settles the days for all of the organisation's clusters, under a marker that names them all.
    pub(in crate::lake) async fn settle_with_neighbours(
        &self,
        own: &Settling<'_>,
        days: &BTreeSet<Day>,
    ) -> Result<Vec<Written>> {
        let (org, from, to) = (&own.source.org_id, days.first().copied(), days.last().copied());
        let pending = Pending::new(
            self,
            Work::Summaries {
                org_id: org.clone(),
                from,
                to,
            },
        );
        let written = self.settle_org_days(&pending, org, days, Some(own)).await?;
        pending.release().await.map(|()| written)
    }

    /// Settles the summaries of all of an organisation's clusters in a range of days.
    pub(in crate::lake) async fn settle_org(
        &self,
        pending: &Pending<'_>,
        org: &OrgId,
        (from, to): (Option<Day>, Option<Day>),
    ) -> Result<Vec<Written>> {
        let (selection, mut days) = (
            Selection {
                from,
                to,
                ..of_org(org)
            },
            BTreeSet::new(),
        );
        for registered in self
            .sources(&selection)
            .await?
            .into_iter()
            .filter(|_| self.summarizes)
        {
            days.extend(self.days_with_rows(&registered.source).await?);
            days.extend(self.summarized_days(&registered.source).await?);
        }
        let days: Vec<Day> = days.into_iter().filter(|&day| selection.has_day(day)).collect();
        let mut written = Vec::new();
        for days in days.chunks(32) {
            written.extend(
                self.settle_org_days(pending, org, &days.iter().copied().collect(), None)
                    .await?,
            );
        }
        Ok(written)
    }

    async fn settle_org_days(
        &self,
        pending: &Pending<'_>,
        org: &OrgId,
        days: &BTreeSet<Day>,
        own: Option<&Settling<'_>>,
    ) -> Result<Vec<Written>> {
        let mut applied: BTreeMap<String, (Option<Digest>, Option<Error>)> = BTreeMap::new();
        let mut written = Vec::new();
        let settled = loop {
            let bills = self.bills_of_days(org, days).await?;
            let all = self.look_at_all_usage(org, days, None).await?;
            let mut changed = all.clone();
            attach(org, &bills, &all, &mut changed);
            changed.retain(|each| {
                applied
                    .get(&each.key())
                    .is_none_or(|(old, _)| *old != each.fingerprint())
            });
            if changed.is_empty() {
                break all;
            }
            // One at a time, so that a day's matching is dropped before the next is made.
            for inputs in changed {
                let source = &inputs.registered.source;
                let rewrites_all = own.is_some_and(|own| own.rewrites_all && own.source == source);
                let settling = Settling {
                    rewrites_all,
                    ..Settling::new(source, pending)
                };
                let (objects, damage) = or_damage(self.apply_summary(&settling, &inputs)).await?;
                written.extend(objects);
                applied.insert(inputs.key(), (inputs.fingerprint(), damage));
            }
        };
        if let Some(damage) = applied.into_values().find_map(|(_, damage)| damage) {
            return Err(damage);
        }
        if let Some(mirror) = &self.mirror {
            let (days, mut refusal) = (Vec::from_iter(days.iter().copied()), None);
            for inputs in settled.iter().filter(|inputs| days.first() == Some(&inputs.day)) {
                match mirror.update(self, &inputs.registered, &days).await {
                    // The other clusters need not wait for this one.
                    Err(error) if error.is_damage() => refusal = Some(error),
                    other => other?,
                }
            }
            refusal.map_or(Ok(()), Err)?;
        }
        Ok(written)
    }

    /// Matches the days of a billing month afresh, and stores nothing.
    pub async fn reconcile(
        &self,
        org: &OrgId,
        account: Option<&Account>,
        month: Month,
    ) -> Result<Reconciliation> {
        let is_shown = {
            let asked = account.cloned();
            move |of: &Account, other: Month| other == month && asked.as_ref().is_none_or(|asked| asked == of)
        };
        let bills = Arc::new(
            self.bills(org, |other| (month.plus(-2)..=month.plus(2)).contains(&other))
                .await?,
        );
        let shown = bills
            .bills
            .iter()
            .filter(|bill| is_shown(&bill.summary.account, bill.summary.month));
        let days: BTreeSet<Day> = shown.flat_map(|bill| bill.summary.days.keys().copied()).collect();
        let all = self.look_at_all_usage(org, &days, None).await?;
        let mut reconciliation = Reconciliation::default();
        for day in days {
            let (cloud, is_shown) = (CloudDay::new(org, day, &bills, &all), is_shown.clone());
            let (lines, summaries) = self.read_cloud_day(&cloud, &Fresh::default()).await?;
            reconciliation = blocking(move || {
                let clusters = cloud.cluster_days(&summaries);
                let is_shown = |line: &BillLine| is_shown(&line.item.account, line.billing_month);
                reconciliation.add(&lines, &clusters, &match_day(&lines, &clusters), is_shown);
                Ok(reconciliation)
            })
            .await?;
        }
        Ok(reconciliation)
    }
}

fn of_org(org: &OrgId) -> Selection {
    Selection {
        org_id: Some(org.clone()),
        ..Selection::default()
    }
}
