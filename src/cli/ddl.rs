//! `ddl`: the tables' definitions for a query engine.

use super::Exit;
use super::output::say;
use super::shared::Shared;
use crate::base::error::Result;
use crate::lake::keys;
use crate::lake::store::Location;
use crate::sinks::duckdb;
use crate::tables::catalog;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Engine {
    /// External tables of the Hive connector
    Trino,
    /// Views over the files
    Duckdb,
}

#[derive(clap::Args)]
pub struct Ddl {
    /// Whose SQL to print
    #[arg(long, value_name = "NAME", default_value = "trino")]
    engine: Engine,
}

impl Ddl {
    pub async fn run(self, shared: &Shared) -> Result<Exit> {
        let statements = match self.engine {
            Engine::Trino => shared.trino.layout().definitions(&shared.lake, &shared.org()),
            Engine::Duckdb => views(shared).await?,
        };
        statements
            .iter()
            .for_each(|statement| say(format!("{statement};\n")));
        Ok(0)
    }
}

async fn views(shared: &Shared) -> Result<Vec<String>> {
    let (lake, org) = (shared.existing_lake(false).await?, shared.org());
    let mut statements = Vec::new();
    if let Location::S3 { .. } = &shared.lake {
        statements.extend(["INSTALL httpfs", "LOAD httpfs"].map(str::to_owned));
        statements.extend(shared.s3.endpoint()?.iter().flat_map(duckdb::s3_settings));
    }
    for table in catalog::tables() {
        let folder = format!(
            "{}/{}",
            shared.lake.absolute(),
            keys::table_root(&org, &table.name)
        );
        if lake.has_files(&org, &table.name).await? {
            statements.push(duckdb::view(&table, Some(&folder)));
        } else {
            let advice = "-- No file yet. Run `ocp-usage ddl` again once there is one.";
            statements.push(format!("{advice}\n{}", duckdb::view(&table, None)));
        }
    }
    Ok(statements)
}
