//! Opens a lake for writing.

use crate::base::error::Result;
use crate::lake::writer::Lake;
use crate::tables::reports::EffectiveUsage;

/// Opens the lake, and creates it with the asked rule if it does not exist.
pub async fn open_or_create(lake: &Lake, asked: Option<EffectiveUsage>) -> Result<()> {
    let format = &lake.reader.format;
    if !format.open(asked).await? {
        format.create().await?;
        // Another writer may have come first, with another rule.
        format.open(asked).await?;
    }
    Ok(())
}
