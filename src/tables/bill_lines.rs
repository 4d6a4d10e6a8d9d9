//! The lines of cloud bills, summed by day. This is the stored format: see docs/cloud.md before changing it.

use arrow_schema::SchemaRef;

use super::schema::ColumnType::{self, Date, Integer, Money, Text};
use super::schema::schema_of;

pub const NAME: &str = "cloud_line_items_daily";

pub fn schema() -> SchemaRef {
    schema_of(COLUMNS.iter().copied())
}

const COLUMNS: &[(&str, ColumnType)] = &[
    ("usage_start", Date),
    ("billing_month", Text),
    ("account", Text),
    ("sub_account", Text),
    ("sub_account_name", Text),
    ("resource_id", Text),
    ("resource_name", Text),
    ("line_type", Text),
    ("service", Text),
    ("service_id", Text),
    ("product_family", Text),
    ("sku", Text),
    ("sku_id", Text),
    ("operation", Text),
    ("region", Text),
    ("availability_zone", Text),
    ("instance_type", Text),
    ("data_transfer_direction", Text),
    ("disk_size_gib", Integer),
    ("tags", Text),
    ("cost_categories", Text),
    ("unit", Text),
    ("usage_amount", Money),
    ("currency", Text),
    ("unblended_cost", Money),
    ("blended_cost", Money),
    ("savings_plan_cost", Money),
    ("reservation_cost", Money),
    ("amortised_cost", Money),
    ("credit_amount", Money),
];
