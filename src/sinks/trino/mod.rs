//! Keeps Trino's schemas, tables and partitions in step with the lake.

mod client;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use self::client::Client;
use self::statements::Schema;
use crate::base::calendar::Day;
use crate::base::error::{Error, Result};
use crate::base::ids::{OrgId, Source};
use crate::base::tls::CaBundle;
use crate::lake::Lake;
use crate::lake::store::Location;
use crate::tables::catalog;
use crate::tables::catalog::{Table, sql_name};

/// Beyond this many changes to one table, one listing of its folder is quicker than a call for each.
const MOST_SINGLE_CALLS: usize = 16;

/// Where our tables go in Trino.
#[derive(Clone)]
pub struct TrinoLayout {
    pub catalog: String,
    /// An organisation's schema is this and its id.
    pub schema_prefix: String,
    /// The lake as Trino reaches it, if that is not how we do.
    pub location: Option<String>,
}

impl TrinoLayout {
    /// The statements that create an organisation's tables and find their partitions.
    pub fn definitions(&self, lake: &Location, org: &OrgId) -> Vec<String> {
        let root = self.root(lake);
        let schema = self.schema(&root, org);
        let of_table = |table: Table| [schema.create_table(&table), schema.sync(&table.name)];
        [schema.create()]
            .into_iter()
            .chain(catalog::tables().into_iter().flat_map(of_table))
            .collect()
    }

    fn root(&self, lake: &Location) -> String {
        let root = self.location.clone().unwrap_or_else(|| match lake {
            Location::Folder(_) => format!("file://{}", lake.absolute()),
            Location::S3 { bucket, prefix } => format!("s3a://{bucket}/{prefix}"),
        });
        root.trim_end_matches('/').to_owned()
    }

    fn schema<'a>(&'a self, root: &'a str, org: &'a OrgId) -> Schema<'a> {
        Schema::new(&self.catalog, &self.schema_prefix, root, org)
    }
}

pub struct Trino {
    client: Client,
    options: TrinoLayout,
    root: String,
}

impl Trino {
    pub fn new(url: &str, options: &TrinoLayout, lake: &Location, trust: &CaBundle) -> Result<Self> {
        Ok(Self {
            client: Client::new(url, trust)?,
            root: options.root(lake),
            options: options.clone(),
        })
    }

    /// Says what answered.
    pub async fn check(&self) -> Result<String> {
        let catalog = &self.options.catalog;
        self.client
            .run(&format!("SHOW SCHEMAS FROM {}", sql_name(catalog)))
            .await?;
        Ok(format!("{} has the catalog {catalog}", self.client))
    }

    /// Compares all of a source's partitions with the lake, so it also mends what was missed before.
    pub async fn register(&self, lake: &Lake, source: &Source) -> Result<()> {
        let (schema, tables) = (self.options.schema(&self.root, &source.org_id), catalog::tables());
        let mut known = self.partitions(&schema, &tables, source).await?;
        for table in &tables {
            let mut known = known.remove(&table.name).unwrap_or_default();
            // We look again after a change, since we may have dropped what another writer had just filled.
            loop {
                let stored = lake.days_in_table(source, &table.name).await?;
                if stored == known {
                    break;
                }
                self.require_our_own(&schema, &table.name).await?;
                self.change(&schema, &table.name, source, &known, &stored).await?;
                known = stored;
            }
        }
        Ok(())
    }

    /// Creates the tables if one is missing.
    async fn partitions(
        &self,
        schema: &Schema<'_>,
        tables: &[Table],
        source: &Source,
    ) -> Result<BTreeMap<String, BTreeSet<Day>>> {
        let query = schema.partitions(tables, source);
        let rows = match self.client.run(&query).await {
            Err(failure) if ["SCHEMA_NOT_FOUND", "TABLE_NOT_FOUND"].contains(&failure.name.as_str()) => {
                self.create(schema, tables).await?;
                self.client.run(&query).await?
            }
            rows => rows?,
        };
        let mut days: BTreeMap<String, BTreeSet<Day>> = BTreeMap::new();
        for row in rows {
            if let [table, day] = &row[..] {
                days.entry(table.clone()).or_default().extend(day.parse::<Day>());
            }
        }
        Ok(days)
    }

    async fn create(&self, schema: &Schema<'_>, tables: &[Table]) -> Result<()> {
        self.client.run(&schema.create()).await?;
        for table in tables {
            self.client.run(&schema.create_table(table)).await?;
            self.require_our_own(schema, &table.name).await?;
            self.client.run(&schema.sync(&table.name)).await?;
        }
        Ok(())
    }

    /// Koku's tables and another lake's have the same names, and their partitions are not ours to change.
    async fn require_our_own(&self, schema: &Schema<'_>, table: &str) -> Result<()> {
        let (name, location) = (schema.qualified(table), schema.location(table));
        let definition = self
            .client
            .run(&format!("SHOW CREATE TABLE {name}"))
            .await?
            .concat()
            .concat();
        // Metastores rewrite the scheme, and `file:///` to `file:/`.
        let place = location
            .split_once(':')
            .map_or(&*location, |(_, place)| place.trim_start_matches('/'));
        if definition.contains(&format!("/{place}")) {
            return Ok(());
        }
        Err(Error::new(
            crate::base::error::Code::ForeignTable,
            format!("Trino's table {name} does not lie at {location}"),
        ))
    }

    async fn change(
        &self,
        schema: &Schema<'_>,
        table: &str,
        source: &Source,
        known: &BTreeSet<Day>,
        stored: &BTreeSet<Day>,
    ) -> Result<()> {
        let days: Vec<Day> = known.symmetric_difference(stored).copied().collect();
        let mut needs_sync = days.len() > MOST_SINGLE_CALLS;
        for day in days {
            if needs_sync {
                break;
            }
            match self
                .client
                .run(&schema.set_partition(table, source, day, stored.contains(&day)))
                .await
            {
                Ok(_) => {}
                // Another writer came first.
                Err(failure) if ["ALREADY_EXISTS", "NOT_FOUND"].contains(&failure.name.as_str()) => {}
                // `register_partition` is off unless the catalog allows it.
                Err(failure) if failure.name == "PERMISSION_DENIED" => needs_sync = true,
                Err(failure) => return Err(failure.into()),
            }
        }
        if needs_sync {
            self.client.run(&schema.sync(table)).await?;
        }
        Ok(())
    }
}
