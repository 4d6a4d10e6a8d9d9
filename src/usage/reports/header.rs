//! Tells a report's type from its first line, or says why that cannot be done.

use super::leading_blank_records;
use super::records::{Split, Splitter};
use crate::base::text::quoted;
use crate::tables::reports::{Origin, ReportType};

#[derive(Debug, Clone)]
pub struct Header {
    pub report: ReportType,
    /// For each column of the table, its cell in the file's records.
    pub cell_of_column: Vec<Option<usize>>,
    pub cell_count: usize,
    pub unknown_columns: Vec<String>,
    /// The names have spaces around them, so spaces around a row's text are no part of it either.
    pub is_padded: bool,
    /// The header line as sent, without a byte order mark.
    pub line: Vec<u8>,
    /// Where the rows begin.
    pub end: usize,
}

impl Header {
    /// Reads the header from the start of a file. `None` means that the file has no content at all.
    pub fn detect(start: &[u8]) -> Result<Option<Self>, String> {
        let mut rest = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start);
        let mut splitter = Splitter::new(usize::MAX);
        loop {
            let record = match splitter.split(rest, true) {
                Split::Record(record) => record,
                Split::Incomplete => return Ok(None),
                Split::BadQuoting(_) | Split::TooLong => {
                    return Err(other_format(rest)
                        .unwrap_or("its header has an unpaired quote")
                        .to_owned());
                }
            };
            let after = &rest[record.raw.len()..];
            if !record.is_blank() {
                let names = record
                    .cells()
                    .map(|cell| String::from_utf8_lossy(cell).trim().to_lowercase());
                let header =
                    Self::of_names(&names.collect::<Vec<_>>(), record.raw, start.len() - after.len());
                return header
                    .map(Some)
                    .map_err(|cause| other_format(rest).map_or(cause, str::to_owned));
            }
            rest = &after[leading_blank_records(after).len()..];
        }
    }

    fn of_names(names: &[String], line: &[u8], end: usize) -> Result<Self, String> {
        let cell_of = |name: &str| names.iter().position(|candidate| candidate == name);
        let missing_from = |report: ReportType| {
            let required = report
                .columns()
                .iter()
                .filter(|column| column.origin == Origin::Required);
            required
                .map(|column| column.name)
                .filter(|name| cell_of(name).is_none())
                .collect::<Vec<_>>()
        };
        // A later operator may add a label column to a usage report, so the wider type is tried first.
        let report = ReportType::ALL
            .into_iter()
            .filter(|report| cell_of(report.distinguishing_column()).is_some())
            .min_by_key(|&report| {
                (
                    !missing_from(report).is_empty(),
                    std::cmp::Reverse(report.columns().len()),
                )
            })
            .ok_or_else(|| {
                format!(
                    "its header is that of no known report: {}",
                    quoted(line.trim_ascii())
                )
            })?;
        let missing = missing_from(report);
        if !missing.is_empty() {
            return Err(format!(
                "it looks like a {report} report but lacks {}",
                missing.join(", ")
            ));
        }
        let is_known = |name: &str| {
            report
                .columns()
                .iter()
                .any(|column| column.is_sent() && column.name == name)
        };
        let mut known = names.iter().enumerate().filter(|(_, name)| is_known(name));
        if let Some((_, name)) = known.find(|&(cell, name)| cell_of(name) != Some(cell)) {
            return Err(format!("its header has the column {name} twice"));
        }
        let cells = report.columns().iter().map(|column| {
            if column.is_sent() {
                cell_of(column.name)
            } else {
                None
            }
        });
        Ok(Self {
            report,
            cell_of_column: cells.collect(),
            cell_count: names.len(),
            unknown_columns: names
                .iter()
                .filter(|name| !name.is_empty() && !is_known(name))
                .cloned()
                .collect(),
            is_padded: line.windows(2).any(|pair| matches!(pair, b", " | b" ,")),
            line: line.to_vec(),
            end,
        })
    }
}

/// Recognises what spreadsheets and editors make of a report.
fn other_format(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"\x1F\x8B") || start.starts_with(b"PK\x03\x04") {
        return Some("it is a compressed file or a workbook, not CSV");
    }
    if start.starts_with(b"\xFF\xFE")
        || start.starts_with(b"\xFE\xFF")
        || start.iter().take(4).any(|&byte| byte == 0)
    {
        return Some("it is UTF-16 or binary; save it as UTF-8");
    }
    let text = String::from_utf8_lossy(&start[..start.len().min(16 * 1024)]).to_lowercase();
    let (number, line) = text
        .lines()
        .enumerate()
        .find(|(_, line)| line.contains("interval_start"))?;
    let columns_by = |separator| line.matches(separator).count() >= ReportType::TIMESTAMPS;
    if line.trim().contains('\r') {
        Some("its lines end in a carriage return alone; save it with LF or CRLF")
    } else if columns_by(';') {
        Some("its cells are separated by semicolons; save it with commas")
    } else if columns_by('\t') {
        Some("its cells are separated by tabs; save it with commas")
    } else if columns_by('|') {
        Some("its cells are separated by vertical bars; save it with commas")
    } else if number > 0 {
        Some("a title or other text stands above its header; remove those lines")
    } else {
        None
    }
}
