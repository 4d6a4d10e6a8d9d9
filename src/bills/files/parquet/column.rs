//! The many types of Arrow arrays, brought into the few that a bill's cells have.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Decimal256Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType, UInt8Type,
    UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, Decimal128Array, Float64Array,
    Int32Array, Int64Array,
};
use arrow_schema::{DataType, TimeUnit};
use arrow_select::nullif::nullif;
use serde_json::{Map, Value};

use crate::base::calendar::DAY_MILLIS;
use crate::base::error::Result;
use crate::base::text::quoted;
use crate::bills::files::file_sums::unreadable;
use crate::bills::formats::{Cell, Decimal};

#[derive(Clone)]
pub(super) enum Column {
    Empty,
    Text {
        keys: Int32Array,
        dictionary: BinaryArray,
    },
    /// Integers have the scale 0.
    Decimal {
        units: Decimal128Array,
        scale: u8,
    },
    Double(Float64Array),
    /// Milliseconds since the epoch.
    Time(Int64Array),
    /// Values of a rare type, as a CSV would spell them.
    Spelled(BinaryArray),
    List(List),
}

#[derive(Clone)]
pub(super) struct NamedColumn {
    name: String,
    pub column: Column,
}

/// Appends an array as one column, or a struct as one for each member.
pub(super) fn flatten(name: &str, array: &ArrayRef, columns: &mut Vec<NamedColumn>) -> Result<()> {
    let Some(group) = array.as_struct_opt() else {
        columns.push(NamedColumn {
            name: name.to_owned(),
            column: Column::of(name, array)?,
        });
        return Ok(());
    };
    for (field, member) in group.fields().iter().zip(group.columns()) {
        // Where a struct is null, its members may hold anything.
        let member = match group.nulls() {
            Some(valid) => nullif(member, &BooleanArray::new(!valid.inner(), None)).map_err(unreadable)?,
            None => member.clone(),
        };
        flatten(field.name(), &member, columns)?;
    }
    Ok(())
}

impl Column {
    fn of(name: &str, array: &ArrayRef) -> Result<Self> {
        if array.logical_null_count() == array.len() {
            return Ok(Self::Empty);
        }
        let column = match array.data_type() {
            DataType::Dictionary(..) => text(array),
            DataType::Decimal128(_, scale) => Self::Decimal {
                units: array.as_primitive::<Decimal128Type>().clone(),
                scale: scale.unsigned_abs(),
            },
            DataType::Float64 => Self::Double(array.as_primitive::<Float64Type>().clone()),

            DataType::Int8 => integers::<Int8Type>(array),
            DataType::Int16 => integers::<Int16Type>(array),
            DataType::Int32 => integers::<Int32Type>(array),
            DataType::Int64 => integers::<Int64Type>(array),
            DataType::UInt8 => integers::<UInt8Type>(array),
            DataType::UInt16 => integers::<UInt16Type>(array),
            DataType::UInt32 => integers::<UInt32Type>(array),
            DataType::UInt64 => integers::<UInt64Type>(array),

            DataType::Date32 => times::<Date32Type>(array, |days| i64::from(days) * DAY_MILLIS),
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                times::<TimestampMillisecondType>(array, |millis| millis)
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                times::<TimestampMicrosecondType>(array, |micros| micros.div_euclid(1000))
            }
            DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                times::<TimestampNanosecondType>(array, |nanos| nanos.div_euclid(1_000_000))
            }

            DataType::Boolean => spelled(array.as_boolean(), |flag| flag.to_string()),
            DataType::Float32 => spelled(array.as_primitive::<Float32Type>(), |number| number.to_string()),
            DataType::Decimal256(_, scale) => spelled(array.as_primitive::<Decimal256Type>(), |units| {
                Decimal::spell(&units.to_string(), scale.unsigned_abs())
            }),
            DataType::FixedSizeBinary(_) => Self::Spelled(array.as_fixed_size_binary().iter().collect()),

