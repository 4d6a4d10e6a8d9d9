//! The facts of many sources with the receipts that account for a range, in few round trips.
//!
//! Each step asks about all the sources at once: first their listings, and then the receipts that those select.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::rules::SourceFacts;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::Source;
use crate::lake::choice::{Retention, View};
use crate::lake::keys::{self, Piece};
use crate::lake::objects::{CONCURRENT_SMALL_READS, at_most, widely};
use crate::lake::reader::LakeReader;
use crate::lake::scope::DayRange;
use crate::lake::state::retractions::retention_in;
use crate::lake::state::sources::Registered;
use crate::tables::summary;

/// Each has three or four listings in flight.
const SOURCES_AT_ONCE: usize = CONCURRENT_SMALL_READS / 2;

struct Listed {
    days_with_rows: BTreeSet<Day>,
    summarized_days: BTreeSet<Day>,
    retention: Retention,
    /// The keys of each manifest that is to be read.
    manifests: BTreeMap<Uuid, Vec<String>>,
}

/// The sources must be of one organisation.
pub async fn read_accounted(
    lake: &LakeReader,
    sources: &[&Registered],
    range: DayRange,
) -> Result<Vec<SourceFacts>> {
    let Some(first) = sources.first() else {
        return Ok(Vec::new());
    };
    let (rule, retractions) = futures::try_join!(
        lake.format.read_rule(),
        lake.retractions.list(&first.source.org_id)
    )?;
    let listings = sources.iter().map(|each| {
        let retention = retention_in(&retractions, &each.source);
        list_source(lake, &each.source, retention, range)
    });
    let listings = at_most(SOURCES_AT_ONCE, listings).await?;

    let mut reads = Vec::new();
    for (registered, listed) in sources.iter().zip(&listings) {
        for (&uuid, keys) in &listed.manifests {
            reads.push(lake.receipts.state_of(&registered.source, uuid, keys, None));
        }
    }
    let mut states = widely(reads).await?.into_iter();
    let mut all = Vec::new();
    for (registered, listed) in sources.iter().zip(listings) {
        let manifests = listed.manifests.into_keys().zip(&mut states).collect();
        let view = View::new(rule.unwrap_or(lake.format.rule()), listed.retention, manifests);
        let stored_days = &listed.days_with_rows | &listed.summarized_days;
        all.push(SourceFacts::of_view(
            registered,
            range,
            stored_days,
            listed.summarized_days,
            Ok(view),
        )?);
    }
    Ok(all)
}

async fn list_source(
    lake: &LakeReader,
    source: &Source,
    retention: Retention,
    range: DayRange,
) -> Result<Listed> {
    let kept = async {
        if range == DayRange::ALL {
            return Ok(Vec::new());
        }
        lake.objects.store.list(&keys::all_kept(source)).await
    };
    let prefix = keys::pieces(source);
    let (pieces, summarized_days, mut manifests, kept) = futures::try_join!(
        lake.receipts.pieces_under(&prefix),
        lake.tables.days(source, summary::NAME),
        lake.receipts.keys_by_manifest(source),
        kept
    )?;
    if range != DayRange::ALL {
        let today = Day::from(lake.objects.clock.now().date_naive());
        let mut wanted = with_rows_to_show(&pieces, range, today);
        wanted.extend(kept.iter().filter_map(|key| keys::manifest_of(key)));
        let with_pieces: BTreeSet<Uuid> = pieces.iter().map(|piece| piece.manifest).collect();
        // Only its receipt tells the days of a manifest without pieces. After a prune most are of expired months.
        let is_after_prune = retention.floor.is_some()
            && !retention.source_is_forgotten
            && range.from.is_some_and(|from| !retention.has_expired(from));
        manifests.retain(|&uuid, keys| {
            let may_concern_range = !is_after_prune || keys.contains(&keys::manifest_tombstone(source, uuid));
            wanted.contains(&uuid) || (!with_pieces.contains(&uuid) && may_concern_range)
        });
    }
    Ok(Listed {
        days_with_rows: pieces.iter().map(|piece| piece.day).collect(),
        summarized_days,
        retention,
        manifests,
    })
}

/// The manifests with a piece in the range, and those of the latest day, among which is the last upload.
fn with_rows_to_show(pieces: &[Piece], range: DayRange, today: Day) -> BTreeSet<Uuid> {
    let latest = pieces
        .iter()
        .map(|piece| piece.day)
        .filter(|&day| day <= today)
        .max();
    let is_shown =
        |piece: &&Piece| range.contains(piece.day) || latest.is_none_or(|latest| piece.day >= latest);
    pieces
        .iter()
        .filter(is_shown)
        .map(|piece| piece.manifest)
        .collect()
}
