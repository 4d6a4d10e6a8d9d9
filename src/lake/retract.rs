//! `forget`, `prune` and `rebuild`. Each records its decision and then settles what that affects,
//! so the decision holds whatever is delivered before, during or after it.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use chrono::TimeDelta;
use serde::Serialize;
use uuid::Uuid;

use super::choice::{Slot, View};
use super::deliver::RequestNote;
use super::keys::Piece;
use super::pending::{Pending, Work};
use super::settle::{Settling, Written};
use super::{Lake, Registered, Selection, concurrently, keys};
use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId, Source};
use crate::lake::store::Body;
use crate::tables::reports::EffectiveUsage;

/// Longer than any announced URL lives.
const REQUEST_NOTES_KEPT: TimeDelta = TimeDelta::days(7);

/// What a retraction takes from one source.
#[derive(Debug, Serialize)]
pub struct Retracted {
    #[serde(flatten)]
    pub registered: Registered,
    pub days: BTreeSet<Day>,
    /// Published and superseded rows alike.
    pub rows: u64,
}

impl Lake {
    pub async fn has_manifest(&self, source: &Source, manifest: Uuid) -> Result<bool> {
        Ok(!self
            .store
            .list(&keys::manifest(source, manifest))
            .await?
            .is_empty())
    }

    /// Retracts one manifest, or with `None` the whole source.
    pub async fn forget(
        &self,
        registered: &Registered,
        manifest: Option<Uuid>,
        dry_run: bool,
    ) -> Result<Retracted> {
        let source = &registered.source;
        let retracted = self
            .tally(registered, |uuid, _| {
                manifest.is_none_or(|manifest| manifest == uuid)
            })
            .await?;
        let (tombstone, work) = match manifest {
            Some(manifest) => (
                keys::manifest_tombstone(source, manifest),
                Work::Manifest {
                    source: source.clone(),
                    manifest,
                    days: BTreeSet::new(),
                },
            ),
            None => {
                let (org_id, cluster) = (Some(source.org_id.clone()), Some(registered.cluster_id.clone()));
                (
                    keys::source_tombstone(source),
                    Work::Selection(Selection {
                        org_id,
                        cluster,
                        ..Selection::default()
                    }),
                )
            }
        };
        if !dry_run {
            self.decide(work, self.mark(&tombstone), false).await?;
        }
        Ok(retracted)
    }

    /// Expires the months before `floor`, for one organisation or for all.
    /// Also returns the ids of the kept payloads that arrived before it.
    pub async fn prune(
        &self,
        org: Option<&OrgId>,
        floor: Month,
        dry_run: bool,
    ) -> Result<(Vec<Retracted>, Vec<Digest>)> {
        let to = Some(floor.first_day().previous());
        let selection = Selection {
            org_id: org.cloned(),
            to,
            ..Selection::default()
        };
        let mut retracted = Vec::new();
        for registered in self.sources(&selection).await? {
            retracted.push(self.tally(&registered, |_, day| day.month() < floor).await?);
        }
        let parked = self.parked(org).await?.into_iter();
        let old: Vec<Digest> = parked
            .filter(|record| Day::from(record.since.date_naive()).month() < floor)
            .map(|record| record.id)
            .collect();
        if !dry_run {
            self.decide(
                Work::Selection(selection),
                self.mark(&keys::floor(org, floor)),
                false,
            )
            .await?;
            for org in retracted
                .iter()
                .map(|each| &each.registered.source.org_id)
                .collect::<BTreeSet<_>>()
            {
                self.remove_old_request_notes(org).await?;
            }
            self.prune_bills(org, floor).await?;
            concurrently(old.iter().map(|&id| self.unpark(id))).await?;
        }
        retracted.retain(|each| each.rows > 0);
        Ok((retracted, old))
    }

    /// Writes the selected tables again from the pieces. A new rule is for the whole lake.
    pub async fn rebuild(
        &self,
        selection: &Selection,
        new_rule: Option<EffectiveUsage>,
    ) -> Result<Vec<Written>> {
        match new_rule {
            Some(rule) => {
                self.decide(Work::Selection(Selection::default()), self.write_rule(rule), true)
                    .await
            }
            None => {
                self.decide(Work::Selection(selection.clone()), async { Ok(()) }, true)
                    .await
            }
        }
    }

