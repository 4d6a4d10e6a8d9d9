//! Which rows win. This depends only on what was received and retracted, so every writer agrees.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::AddAssign;

use serde::Serialize;
use uuid::Uuid;

use super::keys::Piece;
use super::receipt::{FileReceipt, ManifestState, slots_of};
use crate::base::calendar::{Day, Hours, Month};
use crate::base::ids::Digest;
use crate::tables::reports::{EffectiveUsage, ReportType};
use crate::usage::payload::Tally;

/// Raise this when the same pieces should give other tables.
const CALCULATION_VERSION: u32 = 1;

/// One report type's day: the unit that is published.
pub type Slot = (Day, ReportType);

#[derive(Debug, Clone, Copy, Default)]
pub struct Policy {
    pub rule: EffectiveUsage,
    /// Earlier months have expired.
    pub floor: Option<Month>,
    pub source_is_forgotten: bool,
}

impl Policy {
    pub fn has_expired(&self, day: Day) -> bool {
        self.floor.is_some_and(|floor| day.month() < floor)
    }
}

/// What is known of some days of one source.
#[derive(Debug, Default)]
pub struct View {
    pub policy: Policy,
    pub manifests: BTreeMap<Uuid, ManifestState>,
    manifests_of_slot: BTreeMap<Slot, Vec<Uuid>>,
}

/// The hours that one piece gives to its day.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    pub piece: Piece,
    pub hours: Hours,
    pub rows: u64,
    pub is_whole_piece: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice {
    pub rule: EffectiveUsage,
    pub shares: Vec<Share>,
}

impl Choice {
    /// `None` when the day has no rows, and so no objects.
    pub fn fingerprint(&self) -> Option<Digest> {
        let mut text = format!("{CALCULATION_VERSION} {}", self.rule);
        for Share { piece, hours, .. } in &self.shares {
            let _ = write!(text, " {}/{}/{hours}", piece.manifest, piece.file);
        }
        (!self.shares.is_empty()).then(|| Digest::of(text))
    }

    pub fn hours(&self) -> Hours {
        self.shares.iter().flat_map(|share| share.hours.iter()).collect()
    }
}

/// `read` is the sum of the others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub read: u64,
    pub published: u64,
    pub superseded: u64,
    pub rejected: u64,
    pub forgotten: u64,
    pub expired: u64,
}

impl Counts {
    pub fn rejected(rows: u64) -> Self {
        Self {
            read: rows,
            rejected: rows,
            ..Self::default()
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.published += other.published;
        self.superseded += other.superseded;
        self.rejected += other.rejected;
        self.forgotten += other.forgotten;
        self.expired += other.expired;
    }
}

impl View {
    pub fn new(policy: Policy, manifests: BTreeMap<Uuid, ManifestState>) -> Self {
        let mut manifests_of_slot: BTreeMap<Slot, Vec<Uuid>> = BTreeMap::new();
        for (&uuid, state) in &manifests {
            slots_of(state.files())
                .into_iter()
                .for_each(|slot| manifests_of_slot.entry(slot).or_default().push(uuid));
        }
        Self {
            policy,
            manifests,
            manifests_of_slot,
        }
    }

    pub fn slots(&self) -> BTreeSet<Slot> {
        self.manifests_of_slot.keys().copied().collect()
    }

    pub fn is_forgotten(&self, manifest: Uuid) -> bool {
        self.policy.source_is_forgotten
            || self
                .manifests
                .get(&manifest)
                .is_some_and(|state| state.is_forgotten)
    }

    pub fn is_retracted(&self, manifest: Uuid, day: Day) -> bool {
        self.is_forgotten(manifest) || self.policy.has_expired(day)
    }

    /// Whether nothing of the manifest is retained.
    pub fn is_wholly_retracted(&self, manifest: Uuid) -> bool {
        let last_day = self.manifests.get(&manifest).and_then(|state| {
            let packaged = state.date.map(|date| date.date_naive().into());
            slots_of(state.files()).last().map(|&(day, _)| day).or(packaged)
        });
        self.is_forgotten(manifest) || last_day.is_some_and(|day| self.policy.has_expired(day))
    }

