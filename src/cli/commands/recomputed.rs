//! What the commands that summarise days again have in common.

use serde::Serialize;

use crate::base::error::Result;
use crate::base::text::printable;
use crate::cli::context::{Access, Context};
use crate::cli::output::{Exit, Output, count, say};
use crate::lake::operations::{change_settings, recheck_all};
use crate::lake::{Lake, OrgSettings, Orgs, SettingsChange, Written, pricing_errors, unmatched_tag_rates};

#[derive(Serialize)]
struct Recomputed {
    objects: Vec<Written>,
    warnings: Vec<String>,
}

/// Prints what changed, and fails if a day could not be priced.
pub async fn conclude(lake: &Lake, orgs: &Orgs, objects: Vec<Written>, output: Output) -> Result<Exit> {
    recheck_all(lake, orgs).await?;
    let mut pricings = objects.iter().filter_map(|object| object.pricing.as_ref());
    let has_failed = pricings.any(|pricing| pricing.error.is_some());
    let warnings = [pricing_errors(&objects), unmatched_tag_rates(&objects)].concat();
    for warning in &warnings {
        tracing::warn!("{}", printable(warning));
    }
    output.show(&Recomputed { objects, warnings }, |done| {
        say(format!("{} changed", count(done.objects.len(), "table file")));
    });
    Ok(Exit::from(has_failed))
}

pub async fn apply_change(context: &Context, change: SettingsChange, output: Output) -> Result<Exit> {
    let lake = context.new_or_existing_lake().await?;
    let written = change_settings(&lake, &context.org(), change).await?;
    conclude(&lake, &Orgs::One(context.org()), written, output).await
}

pub async fn current_settings(context: &Context) -> Result<OrgSettings> {
    let lake = context.existing_lake(Access::Read).await?;
    lake.reader.settings.current(&context.org()).await
}
