//! Results on stdout.

use std::fmt::Display;
use std::io::Write;

use serde::Serialize;

use crate::base::text::printable;
use crate::lake::Counts;

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

impl Output {
    pub fn show<T: Serialize>(self, result: &T, as_text: impl FnOnce(&T)) {
        if self.json {
            say(serde_json::to_string_pretty(result).unwrap_or_default())
        } else {
            as_text(result)
        }
    }
}

/// A reader that has gone, such as `head`, is no reason to stop the work.
pub fn say(line: impl Display) {
    drop(writeln!(std::io::stdout(), "{line}"));
}

/// Columns of text on the left, then `numbers` columns aligned to the right.
pub fn table(rows: &[Vec<String>], numbers: usize) {
    let rows: Vec<Vec<String>> = rows
        .iter()
        .map(|row| row.iter().map(|cell| printable(cell)).collect())
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in &rows {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, (cell, &width))| {
                if column + numbers < row.len() {
                    format!("{cell:width$}")
                } else {
                    format!("{cell:>width$}")
                }
            });
        say(format!("  {}", cells.collect::<Vec<_>>().join("  ")).trim_end());
    }
}

/// A table of row counts. The columns for retracted rows appear only when there are some.
pub fn counts_table(headings: &[&str], rows: impl IntoIterator<Item = (Vec<String>, Counts)>) {
    let rows: Vec<_> = rows.into_iter().collect();
    let shown = if rows.iter().any(|(_, rows)| rows.forgotten + rows.expired > 0) {
        6
    } else {
        4
    };
    let names = [
        "read",
        "published",
        "superseded",
        "rejected",
        "forgotten",
        "expired",
    ];
    let mut lines = vec![
        headings
            .iter()
            .chain(&names[..shown])
            .map(|heading| heading.to_uppercase())
            .collect(),
    ];
    for (mut cells, rows) in rows {
        let numbers = [
            rows.read,
            rows.published,
            rows.superseded,
            rows.rejected,
            rows.forgotten,
            rows.expired,
        ];
        cells.extend(numbers[..shown].iter().map(u64::to_string));
        lines.push(cells);
    }
    if lines.len() > 1 {
        table(&lines, shown);
    }
}

/// `1 row`, `2 rows`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(0) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}
