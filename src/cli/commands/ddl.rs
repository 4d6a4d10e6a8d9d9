//! `ddl`: the tables' definitions for a query engine.

use crate::base::error::Result;
use crate::cli::context::{Access, Context};
use crate::cli::output::{Exit, say};
use crate::lake::keys;
use crate::lake::store::Location;
use crate::sinks::{duckdb, trino};
use crate::tables::catalog;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Engine {
    /// External tables of the Hive connector
    Trino,
    /// Views over the files
    Duckdb,
}

#[derive(clap::Args)]
pub struct DdlCommand {
    /// Whose SQL to print
    #[arg(long, value_name = "NAME", default_value = "trino")]
    engine: Engine,
}

impl DdlCommand {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let options = &context.options;
        let statements = match self.engine {
            Engine::Trino => {
                if let Err(error) = trino::create_table_folders(&options.lake, &context.org()).await {
                    tracing::warn!("{error}; Trino refuses a table whose folder is missing");
                }
                options.trino.layout().definitions(&options.lake, &context.org())
            }
            Engine::Duckdb => duckdb_statements(context).await?,
        };
        for statement in statements {
            say(format!("{statement};\n"));
        }
        Ok(0)
    }
}

async fn duckdb_statements(context: &Context) -> Result<Vec<String>> {
    let lake = context.existing_lake(Access::Read).await?.reader;
    let place = &context.options.lake;
    let org = context.org();
    let mut statements = Vec::new();
    if let Location::S3 { .. } = place {
        statements.extend(["INSTALL httpfs", "LOAD httpfs"].map(str::to_owned));
        if let Some(endpoint) = context.s3_access().endpoint()? {
            statements.extend(duckdb::s3_settings(&endpoint));
        }
    }
    for table in catalog::tables() {
        if lake.tables.has_files(&org, &table.name).await? {
            let folder = format!("{}/{}", place.absolute(), keys::table_root(&org, &table.name));
            statements.push(duckdb::view(&table, Some(&folder)));
        } else {
            let advice = "-- No file yet. Run `ocp-usage ddl` again once there is one.";
            statements.push(format!("{advice}\n{}", duckdb::view(&table, None)));
        }
    }
    Ok(statements)
}
