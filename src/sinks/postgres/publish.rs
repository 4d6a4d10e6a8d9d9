//! Brings a source's days in the database up to date with the lake, each in one transaction.

use std::collections::BTreeMap;

use async_trait::async_trait;
use tokio_postgres::{Client, Transaction};

use super::failure::PublishFailure;
use super::replace::Replacement;
use super::schema::{OrgSchema, begin_locked};
use super::{Database, categories, staging};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{Digest, Source};
use crate::lake::{LakeReader, SummarySink};
use crate::tables::summary::DISTRIBUTION_KEY;
use crate::tables::{FINGERPRINT_KEY, TableReader, summary};

const PUBLISHED_DAYS: &str = "
    SELECT day::text, fingerprint FROM ocp_usage_published_days WHERE source_uuid = $1::text::uuid";

const PUBLISHED_FINGERPRINT: &str = "
    SELECT fingerprint FROM ocp_usage_published_days
    WHERE source_uuid = $1::text::uuid AND day = $2::text::date";

#[async_trait]
impl SummarySink for Database {
    async fn update(&self, lake: &LakeReader, source: &Source, days: &[Day]) -> Result<()> {
        let schema = OrgSchema::of(&source.org_id);
        let mut client = self.connect_to(&schema).await?;
        let publisher = Publisher { lake, schema, source };
        let mut refusal = None;
        for &day in days {
            if let Err(failure) = publisher.publish(&mut client, day).await {
                let error = failure.into_error(self);
                if !error.is_damage() {
                    return Err(error);
                }
                // The other days need not wait for this one.
                refusal = Some(error.within(day));
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    async fn days(&self, source: &Source) -> Result<Vec<Day>> {
        Ok(self.published_fingerprints(source).await?.into_keys().collect())
    }
}

impl Database {
    /// The fingerprint of each of the source's days that the database holds.
    pub async fn published_fingerprints(&self, source: &Source) -> Result<BTreeMap<Day, String>> {
        let client = self.connect_to(&OrgSchema::of(&source.org_id)).await?;
        let rows = client
            .query(PUBLISHED_DAYS, &[&source.source_uuid.to_string()])
            .await
            .map_err(|cause| self.failed("read", &cause).caused_by(cause))?;
        let mut fingerprints = BTreeMap::new();
        for row in rows {
            if let Ok(day) = row.get::<_, &str>(0).parse() {
                fingerprints.insert(day, row.get(1));
            }
        }
        Ok(fingerprints)
    }

    async fn connect_to(&self, schema: &OrgSchema) -> Result<Client> {
        let mut client = self.connect().await?;
        schema
            .enter(&mut client)
            .await
            .map_err(|failure| failure.into_error(self))?;
        Ok(client)
    }
}

struct Publisher<'a> {
    lake: &'a LakeReader,
    schema: OrgSchema,
    source: &'a Source,
}

/// What the table `staged` holds. A day without a summary has no fingerprint and no rows.
#[derive(Default)]
struct Staged {
    fingerprint: Option<Digest>,
    is_distributed_by_memory: bool,
}

impl Publisher<'_> {
    /// Makes the database's day equal to the lake's.
    ///
    /// The lake is read under the source's lock, so the last transaction always has the latest day. The
    /// rows are copied without the lock, because a client that stalls in a `COPY` cannot be timed out.
    async fn publish(&self, client: &mut Client, day: Day) -> Result<(), PublishFailure> {
        let lock = self.schema.lock_key(&self.source.source_uuid.to_string());
        let mut staged: Option<Staged> = None;
        loop {
            let transaction = begin_locked(client, lock).await?;
            let wanted = self.lake.tables.summary_fingerprint(self.source, day).await?;
            let published = self.published_fingerprint(&transaction, day).await?;
            if published == wanted.map(|digest| digest.to_string()) {
                return Ok(transaction.commit().await?);
            }
            if let Some(staged) = &staged
                && staged.fingerprint == wanted
            {
                self.replace(&transaction, day, staged).await?;
                return Ok(transaction.commit().await?);
            }
            transaction.commit().await?;
            staged = Some(self.stage(client, day).await?);
        }
    }

    async fn published_fingerprint(
        &self,
        transaction: &Transaction<'_>,
        day: Day,
    ) -> Result<Option<String>, PublishFailure> {
        let source = self.source.source_uuid.to_string();
        let row = transaction
            .query_opt(PUBLISHED_FINGERPRINT, &[&source, &day.to_string()])
            .await?;
        Ok(row.map(|row| row.get(0)))
    }

    async fn stage(&self, client: &mut Client, day: Day) -> Result<Staged, PublishFailure> {
        self.schema.add_partitions(client, day.month()).await?;
        staging::create(client).await?;
        let workspace = self.lake.scratch().workspace()?;
        let path = workspace.path().join("summary");
        if !self.lake.tables.fetch_summary(self.source, day, &path).await? {
            return Ok(Staged::default());
        }
        let file = TableReader::open(&path, &summary::schema())?;
        let staged = Staged {
            fingerprint: file.footer(FINGERPRINT_KEY).and_then(|text| text.parse().ok()),
            is_distributed_by_memory: file.footer(DISTRIBUTION_KEY) == Some("memory"),
        };
        staging::fill(client, file).await?;
        Ok(staged)
    }

    async fn replace(
        &self,
        transaction: &Transaction<'_>,
        day: Day,
        staged: &Staged,
    ) -> Result<(), PublishFailure> {
        let settings = self.lake.settings.current(&self.source.org_id).await?;
        let replacement = Replacement {
            source_uuid: self.source.source_uuid,
            day,
            org_lock: self.schema.lock_key("labels"),
            is_distributed_by_memory: staged.is_distributed_by_memory,
            fingerprint: staged.fingerprint,
        };
        replacement.run(transaction).await?;
        // This comes last because it needs the organisation's lock, which the replacement took.
        Ok(categories::replace(transaction, &settings.categories).await?)
    }
}
