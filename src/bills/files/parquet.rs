//! Parquet exports. One thread turns values into the text that the same export has as CSV, and another
//! reads that by the same rules.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::sync::mpsc::{SyncSender, sync_channel};

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescriptor, Type};

use super::{Rows, unreadable};
use crate::base::calendar::{DAY_MILLIS, instant};
use crate::base::error::{Error, Result};
use crate::bills::formats::{Cells, Layout};

const BATCH_ROWS: usize = 2048;

/// What would be one column of the CSV. A list or a map can have several leaves.
struct Column {
    name: String,
    leaves: std::ops::Range<usize>,
}

/// Texts, one after the other.
#[derive(Default)]
struct Texts {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Texts {
    #[inline]
    fn get(&self, index: usize) -> &[u8] {
        let start = index
            .checked_sub(1)
            .and_then(|previous| self.ends.get(previous))
            .unwrap_or(&0);
        self.ends.get(index).map_or(&[], |&end| &self.bytes[*start..end])
    }

    fn end_text(&mut self) {
        self.ends.push(self.bytes.len());
    }
}

/// A number of rows, and their columns.
type Batch = (usize, Vec<Texts>);

struct Row<'a>(&'a [Texts], usize);

impl Cells for Row<'_> {
    #[inline]
    fn cell(&self, column: usize) -> &[u8] {
        self.0[column].get(self.1)
    }
}

pub(super) fn read(file: File, rows: &mut Rows) -> Result<()> {
    let reader = SerializedFileReader::new(file).map_err(unreadable)?;
    let mut columns = Vec::new();
    add_columns(reader.metadata().file_metadata().schema(), "", &mut columns);
    let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    let layout = Layout::detect(&names).and_then(|found| found.ok_or_else(|| Layout::unknown(&names)));
    let layout = layout.map_err(Error::rejected)?;
    for (_, unused) in columns
        .iter_mut()
        .enumerate()
        .filter(|(position, _)| !layout.uses(*position))
    {
        unused.leaves = 0..0;
    }
    rows.begin(layout);
    std::thread::scope(|scope| {
        let (sender, batches) = sync_channel(4);
        let decoder = scope.spawn(move || send_batches(&reader, &columns, &sender));
        let added = batches.into_iter().try_for_each(|(count, columns): Batch| {
            (0..count).try_for_each(|row| rows.add(&Row(&columns, row), ("row", rows.count + 1)))
        });
        // The decoders panic on some damage.
        let decoded = decoder.join().map_err(|_| unreadable("it is damaged"));
        added.and(decoded?.map_err(unreadable))
    })
}

/// BigQuery nests what its CSV spells `project.id`.
fn add_columns(group: &Type, prefix: &str, columns: &mut Vec<Column>) {
    fn leaves_of(field: &Type) -> usize {
        if field.is_group() {
            field.get_fields().iter().map(|inner| leaves_of(inner)).sum()
        } else {
            1
        }
    }
    for field in group.get_fields() {
        let (name, info) = (format!("{prefix}{}", field.name()), field.get_basic_info());
        let is_repeated = info.has_repetition() && info.repetition() == Repetition::REPEATED;
        if field.is_group() && info.converted_type() == ConvertedType::NONE && !is_repeated {
            add_columns(field, &format!("{name}."), columns);
        } else {
            let first = columns.last().map_or(0, |last| last.leaves.end);
            columns.push(Column {
                name,
                leaves: first..first + leaves_of(field),
            });
        }
    }
}

