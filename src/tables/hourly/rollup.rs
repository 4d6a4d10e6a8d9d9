//! One row per workload and day.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::base::calendar::Day;
use crate::base::total::Total;
use crate::tables::pages::{Cell, NULL, Texts};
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

    pub fn groups(&self) -> usize {
        self.index.len()
    }

    /// About how much memory it takes once each group has a value in every column.
    pub fn bytes(&self) -> usize {
        let columns = self.report.columns();
        let sums = columns.iter().filter(|column| column.daily == Daily::Sum).count();
        let each = columns.len() * size_of::<Cell>() + sums * size_of::<Total>();
        self.groups() * each + self.index.allocation_size()
    }

    /// Whether there is a group for the series whose cells `cell_of` gives by column.
    pub fn has_group(&self, cell_of: impl Fn(usize) -> Cell) -> bool {
        self.find(&cell_of).is_some()
    }

    /// The group of the series whose cells `cell_of` gives by column, which is added if it is new.
    pub fn group(&mut self, cell_of: impl Fn(usize) -> Cell) -> u32 {
        if let Some(group) = self.find(&cell_of) {
            return group;
        }
        let group = self.groups() as u32;
        for &key in &self.keys {
            self.values[key].push(cell_of(key));
        }
        let hash_of_group =
            |&group: &u32| hash_of(&self.hasher, &self.keys, |key| self.values[key][group as usize]);
        self.index
            .insert_unique(hash_of_group(&group), group, hash_of_group);
        group
    }

    fn find(&self, cell_of: &impl Fn(usize) -> Cell) -> Option<u32> {
        let matches = |&group: &u32| {
            let mut keys = self.keys.iter();
            keys.all(|&key| self.values[key][group as usize] == cell_of(key))
        };
        let hash = hash_of(&self.hasher, &self.keys, cell_of);
        self.index.find(hash, matches).copied()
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

fn hash_of(state: &RandomState, keys: &[usize], cell_of: impl Fn(usize) -> Cell) -> u64 {
    let mut hasher = state.build_hasher();
    for &key in keys {
        hasher.write_u64(cell_of(key));
    }
    hasher.finish()
}
