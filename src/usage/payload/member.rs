//! What unpacking makes of each file of a payload.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::calendar::{Day, Hours};
use crate::base::ids::Digest;
use crate::base::text::printable;
use crate::tables::hourly::DayFiles;
use crate::tables::reports::ReportType;

/// What became of one file of a payload.
#[derive(Debug, Default)]
pub struct Member {
    pub name: String,
    pub digest: Digest,
    /// `None` if the file is empty or not recognised.
    pub report: Option<ReportType>,
    pub why_unrecognised: Option<String>,
    pub unknown_columns: Vec<String>,
    pub days: BTreeMap<Day, DayOutput>,
    /// Rejected rows without a usable `interval_start`.
    pub undated_rejections: u64,
    pub first_rejection: Option<String>,
    /// The rejected rows, or the whole file if it is not recognised.
    pub kept: Option<PathBuf>,
}

impl Member {
    pub fn shown_name(&self) -> String {
        printable(&self.name)
    }

    pub fn accepted(&self) -> u64 {
        self.days.values().flat_map(|day| day.tally.accepted).sum()
    }

    pub fn rejected(&self) -> u64 {
        self.undated_rejections + self.days.values().flat_map(|day| day.tally.rejected).sum::<u64>()
    }

    /// Why some or all of the file is not used.
    pub fn problem(&self) -> Option<String> {
        if let Some(cause) = &self.why_unrecognised {
            return Some(format!("not recognised: {cause}"));
        }
        let first = self.first_rejection.as_ref()?;
        Some(match self.rejected() {
            1 => format!("{first} (1 row rejected)"),
            rejected if self.accepted() == 0 => format!("{first} (all {rejected} rows rejected)"),
            rejected => format!("{first} ({rejected} rows rejected)"),
        })
    }
}

/// The rows of one file and day, by hour.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub accepted: [u64; 24],
    pub rejected: [u64; 24],
}

impl Tally {
    pub fn hours(&self) -> Hours {
        (0..24).filter(|&hour| self.accepted[hour] > 0).collect()
    }

    pub fn accepted_in(&self, hours: Hours) -> u64 {
        hours.iter().map(|hour| self.accepted[hour]).sum()
    }
}

#[derive(Debug)]
pub struct DayOutput {
    pub tally: Tally,
    pub parquet: DayFiles,
    pub csv: Option<PathBuf>,
}
