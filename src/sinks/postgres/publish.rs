//! Copies a source's day from the lake, in one transaction.

use std::sync::Arc;

use async_trait::async_trait;
use tokio_postgres::{Client, Transaction};

use super::schema::{Schema, lock};
use super::statements::{Replacement, create_staging};
use super::{Database, Failure, copy};
use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::base::ids::{Digest, Source};
use crate::costing::summary::{Categories, PLATFORM};
use crate::lake::{Lake, Registered, SummarySink};
use crate::tables::summary as table;
use crate::tables::summary::DISTRIBUTION_KEY;
use crate::tables::{FINGERPRINT_KEY, RowsFile};

#[async_trait]
impl SummarySink for Database {
    async fn update(&self, lake: &Lake, registered: &Registered, days: &[Day]) -> Result<()> {
        let source = &registered.source;
        let (schema, mut client) = self.enter(source).await?;
        let mut refusal = None;
        for &day in days {
            let mut publisher = Publisher {
                client: &mut client,
                schema: &schema,
                lake,
                source,
                day,
            };
            match publisher.run().await.map_err(|failure| failure.classify(self)) {
                // The other days need not wait for this one.
                Err(error) if error.is_damage() => refusal = Some(error.within(day)),
                other => other?,
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    async fn days(&self, source: &Source) -> Result<Vec<Day>> {
        let (_, client) = self.enter(source).await?;
        let query = "SELECT day::text FROM ocp_usage_published_days WHERE source_uuid = $1::text::uuid";
        let rows = client
            .query(query, &[&source.source_uuid.to_string()])
            .await
            .map_err(|cause| self.failed("read", &cause))?;
        Ok(rows
            .iter()
            .filter_map(|row| row.get::<_, &str>(0).parse().ok())
            .collect())
    }
}

impl Database {
    async fn enter(&self, source: &Source) -> Result<(Schema, Client)> {
        let (schema, mut client) = (Schema::of(&source.org_id)?, self.connect().await?);
        schema
            .enter(&mut client)
            .await
            .map_err(|failure| failure.classify(self))?;
        Ok((schema, client))
    }
}

struct Publisher<'a> {
    client: &'a mut Client,
    schema: &'a Schema,
    lake: &'a Lake,
    source: &'a Source,
    day: Day,
}

/// What the table `staged` holds. A day without a summary has no fingerprint and no rows.
struct Staged {
    fingerprint: Option<Digest>,
    is_distributed_by_memory: bool,
}

impl Publisher<'_> {
    /// The lake is read under the lock, so the last transaction always has the latest day. The rows are
    /// copied before it is taken, because a client that stalls in a `COPY` cannot be timed out.
    async fn run(&mut self) -> Result<(), Failure> {
        let (source, day) = (self.source, self.day);
        let key = format!("source_uuid = '{}' AND day = '{day}'", source.source_uuid);
        let mut staged: Option<Staged> = None;
        loop {
            let transaction =
                lock(self.client, self.schema.lock_key(&source.source_uuid.to_string())).await?;
            let wanted = self.lake.summary_fingerprint(source, day).await?;
            let stored = transaction
                .query_opt(
                    &format!("SELECT fingerprint FROM ocp_usage_published_days WHERE {key}"),
                    &[],
                )
                .await?;
            if stored.map(|row| row.get::<_, String>(0)) == wanted.map(|fingerprint| fingerprint.to_string())
            {
                return Ok(transaction.commit().await?);
            }
            let Some(Staged {
                is_distributed_by_memory,
                ..
            }) = staged.filter(|staged| staged.fingerprint == wanted)
            else {
                transaction.commit().await?;
                staged = Some(self.stage().await?);
                continue;
            };
            let categories = self.lake.org_settings(&source.org_id).await?.categories;
            let replacement = Replacement {
                source,
                day,
                org_lock: self.schema.lock_key("labels"),
                is_distributed_by_memory,
            };
            transaction
                .batch_execute(&format!("LOCK TABLE ONLY {} IN ROW EXCLUSIVE MODE", table::NAME))
                .await?;
            for statement in replacement.statements() {
                let start = std::time::Instant::now();
                transaction.batch_execute(&statement).await?;
                tracing::debug!(
                    seconds = start.elapsed().as_secs_f64(),
                    "{}",
                    statement.lines().next().unwrap_or_default()
                );
            }
            write_categories(&transaction, &categories).await?;
            transaction
                .batch_execute(&format!("DELETE FROM ocp_usage_published_days WHERE {key}"))
                .await?;
            if let Some(fingerprint) = wanted {
                let row = format!("'{}', '{day}', '{fingerprint}'", source.source_uuid);
                transaction
                    .batch_execute(&format!("INSERT INTO ocp_usage_published_days VALUES ({row})"))
                    .await?;
            }
            transaction
                .batch_execute(&replacement.remove_empty_period())
                .await?;
            return Ok(transaction.commit().await?);
        }
    }

    async fn stage(&mut self) -> Result<Staged, Failure> {
        self.schema.add_partitions(self.client, self.day.month()).await?;
        self.client.batch_execute(&create_staging()).await?;
        let workspace = self.lake.scratch().workspace()?;
        let Some(path) = self
            .lake
            .fetch_summary(self.source, self.day, None, workspace.path())
            .await?
        else {
            return Ok(Staged {
                fingerprint: None,
                is_distributed_by_memory: false,
            });
        };
        let file = Arc::new(RowsFile::open(&path)?);
        copy::stage(self.client, file.clone()).await?;
        self.client
            .batch_execute(
                "ANALYZE staged (data_source, namespace, node, cost_model_rate_type, raw_currency, vm_name)",
            )
            .await?;
        Ok(Staged {
            fingerprint: file.footer(FINGERPRINT_KEY).and_then(|text| text.parse().ok()),
            is_distributed_by_memory: file.footer(DISTRIBUTION_KEY) == Some("memory"),
        })
    }
}

async fn write_categories(transaction: &Transaction<'_>, categories: &Categories) -> Result<(), Failure> {
    transaction
        .batch_execute(
            "DELETE FROM reporting_ocp_cost_category; DELETE FROM reporting_ocp_cost_category_namespace",
        )
        .await?;
    let built_in = Categories::default().0.remove(0).patterns;
    // A pattern belongs to the greatest id that lists it.
    for category in categories.0.iter().rev() {
        let insert = "INSERT INTO reporting_ocp_cost_category (id, name, system_default) VALUES ($1, $2, $3)";
        transaction
            .execute(
                insert,
                &[&category.id, &category.name, &(category.id == PLATFORM)],
            )
            .await?;
        let insert = "INSERT INTO reporting_ocp_cost_category_namespace
                      SELECT (SELECT coalesce(max(id), 0) FROM reporting_ocp_cost_category_namespace) + place, pattern, pattern = ANY($3), $1
                      FROM unnest($2::text[]) WITH ORDINALITY AS listed (pattern, place) ON CONFLICT DO NOTHING";
        transaction
            .execute(insert, &[&category.id, &category.patterns, &built_in])
            .await?;
    }
    Ok(())
}
