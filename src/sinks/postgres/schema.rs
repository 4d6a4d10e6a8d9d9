//! An organisation's schema: ours or not, its migrations, and its monthly partitions.

use tokio_postgres::{Client, Transaction};

use super::Failure;
use crate::base::calendar::Month;
use crate::base::error::Error;
use crate::base::ids::{Digest, OrgId};
use crate::tables::summary as table;

/// Never edited once released; a change is a new file.
const MIGRATIONS: &[&str] = &[
    include_str!("../../../schemas/postgres/0001_daily_summary.sql"),
    include_str!("../../../schemas/postgres/0002_cloud_costs.sql"),
];

/// Longer names would be cut short, and two organisations could share a schema.
const LONGEST_NAME: usize = 63;

pub struct Schema(String);

impl Schema {
    pub fn of(org: &OrgId) -> Result<Self, Error> {
        let name = format!("org{org}");
        if name.len() > LONGEST_NAME {
            Err(Error::new(
                crate::base::error::Code::RowsRefused,
                format!("{name} is too long for a PostgreSQL schema"),
            ))
        } else {
            Ok(Self(name))
        }
    }

    pub fn lock_key(&self, purpose: &str) -> i64 {
        Digest::of(format!("ocp-usage {} {purpose}", self.0)).0 as i64
    }

    /// Makes it the session's schema, creating or migrating it first if need be.
    pub async fn enter(&self, client: &mut Client) -> Result<(), Failure> {
        // A paused process must not keep its locks. Ids are derived from dates as text.
        client
            .batch_execute(&format!(
                "SET search_path TO \"{}\"; SET TIME ZONE 'UTC'; SET DateStyle TO ISO; SET client_min_messages TO warning;
                 SET idle_in_transaction_session_timeout TO '20s'; SET work_mem TO '64MB'; SET jit TO off",
                self.0
            ))
            .await?;
        if self.version(client).await? == MIGRATIONS.len() {
            return Ok(());
        }
        let transaction = self.begin_change(client).await?;
        let applied = self.version(transaction.client()).await?;
        if applied == 0 {
            if transaction
                .query_opt("SELECT FROM pg_namespace WHERE nspname = $1", &[&self.0])
                .await?
                .is_none()
            {
                transaction
                    .batch_execute(&format!("CREATE SCHEMA \"{}\"", self.0))
                    .await?;
            }
            let log = "CREATE TABLE ocp_usage_migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now())";
            transaction.batch_execute(log).await?;
        }
        for (version, migration) in (1i32..).zip(MIGRATIONS).skip(applied) {
            transaction.batch_execute(migration).await?;
            transaction
                .execute(
                    "INSERT INTO ocp_usage_migrations (version) VALUES ($1)",
                    &[&version],
                )
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// 0 for a schema that is absent or empty.
    async fn version(&self, client: &Client) -> Result<usize, Failure> {
        let relations = "SELECT count(*) > 0, bool_or(relname = 'ocp_usage_migrations') IS TRUE
                         FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = $1";
        let found = client.query_one(relations, &[&self.0]).await?;
        let refuse =
            |cause| Err(Error::misconfigured(format!("the PostgreSQL schema {} {cause}", self.0)).into());
        match (found.get(0), found.get(1)) {
            (false, _) => return Ok(0),
            (true, false) => {
                return refuse(
                    "has tables that ocp-usage did not create, perhaps Koku's; use a database of its own",
                );
            }
            (true, true) => {}
        }
        let version: i32 = client
            .query_one("SELECT max(version) FROM ocp_usage_migrations", &[])
            .await?
            .get(0);
        if version as usize > MIGRATIONS.len() {
            refuse("was migrated by a later release of ocp-usage")
        } else {
            Ok(version as usize)
        }
    }

    pub async fn add_partitions(&self, client: &mut Client, month: Month) -> Result<(), Failure> {
        let suffix = format!("_{}", month.to_string().replace('-', "_"));
        // The summary comes first, as it does for publishers, so that nobody deadlocks.
        let missing = "SELECT relname::text FROM pg_class parent WHERE relkind = 'p' AND relnamespace = quote_ident(current_schema())::regnamespace
                       AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = parent.relnamespace AND relname = (parent.relname || $1)::name)
                       AND relname LIKE 'reporting\\_ocp%' ORDER BY relname <> $2, relname";
        if client.query(missing, &[&suffix, &table::NAME]).await?.is_empty() {
            return Ok(());
        }
        let transaction = self.begin_change(client).await?;
        for row in transaction.query(missing, &[&suffix, &table::NAME]).await? {
            let (parent, first, end) = (
                row.get::<_, &str>(0).replace('"', "\"\""),
                month.first_day(),
                month.plus(1).first_day(),
            );
            let create = format!(
                "CREATE TABLE \"{parent}{suffix}\" PARTITION OF \"{parent}\" FOR VALUES FROM ('{first}') TO ('{end}')"
            );
            transaction.batch_execute(&create).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn begin_change<'a>(&self, client: &'a mut Client) -> Result<Transaction<'a>, Failure> {
        lock(client, self.lock_key("definitions")).await
    }
}

/// A transaction that holds an advisory lock.
pub async fn lock(client: &mut Client, key: i64) -> Result<Transaction<'_>, Failure> {
    let transaction = client
        .build_transaction()
        .isolation_level(tokio_postgres::IsolationLevel::ReadCommitted)
        .start()
        .await?;
    transaction
        .execute("SELECT pg_advisory_xact_lock($1)", &[&key])
        .await?;
    Ok(transaction)
}
