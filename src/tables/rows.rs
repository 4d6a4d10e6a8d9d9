//! Writes and reads tables that are worked out in memory, such as the daily summary.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};

use super::hourly::reader::{ROWS_AT_ONCE, damaged, open, read_cells};
use super::hourly::table_file::{TableFile, money_as_bytes, money_from_bytes};
use crate::base::calendar::{DAY_MILLIS, Day};
use crate::base::error::{Error, Result};
use crate::tables::ColumnType;
use crate::tables::hourly::{Batch, Cell, NULL, Texts};
use crate::tables::values::Value;

/// Small enough for the rows behind a row group to stay in the processor's cache from column to column.
const ROW_GROUP_ROWS: usize = 32 * 1024;

/// `value` gives a row's value in the column of that position.
pub fn write_rows<'a, R>(
    path: &Path,
    columns: Vec<(&str, ColumnType)>,
    footer: Vec<(&str, String)>,
    rows: &'a [R],
    value: impl Fn(&'a R, usize) -> Value<'a>,
) -> Result<()> {
    let mut file = TableFile::create(path, columns, footer).map_err(Error::scratch)?;
    for rows in rows.chunks(ROW_GROUP_ROWS) {
        let fill = |column, cells: &mut Vec<Cell>, texts: &mut Texts| {
            let mut last = (Value::Null, NULL);
            for row in rows {
                let value = value(row, column);
                if !is_same(&value, &last.0) {
                    last.1 = cell_of(&value, texts);
                    last.0 = value;
                }
                cells.push(last.1);
            }
        };
        file.write_row_group(&mut Texts::default(), fill)
            .map_err(Error::scratch)?;
    }
    file.close().map_err(Error::scratch)
}

/// Adjacent rows often borrow the same text, which then need not be read.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Text(Cow::Borrowed(left)), Value::Text(Cow::Borrowed(right))) => std::ptr::eq(*left, *right),
        _ => left == right,
    }
}

fn cell_of(value: &Value, texts: &mut Texts) -> Cell {
    match value {
        Value::Null => NULL,
        Value::Date(day) => Cell::from(day.since_epoch() as u32),
        Value::Integer(number) => Cell::from(*number as u32),
        // Adding 0 turns -0.0, which would read as null, into 0.0.
        Value::Double(number) => (number + 0.0).to_bits(),
        Value::Money(amount) => texts.intern(&money_as_bytes(*amount)).into(),
        Value::Text(text) => texts.intern(text.as_bytes()).into(),
    }
}

pub struct RowsFile(SerializedFileReader<File>);

/// Some rows of the columns that were asked for.
pub struct Rows {
    pub count: usize,
    columns: Vec<(ColumnType, Vec<Cell>)>,
    texts: Batch,
}

impl RowsFile {
    pub fn open(path: &Path) -> Result<Self> {
        open(path).map(Self)
    }

    pub fn footer(&self, key: &str) -> Option<&str> {
        let pairs = self.0.metadata().file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
    }

    /// A column that the file lacks, or that is null throughout a row group, is not read.
    pub fn read(
        &self,
        columns: &[(&str, ColumnType)],
        mut each: impl FnMut(&Rows) -> Result<()>,
    ) -> Result<()> {
        for index in 0..self.0.num_row_groups() {
            let row_group = self.0.get_row_group(index).map_err(damaged)?;
            let (chunks, total) = (
                row_group.metadata().columns(),
                row_group.metadata().num_rows() as usize,
            );
            let readers = columns.iter().map(|&(name, _)| {
                let position = chunks
                    .iter()
                    .position(|chunk| chunk.column_descr().name() == name);
                let nulls = |position: usize| {
                    chunks[position]
                        .statistics()
                        .and_then(|statistics| statistics.null_count_opt())
                };
                let position = position.filter(|&position| nulls(position) != Some(total as u64));
                position
                    .map(|position| row_group.get_column_reader(position))
                    .transpose()
            });
            let mut readers = readers.collect::<Result<Vec<_>, _>>().map_err(damaged)?;
            for first in (0..total).step_by(ROWS_AT_ONCE) {
                let mut rows = Rows {
                    count: ROWS_AT_ONCE.min(total - first),
                    columns: Vec::new(),
                    texts: Batch::default(),
                };
                for (reader, &(_, kind)) in readers.iter_mut().zip(columns) {
                    let cells = reader
                        .as_mut()
                        .map(|reader| read_cells(reader, rows.count, &mut rows.texts));
                    rows.columns
                        .push((kind, cells.transpose().map_err(damaged)?.unwrap_or_default()));
                }
                each(&rows)?;
            }
        }
        Ok(())
    }
}

impl Rows {
    /// Whether a row is known to repeat the previous one's value, without reading it.
    pub fn repeats(&self, column: usize, row: usize) -> bool {
        let cells = &self.columns[column].1;
        row > 0 && cells.get(row) == cells.get(row - 1)
    }

    #[inline]
    pub fn value(&self, column: usize, row: usize) -> Value<'_> {
        let (kind, cells) = &self.columns[column];
        let Some(&cell) = cells.get(row).filter(|&&cell| cell != NULL) else {
            return Value::Null;
        };
        let bytes = || self.texts.text_of(cell).unwrap_or_default();
        match kind {
            ColumnType::Timestamp => Value::Date(Day::containing(cell as i64)),
            ColumnType::Date => Value::Date(Day::containing(i64::from(cell as i32) * DAY_MILLIS)),
            ColumnType::Integer => Value::Integer(cell as i32),
            ColumnType::Double => Value::Double(f64::from_bits(cell)),
            ColumnType::Money => Value::Money(money_from_bytes(bytes()).unwrap_or_default()),
            ColumnType::Text => Value::text(str::from_utf8(bytes()).ok()),
        }
    }
}
