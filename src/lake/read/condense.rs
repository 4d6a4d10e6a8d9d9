//! Turns a summary into its day of a roll-up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use arrow_array::{Array, Decimal128Array, Float64Array, Int32Array, RecordBatch};
use foldhash::HashMap;

use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{Digest, Source};
use crate::base::money::Money;
use crate::base::threads::blocking;
use crate::costing::summary::{PLATFORM_UNALLOCATED, WORKER_UNALLOCATED};
use crate::lake::keys::Piece;
use crate::lake::objects::concurrently;
use crate::lake::reader::LakeReader;
use crate::lake::state::roll_ups::{DayEntry, RollUpDay};
use crate::tables::arrays::{Columns, TextColumn, double_array, integer_array, money_array, text_array};
use crate::tables::roll_up::{self, AMOUNTS, CAPACITIES, CATEGORY, CURRENCY, PROJECT, QUANTITIES, TEXTS};
use crate::tables::summary::{self, DISTRIBUTION_KEY, HOURS_KEY, PRICING_KEY, USAGE_KEY};
use crate::tables::{FINGERPRINT_KEY, SHARING_KEY, TableReader, pieces_of};

const KEPT_PAIRS: [&str; 6] = [
    FINGERPRINT_KEY,
    SHARING_KEY,
    USAGE_KEY,
    HOURS_KEY,
    PRICING_KEY,
    DISTRIBUTION_KEY,
];

/// Reads and condenses the summary that was listed with `version`.
///
/// `None` if it has gone or cannot be condensed. Queries then read the summary itself, and name its damage.
pub async fn condense_day(
    lake: &LakeReader,
    source: &Source,
    day: Day,
    version: Digest,
) -> Result<Option<RollUpDay>> {
    let workspace = lake.scratch().workspace()?;
    let path = workspace.path().join("summary");
    if !lake.tables.fetch_summary(source, day, &path).await? {
        return Ok(None);
    }
    let (mut condensed, pieces) = match blocking(move || condense(&path, version)).await {
        Ok(read) => read,
        Err(error) if error.is_transient() => return Err(error),
        Err(_) => return Ok(None),
    };
    let manifests: BTreeSet<_> = pieces.iter().map(|piece| piece.manifest).collect();
    let states = concurrently(manifests.iter().map(|&uuid| lake.receipts.manifest(source, uuid))).await?;
    condensed.entry.awaited_a_part = states.iter().any(|state| !state.is_complete());
    Ok(Some(condensed))
}

/// Returns the day, and the pieces that its summary was made from.
fn condense(path: &Path, version: Digest) -> Result<(RollUpDay, Vec<Piece>)> {
    let file = TableReader::open(path, &summary::schema())?;
    let mut sums = Sums::default();
    for batch in file.read(&roll_up::columns())? {
        sums.add(&batch?)?;
    }
    if sums.totals.iter().any(|total| !total.is_finite()) {
        return Err(Error::unreadable("a total is too large"));
    }
    let mut footer = BTreeMap::new();
    for key in KEPT_PAIRS {
        if let Some(value) = file.footer(key) {
            footer.insert(key.to_owned(), value.to_owned());
        }
    }
    let entry = DayEntry {
        version,
        footer,
        totals: sums.totals,
        awaited_a_part: false,
        rows: sums.rows.len(),
    };
    let batches = vec![batch_of(&sums.rows)];
    let names = pieces_of(&file).unwrap_or_default();
    let pieces = names.iter().filter_map(|name| Piece::parse(name)).collect();
    Ok((RollUpDay { entry, batches }, pieces))
}

/// The cells in which rows must agree to be added up.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity<T> {
    texts: [Option<T>; TEXTS.len()],
    category: Option<i32>,
}

struct SummedRow {
    identity: Identity<String>,
    quantities: [Option<f64>; QUANTITIES.len()],
    capacities: [Option<f64>; CAPACITIES.len()],
    amounts: [Option<Money>; AMOUNTS.len()],
}

#[derive(Default)]
struct Sums {
    /// In the order in which they first appear.
    rows: Vec<SummedRow>,
    row_by_identity: HashMap<Identity<String>, usize>,
    totals: [f64; QUANTITIES.len()],
}

