//! The loop that settles some billed days of one organisation.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::changes::{Changes, Note};
use super::contents::{Contents, Needed, Supply};
use super::look::{DayLook, DaysBySource, Member, look};
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::lake::objects::concurrently;
use crate::lake::read::sharing::Sharing;
use crate::lake::read::summaries::price_summary;
use crate::lake::settle::summaries::{replace_summary, write_unbilled};
use crate::lake::settle::task::{Rewrite, Task};
use crate::lake::settle::usage_tables::SourceWork;
use crate::lake::store::Body;
use crate::lake::written::Written;

/// A day's sharing, or the summary of a source that has no part in it.
type Unit = (Day, Option<Source>);

/// How a day's bills were shared under these terms, at the writer's last matching.
struct Matched {
    terms: Digest,
    sharings: BTreeMap<Source, Sharing>,
}

pub struct Writer<'a> {
    /// Its marker names all the organisation's clusters.
    org_task: &'a Task<'a>,
    org: &'a OrgId,
    days: &'a BTreeSet<Day>,
    /// The work on one manifest that led here. Without it, every source is a member.
    own: Option<&'a SourceWork<'a>>,
    members: DaysBySource,
    /// The summaries that are still to be written, whatever their footers say.
    pub forced: DaysBySource,
    matched: BTreeMap<Day, Matched>,
    /// Each with a digest of what was seen. It is held back, since an input is also missing when it was
    /// retracted just now. The next look shows which.
    failed: BTreeMap<Unit, (Digest, Error)>,
    unreadable: BTreeMap<Source, Error>,
    pub changed: DaysBySource,
    pub written: Vec<Written>,
}

impl<'a> Writer<'a> {
    pub fn new(
        org_task: &'a Task<'a>,
        org: &'a OrgId,
        days: &'a BTreeSet<Day>,
        own: Option<&'a SourceWork<'a>>,
    ) -> Self {
        Self {
            org_task,
            org,
            days,
            own,
            members: DaysBySource::from_iter(own.map(|work| (work.source.clone(), days.clone()))),
            forced: DaysBySource::new(),
            matched: BTreeMap::new(),
            failed: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            changed: DaysBySource::new(),
            written: Vec::new(),
        }
    }

    pub fn failures(&self) -> Vec<Error> {
        let failed = self.failed.values().map(|(_, failure)| failure);
        failed.chain(self.unreadable.values()).cloned().collect()
    }

    pub fn readable_members(&self) -> impl Iterator<Item = &Source> {
        self.members
            .keys()
            .filter(|source| !self.unreadable.contains_key(source))
    }

    pub async fn run(&mut self) -> Result<()> {
        loop {
            let lake = &self.org_task.lake.reader;
            let looks = look(lake, self.org, self.days, self.own.map(|_| &self.members)).await?;
            let failed_before = std::mem::take(&mut self.failed);
            self.unreadable.clear();
            let mut must_look_again = false;
            // One day at a time, so that a day's matching is dropped before the next is made.
            for look in looks {
                self.add_members(look.day, look.members.keys().cloned());
                self.unreadable.extend(look.unreadable.clone());
                for (unit, seen) in self.units_of(&look) {
                    if let Some(failure) = failed_before.get(&unit).filter(|(then, _)| *then == seen) {
                        self.failed.insert(unit, failure.clone());
                        continue;
                    }
                    let outcome = match &unit.1 {
                        Some(source) => self.write_alone(&look.members[source]).await,
                        None => self.share(&look).await,
                    };
                    match outcome {
                        Ok(is_settled) => must_look_again |= !is_settled,
                        Err(outage) if outage.is_transient() => return Err(outage),
                        Err(failure) => {
                            self.failed.insert(unit, (seen, failure));
                            must_look_again = true;
                        }
                    }
                }
            }
            if !must_look_again {
                return Ok(());
            }
        }
    }

    /// What may have to be done for the day, each with a digest of what it would be done from.
    fn units_of(&self, look: &DayLook) -> Vec<(Unit, Digest)> {
        let mut units = Vec::new();
        for (source, Member { inputs, footer }) in &look.members {
            let rewrite = if self.is_forced(source, look.day) {
                Rewrite::All
            } else {
                Rewrite::Stale
            };
            let wanted = inputs.fingerprint();
            if inputs.billed_fingerprint().is_none() && rewrite.must_change(footer.as_ref(), wanted) {
                let unit = (look.day, Some(source.clone()));
                units.push((unit, Digest::of(json::to_bytes(&wanted))));
            }
        }
        units.push(((look.day, None), look.digest()));
        units
    }

    /// Writes or removes a summary without shares. Like `share`, it returns whether there was nothing to do.
    async fn write_alone(&mut self, Member { inputs, footer }: &Member) -> Result<bool> {
        let work = SourceWork::new(self.task_for(Some(inputs.source())), inputs.source());
        let written = write_unbilled(&work, inputs, footer.as_ref()).await?;
        self.count(inputs.source(), inputs.day, written);
        Ok(false)
    }

