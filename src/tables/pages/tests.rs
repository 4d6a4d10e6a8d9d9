//! Our page encoder against the Arrow reader, on seeded random columns.

use std::fs::File;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampMillisecondType};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use proptest::prelude::*;

use super::{Cell, NULL, TableFile, Texts};
use crate::tables::ColumnType;
use crate::tables::schema::schema_of;

/// Writes `values` as timestamps, numbers and text, and checks what is read back.
/// Returns whether each of the three columns has a dictionary.
fn round_trip(values: &[Option<u32>]) -> Vec<bool> {
    let schema = schema_of([
        ("time", ColumnType::Timestamp),
        ("number", ColumnType::Double),
        ("text", ColumnType::Text),
    ]);
    let time = |value: u32| i64::from(value) - 5;
    let number = |value: u32| f64::from(value) / 3.0;
    let text = |value: u32| {
        if value == 0 {
            String::new()
        } else {
            format!("é{value}")
        }
    };

    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = TableFile::create(file.path(), &schema, Vec::new()).unwrap();
    let fill = |column: usize, cells: &mut Vec<Cell>, texts: &mut Texts| {
        for value in values {
            cells.push(value.map_or(NULL, |value| match column {
                0 => time(value).cast_unsigned(),
                1 => number(value).to_bits(),
                _ => texts.intern(text(value).as_bytes()).into(),
            }));
        }
    };
    writer.write_row_group(&mut Texts::default(), fill).unwrap();
    writer.close().unwrap();

    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(file.path()).unwrap()).unwrap();
    let chunks = reader.metadata().row_group(0).columns().iter();
    let has_dictionary = chunks
        .map(|chunk| chunk.dictionary_page_offset().is_some())
        .collect();
    let batch = reader
        .with_batch_size(values.len())
        .build()
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(batch.num_rows(), values.len());
    let mut times = batch.column(0).as_primitive::<TimestampMillisecondType>().iter();
    let mut numbers = batch.column(1).as_primitive::<Float64Type>().iter();
    let mut texts = batch.column(2).as_string::<i32>().iter();
    for (row, value) in values.iter().enumerate() {
        assert_eq!(times.next().unwrap(), value.map(time), "row {row}");
        assert_eq!(numbers.next().unwrap(), value.map(number), "row {row}");
        assert_eq!(texts.next().unwrap(), value.map(text).as_deref(), "row {row}");
    }
    has_dictionary
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..crate::seeded() })]

    #[test]
    fn any_mix_of_runs_and_nulls_is_read_back(
        seed: u64,
        rows in 1..5000usize,
        bits in 0..20u32,
        longest_run in prop::sample::select(&[1usize, 2, 24, 600][..]),
        null_percent in prop::sample::select(&[0u8, 1, 50, 99, 100][..]),
    ) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut values = Vec::new();
        while values.len() < rows {
            let value = (random.u8(..100) >= null_percent).then(|| random.u32(..1 << bits));
            values.extend(std::iter::repeat_n(value, random.usize(1..=longest_run)));
        }
        round_trip(&values);
    }
}

#[test]
fn indices_of_every_width_are_read_back_packed_and_as_runs() {
    // A row group has at most 2^18 rows.
    for width in 1..=18 {
        let distinct = (1 << (width - 1)) + 1;
        for run in [1, 5] {
            let values: Vec<_> = (0..distinct * run).map(|row| Some(row / run)).collect();
            assert!(round_trip(&values)[2], "text always has a dictionary");
        }
    }
}

#[test]
fn numbers_that_rarely_repeat_are_written_without_a_dictionary() {
    let distinct: Vec<_> = (0..5000).map(|row| (row % 7 != 0).then_some(row)).collect();
    assert_eq!(round_trip(&distinct), [false, false, true]);
    let repeated: Vec<_> = (0..15_000).map(|row| Some(row / 3)).collect();
    assert_eq!(round_trip(&repeated), [true, true, true]);
    assert_eq!(round_trip(&[None; 9]), [false, false, false]);
}