    fn manifests_in(&self, slot: Slot) -> impl Iterator<Item = (Uuid, &ManifestState)> {
        self.manifests_of_slot
            .get(&slot)
            .into_iter()
            .flatten()
            .map(|uuid| (*uuid, &self.manifests[uuid]))
    }

    /// Exactly one manifest supplies each hour, with all its files that have rows in it.
    pub fn choose(&self, slot: Slot) -> Choice {
        let (day, report) = slot;
        let contenders = || {
            self.manifests_in(slot)
                .filter(|&(uuid, _)| !self.is_retracted(uuid, day))
        };
        let supplier_of: [Option<Uuid>; 24] = std::array::from_fn(|hour| {
            let ranks = contenders().filter_map(|(uuid, state)| {
                let tallies = || tallies_in(&state.counted, slot).map(|(_, tally)| tally);
                let is_clean = tallies().all(|tally| tally.rejected[hour] == 0);
                let rank = (state.is_complete(), is_clean, state.date, state.end, uuid);
                tallies().any(|tally| tally.accepted[hour] > 0).then_some(rank)
            });
            ranks.max().map(|(.., uuid)| uuid)
        });
        let mut shares = Vec::new();
        for (manifest, state) in contenders() {
            for (file, tally) in tallies_in(&state.counted, slot) {
                let hours: Hours = tally
                    .hours()
                    .iter()
                    .filter(|&hour| supplier_of[hour] == Some(manifest))
                    .collect();
                if !hours.is_empty() {
                    let piece = Piece {
                        day,
                        report,
                        manifest,
                        file: file.id(),
                    };
                    shares.push(Share {
                        piece,
                        hours,
                        rows: tally.accepted_in(hours),
                        is_whole_piece: hours == tally.hours(),
                    });
                }
            }
        }
        shares.sort_by_key(|share| share.hours.iter().next());
        Choice {
            rule: self.policy.rule,
            shares,
        }
    }

    /// What became of the rows that some files of a manifest have in a slot.
    pub fn account<'a>(
        &self,
        manifest: Uuid,
        files: impl IntoIterator<Item = &'a FileReceipt>,
        slot: Slot,
        choice: &Choice,
    ) -> Counts {
        let mut counts = Counts::default();
        for (file, tally) in tallies_in(files, slot) {
            let accepted = tally.accepted_in(tally.hours());
            let piece = Piece {
                day: slot.0,
                report: slot.1,
                manifest,
                file: file.id(),
            };
            let published = choice
                .shares
                .iter()
                .find(|share| share.piece == piece)
                .map_or(0, |share| share.rows);
            counts += Counts {
                read: accepted,
                published,
                ..Counts::default()
            };
            counts += Counts::rejected(tally.rejected.iter().sum());
            *match (self.is_forgotten(manifest), self.policy.has_expired(slot.0)) {
                (true, _) => &mut counts.forgotten,
                (false, true) => &mut counts.expired,
                (false, false) => &mut counts.superseded,
            } += accepted - published;
        }
        counts
    }

    /// What became of all the rows ever received for a slot.
    pub fn account_for_all(&self, slot: Slot, choice: &Choice) -> Counts {
        let mut counts = Counts::default();
        self.manifests_in(slot)
            .for_each(|(uuid, state)| counts += self.account(uuid, state.files(), slot, choice));
        counts
    }
}

fn tallies_in<'a>(
    files: impl IntoIterator<Item = &'a FileReceipt>,
    (day, report): Slot,
) -> impl Iterator<Item = (&'a FileReceipt, &'a Tally)> {
    let of_type = files.into_iter().filter(move |file| file.report == Some(report));
    of_type.filter_map(move |file| Some((file, file.days.get(&day)?)))
}
