//! One row per workload and day.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Cell, NULL, Texts};
use crate::base::calendar::Day;
use crate::base::total::Total;
use crate::tables::reports::{CellType, Daily, ReportType};

/// The groups of one day. Text cells are numbers in the caller's [`Texts`].
pub struct RollUp {
    report: ReportType,
    keys: Vec<usize>,
    index: HashTable<u32>,
    hasher: RandomState,
    /// By column, then by group. For a sum this only tells whether it is null.
    values: Vec<Vec<Cell>>,
    totals: Vec<Vec<Total>>,
}

impl RollUp {
    pub fn new(report: ReportType) -> Self {
        let columns = report.columns();
        Self {
            report,
            keys: (0..columns.len())
                .filter(|&index| columns[index].daily == Daily::Key)
                .collect(),
            index: HashTable::new(),
            hasher: RandomState::default(),
            values: vec![Vec::new(); columns.len()],
            totals: vec![Vec::new(); columns.len()],
        }
    }

    /// The group of the series whose cells `cell_of` gives by column.
    pub fn group(&mut self, cell_of: impl Fn(usize) -> Cell) -> u32 {
        let Self {
            keys,
            index,
            hasher,
            values,
            ..
        } = self;
        let hash_of = |cell_of: &dyn Fn(usize) -> Cell| {
            let mut hasher = hasher.build_hasher();
            for &key in keys.iter() {
                hasher.write_u64(cell_of(key));
            }
            hasher.finish()
        };
        let hash = hash_of(&cell_of);
        let matches = |&group: &u32| {
            keys.iter()
                .all(|&key| values[key][group as usize] == cell_of(key))
        };
        if let Some(&group) = index.find(hash, matches) {
            return group;
        }
        let group = index.len() as u32;
        for &key in keys.iter() {
            values[key].push(cell_of(key));
        }
        index.insert_unique(hash, group, |&group| hash_of(&|key| values[key][group as usize]));
        group
    }

    /// Adds one column of some rows to their groups.
    pub fn add(&mut self, column: usize, cells: &[Cell], groups: &[u32], texts: &Texts) {
        let declared = &self.report.columns()[column];
        let values = &mut self.values[column];
        let rows = groups
            .iter()
            .map(|&group| group as usize)
            .zip(cells.iter().copied());
        let rows = rows.filter(|&(_, cell)| cell != NULL);
        if matches!(declared.daily, Daily::Key | Daily::Dropped) {
            return;
        }
        values.resize(self.index.len(), NULL);
        if declared.daily == Daily::Sum {
            let totals = &mut self.totals[column];
            totals.resize(values.len(), Total::default());
            for (group, cell) in rows {
                totals[group].add(f64::from_bits(cell));
                values[group] = cell;
            }
        } else if declared.kind.is_text() {
            for (group, cell) in rows {
                if values[group] != cell && texts.of_cell(cell) > texts.of_cell(values[group]) {
                    values[group] = cell;
                }
            }
        } else {
            // Timestamps, numbers that are not negative and NULL all order as their bits do.
            debug_assert!(matches!(declared.kind, CellType::Timestamp | CellType::Number));
            for (group, cell) in rows {
                values[group] = (values[group] as i64).max(cell as i64) as Cell;
            }
        }
    }

    /// The groups, sorted by their keys.
    pub fn order(&self, texts: &Texts) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.index.len() as u32).collect();
        order.sort_unstable_by(|&left, &right| {
            for &key in &self.keys {
                let left = self.values[key][left as usize];
                let right = self.values[key][right as usize];
                if left != right {
                    return texts.of_cell(left).cmp(&texts.of_cell(right));
                }
            }
            Ordering::Equal
        });
        order
    }

    /// What the daily table holds for a group in one column.
    pub fn cell(&self, column: usize, group: u32) -> Cell {
        let value = self.values[column][group as usize];
        match self.report.columns()[column].daily {
            Daily::Sum if value != NULL => self.totals[column][group as usize].value().to_bits(),
            Daily::Midnight => Day::containing(value as i64).start_millis() as Cell,
            _ => value,
        }
    }
}
