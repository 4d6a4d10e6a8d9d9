//! Results on stdout.

use std::fmt::Display;
use std::io::Write;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use crate::base::text::printable;
use crate::lake::Counts;

/// The exit code of a command that ran to its end.
pub type Exit = u8;

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl Output {
    pub fn show<T: Serialize>(self, result: &T, as_text: impl FnOnce(&T)) {
        if self.json {
            print_json(result);
        } else {
            as_text(result);
        }
    }
}

pub fn print_json(value: &impl Serialize) {
    say(serde_json::to_string_pretty(value).expect("our documents have text keys, so they always serialise"));
}

/// Prints a line. A reader that has gone, such as `head`, is no reason to stop the work.
pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Rows of equal length, printed in aligned columns.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    /// This many columns at the end are aligned to the right.
    numbers: usize,
}

impl Table {
    pub fn headed(headings: &[&str]) -> Self {
        let mut table = Self::default();
        table.add(headings.iter().map(ToString::to_string).collect());
        table
    }

    pub fn ending_in_numbers(self, numbers: usize) -> Self {
        Self { numbers, ..self }
    }

    pub fn add(&mut self, cells: Vec<String>) {
        self.rows.push(cells.iter().map(|cell| printable(cell)).collect());
    }

    pub fn print(&self) {
        let mut widths = vec![0; self.rows.first().map_or(0, Vec::len)];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().max(*width);
            }
        }
        for row in &self.rows {
            let mut line = String::new();
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                let is_number = column + self.numbers >= row.len();
                line += &if is_number {
                    format!("  {cell:>width$}")
                } else {
                    format!("  {cell:width$}")
                };
            }
            say(line.trim_end());
        }
    }
}

/// Prints a table of row counts. The columns for retracted rows appear only when there are some.
pub fn counts_table(headings: &[&str], rows: Vec<(Vec<String>, Counts)>) {
    if rows.is_empty() {
        return;
    }
    let mut names = vec!["read", "published", "superseded", "rejected"];
    if rows
        .iter()
        .any(|(_, counts)| counts.forgotten + counts.expired > 0)
    {
        names.extend(["forgotten", "expired"]);
    }
    let mut table = Table::default().ending_in_numbers(names.len());
    table.add(
        headings
            .iter()
            .chain(&names)
            .map(|heading| heading.to_uppercase())
            .collect(),
    );
    for (mut cells, counts) in rows {
        let Counts {
            read,
            published,
            superseded,
            rejected,
            forgotten,
            expired,
        } = counts;
        let numbers = [read, published, superseded, rejected, forgotten, expired];
        cells.extend(numbers[..names.len()].iter().map(u64::to_string));
        table.add(cells);
    }
    table.print();
}

/// A number with its noun: `1 row`, `2 rows`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(0) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

pub fn to_the_second(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}