struct BatchColumns<'a> {
    texts: [TextColumn<'a>; TEXTS.len()],
    category: &'a Int32Array,
    quantities: [&'a Float64Array; QUANTITIES.len()],
    capacities: [&'a Float64Array; CAPACITIES.len()],
    amounts: [&'a Decimal128Array; AMOUNTS.len()],
}

impl Sums {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = BatchColumns {
            texts: TEXTS.map(|name| batch.texts(name)),
            category: batch.integers(CATEGORY),
            quantities: QUANTITIES.map(|name| batch.doubles(name)),
            capacities: CAPACITIES.map(|name| batch.doubles(name)),
            amounts: AMOUNTS.map(|name| batch.amounts(name)),
        };
        let projects = batch.texts(PROJECT);
        let currencies = batch.texts(CURRENCY);
        // Spares most rows a copy of their texts.
        let mut seen_in_batch: HashMap<Identity<&str>, usize> = HashMap::default();
        for row in 0..batch.num_rows() {
            let identity = Identity {
                texts: columns.texts.map(|column| column.get(row)),
                category: columns
                    .category
                    .is_valid(row)
                    .then(|| columns.category.value(row)),
            };
            let has_quantities = currencies.get(row).is_none();
            let is_unallocated = matches!(projects.get(row), Some(WORKER_UNALLOCATED | PLATFORM_UNALLOCATED));
            // An overcommitted node must not cancel what is idle on another, so each keeps its row.
            let index = if has_quantities && is_unallocated {
                self.new_row(identity.owned())
            } else {
                *seen_in_batch
                    .entry(identity)
                    .or_insert_with_key(|identity| self.row_of(identity.owned()))
            };
            self.rows[index].add(&columns, row)?;
            if has_quantities && !is_unallocated {
                for (total, column) in self.totals.iter_mut().zip(columns.quantities) {
                    if column.is_valid(row) {
                        *total += column.value(row);
                    }
                }
            }
        }
        Ok(())
    }

    fn row_of(&mut self, identity: Identity<String>) -> usize {
        if let Some(&index) = self.row_by_identity.get(&identity) {
            return index;
        }
        let index = self.new_row(identity.clone());
        self.row_by_identity.insert(identity, index);
        index
    }

    fn new_row(&mut self, identity: Identity<String>) -> usize {
        self.rows.push(SummedRow {
            identity,
            quantities: Default::default(),
            capacities: Default::default(),
            amounts: Default::default(),
        });
        self.rows.len() - 1
    }
}

impl Identity<&str> {
    fn owned(&self) -> Identity<String> {
        Identity {
            texts: self.texts.map(|text| text.map(str::to_owned)),
            category: self.category,
        }
    }
}

impl SummedRow {
    fn add(&mut self, columns: &BatchColumns, row: usize) -> Result<()> {
        for (sum, column) in self.quantities.iter_mut().zip(columns.quantities) {
            if column.is_valid(row) {
                *sum.get_or_insert_default() += column.value(row);
            }
        }
        for (most, column) in self.capacities.iter_mut().zip(columns.capacities) {
            if column.is_valid(row) {
                *most = Some(most.unwrap_or_default().max(column.value(row)));
            }
        }
        for (sum, column) in self.amounts.iter_mut().zip(columns.amounts) {
            if column.is_valid(row) {
                let total = sum.unwrap_or_default() + Money::from_units(column.value(row));
                *sum = Some(
                    total
                        .checked()
                        .ok_or_else(|| Error::unreadable("a sum is too large"))?,
                );
            }
        }
        Ok(())
    }
}

fn batch_of(rows: &[SummedRow]) -> RecordBatch {
    let mut arrays = Vec::new();
    for index in 0..TEXTS.len() {
        arrays.push(text_array(
            rows.iter().map(|row| row.identity.texts[index].as_deref()),
        ));
    }
    arrays.push(integer_array(rows.iter().map(|row| row.identity.category)));
    for index in 0..QUANTITIES.len() {
        arrays.push(double_array(rows.iter().map(|row| row.quantities[index])));
    }
    for index in 0..CAPACITIES.len() {
        arrays.push(double_array(rows.iter().map(|row| row.capacities[index])));
    }
    for index in 0..AMOUNTS.len() {
        arrays.push(money_array(rows.iter().map(|row| row.amounts[index])));
    }
    RecordBatch::try_new(roll_up::schema(), arrays).expect("the arrays are in the schema's order")
}
