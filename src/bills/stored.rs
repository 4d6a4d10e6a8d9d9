//! Lines as record batches and Parquet files, and the digest that identifies a day's lines.
//!
//! This is the stored format: see docs/cloud.md before changing it. Empty text and a disk size of 0 are null.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch};
use twox_hash::XxHash3_128;

use super::amounts::Amounts;
use super::line::{BillLine, Direction, Item, Tags, tags_as_json};
use crate::base::calendar::{DAY_MILLIS, Day};
use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::base::money::Money;
use crate::tables::arrays::{Columns, date_array, integer_array, money_array, text_array};
use crate::tables::{TableReader, TableWriter, bill_lines};

/// How many lines go into one record batch.
pub(super) const BATCH_LINES: usize = 2048;

pub fn write_lines(path: &Path, lines: &[BillLine]) -> Result<()> {
    let mut writer = create_file(path)?;
    for lines in lines.chunks(BATCH_LINES) {
        writer.write(&batch_of_lines(lines))?;
    }
    writer.close()
}

pub(super) fn create_file(path: &Path) -> Result<TableWriter> {
    TableWriter::create(path, bill_lines::schema(), Vec::new())
}

/// Reads a stored file. One that cannot be decoded gives an error of the kind `Damaged`, without a key.
pub fn read_lines(path: &Path) -> Result<Vec<BillLine>> {
    let mut lines = Vec::new();
    for batch in TableReader::open(path, &bill_lines::schema())?.read_all()? {
        lines.extend(lines_of_batch(&batch?)?);
    }
    Ok(lines)
}

/// The digest of a stored file's rows, as `BillSummary::days` has it.
pub fn digest_of_lines(path: &Path) -> Result<Digest> {
    let mut hasher = LineHasher::default();
    for batch in TableReader::open(path, &bill_lines::schema())?.read_all()? {
        for line in lines_of_batch(&batch?)? {
            hasher.add(&line);
        }
    }
    Ok(hasher.finish())
}

/// Hashes the values of lines, in order. No encoding or writer has a part in the result.
#[derive(Default)]
pub(super) struct LineHasher {
    hasher: XxHash3_128,
    bytes: Vec<u8>,
}

impl LineHasher {
    pub fn add(&mut self, line: &BillLine) {
        self.bytes.clear();
        self.bytes
            .extend(line.billing_month.first_day().since_epoch().to_le_bytes());
        self.bytes.extend(line.day.since_epoch().to_le_bytes());
        line.item.pack(&mut self.bytes);
        for amount in line.amounts.to_array() {
            self.bytes.extend(amount.units().to_le_bytes());
        }
        self.bytes
            .extend(stored_disk_size(line).unwrap_or(0).to_le_bytes());
        self.hasher.write(&self.bytes);
    }

    pub fn finish(&self) -> Digest {
        Digest(self.hasher.finish_128())
    }
}

/// A size that the column cannot hold counts as unknown.
fn stored_disk_size(line: &BillLine) -> Option<i32> {
    i32::try_from(line.disk_gib).ok().filter(|&gib| gib > 0)
}

pub(super) fn batch_of_lines(lines: &[BillLine]) -> RecordBatch {
    let schema = bill_lines::schema();
    let columns = schema
        .fields()
        .iter()
        .map(|field| column_of_lines(field.name(), lines))
        .collect();
    RecordBatch::try_new(schema, columns).expect("each column has the type that the schema gives it")
}

