//! What a billed day lacks, given how its bills are shared. Nothing here reads the store.

use std::collections::{BTreeMap, BTreeSet};

use super::look::DayLook;
use crate::base::ids::Source;
use crate::lake::keys::sharing as sharing_keys;
use crate::lake::read::sharing::{Sharing, stamp_of};
use crate::lake::read::summary_inputs::day_fingerprint;
use crate::lake::state::sharing::Entry;

/// A note's key, and the source that it is about, unless it is about the whole day.
pub type Note = (Option<Source>, String);

#[derive(Default)]
pub struct Changes {
    /// These must become members before anything is written.
    pub needed: BTreeSet<Source>,
    /// The members whose summaries are to be written.
    pub stale: BTreeSet<Source>,
    /// The stale ones and their partners, for whom an outline will not do.
    pub whole: BTreeSet<Source>,
    /// They go before the summaries change, so that a writer that stops leaves no note that is untrue.
    pub withdrawn: Vec<Note>,
    pub published: Vec<Note>,
}

impl Changes {
    /// The summaries of those that `is_forced` are written even if they are current.
    pub fn of(
        look: &DayLook,
        sharings: &BTreeMap<Source, Sharing>,
        is_forced: impl Fn(&Source) -> bool,
    ) -> Self {
        let mut changes = Self::default();
        if sharings.is_empty() {
            changes.withdraw_all(look);
            return changes;
        }
        for (source, member) in &look.members {
            let Some(sharing) = sharings.get(source) else {
                changes.note_entry(look, source, Entry::Idle);
                continue;
            };
            changes.note_entry(look, source, sharing.entry());
            if is_forced(source) || member.stored_fingerprint() != Some(stamp_of(sharing.own, sharing.digest))
            {
                changes.stale.insert(source.clone());
                changes.whole.insert(source.clone());
                changes.whole.extend(sharing.partners.iter().cloned());
            }
        }
        for (source, sharing) in sharings {
            let is_outdated = look.notes.only_entry(source) != Some(sharing.entry());
            if !look.members.contains_key(source) && (is_outdated || changes.whole.contains(source)) {
                changes.needed.insert(source.clone());
            }
        }

        let fingerprint = day_fingerprint(sharings.values().map(|sharing| sharing.own));
        let key_of = |fingerprint| sharing_keys::settled_day(&look.org, look.day, fingerprint);
        for &other in look.settled.iter().filter(|&&other| other != fingerprint) {
            changes.withdrawn.push((None, key_of(other)));
        }
        if !look.settled.contains(&fingerprint) {
            changes.published.push((None, key_of(fingerprint)));
        }
        changes
    }

    pub fn is_empty(&self) -> bool {
        self.needed.is_empty()
            && self.stale.is_empty()
            && self.withdrawn.is_empty()
            && self.published.is_empty()
    }

    fn note_entry(&mut self, look: &DayLook, source: &Source, wanted: Entry) {
        let note_of = |entry: Entry| (Some(source.clone()), entry.key(source, look.day));
        let stored = look.notes.entries.get(source).map_or(&[][..], Vec::as_slice);
        for &other in stored.iter().filter(|&&other| other != wanted) {
            self.withdrawn.push(note_of(other));
        }
        if !stored.contains(&wanted) {
            self.published.push(note_of(wanted));
        }
    }

    /// A day on which no cluster shares a bill has no notes.
    fn withdraw_all(&mut self, look: &DayLook) {
        let DayLook { org, day, .. } = look;
        for &fingerprint in &look.settled {
            let key = sharing_keys::settled_day(org, *day, fingerprint);
            self.withdrawn.push((None, key));
        }
        for (source, entries) in &look.notes.entries {
            for entry in entries {
                self.withdrawn
                    .push((Some(source.clone()), entry.key(source, *day)));
            }
        }
        if look.notes.has_outlines {
            self.withdrawn.push((None, sharing_keys::outlines(org, *day)));
        }
    }
}
