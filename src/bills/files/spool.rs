//! Partial sums on the scratch disk, merged one day at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::runs;
use super::runs::{Run, RunWriter};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::money::Money;
use crate::bills::formats::{DailySums, Format};
use crate::bills::{Account, Amounts, BillLine};
use crate::tables::flat;
use crate::tables::flat::Record;

/// Each thread holds a row group of its day.
const MOST_THREADS: usize = 4;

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

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.unblended += other.unblended;
        self.amortised += other.amortised;
        self.credit += other.credit;
    }
}

type RunsByDay = BTreeMap<Day, Vec<Run>>;

pub(super) struct Spool {
    folder: PathBuf,
    runs_written: usize,
    bills: BTreeMap<(Account, Month), (Format, RunsByDay)>,
}

impl Spool {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            runs_written: 0,
            bills: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, sums: &DailySums) -> Result<()> {
        let format = sums.layout().format;
        let numbered = Vec::from_iter((self.runs_written..).zip(sums.days()));
        self.runs_written += numbered.len();
        let written = in_parallel(numbered, |(number, (bill_day, lines))| {
            let mut run = RunWriter::create(self.folder.join(format!("lines-{number}")))?;
            lines.into_iter().try_for_each(|line| run.push(line))?;
            Ok((bill_day, run.finish()?))
        })?;
        for ((account, month, day), run) in written {
            let (known, runs) = self
                .bills
                .entry((account.clone(), month))
                .or_insert((format, BTreeMap::new()));
            if *known != format {
                let cause = format!("{account} for {month} is also given as {known}");
                return Err(Error::rejected(format!("{cause}, and would be billed twice")));
            }
            runs.entry(day).or_default().push(run);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Bill>> {
        let mut bills = Vec::new();
        for ((account, month), (format, runs)) in self.bills {
            let (sub_accounts, totals, days, mut files) = <(_, _, _, BTreeMap<_, _>)>::default();
            let mut summary = Summary {
                account,
                month,
                format,
                sub_accounts,
                lines: 0,
                totals,
                days,
            };
            for (day, written) in in_parallel(runs, |(day, runs)| Ok((day, write_day(month, day, runs)?)))? {
                summary.days.insert(day, written.content);
                summary.lines += written.lines;
                summary.sub_accounts.extend(written.sub_accounts);
                for (currency, totals) in written.totals {
                    *summary.totals.entry(currency).or_default() += totals;
                }
                files.insert(day, written.file);
            }
            let totals = summary
                .totals
                .values()
                .flat_map(|each| [each.unblended, each.amortised, each.credit]);
            if { totals }.any(|total| total.checked().is_none()) {
                return Err(Error::rejected(format!(
                    "the bill of {} sums to 1e18 or more",
                    summary.account
                )));
            }
            bills.push(Bill { summary, files });
        }
        Ok(bills)
    }
}

struct WrittenDay {
    file: PathBuf,
    content: Digest,
    lines: usize,
    sub_accounts: BTreeSet<String>,
    totals: BTreeMap<String, Totals>,
}

/// The results come in no order.
fn in_parallel<T, R: Send>(
    jobs: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = std::thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(MOST_THREADS);
    let waiting = Mutex::new(jobs.into_iter());
    let work_off = || {
        std::iter::from_fn(|| waiting.lock().ok()?.next())
            .map(&work)
            .collect::<Result<Vec<R>>>()
    };
    std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..threads).map(|_| scope.spawn(work_off)));
        let mut results = Vec::new();
        for joined in Vec::from_iter(workers.into_iter().map(|worker| worker.join())) {
            results.extend(
                joined.map_err(|_| Error::crashed("a thread that writes lines crashed".to_owned()))??,
            );
        }
        Ok(results)
    })
}

fn write_day(billing_month: Month, day: Day, runs: Vec<Run>) -> Result<WrittenDay> {
    let file = runs[0].path.with_extension("parquet");
    let mut writer = flat::Writer::create(&file).map_err(Error::scratch)?;
    let (mut lines, mut sub_accounts, mut totals) = (0, BTreeSet::new(), BTreeMap::<String, Totals>::new());
    let mut line = BillLine {
        billing_month,
        day,
        ..BillLine::blank()
    };
    runs::merge(runs, |(packed, charge)| {
        if !charge.amounts.is_storable() {
            return Err(Error::rejected(format!(
                "the amounts of one item on {day} sum to 1e18 or more"
            )));
        }
        let item = Arc::make_mut(&mut line.item);
        item.unpack(packed)
            .ok_or_else(|| Error::crashed("an item cannot be unpacked".to_owned()))?;
        if !item.sub_account.is_empty() && !sub_accounts.contains(&item.sub_account) {
            sub_accounts.insert(item.sub_account.clone());
        }
        let Amounts {
            unblended,
            amortised,
            credit,
            ..
        } = charge.amounts;
        *totals.entry(item.currency.clone()).or_default() += Totals {
            unblended,
            amortised,
            credit,
        };
        (line.amounts, line.disk_gib) = (charge.amounts, charge.disk_gib);
        lines += 1;
        writer.push(&line).map_err(Error::scratch)
    })?;
    writer.close().map_err(Error::scratch)?;
    let content = Digest::of_file(&file).map_err(Error::scratch)?;
    Ok(WrittenDay {
        file,
        content,
        lines,
        sub_accounts,
        totals,
    })
}
