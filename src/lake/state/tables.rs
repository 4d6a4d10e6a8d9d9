//! The published tables, as objects: which days they have, and what their footers say.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::calendar::Day;
use crate::base::error::{Code, Error, Result};
use crate::base::ids::{Digest, OrgId, Source};
use crate::lake::keys;
use crate::lake::objects::Objects;
use crate::tables::reports::{Grain, ReportType};
use crate::tables::{FOOTER_GUESS, Footer, summary};

/// What lies under the tables of one cluster's source.
#[derive(Default)]
pub struct TableListing {
    pub days: BTreeSet<Day>,
    /// Keys that are no day's object.
    pub strays: Vec<String>,
}

pub struct TableFiles {
    objects: Objects,
}

impl TableFiles {
    pub(in crate::lake) fn new(objects: Objects) -> Self {
        Self { objects }
    }

    pub async fn has_files(&self, org: &OrgId, table: &str) -> Result<bool> {
        let listing = self.objects.store.list(&keys::table_root(org, table)).await?;
        Ok(!listing.is_empty())
    }

    pub async fn days(&self, source: &Source, table: &str) -> Result<BTreeSet<Day>> {
        let listing = self
            .objects
            .store
            .list(&keys::table_of_source(source, table))
            .await?;
        Ok(listing
            .iter()
            .filter_map(|key| keys::day_of_table_object(source, table, key))
            .collect())
    }

    /// Makes the day's stored summary readable at `to`, if there is one.
    pub async fn fetch_summary(&self, source: &Source, day: Day, to: &Path) -> Result<bool> {
        self.objects
            .store
            .fetch(&keys::summary_object(source, day), to)
            .await
    }

    pub async fn summary_fingerprint(&self, source: &Source, day: Day) -> Result<Option<Digest>> {
        let key = keys::summary_object(source, day);
        match self.footer(&key).await? {
            None => Ok(None),
            Some(Footer::Stamped(stamp)) => Ok(Some(stamp.fingerprint)),
            Some(_) => Err(Error::damaged(&key, "it is unreadable").with_code(Code::DamagedSummary)),
        }
    }

    pub(in crate::lake) async fn list_all(&self, source: &Source) -> Result<TableListing> {
        let mut tables = Vec::new();
        for report in ReportType::ALL {
            tables.extend(Grain::ALL.map(|grain| report.table(grain)));
        }
        tables.push(summary::NAME.to_owned());

        let mut listing = TableListing::default();
        for table in tables {
            for key in self
                .objects
                .store
                .list(&keys::table_of_source(source, &table))
                .await?
            {
                if let Some(day) = keys::day_of_table_object(source, &table, &key) {
                    listing.days.insert(day);
                } else {
                    listing.strays.push(key);
                }
            }
        }
        Ok(listing)
    }

    /// `None` if there is no such object.
    pub(in crate::lake) async fn footer(&self, key: &str) -> Result<Option<Footer>> {
        match self.footer_within(key, FOOTER_GUESS).await? {
            Some(Footer::Longer(length)) => self.footer_within(key, length).await,
            footer => Ok(footer),
        }
    }

    async fn footer_within(&self, key: &str, length: u64) -> Result<Option<Footer>> {
        let tail = self.objects.store.tail(key, length).await?;
        Ok(tail.map(|tail| Footer::read(&tail)))
    }
}
