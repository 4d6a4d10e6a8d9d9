//! Partial sums on the scratch disk, merged one day at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::calendar::{Day, Month};
use crate::cloud::export::{BillDay, Format};
use crate::cloud::{Account, Line, consolidate};
use crate::columnar::flat;
use crate::error::{Error, Result};
use crate::ids::Digest;
use crate::money::Money;

/// One account's billing month, as read.
pub struct Bill {
    pub summary: Summary,
    pub files: BTreeMap<Day, PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub account: Account,
    pub month: Month,
    pub format: Format,
    pub sub_accounts: BTreeSet<String>,
    pub lines: usize,
    /// By currency.
    pub totals: BTreeMap<String, Totals>,
    /// Each day's content.
    pub days: BTreeMap<Day, Digest>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub unblended: Money,
    pub amortised: Money,
    pub credit: Money,
}

/// A file, and how many lines it has.
type Part = (PathBuf, usize);
type PartsByDay = BTreeMap<Day, Vec<Part>>;

pub(super) struct Spool {
    folder: PathBuf,
    files_written: usize,
    bills: BTreeMap<(Account, Month), (Summary, PartsByDay)>,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), files_written: 0, bills: BTreeMap::new() }
    }

    pub fn add(&mut self, format: Format, days: BTreeMap<BillDay, Vec<Line>>) -> Result<()> {
        for ((account, month, day), lines) in days {
            let (summary, parts) = self.bills.entry((account.clone(), month)).or_insert_with(|| {
                let (sub_accounts, totals, days) = Default::default();
                (Summary { account, month, format, sub_accounts, lines: 0, totals, days }, BTreeMap::new())
            });
            if summary.format != format {
                let cause = format!("{} for {month} is also given as {}", summary.account, summary.format);
                return Err(Error::Rejected(format!("{cause}, and would be billed twice")));
            }
            for Line { item, amounts, .. } in &lines {
                let totals = summary.totals.entry(item.currency.clone()).or_default();
                totals.unblended += amounts.unblended;
                totals.amortised += amounts.amortised;
                totals.credit += amounts.credit;
                if !item.sub_account.is_empty() && !summary.sub_accounts.contains(&item.sub_account) {
                    summary.sub_accounts.insert(item.sub_account.clone());
                }
            }
            let file = self.folder.join(format!("lines-{}", self.files_written));
            self.files_written += 1;
            parts.entry(day).or_default().push(write(file, &lines)?);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Bill>> {
        let mut bills = Vec::new();
        for (mut summary, parts) in self.bills.into_values() {
            let mut files = BTreeMap::new();
            for (day, mut parts) in parts {
                let (file, lines) = if parts.len() == 1 { parts.remove(0) } else { merge(&parts)? };
                let mut written = File::open(&file).map_err(Error::scratch)?;
                let content = Digest::while_copying(&mut written, &mut std::io::sink());
                summary.days.insert(day, content.map_err(Error::scratch)?);
                summary.lines += lines;
                files.insert(day, file);
            }
            let totals =
                summary.totals.values().flat_map(|each| [each.unblended, each.amortised, each.credit]);
            if { totals }.any(|total| total.checked().is_none()) {
                return Err(Error::Rejected(format!("the bill of {} sums to 1e18 or more", summary.account)));
            }
            bills.push(Bill { summary, files });
        }
        Ok(bills)
    }
}

fn merge(parts: &[Part]) -> Result<Part> {
    let (mut lines, mut consolidated) = (Vec::new(), 0);
    for (file, _) in parts {
        lines.extend(flat::read::<Line>(file).map_err(Error::scratch)?);
        std::fs::remove_file(file).map_err(Error::scratch)?;
        if lines.len() > 2 * consolidated {
            consolidate(&mut lines);
            consolidated = lines.len();
        }
    }
    consolidate(&mut lines);
    write(parts[0].0.clone(), &lines)
}

fn write(file: PathBuf, lines: &[Line]) -> Result<Part> {
    if let Some(line) = lines.iter().find(|line| !line.amounts.is_storable()) {
        return Err(Error::Rejected(format!("the amounts of one item on {} sum to 1e18 or more", line.day)));
    }
    flat::write(&file, lines).map_err(Error::scratch)?;
    Ok((file, lines.len()))
}
