//! What one payload held, and what all the payloads of a manifest add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::keys::Piece;
use crate::base::calendar::Day;
use crate::base::error::Error;
use crate::base::ids::Digest;
use crate::base::json;
use crate::tables::reports::ReportType;
use crate::usage::payload::{Manifest, Member, Tally, Unpacked};

pub const CONFLICT: &str = "it arrived with different contents under one manifest, and only one counts";

/// One report type's day: the unit that is published.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub day: Day,
    pub report: ReportType,
}

impl Piece {
    pub fn slot(&self) -> Slot {
        Slot {
            day: self.day,
            report: self.report,
        }
    }
}

/// What one payload held. It is written after its pieces, so that a payload counts whole or not at all.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Receipt {
    pub manifest: Manifest,
    pub files: Vec<FileReceipt>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileReceipt {
    pub name: String,
    pub content: Digest,
    pub report: Option<ReportType>,
    /// Why the file or some of its rows could not be used.
    pub problem: Option<String>,
    pub days: BTreeMap<Day, Tally>,
    pub undated_rejections: u64,
}

impl Receipt {
    /// The digest of its stored form, which names it.
    pub fn digest(&self) -> Digest {
        Digest::of(json::to_bytes(self))
    }

    pub fn of(unpacked: &Unpacked) -> Self {
        Self {
            manifest: unpacked.manifest.clone(),
            files: unpacked.reports.iter().map(FileReceipt::of).collect(),
        }
    }
}

impl FileReceipt {
    fn of(member: &Member) -> Self {
        Self {
            name: member.name.clone(),
            content: member.digest,
            report: member.report,
            problem: member.problem(),
            days: member
                .days
                .iter()
                .map(|(&day, output)| (day, output.tally.clone()))
                .collect(),
            undated_rejections: member.undated_rejections,
        }
    }

    pub fn piece(&self, manifest: Uuid, slot: Slot) -> Piece {
        Piece {
            day: slot.day,
            report: slot.report,
            manifest,
            file: self.id(),
        }
    }

    /// Names the file by its name too: two files of a manifest may have the same content, and both count.
    pub fn id(&self) -> Digest {
        Digest::of(format!("{}/{}", self.name, self.content))
    }

    fn accepted_rows(&self) -> u64 {
        self.days.values().flat_map(|tally| tally.accepted).sum()
    }

    /// Of two contents under one name the lesser counts. Soundness comes before the hash, so that a file
    /// that was mended and sent again is not beaten by its broken form.
    fn precedence(&self) -> impl Ord + use<> {
        let is_usable = self.days.values().any(|tally| !tally.hours().is_empty());
        (
            self.problem.is_some(),
            self.problem.is_some() && !is_usable,
            self.content,
        )
    }
}

/// A function of the set of a manifest's receipts.
#[derive(Debug, Clone, Default)]
pub struct ManifestState {
    pub is_forgotten: bool,
    pub date: Option<DateTime<Utc>>,
    pub end: Option<DateTime<Utc>>,
    /// Listed and not received.
    pub missing: BTreeSet<String>,
    /// Names that arrived with more than one content, `manifest.json` among them.
    pub conflicts: BTreeSet<String>,
    pub counted: Vec<FileReceipt>,
    /// The other contents of the names in conflict.
    pub outvoted: Vec<FileReceipt>,
    /// The ids of files that were read twice, and gave more rows to a release that accepts more.
    pub reread: BTreeSet<Digest>,
    /// Whether two of the receipts have a file of the same name.
    pub has_repeats: bool,
    /// Set if a receipt is lost or unreadable. The other fields then leave that one out.
    pub damage: Option<Error>,
}

impl ManifestState {
    pub fn of(receipts: &[Arc<Receipt>], is_forgotten: bool) -> Self {
        let mut state = Self {
            is_forgotten,
            ..Self::default()
        };
        let mut contents: BTreeMap<&str, BTreeMap<Digest, &FileReceipt>> = BTreeMap::new();
        let mut listed = BTreeSet::new();
        for receipt in receipts {
            let manifest = &receipt.manifest;
            let first = &receipts[0].manifest;
            if (Some(manifest.date), manifest.end) > (state.date, state.end) {
                state.date = Some(manifest.date);
                state.end = manifest.end;
            }
            if (manifest.date, manifest.end, &manifest.files) != (first.date, first.end, &first.files) {
                state.conflicts.insert(Manifest::NAME.to_owned());
            }
            listed.extend(manifest.files.iter().map(String::as_str));
            for file in &receipt.files {
                state.has_repeats |= contents.contains_key(file.name.as_str());
                let of_name = contents.entry(&file.name).or_default();
                let known = of_name.entry(file.content).or_insert(file);
                if file.accepted_rows() != known.accepted_rows() {
                    state.reread.insert(file.id());
                }
                // Both readings have their pieces under the same keys, where the fuller replaced the other.
                if file.accepted_rows() >= known.accepted_rows() {
                    *known = file;
                }
            }
        }
        state.missing = listed
            .into_iter()
            .filter(|name| !contents.contains_key(name))
            .map(str::to_owned)
            .collect();
        for (name, contents) in contents {
            if contents.len() > 1 {
                state.conflicts.insert(name.to_owned());
            }
            let mut contents = Vec::from_iter(contents.into_values());
            contents.sort_by_key(|file| file.precedence());
            let mut contents = contents.into_iter().cloned();
            state.counted.extend(contents.next());
            state.outvoted.extend(contents);
        }
        state
    }

    pub fn is_complete(&self) -> bool {
        self.missing.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &FileReceipt> {
        self.counted.iter().chain(&self.outvoted)
    }

    /// Whether a receipt has the piece's file.
    pub fn describes(&self, piece: &Piece) -> bool {
        self.files().any(|file| file.id() == piece.file)
    }

    /// The last day with rows, else the day on which it was packaged.
    pub fn last_day(&self) -> Option<Day> {
        let packaged = self.date.map(|date| Day::from(date.date_naive()));
        slots_of(self.files()).last().map(|slot| slot.day).or(packaged)
    }

    /// Whether this content is the one that counts under its name.
    pub fn counts(&self, file: &FileReceipt) -> bool {
        self.counted
            .iter()
            .any(|counted| (&counted.name, counted.content) == (&file.name, file.content))
    }
}

/// Each day and report type that some files have rows in.
pub fn slots_of<'a>(files: impl IntoIterator<Item = &'a FileReceipt>) -> BTreeSet<Slot> {
    let mut slots = BTreeSet::new();
    for file in files {
        if let Some(report) = file.report {
            slots.extend(file.days.keys().map(|&day| Slot { day, report }));
        }
    }
    slots
}

/// The slots of all six reports on these days.
pub fn every_report_of(days: impl IntoIterator<Item = Day>) -> BTreeSet<Slot> {
    days.into_iter()
        .flat_map(|day| ReportType::ALL.map(|report| Slot { day, report }))
        .collect()
}

pub fn days_of(slots: &BTreeSet<Slot>) -> BTreeSet<Day> {
    slots.iter().map(|slot| slot.day).collect()
}
