//! Adds one unpacked payload to the lake.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::choice::{Counts, Slot, View};
use super::keys::Piece;
use super::pending::{Pending, Work};
use super::receipt::{ManifestState, Receipt, slots_of};
use super::settle::{Fresh, Settling, Written};
use super::{Lake, concurrently, keys};
use crate::base::error::Result;
use crate::base::ids::{Digest, OrgId, Source};
use crate::base::json;
use crate::base::threads::locked;
use crate::lake::store::Body;
use crate::tables::reports::Grain;
use crate::usage::payload::Unpacked;

pub struct Delivery<'a> {
    pub source: &'a Source,
    pub unpacked: &'a Unpacked,
    /// Lets a redelivery finish after the payload's URL has gone.
    pub request_id: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Delivered {
    /// What became of this payload's rows.
    pub counts: BTreeMap<Slot, Counts>,
    pub missing_files: BTreeSet<String>,
    pub conflicts: BTreeSet<String>,
    /// The keys of what was kept aside, by file name.
    pub kept: BTreeMap<String, String>,
    pub written: Vec<Written>,
    pub storing: Duration,
    pub publishing: Duration,
}

/// A tarball of a split payload that is stored, so that its day is merged once and not once per tarball.
pub(super) struct Deferred {
    source: Source,
    manifest: Uuid,
    marker: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RequestNote {
    source: Source,
    manifest: Uuid,
    receipt: Digest,
    pub received: DateTime<Utc>,
}

impl Lake {
    /// Safe to repeat, and to run beside any other writer.
    pub async fn deliver(&self, delivery: &Delivery<'_>) -> Result<Delivered> {
        let &Delivery { source, unpacked, .. } = delivery;
        let (start, manifest) = (Instant::now(), unpacked.manifest.uuid);
        let receipt = Arc::new(Receipt::of(unpacked));
        let own_slots = slots_of(&receipt.files);
        let days = own_slots.iter().map(|&(day, _)| day).collect();
        let pending = Pending::new(
            self,
            Work::Manifest {
                source: source.clone(),
                manifest,
                days,
            },
        );
        let ((), expected) = futures::try_join!(
            pending.cover(),
            self.read_manifest(source, manifest, Some(&receipt))
        )?;

        let (fresh, kept) = self.store_files(delivery, &receipt, &expected).await?;
        self.store_receipt(delivery, &receipt).await?;
        let storing = start.elapsed();

        // Read after our receipt is stored: of two tarballs that race, at least one sees the other.
        let state = self.read_manifest(source, manifest, None).await?;
        if self.defers_incomplete && !state.is_complete() {
            let (view, _) = self.look(source, &own_slots, Some(manifest)).await?;
            locked(&self.deferred).push(Deferred {
                source: source.clone(),
                manifest,
                marker: pending.leave(),
            });
            return Ok(Delivered {
                kept,
                storing,
                ..outcome(&view, &receipt)
            });
        }
        let affects_siblings = state.is_complete() || !state.conflicts.is_empty();
        let slots = if affects_siblings {
            slots_of(state.files().chain(&receipt.files))
        } else {
            own_slots
        };
        let settling = Settling {
            manifest: Some(manifest),
            fresh,
            ..Settling::new(source, &pending)
        };
        let (view, written) = self.settle(&settling, &slots).await?;
        pending.release().await?;
        Ok(Delivered {
            kept,
            written,
            storing,
            publishing: start.elapsed() - storing,
            ..outcome(&view, &receipt)
        })
    }

    /// Publishes the manifests whose tarballs were only stored. Returns the changes by manifest.
    pub async fn publish_deferred(&self) -> Result<BTreeMap<Uuid, Vec<Written>>> {
        let deferred = std::mem::take(&mut *locked(&self.deferred));
        let mut written: BTreeMap<Uuid, Vec<Written>> = BTreeMap::new();
        for (source, manifest) in deferred
            .iter()
            .map(|each| (each.source.clone(), each.manifest))
            .collect::<BTreeSet<_>>()
        {
            written.entry(manifest).or_default().extend(
                self.perform(Work::Manifest {
                    source,
                    manifest,
                    days: BTreeSet::new(),
                })
                .await?,
            );
        }
        self.delete_all(deferred.into_iter().filter_map(|each| each.marker).collect())
            .await
            .map(|()| written)
    }

