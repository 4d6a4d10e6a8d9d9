//! Merges one day's runs into its Parquet file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::daily::PackedLine;
use super::runs::{self, Run};
use crate::base::calendar::{Day, Month};
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::bills::amounts::Amounts;
use crate::bills::bill::{BillTotals, DayFile};
use crate::bills::line::BillLine;
use crate::bills::stored::{self, BATCH_LINES, LineHasher};

pub(super) struct WrittenDay {
    pub day: Day,
    pub file: DayFile,
    pub tally: Tally,
}

/// What a bill's summary needs to know of a day's lines.
#[derive(Default)]
pub(super) struct Tally {
    pub hasher: LineHasher,
    pub lines: usize,
    pub sub_accounts: BTreeSet<String>,
    /// By currency.
    pub totals: BTreeMap<String, BillTotals>,
}

impl Tally {
    fn add(&mut self, line: &BillLine) {
        self.hasher.add(line);
        self.lines += 1;
        let sub_account = &line.item.sub_account;
        if !sub_account.is_empty() && !self.sub_accounts.contains(sub_account) {
            self.sub_accounts.insert(sub_account.clone());
        }
        *self.totals.entry(line.item.currency.clone()).or_default() += BillTotals::of(line.amounts);
    }
}

/// Writes the file beside the runs, of which there is at least one.
pub(super) fn write_day(billing_month: Month, day: Day, runs: Vec<Run>) -> Result<WrittenDay> {
    let path = runs[0].path.with_extension("parquet");
    let mut writer = stored::create_file(&path)?;
    let mut tally = Tally::default();
    // Each batch overwrites the lines of the last, which saves allocating their texts again.
    let blank = BillLine {
        billing_month,
        day,
        item: Arc::default(),
        amounts: Amounts::default(),
        disk_gib: 0,
    };
    let mut batch = vec![blank; BATCH_LINES];
    let mut filled = 0;
    runs::merge(runs, |packed| {
        overwrite(&mut batch[filled], packed)?;
        tally.add(&batch[filled]);
        filled += 1;
        if filled == BATCH_LINES {
            writer.write(&stored::batch_of_lines(&batch))?;
            filled = 0;
        }
        Ok(())
    })?;
    writer.write(&stored::batch_of_lines(&batch[..filled]))?;
    writer.close()?;
    let digest = Digest::of_file(&path).map_err(Error::scratch)?;
    Ok(WrittenDay {
        day,
        file: DayFile { path, digest },
        tally,
    })
}

fn overwrite(line: &mut BillLine, packed: PackedLine) -> Result<()> {
    if !packed.totals.amounts.is_storable() {
        return Err(Error::rejected(format!(
            "the amounts of one item on {} sum to 1e18 or more",
            line.day
        )));
    }
    line.amounts = packed.totals.amounts;
    line.disk_gib = packed.totals.disk_gib;
    Arc::make_mut(&mut line.item)
        .unpack(packed.item)
        .ok_or_else(|| Error::crashed("an item cannot be unpacked"))
}
