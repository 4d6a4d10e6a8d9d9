//! All that a query asks of the lake.

use std::collections::BTreeSet;

use super::Query;
use super::day::DayFigures;
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{ClusterId, Source};
use crate::base::threads::blocking;
use crate::costing::pricing::Model;
use crate::lake::{Lake, Selection};
use crate::tables::reports::EffectiveUsage;

pub struct Summaries<'a> {
    pub lake: &'a Lake,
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
        let selection = Selection {
            org_id: Some(self.query.org.clone()),
            cluster: self.query.cluster.clone(),
            from: self.query.from,
            to: self.query.to,
        };
        let mut clusters = Vec::new();
        for registered in self.lake.sources(&selection).await? {
            let (mut days, summarized) = futures::try_join!(
                self.lake.days_with_rows(&registered.source),
                self.lake.summarized_days(&registered.source)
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
        let fetched = self
            .lake
            .fetch_summary(&cluster.source, day, self.preview, workspace.path())
            .await?;
        let Some(path) = fetched else {
            return Ok(None);
        };
        let group_by = self.query.group_by.clone();
        let figures = blocking(move || DayFigures::read(&path, day, &group_by)).await?;
        Ok(Some(figures))
    }

    pub fn effective_usage(&self) -> EffectiveUsage {
        self.lake.rule()
    }
}
