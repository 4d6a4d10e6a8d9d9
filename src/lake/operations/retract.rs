//! Forgetting and pruning. Each records its decision and then settles what that affects, so the decision
//! holds whatever is delivered before, during or after it.

use std::collections::BTreeSet;

use serde::Serialize;
use uuid::Uuid;

use crate::base::calendar::{Day, Month};
use crate::base::error::Result;
use crate::base::ids::Digest;
use crate::lake::keys;
use crate::lake::objects::concurrently;
use crate::lake::read::snapshot::survey;
use crate::lake::reader::LakeReader;
use crate::lake::scope::{DayRange, Orgs, Scope};
use crate::lake::settle::{Rewrite, record_and_settle};
use crate::lake::state::markers::Work;
use crate::lake::state::requests;
use crate::lake::state::sources::Registered;
use crate::lake::writer::Lake;

/// What is forgotten of a source.
#[derive(Debug, Clone, Copy)]
pub enum Retraction {
    Manifest(Uuid),
    WholeSource,
}

/// What a retraction takes from one source.
#[derive(Debug, Serialize)]
pub struct Retracted {
    #[serde(flatten)]
    pub registered: Registered,
    pub days: BTreeSet<Day>,
    /// Published and superseded rows alike.
    pub rows: u64,
}

/// What a new retention floor takes.
pub struct Pruned {
    /// The sources that lose rows.
    pub retracted: Vec<Retracted>,
    /// The ids of the kept payloads that arrived before it.
    pub discarded_payloads: Vec<Digest>,
}

/// What [`forget`] would take.
pub async fn preview_forget(
    lake: &LakeReader,
    registered: &Registered,
    retraction: Retraction,
) -> Result<Retracted> {
    count_rows(lake, registered, |manifest, _| match retraction {
        Retraction::Manifest(forgotten) => manifest == forgotten,
        Retraction::WholeSource => true,
    })
    .await
}

pub async fn forget(lake: &Lake, registered: &Registered, retraction: Retraction) -> Result<Retracted> {
    let retracted = preview_forget(&lake.reader, registered, retraction).await?;
    let source = &registered.source;
    let (tombstone, work) = match retraction {
        Retraction::Manifest(manifest) => (
            keys::manifest_tombstone(source, manifest),
            Work::of_manifest(source, manifest),
        ),
        Retraction::WholeSource => (
            keys::source_tombstone(source),
            Work::of_scope(&registered.scope()),
        ),
    };
    record_and_settle(lake, work, lake.reader.objects.mark(&tombstone), Rewrite::Stale).await?;
    Ok(retracted)
}

/// What [`prune`] would take.
pub async fn preview_prune(lake: &Lake, orgs: &Orgs, floor: Month) -> Result<Pruned> {
    let mut retracted = Vec::new();
    for registered in lake.reader.sources.list(&before(orgs, floor)).await?.sound {
        retracted.push(count_rows(&lake.reader, &registered, |_, day| day.month() < floor).await?);
    }
    retracted.retain(|source| source.rows > 0);
    let mut parked = lake.parked.list(orgs).await?;
    parked.retain(|record| Day::from(record.since.date_naive()).month() < floor);
    Ok(Pruned {
        retracted,
        discarded_payloads: parked.iter().map(|record| record.id).collect(),
    })
}

/// Expires the months before `floor`: their usage, their bills and their kept payloads.
pub async fn prune(lake: &Lake, orgs: &Orgs, floor: Month) -> Result<Pruned> {
    let pruned = preview_prune(lake, orgs, floor).await?;
    let reader = &lake.reader;
    // Only what no marker names comes before the settling, which an interrupted prune leaves to others.
    let record = async {
        concurrently(pruned.discarded_payloads.iter().map(|&id| lake.parked.remove(id))).await?;
        for org in reader.sources.orgs(orgs).await? {
            requests::remove_old(&reader.objects, &org).await?;
        }
        reader.objects.mark(&keys::floor(orgs, floor)).await
    };
    record_and_settle(lake, Work::of_scope(&before(orgs, floor)), record, Rewrite::Stale).await?;
    Ok(pruned)
}

fn before(orgs: &Orgs, floor: Month) -> Scope {
    let days = DayRange {
        from: None,
        to: Some(floor.first_day().previous()),
    };
    Scope {
        orgs: orgs.clone(),
        cluster: None,
        days,
    }
}

/// Counts the rows that `is_taken` names by manifest and day, and that nothing has retracted yet.
async fn count_rows(
    lake: &LakeReader,
    registered: &Registered,
    is_taken: impl Fn(Uuid, Day) -> bool,
) -> Result<Retracted> {
    let view = survey(lake, &registered.source).await?;
    let mut retracted = Retracted {
        registered: registered.clone(),
        days: BTreeSet::new(),
        rows: 0,
    };
    for (&manifest, state) in &view.manifests {
        for (&day, tally) in state.files().flat_map(|file| &file.days) {
            if is_taken(manifest, day) && !view.is_retracted(manifest, day) {
                retracted.days.insert(day);
                retracted.rows += tally.accepted_in(tally.hours());
            }
        }
    }
    Ok(retracted)
}
