//! The rows of a summary's table: one for each line's usage, then one for each of its charges.

use uuid::Uuid;

use super::charge::{BillOrigin, CloudCost, LineCharge};
use super::line::{LineUsage, ResourceHours, StorageUsage, SummaryLine};
use crate::base::calendar::Day;
use crate::base::ids::Digest;

/// Whose summary it is.
pub struct Owner {
    pub source_uuid: String,
    pub cluster_id: String,
    pub cluster_alias: String,
}

#[derive(Clone, Copy)]
pub struct SummaryRow<'a> {
    /// The row's position in the day's table.
    pub number: usize,
    pub line: &'a SummaryLine,
    /// `None` on the row for the line's usage.
    pub charge: Option<&'a LineCharge>,
}

/// The rows of some lines, numbered from `first` on.
pub fn rows_of(lines: &[SummaryLine], first: usize) -> impl Iterator<Item = SummaryRow<'_>> {
    let unnumbered = lines.iter().flat_map(|line| {
        let usage_row = line.usage.is_some().then_some((line, None));
        let charge_rows = line.charges.iter().map(move |charge| (line, Some(charge)));
        usage_row.into_iter().chain(charge_rows)
    });
    (first..)
        .zip(unnumbered)
        .map(|(number, (line, charge))| SummaryRow { number, line, charge })
}

impl<'a> SummaryRow<'a> {
    /// An id that is the same whenever the day is summarised from the same inputs.
    pub fn uuid(&self, source: Digest, day: Day) -> Uuid {
        let parts = [source.0, day.since_epoch() as u128, self.number as u128];
        let digest = Digest::of(parts.map(u128::to_le_bytes).as_flattened());
        uuid::Builder::from_custom_bytes(digest.0.to_le_bytes()).into_uuid()
    }

    /// The line's usage, on its usage row alone, so that any column can be summed over all rows.
    fn usage(&self) -> Option<&'a LineUsage> {
        match self.charge {
            None => self.line.usage.as_ref(),
            Some(_) => None,
        }
    }

    pub fn cpu(&self) -> Option<&'a ResourceHours> {
        match self.usage()? {
            LineUsage::Pod { cpu, .. } => Some(cpu),
            LineUsage::Storage(_) | LineUsage::Gpu => None,
        }
    }

    pub fn memory(&self) -> Option<&'a ResourceHours> {
        match self.usage()? {
            LineUsage::Pod { memory, .. } => Some(memory),
            LineUsage::Storage(_) | LineUsage::Gpu => None,
        }
    }

    pub fn storage(&self) -> Option<&'a StorageUsage> {
        match self.usage()? {
            LineUsage::Storage(storage) => Some(storage),
            LineUsage::Pod { .. } | LineUsage::Gpu => None,
        }
    }

    pub fn cloud(&self) -> Option<&'a CloudCost> {
        self.charge?.cloud()
    }

    pub fn origin(&self) -> Option<&'a BillOrigin> {
        Some(&self.cloud()?.origin)
    }
}
