//! The parsers against independent oracles, on seeded random input.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset, SecondsFormat};
use proptest::prelude::*;

use super::Header;
use super::records::{Split, Splitter};
use crate::base::cells;
use crate::tables::labels;
use crate::tables::reports::ReportType;

/// The records of `input` when it arrives `step` bytes at a time. `None` stands for a refused line.
fn split_all(input: &[u8], step: usize, longest: usize) -> Vec<Option<Vec<Vec<u8>>>> {
    let mut splitter = Splitter::new(longest);
    let mut start = 0;
    let mut end = 0;
    let mut records = Vec::new();
    while start < input.len() {
        match splitter.split(&input[start..end], end == input.len()) {
            Split::Record(record) => {
                start += record.raw.len();
                records.push(Some(record.cells().map(<[u8]>::to_vec).collect()));
            }
            Split::BadQuoting(line) => {
                start += line.len();
                records.push(None);
            }
            Split::Incomplete => {
                assert!(end < input.len(), "the last input must not be incomplete");
                end = input.len().min(end + step);
            }
            Split::TooLong => break,
        }
    }
    records
}

fn labels_of(cell: &str) -> Result<String, &'static str> {
    let mut json = Vec::new();
    labels::write_json(cell, &mut json)?;
    Ok(String::from_utf8(json).unwrap())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn records_are_those_of_the_csv_crate(
        rows in prop::collection::vec(prop::collection::vec("[a-z ]{0,70}|[a,\"\n\ré]{0,6}", 2..6), 1..6),
        is_crlf: bool,
        step in 1..200usize,
    ) {
        let terminator = if is_crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
        let mut writer = csv::WriterBuilder::new().flexible(true).terminator(terminator).from_writer(Vec::new());
        for row in &rows {
            writer.write_record(row).unwrap();
        }
        let input = writer.into_inner().unwrap();
        let oracle = csv::ReaderBuilder::new().flexible(true).has_headers(false).from_reader(&input[..]).into_byte_records();
        let oracle: Vec<_> = oracle.map(|record| Some(record.unwrap().iter().map(<[u8]>::to_vec).collect())).collect();
        prop_assert_eq!(split_all(&input, step, 1 << 20), oracle);
    }

    #[test]
    fn where_a_stream_is_cut_changes_no_record(input in "[a,\"\n\r]{0,150}", step in 1..20usize, longest in 4..200usize) {
        prop_assert_eq!(split_all(input.as_bytes(), step, longest), split_all(input.as_bytes(), 1000, longest));
    }

    #[test]
    fn numbers_round_as_the_standard_library_does(text in "[0-9]{1,19}(\\.000000|\\.[0-9]{6}|\\.[0-9]{1,20}|e-?[0-9])?") {
        let oracle: f64 = text.parse().unwrap();
        prop_assert_eq!(cells::number(text.as_bytes()).ok(), Some(oracle).filter(|&value| value <= 1e18));
    }

    #[test]
    fn an_accepted_number_is_finite_and_not_negative(text in "[-+0-9.eEinfaN ]{0,8}(\\.000000)?") {
        if let Ok(value) = cells::number(text.as_bytes()) {
            prop_assert!(value.is_sign_positive() && value <= 1e18);
            prop_assert!(value == 0.0 || text.trim().parse() == Ok(value));
        }
    }

    #[test]
    fn every_spelling_of_a_time_gives_the_same_instant(millis in 0..200_000_000_000_000i64, offset in -720..840i32) {
        let utc = DateTime::from_timestamp_millis(millis).unwrap();
        let local = utc.with_timezone(&FixedOffset::east_opt(offset * 60).unwrap());
        for text in [
            format!("{} +0000 UTC", utc.naive_utc()),
            utc.naive_utc().to_string(),
            utc.to_rfc3339_opts(SecondsFormat::Nanos, true),
            local.to_rfc3339(),
        ] {
            prop_assert_eq!(cells::timestamp(text.as_bytes()), Ok(millis), "{}", text);
        }
    }

    #[test]
    fn a_timestamp_is_accepted_only_if_it_exists(text in "20[0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-5][0-9]Z") {
        let oracle = DateTime::parse_from_rfc3339(&text).ok().map(|time| time.timestamp_millis());
        prop_assert_eq!(cells::timestamp(text.as_bytes()).ok(), oracle);
    }

    #[test]
    fn both_spellings_of_labels_give_the_same_object(pairs in prop::collection::vec(("(label_|[a-c\"]){1,3}", "[^|]{0,6}"), 0..6)) {
        let piped = pairs.iter().map(|(key, value)| format!("label_{key}:{value}")).collect::<Vec<_>>().join("|");
        let object: BTreeMap<String, String> = pairs.into_iter().collect();
        let json = labels_of(&piped).unwrap();
        prop_assert_eq!(&serde_json::from_str::<BTreeMap<String, String>>(&json).unwrap(), &object);
        prop_assert_eq!(labels_of(&serde_json::to_string(&object).unwrap()), Ok(json));
    }

    #[test]
    fn a_header_is_recognised_in_any_order(
        (report, names) in prop::sample::select(&ReportType::ALL[..]).prop_flat_map(|report| {
            let names: Vec<_> = report.columns().iter().filter(|column| column.is_sent()).map(|column| column.name).collect();
            (Just(report), Just(names).prop_shuffle())
        })
    ) {
        let header = Header::detect(names.join(",").as_bytes()).unwrap().unwrap();
        prop_assert_eq!(header.report, report);
        for (column, cell) in report.columns().iter().zip(header.cell_of_column) {
            prop_assert_eq!(cell.map(|cell| names[cell]), column.is_sent().then_some(column.name));
        }
    }
}

#[test]
fn a_stray_quote_costs_its_own_line_only() {
    let cells = |text: &str| {
        Some(
            text.split(',')
                .map(|cell| cell.as_bytes().to_vec())
                .collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        split_all(b"a,\"b\nc,d\ne,f\n", 3, 100),
        [None, cells("c,d"), cells("e,f")]
    );
    assert_eq!(
        split_all(b"a,\"b\"x\nc,5\" disk\n", 3, 100),
        [None, cells("c,5\" disk")]
    );
}

#[test]
fn missing_numbers_are_zero_and_impossible_ones_are_refused() {
    for text in ["", " ", "NaN", "-0", "-0.000000"] {
        assert_eq!(cells::number(text.as_bytes()).map(f64::to_bits), Ok(0), "{text}");
    }
    for (text, cause) in [
        ("-1", "negative"),
        ("+Inf", "1e18"),
        ("1.1e18", "1e18"),
        ("1,5", "comma"),
        ("null", "not a number"),
    ] {
        assert!(
            cells::number(text.as_bytes()).unwrap_err().contains(cause),
            "{text}"
        );
    }
}

#[test]
fn labels_keep_colons_and_inner_prefixes() {
    let json = labels_of("label_z:1|label_my_label_c:http://x:80|label_e:|label_z:2");
    assert_eq!(
        json.unwrap(),
        r#"{"e": "", "my_label_c": "http://x:80", "z": "2"}"#
    );
    assert_eq!(labels_of("").unwrap(), "{}");
    assert!(labels_of("{broken").is_err());
}
