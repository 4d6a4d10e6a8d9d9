//! An organisation's schema: ours or not, its migrations, and its monthly partitions.
//!
//! DDL takes no parameters, so the server quotes names and dates into it with `format`.

use tokio_postgres::{Client, IsolationLevel, Transaction};

use super::failure::PublishFailure;
use super::text::shortened;
use crate::base::calendar::Month;
use crate::base::error::Error;
use crate::base::ids::{Digest, OrgId};

/// Never edited once released; a change is a new file.
const MIGRATIONS: &[&str] = &[
    include_str!("../../../schemas/postgres/0001_daily_summary.sql"),
    include_str!("../../../schemas/postgres/0002_cloud_costs.sql"),
    include_str!("../../../schemas/postgres/0003_long_text.sql"),
];

/// The server would cut a longer name short, and two organisations could share a schema.
const LONGEST_NAME: usize = 63;

const SESSION_SETTINGS: &str = "
    -- Ids are derived from dates as text.
    SET TIME ZONE 'UTC';
    SET DateStyle TO ISO;
    -- A paused process must not keep its locks.
    SET idle_in_transaction_session_timeout TO '20s';
    SET client_min_messages TO warning;
    SET work_mem TO '64MB';
    SET jit TO off";

const SET_SEARCH_PATH: &str = "SELECT set_config('search_path', quote_ident($1), false)";

const MISSING_SCHEMA: &str = "
    SELECT format('CREATE SCHEMA %I', $1::text)
    WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)";

const MISSING_PARTITIONS: &str = include_str!("sql/missing_partitions.sql");

const SCHEMA_CONTENTS: &str = "
    SELECT count(*) = 0 AS is_empty, bool_or(relname = 'ocp_usage_migrations') IS TRUE AS is_ours
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = $1";

const CREATE_MIGRATION_LOG: &str = "
    CREATE TABLE ocp_usage_migrations (
        version integer PRIMARY KEY,
        applied timestamptz NOT NULL DEFAULT now())";

const LOG_MIGRATION: &str = "INSERT INTO ocp_usage_migrations (version) VALUES ($1)";

const LATEST_MIGRATION: &str = "SELECT max(version) FROM ocp_usage_migrations";

pub struct OrgSchema {
    name: String,
}

impl OrgSchema {
    pub fn of(org: &OrgId) -> Self {
        let name = shortened(&format!("org{org}"), LONGEST_NAME).into_owned();
        Self { name }
    }

    /// The key of an advisory lock that only this schema's writers take.
    pub fn lock_key(&self, purpose: &str) -> i64 {
        Digest::of(format!("ocp-usage {} {purpose}", self.name)).0 as i64
    }

    /// Makes it the session's schema, creating or migrating it first if need be.
    pub async fn enter(&self, client: &mut Client) -> Result<(), PublishFailure> {
        client.batch_execute(SESSION_SETTINGS).await?;
        client.execute(SET_SEARCH_PATH, &[&self.name]).await?;
        if self.version(client).await? < MIGRATIONS.len() {
            self.migrate(client).await?;
        }
        Ok(())
    }

    async fn migrate(&self, client: &mut Client) -> Result<(), PublishFailure> {
        let transaction = self.begin_change(client).await?;
        // Another writer may have migrated it while we waited for the lock.
        let applied = self.version(transaction.client()).await?;
        if applied == 0 {
            if let Some(create) = transaction.query_opt(MISSING_SCHEMA, &[&self.name]).await? {
                transaction.batch_execute(create.get(0)).await?;
            }
            transaction.batch_execute(CREATE_MIGRATION_LOG).await?;
        }
        for (version, migration) in (1i32..).zip(MIGRATIONS).skip(applied) {
            transaction.batch_execute(migration).await?;
            transaction.execute(LOG_MIGRATION, &[&version]).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// How many migrations it has had, which is 0 if it is absent or empty.
    async fn version(&self, client: &Client) -> Result<usize, PublishFailure> {
        let contents = client.query_one(SCHEMA_CONTENTS, &[&self.name]).await?;
        if contents.get("is_empty") {
            return Ok(0);
        }
        let is_ours: bool = contents.get("is_ours");
        if !is_ours {
            return Err(self.unusable(
                "has tables that ocp-usage did not create, perhaps Koku's; use a database of its own",
            ));
        }
        let version: i32 = client.query_one(LATEST_MIGRATION, &[]).await?.get(0);
        if version as usize > MIGRATIONS.len() {
            return Err(self.unusable("was migrated by a later release of ocp-usage"));
        }
        Ok(version as usize)
    }

    fn unusable(&self, cause: &str) -> PublishFailure {
        Error::misconfigured(format!("the PostgreSQL schema {} {cause}", self.name)).into()
    }

    /// Gives every partitioned table a partition for the month.
    pub async fn add_partitions(&self, client: &mut Client, month: Month) -> Result<(), PublishFailure> {
        if missing_partitions(client, month).await?.is_empty() {
            return Ok(());
        }
        let transaction = self.begin_change(client).await?;
        for create in missing_partitions(transaction.client(), month).await? {
            transaction.batch_execute(&create).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn begin_change<'a>(&self, client: &'a mut Client) -> Result<Transaction<'a>, PublishFailure> {
        begin_locked(client, self.lock_key("definitions")).await
    }
}

/// The statements that create the month's missing partitions.
async fn missing_partitions(client: &Client, month: Month) -> Result<Vec<String>, PublishFailure> {
    let suffix = format!("_{month}").replace('-', "_");
    let start = month.first_day().to_string();
    let end = month.plus(1).first_day().to_string();
    let rows = client.query(MISSING_PARTITIONS, &[&suffix, &start, &end]).await?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

/// Begins a transaction that holds an advisory lock.
pub async fn begin_locked(client: &mut Client, key: i64) -> Result<Transaction<'_>, PublishFailure> {
    let transaction = client
        .build_transaction()
        .isolation_level(IsolationLevel::ReadCommitted)
        .start()
        .await?;
    transaction
        .execute("SELECT pg_advisory_xact_lock($1)", &[&key])
        .await?;
    Ok(transaction)
}
