//! The same sorted cells, for either encoder to write.

use std::error::Error;
use std::path::Path;

use arrow_schema::SchemaRef;

use super::Parsed;
use super::contenders::ArrowFile;
use crate::tables::TableReader;
use crate::tables::arrays::Columns;
use crate::tables::hourly::{DayFiles, cells_of};
use crate::tables::pages::{Cell, NULL, TableFile, Texts};
use crate::tables::reports::Grain;

const ROW_GROUP_ROWS: usize = 256 * 1024;

/// The cells of an hourly file, by column.
pub struct HourlyColumns {
    schema: SchemaRef,
    columns: Vec<Vec<Cell>>,
    texts: Texts,
}

impl HourlyColumns {
    /// Reads the file that `parsed.convert(folder)` wrote.
    pub fn read(parsed: &Parsed, folder: &Path) -> Result<Self, Box<dyn Error>> {
        let schema = parsed.report.schema(Grain::Hourly);
        let path = DayFiles::new(folder.join("day")).path(Grain::Hourly);
        let mut columns = vec![Vec::new(); schema.fields().len()];
        let mut texts = Texts::default();
        for records in TableReader::open(&path, &schema)?.read_all()? {
            let records = records?;
            for (index, column) in parsed.report.columns().iter().enumerate() {
                if column.kind.is_text() {
                    let cells = records.texts(column.name);
                    for row in 0..records.num_rows() {
                        let text = cells.get(row);
                        columns[index].push(text.map_or(NULL, |text| texts.intern(text.as_bytes()).into()));
                    }
                } else {
                    columns[index].extend(cells_of(records.column(index), column.kind));
                }
            }
        }
        Ok(Self {
            schema,
            columns,
            texts,
        })
    }

    pub fn write(&mut self, path: &Path) -> parquet::errors::Result<()> {
        let mut file = TableFile::create(path, &self.schema, Vec::new())?;
        for first in (0..self.columns[0].len()).step_by(ROW_GROUP_ROWS) {
            file.write_row_group(&mut self.texts, |column, cells, _| {
                cells.extend_from_slice(row_group(&self.columns[column], first));
            })?;
        }
        file.close()
    }

    pub fn write_with_arrow(&mut self, path: &Path) -> parquet::errors::Result<()> {
        let mut file = ArrowFile::create(path, self.schema.clone())?;
        for first in (0..self.columns[0].len()).step_by(ROW_GROUP_ROWS) {
            file.write_row_group(&mut self.texts, |column, cells, _| {
                cells.extend_from_slice(row_group(&self.columns[column], first));
            })?;
        }
        file.close()
    }
}

fn row_group(cells: &[Cell], first: usize) -> &[Cell] {
    &cells[first..cells.len().min(first + ROW_GROUP_ROWS)]
}