/// Stops early if nobody takes the batches any more.
fn send_batches(
    file: &SerializedFileReader<File>,
    columns: &[Column],
    batches: &SyncSender<Batch>,
) -> Result<(), ParquetError> {
    let schema = file.metadata().file_metadata().schema_descr();
    for index in 0..file.num_row_groups() {
        let group = file.get_row_group(index)?;
        let open = |leaf| Ok((group.get_column_reader(leaf)?, &*schema.columns()[leaf]));
        let readers = columns
            .iter()
            .map(|column| column.leaves.clone().map(open).collect());
        let mut readers: Vec<Vec<_>> = readers.collect::<Result<_, ParquetError>>()?;
        let total = usize::try_from(group.metadata().num_rows()).unwrap_or(0);
        for first in (0..total).step_by(BATCH_ROWS) {
            let count = BATCH_ROWS.min(total - first);
            let texts = readers
                .iter_mut()
                .map(|leaves| read_column(leaves, count))
                .collect::<Result<_, _>>()?;
            if batches.send((count, texts)).is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// A list or a map becomes a JSON list with an object for each entry.
fn read_column(leaves: &mut [(ColumnReader, &ColumnDescriptor)], rows: usize) -> Result<Texts, ParquetError> {
    match leaves {
        [] => return Ok(Texts::default()),
        [(reader, leaf)] if leaf.max_rep_level() == 0 => return Ok(read_leaf(reader, leaf, rows)?.0),
        _ => {}
    }
    let mut lists = vec![Vec::<Vec<u8>>::new(); rows];
    for (reader, leaf) in leaves {
        let (values, repetitions) = read_leaf(reader, leaf, rows)?;
        let (mut row, mut entry) = (0, 0);
        for (index, repetition) in repetitions.into_iter().enumerate() {
            (row, entry) = if repetition == 0 {
                (row + usize::from(index > 0), 0)
            } else {
                (row, entry + 1)
            };
            if let Some(list) = lists.get_mut(row).filter(|_| !values.get(index).is_empty()) {
                list.resize(list.len().max(entry + 1), Vec::new());
                let fields = &mut list[entry];
                fields.push(if fields.is_empty() { b'{' } else { b',' });
                serde_json::to_writer(&mut *fields, leaf.name()).map_err(std::io::Error::from)?;
                fields.push(b':');
                let value = String::from_utf8_lossy(values.get(index));
                serde_json::to_writer(fields, &value).map_err(std::io::Error::from)?;
            }
        }
    }
    let mut texts = Texts::default();
    for mut list in lists {
        list.retain(|fields| !fields.is_empty());
        if !list.is_empty() {
            texts
                .bytes
                .extend([b"[", &list.join(&b"},"[..])[..], b"}]"].concat());
        }
        texts.end_text();
    }
    Ok(texts)
}

/// A text for each value or null, and its repetition level.
fn read_leaf(
    reader: &mut ColumnReader,
    leaf: &ColumnDescriptor,
    rows: usize,
) -> Result<(Texts, Vec<i16>), ParquetError> {
    let scale = (leaf.converted_type() == ConvertedType::DECIMAL).then(|| leaf.type_scale());
    let to_millis = match (leaf.logical_type_ref(), leaf.converted_type()) {
        (_, ConvertedType::DATE) => Some((DAY_MILLIS, 1)),
        (_, ConvertedType::TIMESTAMP_MILLIS) => Some((1, 1)),
        (_, ConvertedType::TIMESTAMP_MICROS) => Some((1, 1000)),
        (Some(LogicalType::Timestamp(time)), _) if time.unit == TimeUnit::NANOS => Some((1, 1_000_000)),
        _ => None,
    };
    // Neighbouring rows mostly have the same time.
    let last = RefCell::new((None, String::new()));
    let time = |out: &mut Vec<u8>, millis| {
        let mut last = last.borrow_mut();
        if last.0 != Some(millis) {
            *last = (Some(millis), instant(millis).to_rfc3339());
        }
        out.write_all(last.1.as_bytes())
    };
    let integer = |out: &mut Vec<u8>, number: i64| match (to_millis, scale) {
        (Some((times, over)), _) => time(out, number.saturating_mul(times).div_euclid(over)),
        (_, Some(scale)) => decimal(out, number.into(), scale),
        _ => write!(out, "{number}"),
    };
    let binary = |out: &mut Vec<u8>, bytes: &[u8]| {
        let Some(scale) = scale else {
            return out.write_all(bytes);
        };
        let sign = bytes
            .first()
            .map_or(0, |first| i128::from(first.cast_signed() >> 7));
        match bytes.iter().try_fold(sign, |units, &byte| {
            (units << 8 >> 8 == units).then(|| units << 8 | i128::from(byte))
        }) {
            Some(units) => decimal(out, units, scale),
            None => out.write_all(b"a decimal of more than 38 digits"),
        }
    };
    let shape = (leaf, rows);
    match reader {
        ColumnReader::BoolColumnReader(reader) => spell(reader, shape, |out, flag| write!(out, "{flag}")),
        ColumnReader::Int32ColumnReader(reader) => spell(reader, shape, |out, &n| integer(out, n.into())),
        ColumnReader::Int64ColumnReader(reader) => spell(reader, shape, |out, &n| integer(out, n)),
        ColumnReader::Int96ColumnReader(reader) => spell(reader, shape, |out, at| time(out, at.to_millis())),
        ColumnReader::FloatColumnReader(reader) => spell(reader, shape, |out, n| write!(out, "{n}")),
        ColumnReader::DoubleColumnReader(reader) => spell(reader, shape, |out, n| write!(out, "{n}")),
        ColumnReader::ByteArrayColumnReader(reader) => spell(reader, shape, |out, it| binary(out, it.data())),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            spell(reader, shape, |out, it| binary(out, it.data()))
        }
    }
}

fn decimal(out: &mut Vec<u8>, units: i128, scale: i32) -> std::io::Result<()> {
    let (scale, mut buffer) = (scale.clamp(0, 76) as usize, itoa::Buffer::new());
    let digits = buffer.format(units.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((units < 0).then_some(b'-'));
    out.extend_from_slice(whole);
    out.push(b'.');
    out.resize(out.len() + scale - fraction.len(), b'0');
    out.write_all(fraction)
}

fn spell<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (leaf, rows): (&ColumnDescriptor, usize),
    write: impl Fn(&mut Vec<u8>, &T::T) -> std::io::Result<()>,
) -> Result<(Texts, Vec<i16>), ParquetError> {
    let (mut values, mut definitions, mut repetitions) = (Vec::with_capacity(rows), Vec::new(), Vec::new());
    let (read, _, count) =
        reader.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
    if read != rows {
        return Err(ParquetError::General(format!(
            "its column {} ends early",
            leaf.path()
        )));
    }
    definitions.resize(count, leaf.max_def_level());
    repetitions.resize(count, 0);
    let mut texts = Texts {
        bytes: Vec::with_capacity(16 * values.len()),
        ends: Vec::with_capacity(count),
    };
    let mut values = values.iter();
    for definition in definitions {
        if let Some(value) = (definition == leaf.max_def_level())
            .then(|| values.next())
            .flatten()
        {
            write(&mut texts.bytes, value)?;
        }
        texts.end_text();
    }
    Ok((texts, repetitions))
}
