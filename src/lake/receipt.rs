//! What one tarball held, and what all the tarballs of a manifest add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::base::calendar::Day;
use crate::base::ids::Digest;
use crate::tables::reports::ReportType;
use crate::usage::payload::{Manifest, Member, Tally, Unpacked};

/// Written after the pieces that it describes, so that a tarball counts whole or not at all.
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

    /// Two files of a manifest may have the same content, and both count.
    pub fn id(&self) -> Digest {
        Digest::of(format!("{}/{}", self.name, self.content))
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
}

impl ManifestState {
    pub fn of(receipts: &[Arc<Receipt>], is_forgotten: bool) -> Self {
        let mut state = Self {
            is_forgotten,
            ..Self::default()
        };
        let mut contents: BTreeMap<&str, BTreeMap<_, &FileReceipt>> = BTreeMap::new();
        let mut listed = BTreeSet::new();
        for receipt in receipts {
            let (manifest, first) = (&receipt.manifest, &receipts[0].manifest);
            (state.date, state.end) = (state.date, state.end).max((Some(manifest.date), manifest.end));
            if (manifest.date, manifest.end, &manifest.files) != (first.date, first.end, &first.files) {
                state.conflicts.insert(Manifest::NAME.to_owned());
            }
            listed.extend(manifest.files.iter().map(String::as_str));
            for file in &receipt.files {
                contents
                    .entry(&file.name)
                    .or_default()
                    .insert(file.precedence(), file);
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
            let mut contents = contents.into_values().cloned();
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

    pub fn counts(&self, file: &FileReceipt) -> bool {
        self.counted
            .iter()
            .any(|counted| (&counted.name, counted.content) == (&file.name, file.content))
    }
}

/// Each day and report type that some files have rows in.
pub fn slots_of<'a>(files: impl IntoIterator<Item = &'a FileReceipt>) -> BTreeSet<(Day, ReportType)> {
    files
        .into_iter()
        .flat_map(|file| file.days.keys().filter_map(|&day| Some((day, file.report?))))
        .collect()
}