            DataType::List(entry) => {
                let list = array.as_list::<i32>();
                Self::List(List::new(list.value_offsets(), entry.name(), list.values())?)
            }
            DataType::Map(entry, _) => {
                let map = array.as_map();
                let entries: ArrayRef = Arc::new(map.entries().clone());
                Self::List(List::new(map.value_offsets(), entry.name(), &entries)?)
            }
            other => {
                return Err(unreadable(format!(
                    "its column {} has the type {other}",
                    quoted(name)
                )));
            }
        };
        Ok(column)
    }

    #[inline(always)]
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Text { keys, dictionary } if keys.is_valid(row) => {
                Cell::Text(dictionary.value(keys.value(row) as usize))
            }
            Self::Decimal { units, scale } if units.is_valid(row) => Cell::Decimal(Decimal {
                units: units.value(row),
                scale: *scale,
            }),
            Self::Double(numbers) if numbers.is_valid(row) => Cell::Double(numbers.value(row)),
            Self::Time(millis) if millis.is_valid(row) => Cell::Time(millis.value(row)),
            Self::Spelled(texts) if texts.is_valid(row) => Cell::Text(texts.value(row)),
            Self::List(list) => list.cell(row),
            _ => Cell::EMPTY,
        }
    }

    /// Appends bytes that tell this row's value from all others of the column, under the same dictionaries.
    #[inline]
    pub fn write_key(&self, row: usize, key: &mut Vec<u8>) {
        // The first byte says what follows, so that no key is the start of another.
        const NULL: u8 = 0;
        const VALUE: u8 = 1;
        match self {
            Self::Text { keys, .. } if keys.is_valid(row) => {
                key.push(VALUE);
                key.extend(keys.value(row).to_le_bytes());
            }
            Self::Time(millis) if millis.is_valid(row) => {
                key.push(VALUE);
                key.extend(millis.value(row).to_le_bytes());
            }
            Self::Decimal { units, .. } if units.is_valid(row) => {
                key.push(VALUE);
                key.extend(units.value(row).to_le_bytes());
            }
            Self::Double(numbers) if numbers.is_valid(row) => {
                key.push(VALUE);
                key.extend(numbers.value(row).to_le_bytes());
            }
            Self::Spelled(texts) if texts.is_valid(row) => {
                key.push(VALUE);
                key.extend(texts.value_length(row).to_le_bytes());
                key.extend_from_slice(texts.value(row));
            }
            Self::List(list) => {
                key.push(VALUE);
                list.write_key(row, key);
            }
            _ => key.push(NULL),
        }
    }

    /// The dictionaries that this column's keys point into.
    pub fn dictionaries(&self) -> Dictionaries {
        match self {
            Self::Text { dictionary, .. } => Dictionaries::Text(dictionary.clone()),
            Self::List(list) => Dictionaries::Members(
                list.members
                    .iter()
                    .map(|member| member.column.dictionaries())
                    .collect(),
            ),
            _ => Dictionaries::None,
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Dictionaries {
    None,
    Text(BinaryArray),
    Members(Vec<Dictionaries>),
}

fn text(array: &ArrayRef) -> Column {
    let array = array.as_dictionary::<Int32Type>();
    let dictionary = match array.values().as_string_opt::<i32>() {
        Some(strings) => BinaryArray::from(strings.clone()),
        None => array.values().as_binary().clone(),
    };
    Column::Text {
        keys: array.keys().clone(),
        dictionary,
    }
}

fn integers<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &ArrayRef) -> Column {
    Column::Decimal {
        units: array.as_primitive::<T>().unary(Into::into),
        scale: 0,
    }
}

fn times<T: ArrowPrimitiveType>(array: &ArrayRef, to_millis: impl Fn(T::Native) -> i64) -> Column {
    Column::Time(array.as_primitive::<T>().unary(to_millis))
}

fn spelled<T>(values: impl IntoIterator<Item = Option<T>>, spell: impl Fn(T) -> String) -> Column {
    Column::Spelled(values.into_iter().map(|value| value.map(&spell)).collect())
}

/// A column of lists or maps. A map's entries have the members `key` and `value`.
#[derive(Clone)]
pub(super) struct List {
    /// Where each row's entries start, and where the last row's end.
    offsets: Vec<i32>,
    members: Vec<NamedColumn>,
}

impl List {
    fn new(offsets: &[i32], name: &str, entries: &ArrayRef) -> Result<Self> {
        let mut members = Vec::new();
        flatten(name, entries, &mut members)?;
        Ok(Self {
            offsets: offsets.to_vec(),
            members,
        })
    }

    fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// A row as a CSV has it: a JSON list with an object for each entry, without what is empty.
    fn cell(&self, row: usize) -> Cell<'_> {
        let mut objects = Vec::new();
        for entry in self.entries(row) {
            let mut object = Map::new();
            for member in &self.members {
                let text = member.column.cell(entry).into_text();
                if !text.is_empty() {
                    object.insert(member.name.clone(), String::from_utf8_lossy(&text).into());
                }
            }
            if !object.is_empty() {
                objects.push(Value::Object(object));
            }
        }
        if objects.is_empty() {
            Cell::EMPTY
        } else {
            Cell::Json(Value::Array(objects).to_string())
        }
    }

    fn write_key(&self, row: usize, key: &mut Vec<u8>) {
        let entries = self.entries(row);
        key.extend((entries.len() as u32).to_le_bytes());
        for entry in entries {
            for member in &self.members {
                member.column.write_key(entry, key);
            }
        }
    }
}
