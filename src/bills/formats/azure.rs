//! What Azure's columns mean.

use super::cell::Cells;
use super::row::Row;
use crate::bills::line::{Direction, Item};

/// Azure's disk tiers, and their sizes in GiB.
const DISK_TIERS: [(u32, u32); 14] = [
    (1, 4),
    (2, 8),
    (3, 16),
    (4, 32),
    (6, 64),
    (10, 128),
    (15, 256),
    (20, 512),
    (30, 1024),
    (40, 2048),
    (50, 4096),
    (60, 8192),
    (70, 16384),
    (80, 32767),
];

/// Fills in what Azure keeps inside the resource's id and the row's details.
pub(super) fn complete(item: &mut Item, row: &Row<impl Cells>) {
    item.resource_name = resource_name(&item.resource_id).to_owned();
    item.instance_type = row.detail("ServiceType").unwrap_or_default();
    let direction = row.detail("DataTransferDirection").unwrap_or_default();
    item.direction = match direction.to_lowercase().as_str() {
        "datatrin" => Some(Direction::In),
        "datatrout" => Some(Direction::Out),
        _ => None,
    };
}

/// The `NAME` of `/subscriptions/S/resourceGroups/G/providers/P/TYPE/NAME/…`, or the end of a shorter id.
fn resource_name(id: &str) -> &str {
    id.split('/').nth(8).or(id.rsplit('/').next()).unwrap_or_default()
}

/// Turns a unit such as `10 GB/Month` into `GB-Mo`, and returns the factor for its quantities.
pub(super) fn normalise_unit(item: &mut Item) -> i64 {
    let mut units_per_quantity = 1;
    if let Some((count, unit)) = item.unit.split_once(' ')
        && let Ok(count) = count.parse::<u32>()
    {
        // A machine's quantity is already in hours, whatever its price is quoted for.
        let is_machine_hours = item.unit == "100 Hours" && item.service == "Virtual Machines";
        if !is_machine_hours {
            units_per_quantity = count.into();
        }
        item.unit = unit.to_owned();
    }
    match item.unit.as_str() {
        "Hour" | "Hours" => item.unit = "Hrs".to_owned(),
        "GB/Month" => item.unit = "GB-Mo".to_owned(),
        _ => {}
    }
    units_per_quantity
}

/// The size of a managed disk, from the tier in its meter's name, such as `P10`.
pub(super) fn disk_gib(item: &Item) -> Option<u32> {
    if !item
        .resource_id
        .to_lowercase()
        .contains("microsoft.compute/disks/")
    {
        return None;
    }
    item.sku.split(' ').find_map(|word| {
        let tier: u32 = word.strip_prefix(['P', 'E', 'S'])?.parse().ok()?;
        let (_, gib) = DISK_TIERS.into_iter().find(|&(known, _)| known == tier)?;
        Some(gib)
    })
}
