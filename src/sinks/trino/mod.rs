//! Keeps Trino's schemas, tables and partitions in step with the lake.

mod client;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use self::client::{Refusal, TrinoClient};
use self::statements::HiveSchema;
use crate::base::calendar::Day;
use crate::base::error::{Code, Error, Result};
use crate::base::ids::{OrgId, Source};
use crate::base::tls::CaBundle;
use crate::lake::store::Location;
use crate::lake::{LakeReader, keys};
use crate::tables::catalog::{self, Table, sql_name, sql_text};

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
        let schema = self.schema(org);
        let mut statements = vec![schema.create()];
        for table in catalog::tables() {
            statements.push(schema.create_table(&table, &table_location(&root, org, &table.name)));
            statements.push(schema.sync_partitions(&table.name));
        }
        statements
    }

    /// The lake's root as Trino reaches it.
    fn root(&self, lake: &Location) -> String {
        let root = match (&self.location, lake) {
            (Some(location), _) => location.clone(),
            (None, Location::Folder(_)) => format!("file://{}", lake.absolute()),
            (None, Location::S3 { bucket, prefix }) => format!("s3a://{bucket}/{prefix}"),
        };
        root.trim_end_matches('/').to_owned()
    }

    fn schema(&self, org: &OrgId) -> HiveSchema {
        HiveSchema::new(&self.catalog, &self.schema_prefix, org)
    }
}

fn table_location(root: &str, org: &OrgId, table: &str) -> String {
    let folder = keys::table_root(org, table);
    format!("{root}/{}", folder.trim_end_matches('/'))
}

/// Gives each of an organisation's tables its folder, if the lake is a folder that exists.
///
/// Trino refuses a table whose folder is missing, and a table without files has none.
pub async fn create_table_folders(lake: &Location, org: &OrgId) -> Result<()> {
    let Location::Folder(root) = lake else {
        return Ok(());
    };
    if !root.is_dir() {
        return Ok(());
    }
    for table in catalog::tables() {
        let folder = root.join(keys::table_root(org, &table.name));
        tokio::fs::create_dir_all(&folder).await.map_err(|cause| {
            Error::unavailable(format!("cannot create {}: {cause}", folder.display())).caused_by(cause)
        })?;
    }
    Ok(())
}

pub struct Trino {
    client: TrinoClient,
    layout: TrinoLayout,
    lake: Location,
    root: String,
}

impl Trino {
    pub fn new(url: &str, layout: &TrinoLayout, lake: &Location, authorities: &CaBundle) -> Result<Self> {
        Ok(Self {
            client: TrinoClient::new(url, authorities)?,
            layout: layout.clone(),
            lake: lake.clone(),
            root: layout.root(lake),
        })
    }

    /// Checks that the catalog can be read, and says what answered.
    pub async fn check(&self) -> Result<String> {
        let catalog = &self.layout.catalog;
        self.client
            .run(&format!("SHOW SCHEMAS FROM {}", sql_name(catalog)))
            .await?;
        Ok(format!("{} has the catalog {catalog}", self.client))
    }

    /// Makes all of a source's partitions match the lake, which also mends what was missed before.
    pub async fn register(&self, lake: &LakeReader, source: &Source) -> Result<()> {
        let partitions = SourcePartitions {
            client: &self.client,
            schema: self.layout.schema(&source.org_id),
            lake: &self.lake,
            root: &self.root,
            source,
        };
        let tables = catalog::tables();
        let mut known_by_table = partitions.list(&tables).await?;
        for table in &tables {
            let mut known = known_by_table.remove(&table.name).unwrap_or_default();
            // We look again after a change, since we may have dropped what another writer had just filled.
            loop {
                let stored = lake.tables.days(source, &table.name).await?;
                if stored == known {
                    break;
                }
                partitions.require_our_own(&table.name).await?;
                partitions.change(&table.name, &known, &stored).await?;
                known = stored;
            }
        }
        Ok(())
    }
}

/// One source's partitions in Trino.
struct SourcePartitions<'a> {
    client: &'a TrinoClient,
    schema: HiveSchema,
    lake: &'a Location,
    root: &'a str,
    source: &'a Source,
}

impl SourcePartitions<'_> {
    /// The days that Trino knows, by table. If a table is missing, the tables are created first.
    async fn list(&self, tables: &[Table]) -> Result<BTreeMap<String, BTreeSet<Day>>> {
        let query = self.schema.list_partitions(tables, self.source);
        let rows = match self.client.run(&query).await {
            Ok(rows) => rows,
            Err(failure) => match failure.refusal {
                Some(Refusal::SchemaNotFound | Refusal::TableNotFound) => {
                    self.create_tables(tables).await?;
                    self.client.run(&query).await?
                }
                _ => return Err(failure.into()),
            },
        };
        let mut days: BTreeMap<String, BTreeSet<Day>> = BTreeMap::new();
        for row in rows {
            if let [table, day] = row.as_slice()
                && let Ok(day) = day.parse()
            {
                days.entry(table.clone()).or_default().insert(day);
            }
        }
        Ok(days)
    }

    async fn create_tables(&self, tables: &[Table]) -> Result<()> {
        create_table_folders(self.lake, &self.source.org_id).await?;
        self.client.run(&self.schema.create()).await?;
        for table in tables {
            let location = table_location(self.root, &self.source.org_id, &table.name);
            self.client
                .run(&self.schema.create_table(table, &location))
                .await?;
            self.require_our_own(&table.name).await?;
            self.sync(&table.name).await?;
        }
        Ok(())
    }

    /// Fails unless the table lies in this lake. Koku's tables and another lake's have the same names.
    async fn require_our_own(&self, table: &str) -> Result<()> {
        let rows = self.client.run(&self.schema.show_create_table(table)).await?;
        let definition = rows.concat().concat();
        let location = sql_text(&table_location(self.root, &self.source.org_id, table));
        // Metastores rewrite the scheme, and `file:///` to `file:/`.
        let path = match location.split_once(':') {
            Some((_scheme, path)) => path.trim_start_matches('/'),
            None => &location,
        };
        if definition.contains(&format!("/{path}")) {
            return Ok(());
        }
        let name = self.schema.qualified(table);
        let message = format!("Trino's table {name} does not lie at {location}");
        Err(Error::new(Code::ForeignTable, message))
    }

    /// Changes a table's partitions from the `known` days to the `stored` ones.
    async fn change(&self, table: &str, known: &BTreeSet<Day>, stored: &BTreeSet<Day>) -> Result<()> {
        let days: Vec<Day> = known.symmetric_difference(stored).copied().collect();
        if days.len() > MOST_SINGLE_CALLS {
            return self.sync(table).await;
        }
        for day in days {
            let call = if stored.contains(&day) {
                self.schema.register_partition(table, self.source, day)
            } else {
                self.schema.unregister_partition(table, self.source, day)
            };
            let Err(failure) = self.client.run(&call).await else {
                continue;
            };
            match failure.refusal {
                // Another writer came first.
                Some(Refusal::AlreadyExists | Refusal::NotFound) => {}
                // `register_partition` is off unless the catalog allows it.
                Some(Refusal::PermissionDenied) => return self.sync(table).await,
                _ => return Err(failure.into()),
            }
        }
        Ok(())
    }

    async fn sync(&self, table: &str) -> Result<()> {
        // A folder goes with its last file.
        create_table_folders(self.lake, &self.source.org_id).await?;
        self.client.run(&self.schema.sync_partitions(table)).await?;
        Ok(())
    }
}