    /// What `deliver` would make of the rows. Writes nothing.
    pub async fn preview(&self, delivery: &Delivery<'_>) -> Result<Delivered> {
        let receipt = Arc::new(Receipt::of(delivery.unpacked));
        let (source, manifest) = (delivery.source, receipt.manifest.uuid);
        let (mut view, _) = self.look(source, &slots_of(&receipt.files), None).await?;
        view.manifests.insert(
            manifest,
            self.read_manifest(source, manifest, Some(&receipt)).await?,
        );
        Ok(outcome(&View::new(view.policy, view.manifests), &receipt))
    }

    /// Finishes a request from what an earlier attempt stored. `false` if that attempt did not get far enough.
    pub async fn finish_request(&self, org: &OrgId, request_id: &str) -> Result<bool> {
        let note = self.get_json(&keys::request(org, request_id)).await?;
        let Some(RequestNote {
            source,
            manifest,
            receipt,
            ..
        }) = note
        else {
            return Ok(false);
        };
        if self
            .store
            .get(&keys::receipt(&source, manifest, receipt))
            .await?
            .is_none()
        {
            return Ok(false);
        }
        self.perform(Work::Manifest {
            source,
            manifest,
            days: BTreeSet::new(),
        })
        .await
        .map(|_| true)
    }

    async fn store_files(
        &self,
        &Delivery { source, unpacked, .. }: &Delivery<'_>,
        receipt: &Receipt,
        expected: &ManifestState,
    ) -> Result<(Fresh, BTreeMap<String, String>)> {
        let manifest = unpacked.manifest.uuid;
        let mut fresh = Fresh {
            rule: unpacked.rule,
            pieces: BTreeMap::new(),
        };
        let (mut uploads, mut kept) = (Vec::new(), BTreeMap::new());
        for (member, file) in unpacked
            .reports
            .iter()
            .zip(&receipt.files)
            .filter(|_| !expected.is_forgotten)
        {
            if let Some(path) = &member.kept {
                let key = keys::kept_file(source, manifest, file.id(), member.report.is_some());
                kept.insert(member.name.clone(), key.clone());
                uploads.push((key, path.clone()));
            }
            let Some(report) = member.report else { continue };
            let index = unpacked
                .manifest
                .files
                .iter()
                .position(|name| *name == member.name)
                .unwrap_or_default();
            for (&day, output) in member
                .days
                .iter()
                .filter(|(_, output)| !output.tally.hours().is_empty())
            {
                let piece = Piece {
                    day,
                    report,
                    manifest,
                    file: file.id(),
                };
                uploads.push((piece.key(source), output.parquet.path(Grain::Hourly)));
                fresh.pieces.insert(piece, output.parquet.clone());
                if let Some(csv) = output.csv.as_ref().filter(|_| expected.counts(file)) {
                    uploads.push((
                        keys::archived_csv(&source.org_id, report, day, manifest, index),
                        csv.clone(),
                    ));
                }
            }
        }
        concurrently(
            uploads
                .iter()
                .map(|(key, path)| self.store.put(key, Body::File(path.clone()))),
        )
        .await?;
        Ok((fresh, kept))
    }

    async fn store_receipt(&self, delivery: &Delivery<'_>, receipt: &Arc<Receipt>) -> Result<()> {
        let (source, manifest) = (delivery.source, receipt.manifest.uuid);
        let bytes = json::to_bytes(&**receipt);
        let (digest, size) = (Digest::of(&bytes), bytes.len());
        if let Some(request_id) = delivery.request_id {
            let note = RequestNote {
                source: source.clone(),
                manifest,
                receipt: digest,
                received: self.ambient.now(),
            };
            self.put_json(&keys::request(&source.org_id, request_id), &note)
                .await?;
        }
        let key = keys::receipt(source, manifest, digest);
        self.store.put(&key, Body::Bytes(bytes.into())).await?;
        locked(&self.receipts).insert(key, receipt.clone(), size);
        Ok(())
    }
}

fn outcome(view: &View, receipt: &Receipt) -> Delivered {
    let manifest = receipt.manifest.uuid;
    let account = |slot| {
        (
            slot,
            view.account(manifest, &receipt.files, slot, &view.choose(slot)),
        )
    };
    let state = view.manifests.get(&manifest).cloned().unwrap_or_default();
    Delivered {
        counts: slots_of(&receipt.files).into_iter().map(account).collect(),
        missing_files: state.missing,
        conflicts: state.conflicts,
        ..Delivered::default()
    }
}
