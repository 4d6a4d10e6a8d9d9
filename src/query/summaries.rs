//! All that a query asks of the lake.

use std::collections::BTreeSet;

use super::day::DayFigures;
use super::request::Query;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{ClusterId, Source};
use crate::base::threads::blocking;
use crate::costing::pricing::Model;
use crate::lake::read::preview_summary;
use crate::lake::{LakeReader, Scope};
use crate::tables::reports::EffectiveUsage;
use crate::tables::summary;

pub struct Summaries<'a> {
    pub lake: &'a LakeReader,
    pub query: &'a Query,
    pub preview: Option<&'a Model>,
}

pub struct StoredCluster {
    pub id: ClusterId,
    source: Source,
    /// The days that have usage or a summary.
    pub days: BTreeSet<Day>,
}

impl Summaries<'_> {
    /// The clusters that the query selects.
    pub async fn clusters(&self) -> Result<Vec<StoredCluster>> {
        let scope = Scope {
            cluster: self.query.cluster.clone(),
            ..Scope::of_org(&self.query.org)
        };
        let mut clusters = Vec::new();
        for registered in self.lake.sources.list(&scope).await?.sound {
            let (mut days, summarized) = futures::try_join!(
                self.lake.receipts.days_with_rows(&registered.source),
                self.lake.tables.days(&registered.source, summary::NAME)
            )?;
            days.extend(summarized);
            clusters.push(StoredCluster {
                id: registered.cluster_id,
                source: registered.source,
                days,
            });
        }
        Ok(clusters)
    }

    /// Adds up a day's summary, if it has one.
    pub async fn read(&self, cluster: &StoredCluster, day: Day) -> Result<Option<DayFigures>> {
        let workspace = self.lake.scratch().workspace()?;
        let fetched = match self.preview {
            Some(model) => preview_summary(self.lake, &cluster.source, day, model, workspace.path()).await?,
            None => {
                let path = workspace.path().join("summary");
                let is_stored = self
                    .lake
                    .tables
                    .fetch_summary(&cluster.source, day, &path)
                    .await?;
                is_stored.then_some(path)
            }
        };
        let Some(path) = fetched else {
            return Ok(None);
        };
        let group_by = self.query.group_by.clone();
        let figures = blocking(move || DayFigures::read(&path, day, &group_by)).await?;
        Ok(Some(figures))
    }

    pub fn effective_usage(&self) -> EffectiveUsage {
        self.lake.format.rule()
    }
}
