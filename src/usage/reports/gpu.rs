//! The clean-up of GPU names, and the columns that follow from a MIG profile.

use crate::tables::hourly::Batch;
use crate::tables::pages::{Cell, NULL};
use crate::tables::reports::ReportType;

const SLICES_BY_MODEL: [(&str, f64); 7] = [
    ("A30", 4.0),
    ("A100", 7.0),
    ("H100", 7.0),
    ("H200", 7.0),
    ("B200", 7.0),
    ("RTX PRO 6000", 4.0),
    ("RTX PRO 5000", 2.0),
];

/// How a [`model_name`] ends if NVIDIA's software shares the GPU among pods.
pub const TIME_SLICED: &str = " SHARED";

/// Completes the cells of a new series, whose text is in `batch`.
pub fn complete(cells: &mut [Cell], batch: &mut Batch) {
    let at = |name| ReportType::GpuUsage.position(name);
    let text =
        |name| String::from_utf8_lossy(batch.text_of(cells[at(name)]).unwrap_or_default()).into_owned();
    let model = text("gpu_model_name");
    let vendor = text("gpu_vendor_name");
    let profile = text("mig_profile");

    let model = model_name(&model);
    cells[at("gpu_model_name")] = batch.add_text(model.as_bytes());
    if vendor == "nvidia_com_gpu" {
        cells[at("gpu_vendor_name")] = batch.add_text(b"nvidia");
    }

    let mut slices = Some(f64::from_bits(cells[at("gpu_max_slices")]).trunc()).filter(|&count| count > 0.0);
    if !profile.trim().is_empty() {
        slices = slices.or_else(|| slices_of_model(&model));
        if slices.is_none() {
            // A share of an unknown whole cannot be priced, so the GPU counts as dedicated.
            for name in ["mig_instance_id", "mig_profile", "mig_strategy"] {
                cells[at(name)] = NULL;
            }
        } else if let Some((count, gigabytes)) = parse_profile(&profile) {
            cells[at("mig_slice_count")] = f64::from(count).to_bits();
            cells[at("mig_memory_capacity_mib")] = (f64::from(gigabytes) * 1024.0).to_bits();
        }
    }
    cells[at("gpu_max_slices")] = slices.map_or(NULL, f64::to_bits);
}

/// Each run of characters other than ASCII letters and digits becomes one space.
pub fn model_name(reported: &str) -> String {
    let words = reported.split(|character: char| !character.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The [`model_name`] without the mark of time-slicing.
pub fn hardware_model(reported: &str) -> String {
    let name = model_name(reported);
    name.strip_suffix(TIME_SLICED).unwrap_or(&name).to_owned()
}

fn slices_of_model(model: &str) -> Option<f64> {
    let model = model.to_ascii_uppercase();
    SLICES_BY_MODEL
        .iter()
        .find(|(name, _)| model.contains(name))
        .map(|&(_, slices)| slices)
}

/// `3g.20gb` has 3 slices and 20 GB. A suffix leaves the columns empty, since a file must give the same
/// piece in every release; the summary reads such a profile itself.
fn parse_profile(profile: &str) -> Option<(u32, u32)> {
    let profile = profile.trim().to_ascii_lowercase();
    let (count, memory) = profile.strip_suffix("gb")?.split_once("g.")?;
    Some((count.parse().ok()?, memory.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_sliced_model_is_the_same_hardware() {
        assert_eq!(hardware_model("Tesla-T4-SHARED"), "Tesla T4");
        assert_eq!(hardware_model("Tesla T4"), "Tesla T4");
    }
}
