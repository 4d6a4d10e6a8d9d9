//! What Google Cloud's columns mean.

use super::cell::Cells;
use super::columns::Format;
use super::row::Row;
use super::rules::DiskSize;
use crate::bills::line::{Direction, Item};

const COMPUTE_ENGINE: &str = "Compute Engine";

/// Fills in the machine type and the direction of a transfer.
pub(super) fn complete(item: &mut Item, row: &Row<impl Cells>) {
    item.instance_type = row
        .detail("compute.googleapis.com/machine_spec")
        .unwrap_or_default();
    let sku = item.sku.to_lowercase();
    if item.service == COMPUTE_ENGINE && sku.contains("data transfer") {
        // Whole words, since "Data Transfer Internet" goes out.
        let is_inbound = words_of(&sku)
            .windows(3)
            .any(|words| words == ["data", "transfer", "in"]);
        item.direction = Some(if is_inbound { Direction::In } else { Direction::Out });
    }
}

pub(super) fn disk_size(item: &Item, format: Format) -> DiskSize {
    let is_disk = item.resource_id.contains("/disk/") || item.resource_id.contains("/disks/");
    if item.service != COMPUTE_ENGINE || !is_disk || !is_capacity(&item.sku) {
        DiskSize::Unknown
    } else if format == Format::Gcp {
        DiskSize::FromByteSeconds
    } else {
        DiskSize::FromGibMonths
    }
}

/// Whether a disk's SKU charges for its size.
fn is_capacity(sku: &str) -> bool {
    let sku = sku.to_lowercase();
    let words = words_of(&sku);
    let has_any = |wanted: &[&str]| wanted.iter().any(|word| words.contains(word));
    has_any(&["capacity", "pd"]) && !has_any(&["iops", "throughput", "snapshot"])
}

fn words_of(text: &str) -> Vec<&str> {
    text.split(|letter: char| !letter.is_alphanumeric()).collect()
}
