//! Adds one unpacked payload to the lake.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use uuid::Uuid;

use super::archive::store_archived;
use crate::base::error::Result;
use crate::base::ids::{OrgId, Source};
use crate::base::threads::locked;
use crate::lake::choice::{Counts, View};
use crate::lake::failures::Failures;
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::read::pieces::FreshPieces;
use crate::lake::read::snapshot::snapshot;
use crate::lake::reader::LakeReader;
use crate::lake::receipt::{ManifestState, Receipt, Slot, days_of, slots_of};
use crate::lake::settle::{SourceWork, Task, perform, settle_slots};
use crate::lake::state::markers::{Marker, Work};
use crate::lake::state::requests;
use crate::lake::store::Body;
use crate::lake::writer::Lake;
use crate::lake::written::Written;
use crate::tables::reports::Grain;
use crate::usage::payload::Unpacked;

pub struct Delivery<'a> {
    pub source: &'a Source,
    pub unpacked: &'a Unpacked,
    /// Lets a redelivery finish after the payload's URL has gone.
    pub request_id: Option<&'a str>,
    /// Given by a caller that has more payloads to come.
    pub deferred: Option<&'a DeferredManifests>,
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

/// Incomplete manifests whose payloads are stored and not published, so that a split day is merged once.
#[derive(Default)]
pub struct DeferredManifests {
    markers: Mutex<BTreeMap<(Source, Uuid), Vec<Marker>>>,
}

impl DeferredManifests {
    fn add(&self, source: &Source, manifest: Uuid, marker: Option<Marker>) {
        locked(&self.markers)
            .entry((source.clone(), manifest))
            .or_default()
            .extend(marker);
    }

    /// Publishes them all, and returns the changes by manifest.
    pub async fn publish(self, lake: &Lake) -> Result<BTreeMap<Uuid, Vec<Written>>> {
        let deferred = std::mem::take(&mut *locked(&self.markers));
        let mut written: BTreeMap<Uuid, Vec<Written>> = BTreeMap::new();
        let mut failures = Failures::default();
        for ((source, manifest), markers) in deferred {
            let result = perform(lake, Work::of_manifest(&source, manifest)).await;
            let Some(objects) = failures.set_aside(result)? else {
                continue;
            };
            written.entry(manifest).or_default().extend(objects);
            concurrently(markers.iter().map(|marker| lake.markers.remove(marker))).await?;
        }
        failures.into_result()?;
        Ok(written)
    }
}

/// Stores the payload's pieces, then its receipt, and then settles the days that it affects.
pub async fn deliver(lake: &Lake, delivery: &Delivery<'_>) -> Result<Delivered> {
    let start = Instant::now();
    let receipts = &lake.reader.receipts;
    let source = delivery.source;
    let manifest = delivery.unpacked.manifest.uuid;
    let receipt = Arc::new(Receipt::of(delivery.unpacked));
    let own_slots = slots_of(&receipt.files);
    let task = Task::new(
        lake,
        Work::Manifest {
            source: source.clone(),
            manifest,
            days: days_of(&own_slots),
        },
    );
    let ((), expected) = futures::try_join!(
        task.cover(),
        receipts.manifest_with(source, manifest, Some(&receipt))
    )?;

    let files = FilesToStore::of(delivery, &receipt, &expected);
    let store = &lake.reader.objects.store;
    let puts = files
        .by_key
        .iter()
        .map(|(key, path)| store.put(key, Body::File(path.clone())));
    let note = async {
        match delivery.request_id {
            Some(request_id) => requests::record(&lake.reader.objects, request_id, source, &receipt).await,
            None => Ok(()),
        }
    };
    let may_exist = expected.has_repeats;
    let archived = files
        .archived
        .iter()
        .map(|(key, path)| store_archived(lake, key, path, may_exist));
    futures::try_join!(concurrently(puts), concurrently(archived), note)?;
    let state = receipts.store(source, &receipt).await?;
    let storing = start.elapsed();

    if let Some(deferred) = delivery.deferred
        && !state.is_complete()
    {
        let view = snapshot(&lake.reader, source, &own_slots, Some(manifest))
            .await?
            .view;
        deferred.add(source, manifest, task.into_marker());
        return Ok(Delivered {
            kept: files.kept,
            storing,
            ..account_for(&view, &receipt)
        });
    }
    let affects_siblings = state.is_complete() || !state.conflicts.is_empty();
    let slots = if affects_siblings {
        slots_of(state.files().chain(&receipt.files))
    } else {
        own_slots
    };
    let work = SourceWork {
        manifest: Some(manifest),
        fresh: files.fresh,
        ..SourceWork::new(&task, source)
    };
    let settled = settle_slots(&work, &slots).await?;
    task.release().await?;
    Ok(Delivered {
        kept: files.kept,
        written: settled.written,
        storing,
        publishing: start.elapsed() - storing,
        ..account_for(&settled.snapshot.view, &receipt)
    })
}