    /// Brings the selected tables and summaries up to date, and leaves alone those that are.
    pub async fn refresh(&self, selection: &Selection) -> Result<Vec<Written>> {
        self.decide(Work::Selection(selection.clone()), async { Ok(()) }, false)
            .await
    }

    pub(super) async fn decide(
        &self,
        work: Work,
        record: impl Future<Output = Result<()>>,
        rewrites_all: bool,
    ) -> Result<Vec<Written>> {
        let pending = Pending::new(self, work);
        pending.cover().await?;
        record.await?;
        let written = pending.carry_out(rewrites_all).await?;
        pending.release().await.map(|()| written)
    }

    /// The key says it all; the time is for people.
    pub(super) async fn mark(&self, key: &str) -> Result<()> {
        self.store
            .put(key, Body::Bytes(Bytes::from(self.ambient.now().to_rfc3339())))
            .await
    }

    /// The rows that `retracts` names and that nothing has retracted yet.
    async fn tally(
        &self,
        registered: &Registered,
        retracts: impl Fn(Uuid, Day) -> bool,
    ) -> Result<Retracted> {
        let view = self.survey(&registered.source).await?;
        let mut retracted = Retracted {
            registered: registered.clone(),
            days: BTreeSet::new(),
            rows: 0,
        };
        for (&uuid, state) in &view.manifests {
            for (&day, tally) in state.files().flat_map(|file| &file.days) {
                if retracts(uuid, day) && !view.is_retracted(uuid, day) {
                    retracted.days.insert(day);
                    retracted.rows += tally.accepted_in(tally.hours());
                }
            }
        }
        Ok(retracted)
    }

    /// Deletes what can never win again. Pieces go last, because they are how a later attempt finds the rest.
    pub(super) async fn remove_retracted(
        &self,
        settling: &Settling<'_>,
        view: &View,
        slots: &BTreeSet<Slot>,
        mut pieces: Vec<Piece>,
    ) -> Result<()> {
        let source = settling.source;
        pieces.retain(|piece| view.is_retracted(piece.manifest, piece.day));
        let own = settling
            .manifest
            .into_iter()
            .flat_map(|manifest| slots.iter().map(move |&(day, _)| (day, manifest)));
        let mut manifests_of_day: BTreeMap<Day, BTreeSet<Uuid>> = BTreeMap::new();
        for (day, manifest) in pieces.iter().map(|piece| (piece.day, piece.manifest)).chain(own) {
            if view.is_retracted(manifest, day) {
                manifests_of_day.entry(day).or_default().insert(manifest);
            }
        }
        for (day, manifests) in manifests_of_day {
            let mut archived = self
                .store
                .list(&keys::archive_of_day(&source.org_id, day))
                .await?;
            archived.retain(|key| {
                keys::manifest_of_archived_csv(key).is_some_and(|uuid| manifests.contains(&uuid))
            });
            self.delete_all(archived).await?;
        }
        if let Some(manifest) = settling
            .manifest
            .filter(|&manifest| view.is_wholly_retracted(manifest))
        {
            self.delete_all(self.store.list(&keys::kept(source, manifest)).await?)
                .await?;
        }
        self.delete_all(pieces.iter().map(|piece| piece.key(source)).collect())
            .await
    }

    /// Rejected rows and unrecognised files go when the last of their manifest does.
    pub(super) async fn remove_retracted_rejects(&self, source: &Source) -> Result<()> {
        let mut kept = self.store.list(&keys::all_kept(source)).await?;
        if !kept.is_empty() {
            let view = self.survey(source).await?;
            kept.retain(|key| {
                keys::manifest_of(key).is_some_and(|manifest| view.is_wholly_retracted(manifest))
            });
        }
        self.delete_all(kept).await
    }

    async fn remove_old_request_notes(&self, org: &OrgId) -> Result<()> {
        let keys = self.store.list(&keys::requests(org)).await?;
        let notes = concurrently(keys.iter().map(|key| self.get_json::<RequestNote>(key))).await?;
        let is_old = |note: &RequestNote| self.ambient.now() - note.received > REQUEST_NOTES_KEPT;
        let old = keys
            .into_iter()
            .zip(notes)
            .filter(|(_, note)| note.as_ref().is_some_and(is_old));
        self.delete_all(old.map(|(key, _)| key).collect()).await
    }
}
