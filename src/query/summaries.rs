//! All that a query asks of the lake.

use super::day::DayFigures;
use super::request::Query;
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::Source;
use crate::base::threads::blocking;
use crate::costing::pricing::Model;
use crate::lake::read::preview_summary;
use crate::lake::{LakeReader, keys};
use crate::tables::reports::EffectiveUsage;

pub struct Summaries<'a> {
    pub lake: &'a LakeReader,
    pub query: &'a Query,
    pub preview: Option<&'a Model>,
}

impl Summaries<'_> {
    /// Adds up a day's summary, if it has one.
    pub async fn read(&self, source: &Source, day: Day) -> Result<Option<DayFigures>> {
        let workspace = self.lake.scratch().workspace()?;
        let fetched = match self.preview {
            Some(model) => preview_summary(self.lake, source, day, model, workspace.path()).await?,
            None => {
                let path = workspace.path().join("summary");
                let is_stored = self.lake.tables.fetch_summary(source, day, &path).await?;
                is_stored.then_some(path)
            }
        };
        let Some(path) = fetched else {
            return Ok(None);
        };
        let group_by = self.query.group_by.clone();
        match blocking(move || DayFigures::read(&path, day, &group_by)).await {
            Ok(figures) => Ok(Some(figures)),
            Err(error) if error.is_damage() => Err(Error::damaged(&keys::summary_object(source, day), error)),
            Err(error) => Err(error),
        }
    }

    pub fn effective_usage(&self) -> EffectiveUsage {
        self.lake.format.rule()
    }
}