fn column_of_lines(name: &str, lines: &[BillLine]) -> ArrayRef {
    let texts = |text_of: fn(&Item) -> &str| {
        let texts = lines.iter().map(|line| text_of(&line.item));
        text_array(texts.map(|text| (!text.is_empty()).then_some(text)))
    };
    let formatted =
        |text_of: fn(&BillLine) -> String| text_array(lines.iter().map(|line| Some(text_of(line))));
    let amounts = |amount_of: fn(&Amounts) -> Money| {
        money_array(lines.iter().map(|line| Some(amount_of(&line.amounts))))
    };
    match name {
        "usage_start" => date_array(lines.iter().map(|line| Some(line.day))),
        "billing_month" => formatted(|line| line.billing_month.to_string()),
        "account" => formatted(|line| line.item.account.to_string()),
        "sub_account" => texts(|item| &item.sub_account),
        "sub_account_name" => texts(|item| &item.sub_account_name),
        "resource_id" => texts(|item| &item.resource_id),
        "resource_name" => texts(|item| &item.resource_name),
        "line_type" => texts(|item| &item.line_type),
        "service" => texts(|item| &item.service),
        "service_id" => texts(|item| &item.service_id),
        "product_family" => texts(|item| &item.product_family),
        "sku" => texts(|item| &item.sku),
        "sku_id" => texts(|item| &item.sku_id),
        "operation" => texts(|item| &item.operation),
        "region" => texts(|item| &item.region),
        "availability_zone" => texts(|item| &item.zone),
        "instance_type" => texts(|item| &item.instance_type),
        "data_transfer_direction" => texts(|item| item.direction.map_or("", Direction::name)),
        "disk_size_gib" => integer_array(lines.iter().map(stored_disk_size)),
        "tags" => formatted(|line| tags_as_json(&line.item.tags)),
        "cost_categories" => formatted(|line| tags_as_json(&line.item.cost_categories)),
        "unit" => texts(|item| &item.unit),
        "usage_amount" => amounts(|amounts| amounts.quantity),
        "currency" => texts(|item| &item.currency),
        "unblended_cost" => amounts(|amounts| amounts.unblended),
        "blended_cost" => amounts(|amounts| amounts.blended),
        "savings_plan_cost" => amounts(|amounts| amounts.savings_plan),
        "reservation_cost" => amounts(|amounts| amounts.reservation),
        "amortised_cost" => amounts(|amounts| amounts.amortised),
        "credit_amount" => amounts(|amounts| amounts.credit),
        _ => unreachable!("no field of a line fills the column {name}"),
    }
}

fn lines_of_batch(batch: &RecordBatch) -> Result<Vec<BillLine>> {
    let days = batch.dates("usage_start");
    let billing_months = batch.texts("billing_month");
    let disk_sizes = batch.integers("disk_size_gib");
    let items = items_of_batch(batch)?;
    let amounts = amounts_of_batch(batch);
    if days.null_count() > 0 {
        return Err(wrong_value("usage_start"));
    }
    let mut lines = Vec::with_capacity(batch.num_rows());
    for (row, item) in items.into_iter().enumerate() {
        let disk_size = if disk_sizes.is_valid(row) {
            disk_sizes.value(row)
        } else {
            0
        };
        lines.push(BillLine {
            billing_month: parse(billing_months.get(row), "billing_month")?,
            day: Day::containing(i64::from(days.value(row)) * DAY_MILLIS),
            item: Arc::new(item),
            amounts: amounts[row],
            disk_gib: disk_size.try_into().map_err(|_| wrong_value("disk_size_gib"))?,
        });
    }
    Ok(lines)
}

fn items_of_batch(batch: &RecordBatch) -> Result<Vec<Item>> {
    let mut items = vec![Item::default(); batch.num_rows()];
    let mut fill = |name: &str, field_of: fn(&mut Item) -> &mut String| {
        let texts = batch.texts(name);
        for (row, item) in items.iter_mut().enumerate() {
            texts.get(row).unwrap_or_default().clone_into(field_of(item));
        }
    };
    fill("sub_account", |item| &mut item.sub_account);
    fill("sub_account_name", |item| &mut item.sub_account_name);
    fill("resource_id", |item| &mut item.resource_id);
    fill("resource_name", |item| &mut item.resource_name);
    fill("line_type", |item| &mut item.line_type);
    fill("service", |item| &mut item.service);
    fill("service_id", |item| &mut item.service_id);
    fill("product_family", |item| &mut item.product_family);
    fill("sku", |item| &mut item.sku);
    fill("sku_id", |item| &mut item.sku_id);
    fill("operation", |item| &mut item.operation);
    fill("region", |item| &mut item.region);
    fill("availability_zone", |item| &mut item.zone);
    fill("instance_type", |item| &mut item.instance_type);
    fill("unit", |item| &mut item.unit);
    fill("currency", |item| &mut item.currency);

    let accounts = batch.texts("account");
    let directions = batch.texts("data_transfer_direction");
    let tags = batch.texts("tags");
    let cost_categories = batch.texts("cost_categories");
    for (row, item) in items.iter_mut().enumerate() {
        item.account = parse(accounts.get(row), "account")?;
        item.direction = match directions.get(row) {
            None => None,
            Some("IN") => Some(Direction::In),
            Some("OUT") => Some(Direction::Out),
            Some(_) => return Err(wrong_value("data_transfer_direction")),
        };
        item.tags = parse_tags(tags.get(row), "tags")?;
        item.cost_categories = parse_tags(cost_categories.get(row), "cost_categories")?;
    }
    Ok(items)
}

