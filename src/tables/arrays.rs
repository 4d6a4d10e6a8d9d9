//! Arrow arrays of our column types: made from values, and found in a batch by name.

use std::sync::Arc;

use arrow_array::builder::StringDictionaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, Date32Array, Decimal128Array, Float64Array, Int32Array, RecordBatch, StringArray,
};

use super::schema::ColumnType;
use crate::base::calendar::Day;
use crate::base::money::Money;

pub fn text_array<T: AsRef<str>>(values: impl IntoIterator<Item = Option<T>>) -> ArrayRef {
    let mut builder = StringDictionaryBuilder::<Int32Type>::new();
    builder.extend(values);
    Arc::new(builder.finish())
}

pub fn money_array(values: impl IntoIterator<Item = Option<Money>>) -> ArrayRef {
    let units: Decimal128Array = values
        .into_iter()
        .map(|amount| amount.map(Money::units))
        .collect();
    Arc::new(units.with_data_type(ColumnType::Money.data_type()))
}

pub fn date_array(values: impl IntoIterator<Item = Option<Day>>) -> ArrayRef {
    Arc::new(Date32Array::from_iter(
        values.into_iter().map(|day| day.map(Day::since_epoch)),
    ))
}

pub fn double_array(values: impl IntoIterator<Item = Option<f64>>) -> ArrayRef {
    Arc::new(Float64Array::from_iter(values))
}

pub fn integer_array(values: impl IntoIterator<Item = Option<i32>>) -> ArrayRef {
    Arc::new(Int32Array::from_iter(values))
}

/// A batch's columns by name. Naming one that the batch lacks, or as another type, is a bug and panics.
pub trait Columns {
    fn texts(&self, name: &str) -> TextColumn<'_>;
    fn amounts(&self, name: &str) -> &Decimal128Array;
    fn dates(&self, name: &str) -> &Date32Array;
    fn doubles(&self, name: &str) -> &Float64Array;
    fn integers(&self, name: &str) -> &Int32Array;
}

impl Columns for RecordBatch {
    fn texts(&self, name: &str) -> TextColumn<'_> {
        TextColumn::of(&self[name])
    }

    fn amounts(&self, name: &str) -> &Decimal128Array {
        self[name].as_primitive()
    }

    fn dates(&self, name: &str) -> &Date32Array {
        self[name].as_primitive()
    }

    fn doubles(&self, name: &str) -> &Float64Array {
        self[name].as_primitive()
    }

    fn integers(&self, name: &str) -> &Int32Array {
        self[name].as_primitive()
    }
}

/// A column of text. Rows of one batch that have the same key have the same text.
#[derive(Clone, Copy)]
pub struct TextColumn<'a> {
    keys: &'a Int32Array,
    values: &'a StringArray,
}

impl<'a> TextColumn<'a> {
    pub fn of(array: &'a ArrayRef) -> Self {
        let dictionary = array.as_dictionary::<Int32Type>();
        Self {
            keys: dictionary.keys(),
            values: dictionary.values().as_string(),
        }
    }

    pub fn key(self, row: usize) -> Option<usize> {
        arrow_array::Array::is_valid(self.keys, row).then(|| self.keys.value(row) as usize)
    }

    pub fn get(self, row: usize) -> Option<&'a str> {
        self.key(row).map(|key| self.values.value(key))
    }
}
