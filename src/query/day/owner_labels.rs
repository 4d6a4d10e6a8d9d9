//! The label of each line's namespace that names its team.

use std::path::Path;

use super::labels::OwnerLabels;
use super::rolled::RolledDay;
use super::texts::Texts;
use crate::base::error::Result;
use crate::costing::summary::LabelRules;

/// Gives each line the value of the label `key` of its namespace, from a file of the hourly table.
pub fn add_owner_labels(day: &mut RolledDay, path: &Path, key: &str, rules: &LabelRules) -> Result<()> {
    let labels = OwnerLabels::read(path, key, rules)?;
    let mut texts = Texts::default();
    let mut values = Vec::with_capacity(day.lines.len());
    for line in 0..day.lines.len() {
        values.push(
            labels
                .of(day.values.project(line))
                .map(|value| texts.share(value)),
        );
    }
    day.owner_labels = values;
    day.digest_values();
    day.text_bytes += texts.bytes();
    Ok(())
}