fn amounts_of_batch(batch: &RecordBatch) -> Vec<Amounts> {
    let mut rows = vec![Amounts::default(); batch.num_rows()];
    let mut fill = |name: &str, field_of: fn(&mut Amounts) -> &mut Money| {
        for (amounts, units) in rows.iter_mut().zip(batch.amounts(name)) {
            *field_of(amounts) = Money::from_units(units.unwrap_or(0));
        }
    };
    fill("usage_amount", |amounts| &mut amounts.quantity);
    fill("unblended_cost", |amounts| &mut amounts.unblended);
    fill("blended_cost", |amounts| &mut amounts.blended);
    fill("savings_plan_cost", |amounts| &mut amounts.savings_plan);
    fill("reservation_cost", |amounts| &mut amounts.reservation);
    fill("amortised_cost", |amounts| &mut amounts.amortised);
    fill("credit_amount", |amounts| &mut amounts.credit);
    rows
}

fn parse<T: FromStr>(text: Option<&str>, column: &str) -> Result<T> {
    text.unwrap_or_default().parse().map_err(|_| wrong_value(column))
}

fn parse_tags(json: Option<&str>, column: &str) -> Result<Tags> {
    let pairs: BTreeMap<String, String> =
        serde_json::from_str(json.unwrap_or("{}")).map_err(|_| wrong_value(column))?;
    Ok(pairs.into_iter().collect())
}

fn wrong_value(column: &str) -> Error {
    Error::unreadable(format!("its column {column} has a missing or wrong value"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line in which no two fields are alike, and one that has nothing but its account.
    fn two_lines() -> Vec<BillLine> {
        let bare = Item {
            account: "gcp:b".parse().unwrap(),
            ..Item::default()
        };
        let mut full = Item::default();
        let packed =
            "\x02s\0a\0b\0c\0d\0e\0f\0g\0h\0i\0j\0k\0l\0m\0n\0o\0p\0\x02\x01app\0\"é\"\0\0\x01team\0red\0\0";
        full.unpack(packed.as_bytes()).unwrap();
        let line = |item, units: [i128; Amounts::COUNT], disk_gib| BillLine {
            billing_month: "2026-07".parse().unwrap(),
            day: "2026-06-30".parse().unwrap(),
            item: Arc::new(item),
            amounts: Amounts::from_array(units.map(Money::from_units)),
            disk_gib,
        };
        vec![
            line(full, [1, 2, 3, 4, 5, -6, 10i128.pow(32)], 20),
            line(bare, [0; Amounts::COUNT], 0),
        ]
    }

    fn digest(lines: &[BillLine]) -> Digest {
        let mut hasher = LineHasher::default();
        for line in lines {
            hasher.add(line);
        }
        hasher.finish()
    }

    #[test]
    fn a_file_gives_back_its_lines_and_their_digest() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines: Vec<BillLine> = two_lines().into_iter().cycle().take(BATCH_LINES + 3).collect();
        write_lines(file.path(), &lines).unwrap();
        assert_eq!(read_lines(file.path()).unwrap(), lines);
        assert_eq!(digest_of_lines(file.path()).unwrap(), digest(&lines));
    }

    #[test]
    fn empty_text_and_an_unknown_disk_size_are_null() {
        let batch = batch_of_lines(&two_lines());
        for column in ["resource_id", "data_transfer_direction", "disk_size_gib"] {
            assert!(batch[column].is_valid(0) && batch[column].is_null(1), "{column}");
        }
    }

    #[test]
    fn the_digest_follows_each_part_of_a_line() {
        let changes: [fn(&mut BillLine); 5] = [
            |line| line.billing_month = line.billing_month.plus(-1),
            |line| line.day = line.day.next(),
            |line| Arc::make_mut(&mut line.item).cost_categories.clear(),
            |line| line.amounts.credit = Money::ZERO,
            |line| line.disk_gib += 1,
        ];
        for change in changes {
            let mut lines = two_lines();
            change(&mut lines[0]);
            assert_ne!(digest(&lines), digest(&two_lines()));
        }
    }

    #[test]
    fn a_file_that_is_not_parquet_is_damage() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "not Parquet at all").unwrap();
        assert!(read_lines(file.path()).unwrap_err().is_damage());
    }
}