    async fn share(&mut self, look: &DayLook) -> Result<bool> {
        if look.has_bills() {
            // The others would be charged its part of the bill.
            if let Some(damage) = look.unreadable.values().next() {
                return Err(damage.clone());
            }
            let unknown = look.unknown_sources();
            if !unknown.is_empty() {
                self.add_members(look.day, unknown);
                return Ok(false);
            }
        }
        let parties = look.parties();
        let terms = look.bills.fingerprint_on(look.day);
        if let Some(matched) = self.matched.get(&look.day)
            && matched.terms == terms
            && matched.sharings.keys().eq(parties.keys())
            && self.changes(look, &matched.sharings).is_empty()
            && matched
                .sharings
                .iter()
                .all(|(source, sharing)| parties[source].own == sharing.own)
        {
            return Ok(true);
        }

        let lake = &self.org_task.lake.reader;
        for Member { inputs, footer } in look.members.values() {
            if inputs.may_be_charged_by(&look.bills) {
                inputs.require_intact(lake, footer.as_ref()).await?;
            }
        }
        if parties.is_empty() {
            let changes = self.changes(look, &BTreeMap::new());
            self.withdraw(&changes.withdrawn).await?;
            return Ok(changes.is_empty());
        }
        let contents = match Contents::read(self.supply(), look, parties).await? {
            Ok(contents) => contents,
            Err(Needed(sources)) => {
                self.add_members(look.day, sources);
                return Ok(false);
            }
        };
        let changes = self.changes(look, &contents.sharings);
        let sharings = contents.sharings.clone();
        self.matched.insert(look.day, Matched { terms, sharings });
        if changes.needed.is_empty() {
            self.carry_out(look, contents, &changes).await?;
        }
        self.add_members(look.day, changes.needed.iter().cloned());
        Ok(changes.is_empty())
    }

    /// Builds every summary before it writes one, so that a failure leaves the day's shares as they were.
    async fn carry_out(&mut self, look: &DayLook, contents: Contents, changes: &Changes) -> Result<()> {
        let lake = &self.org_task.lake.reader;
        let mut built = Vec::new();
        if !changes.stale.is_empty() {
            for (source, (summary, nodes)) in contents.share_out(self.supply(), look, &changes.whole).await? {
                if changes.stale.contains(&source) {
                    let inputs = &look.members[&source].inputs;
                    let workspace = lake.scratch().workspace()?;
                    let file = price_summary(inputs, summary, nodes, workspace.path()).await?;
                    built.push((inputs, file, workspace));
                }
            }
        }
        self.withdraw(&changes.withdrawn).await?;
        let sharings = &self.matched[&look.day].sharings;
        let replacements = built.iter().map(|(inputs, file, _)| {
            let source = inputs.source();
            replace_summary(
                self.task_for(Some(source)),
                inputs,
                file,
                Some(sharings[source].digest),
            )
        });
        let written = concurrently(replacements).await?;
        for ((inputs, ..), written) in built.iter().zip(written) {
            self.count(inputs.source(), look.day, written);
        }
        concurrently(changes.published.iter().map(|note| self.publish(note))).await?;
        Ok(())
    }

    async fn withdraw(&self, notes: &[Note]) -> Result<()> {
        let removals = notes
            .iter()
            .map(|(source, key)| self.task_for(source.as_ref()).remove(key.clone()));
        concurrently(removals).await?;
        Ok(())
    }

    async fn publish(&self, (source, key): &Note) -> Result<()> {
        let task = self.task_for(source.as_ref());
        task.cover().await?;
        let store = &task.lake.reader.objects.store;
        store.put(key, Body::Bytes(Bytes::new())).await
    }

    /// The manifest's marker covers what concerns its source or the whole day, since its recheck comes here.
    fn task_for(&self, source: Option<&Source>) -> &'a Task<'a> {
        match self.own {
            Some(own) if source.is_none_or(|source| source == own.source) => own.task,
            _ => self.org_task,
        }
    }

    fn supply(&self) -> Supply<'a> {
        Supply {
            lake: &self.org_task.lake.reader,
            fresh: self.own.map(|own| (own.source, &own.fresh)),
        }
    }

    fn changes(&self, look: &DayLook, sharings: &BTreeMap<Source, Sharing>) -> Changes {
        Changes::of(look, sharings, |source| self.is_forced(source, look.day))
    }

    fn is_forced(&self, source: &Source, day: Day) -> bool {
        self.forced.get(source).is_some_and(|days| days.contains(&day))
    }

    fn add_members(&mut self, day: Day, sources: impl IntoIterator<Item = Source>) {
        for source in sources {
            self.members.entry(source).or_default().insert(day);
        }
    }

    fn count(&mut self, source: &Source, day: Day, written: Written) {
        if let Some(days) = self.forced.get_mut(source) {
            days.remove(&day);
        }
        self.changed.entry(source.clone()).or_default().insert(day);
        self.written.push(written);
    }
}