/// What [`deliver`] would make of the rows.
pub async fn preview_delivery(lake: &LakeReader, source: &Source, unpacked: &Unpacked) -> Result<Delivered> {
    let receipt = Arc::new(Receipt::of(unpacked));
    let manifest = receipt.manifest.uuid;
    let View {
        rule,
        retention,
        mut manifests,
        ..
    } = snapshot(lake, source, &slots_of(&receipt.files), None)
        .await?
        .view;
    manifests.insert(
        manifest,
        lake.receipts
            .manifest_with(source, manifest, Some(&receipt))
            .await?,
    );
    Ok(account_for(&View::new(rule, retention, manifests), &receipt))
}

/// Finishes a request from what an earlier attempt stored. Returns whether that attempt got far enough.
pub async fn finish_request(lake: &Lake, org: &OrgId, request_id: &str) -> Result<bool> {
    let Some(note) = requests::find_stored(&lake.reader.objects, org, request_id).await? else {
        return Ok(false);
    };
    perform(lake, Work::of_manifest(&note.source, note.manifest)).await?;
    Ok(true)
}

/// Where a payload's scratch files go in the lake.
#[derive(Default)]
struct FilesToStore {
    by_key: Vec<(String, PathBuf)>,
    /// The daily CSV files, by their keys without compression.
    archived: Vec<(String, PathBuf)>,
    fresh: FreshPieces,
    /// The keys of what is kept aside, by file name.
    kept: BTreeMap<String, String>,
}

impl FilesToStore {
    /// `expected` is the manifest's state once the receipt is stored.
    fn of(delivery: &Delivery<'_>, receipt: &Receipt, expected: &ManifestState) -> Self {
        let Delivery { source, unpacked, .. } = *delivery;
        let manifest = &unpacked.manifest;
        let mut files = Self::default();
        if expected.is_forgotten {
            return files;
        }
        files.fresh.rule = unpacked.rule;
        for (member, file) in unpacked.reports.iter().zip(&receipt.files) {
            if let Some(path) = &member.kept {
                let key = keys::kept_file(source, manifest.uuid, file.id(), member.report);
                files.kept.insert(member.name.clone(), key.clone());
                files.by_key.push((key, path.clone()));
            }
            let Some(report) = member.report else { continue };
            let position = manifest
                .files
                .iter()
                .position(|name| *name == member.name)
                .unwrap_or_default();
            for (&day, output) in &member.days {
                if output.tally.hours().is_empty() {
                    continue;
                }
                let piece = file.piece(manifest.uuid, Slot { day, report });
                files
                    .by_key
                    .push((piece.key(source), output.parquet.path(Grain::Hourly)));
                files.fresh.files.insert(piece, output.parquet.clone());
                if let Some(csv) = &output.csv
                    && expected.counts(file)
                {
                    let key = keys::archived_csv(&source.org_id, report, day, manifest.uuid, position);
                    files.archived.push((key, csv.clone()));
                }
            }
        }
        files
    }
}

fn account_for(view: &View, receipt: &Receipt) -> Delivered {
    let manifest = receipt.manifest.uuid;
    let mut delivered = Delivered::default();
    for slot in slots_of(&receipt.files) {
        let counts = view.account(manifest, &receipt.files, slot, &view.choose(slot));
        delivered.counts.insert(slot, counts);
    }
    if let Some(state) = view.manifests.get(&manifest) {
        delivered.missing_files.clone_from(&state.missing);
        delivered.conflicts.clone_from(&state.conflicts);
    }
    delivered
}
