//! The columns of a bill's lines. This is the stored format: see docs/cloud.md before changing one.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::calendar::Day;
use crate::bills::{Amounts, BillLine, Direction, Item, Tags, tags_as_json};
use crate::tables::flat::{Access, Record};

fn item_mut(line: &mut BillLine) -> &mut Item {
    Arc::make_mut(&mut line.item)
}

fn pairs_of(json: &str) -> Option<Tags> {
    serde_json::from_str::<BTreeMap<_, _>>(json)
        .ok()
        .map(Vec::from_iter)
}

/// A column for the text at `$place` in the record `$r`.
macro_rules! text {
    ($name:literal, $r:ident => $get:expr, $place:expr) => {
        ($name, Access::Text(|$r| $get.as_str().into(), |$r, text| Some(text).map(|text| text.clone_into(&mut $place))))
    };
    ($name:literal, $field:ident) => {
        text!($name, r => r.item.$field, item_mut(r).$field)
    };
}

macro_rules! amount {
    ($name:literal, $field:ident) => {
        (
            $name,
            Access::Decimal(|r| r.amounts.$field, |r, amount| r.amounts.$field = amount),
        )
    };
}

macro_rules! parsed {
    ($name:literal, $r:ident => $text:expr, $place:expr, $parse:expr) => {
        (
            $name,
            Access::Text(|$r| $text, |$r, text| $parse(text).map(|value| $place = value)),
        )
    };
}

fn parse<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

fn direction(text: &str) -> Option<Option<Direction>> {
    [Direction::In, Direction::Out]
        .into_iter()
        .find(|each| each.name() == text)
        .map(Some)
}

fn line_columns() -> Vec<(&'static str, Access<BillLine>)> {
    vec![
        ("usage_start", Access::Date(|r| r.day, |r, day| r.day = day)),
        parsed!("billing_month", r => r.billing_month.to_string().into(), r.billing_month, parse),
        parsed!("account", r => r.item.account.to_string().into(), item_mut(r).account, parse),
        text!("sub_account", sub_account),
        text!("sub_account_name", sub_account_name),
        text!("resource_id", resource_id),
        text!("resource_name", resource_name),
        text!("line_type", line_type),
        text!("service", service),
        text!("service_id", service_id),
        text!("product_family", product_family),
        text!("sku", sku),
        text!("sku_id", sku_id),
        text!("operation", operation),
        text!("region", region),
        text!("availability_zone", zone),
        text!("instance_type", instance_type),
        parsed!("data_transfer_direction", r => r.item.direction.map_or("", Direction::name).into(), item_mut(r).direction, direction),
        (
            "disk_size_gib",
            Access::Count(|r| r.disk_gib, |r, gib| r.disk_gib = gib),
        ),
        parsed!("tags", r => tags_as_json(&r.item.tags).into(), item_mut(r).tags, pairs_of),
        parsed!("cost_categories", r => tags_as_json(&r.item.cost_categories).into(), item_mut(r).cost_categories, pairs_of),
        text!("unit", unit),
        amount!("usage_amount", quantity),
        text!("currency", currency),
        amount!("unblended_cost", unblended),
        amount!("blended_cost", blended),
        amount!("savings_plan_cost", savings_plan),
        amount!("reservation_cost", reservation),
        amount!("amortised_cost", amortised),
        amount!("credit_amount", credit),
    ]
}

impl Record for BillLine {
    fn columns() -> Vec<(&'static str, Access<Self>)> {
        line_columns()
    }

    fn blank() -> Self {
        let day = Day::containing(0);
        Self {
            billing_month: day.month(),
            day,
            item: Arc::default(),
            amounts: Amounts::default(),
            disk_gib: 0,
        }
    }
}
