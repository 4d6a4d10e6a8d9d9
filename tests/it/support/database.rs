//! A throwaway database on the real server.

use tokio_postgres::{NoTls, SimpleQueryMessage};

use super::{block_on, services, unique};

pub struct Database {
    pub url: String,
}

impl Database {
    pub fn new() -> Self {
        let server = Self {
            url: services::postgres_url(),
        };
        let name = unique("test");
        server.query(&format!("CREATE DATABASE \"{name}\""));
        Self {
            url: format!("{}/{name}", server.url.rsplit_once('/').unwrap().0),
        }
    }

    /// Runs SQL in organisation 1's schema. Each row is its cells joined by `|`, with null as nothing.
    pub fn query(&self, sql: &str) -> Vec<String> {
        let messages = block_on(async {
            let (client, connection) = tokio_postgres::connect(&self.url, NoTls).await.unwrap();
            tokio::spawn(connection);
            client
                .batch_execute("SET search_path TO org1; SET TIME ZONE 'UTC'")
                .await
                .unwrap();
            client.simple_query(sql).await.unwrap()
        });
        let mut rows = Vec::new();
        for message in &messages {
            if let SimpleQueryMessage::Row(row) = message {
                let cells: Vec<_> = (0..row.len())
                    .map(|cell| row.get(cell).unwrap_or_default())
                    .collect();
                rows.push(cells.join("|"));
            }
        }
        rows
    }

    /// Every row of every table of Koku's, without the serial ids and clock times that depend on history.
    pub fn contents(&self) -> Vec<String> {
        let tables = "SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition AND relname LIKE 'reporting%'";
        let historical = "{report_period_id,summary_data_creation_datetime,summary_data_updated_datetime,derived_cost_datetime,ocp_on_cloud_updated_datetime}";
        let select = |table: &String| {
            let id = if table.ends_with("reportperiod") { "id" } else { "" };
            format!("SELECT '{table}', to_jsonb(t) - '{historical}'::text[] - '{id}' FROM {table} t;")
        };
        let mut rows = self.query(&self.query(tables).iter().map(select).collect::<String>());
        rows.sort_unstable();
        rows
    }
}
