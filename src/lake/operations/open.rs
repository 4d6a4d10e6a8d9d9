//! Opens a lake for writing: creates it, restores its record, or upgrades it, as needed.

use std::collections::BTreeSet;

use super::upgrade::upgrade;
use crate::base::error::{Code, Error, Result};
use crate::lake::keys;
use crate::lake::reader::LakeReader;
use crate::lake::scope::Orgs;
use crate::lake::state::format::FORMAT_VERSION;
use crate::lake::writer::Lake;
use crate::tables::Footer;
use crate::tables::reports::{EffectiveUsage, Grain, ReportType};

/// Opens the lake, and creates it with the asked rule if it does not exist.
pub async fn open_or_create(lake: &Lake, asked: Option<EffectiveUsage>) -> Result<()> {
    if !open_for_writing(lake, asked).await? {
        lake.reader.format.create().await?;
        // Another writer may have come first, with another rule.
        open_for_writing(lake, asked).await?;
    }
    Ok(())
}

/// Returns whether the lake exists. If it does, it is in this release's format afterwards.
pub async fn open_for_writing(lake: &Lake, asked: Option<EffectiveUsage>) -> Result<bool> {
    let format = &lake.reader.format;
    let exists = match format.open(asked).await {
        Err(damage) if damage.code() == Code::DamagedFormatRecord => {
            restore_format_record(&lake.reader, asked, damage).await?;
            format.open(asked).await?
        }
        other => other?,
    };
    if format.version() < FORMAT_VERSION {
        upgrade(&lake.reader).await?;
    }
    Ok(exists)
}

/// Writes the record again with the rule that the tables have. Only where they do not tell, the asked one counts.
async fn restore_format_record(
    lake: &LakeReader,
    asked: Option<EffectiveUsage>,
    damage: Error,
) -> Result<()> {
    let rules = rules_of_tables(lake).await?;
    let rule = match (&rules[..], asked) {
        (&[only], _) => only,
        (_, Some(asked)) => asked,
        (_, None) => return Err(damage),
    };
    lake.format.restore(rule).await?;
    tracing::warn!("{damage}; it is written again, with effective usage {rule}");
    Ok(())
}

/// The distinct rules of the first and the last file of each hourly table. A change of rule goes day by day.
async fn rules_of_tables(lake: &LakeReader) -> Result<Vec<EffectiveUsage>> {
    let mut rules = Vec::new();
    for source in lake.sources.with_state(&Orgs::All).await? {
        for report in ReportType::ALL {
            let table = report.table(Grain::Hourly);
            let days = lake.tables.days(&source, &table).await?;
            let ends: BTreeSet<_> = days.first().into_iter().chain(days.last()).collect();
            for &day in ends {
                if let Some(Footer::Stamped(stamp)) = lake
                    .tables
                    .footer(&keys::table_object(&source, &table, day))
                    .await?
                    && let Some(rule) = stamp.rule
                    && !rules.contains(&rule)
                {
                    rules.push(rule);
                }
            }
        }
    }
    Ok(rules)
}
