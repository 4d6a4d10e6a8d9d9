//! A registry in the tables that Koku's sources listener fills.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::entry::RegistryEntry;
use crate::base::error::{Code, Error, Result};
use crate::base::ids::{ClusterId, OrgId, check_file_name};
use crate::base::text::quoted;
use crate::sinks::postgres::Database;

const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Like Koku, it takes paused sources too, and the first by name of several.
const LOOK_UP: &str = "
    SELECT provider.uuid::text, provider.name::text, customer.schema_name::text,
           source.source_id::text, customer.account_id::text
    FROM public.api_providerauthentication AS authentication
    JOIN public.api_provider AS provider ON provider.authentication_id = authentication.id
    JOIN public.api_customer AS customer ON customer.id = provider.customer_id
    JOIN public.api_sources AS source ON source.provider_id = provider.uuid
    WHERE source.org_id = $1 AND authentication.credentials = jsonb_build_object('cluster_id', $2)
    ORDER BY source.name, provider.uuid
    LIMIT 1";

pub struct KokuDatabase {
    database: Database,
    idle: Mutex<Option<Client>>,
}

impl KokuDatabase {
    pub fn new(database: Database) -> Self {
        Self {
            database,
            idle: Mutex::new(None),
        }
    }

    pub async fn look_up(&self, org: &OrgId, cluster: &ClusterId) -> Result<Option<RegistryEntry>> {
        let row = self.query(&org.to_string(), &cluster.to_string()).await?;
        let unusable =
            |cause| Error::misconfigured(format!("cluster {cluster} in {}: {cause}", self.database));
        row.map(|row| entry(&row).map_err(unusable)).transpose()
    }

    pub async fn check(&self) -> Result<String> {
        self.query("", "").await?;
        Ok(format!("Koku's sources can be read from {}", self.database))
    }

    /// Runs the look-up. The connection is kept only after a success, so a broken one is never used twice.
    async fn query(&self, org: &str, cluster: &str) -> Result<Option<Row>> {
        let mut idle = self.idle.lock().await;
        let mut client = match idle.take().filter(|client| !client.is_closed()) {
            Some(client) => client,
            None => self.database.connect().await?,
        };
        let asking = async {
            let transaction = client.build_transaction().read_only(true).start().await?;
            let rows = transaction
                .query_typed(LOOK_UP, &[(&org, Type::TEXT), (&cluster, Type::TEXT)])
                .await?;
            transaction.commit().await?;
            Ok(rows.into_iter().next())
        };
        let row = tokio::time::timeout(QUERY_TIMEOUT, asking)
            .await
            .map_err(|_| {
                Error::new(
                    Code::Unreachable,
                    format!("{} did not answer in time", self.database),
                )
            })?
            .map_err(|cause| {
                self.database
                    .failed("read Koku's sources from", &cause)
                    .caused_by(cause)
            })?;
        *idle = Some(client);
        Ok(row)
    }
}

fn entry(row: &Row) -> Result<RegistryEntry, String> {
    let text = |column: usize| {
        row.get::<_, Option<String>>(column)
            .filter(|text| !text.is_empty())
    };
    let uuid = text(0).unwrap_or_default();
    if let Some(schema) = text(2) {
        check_file_name(&schema).map_err(|cause| format!("the schema {cause}"))?;
    }
    Ok(RegistryEntry {
        source_uuid: uuid
            .parse()
            .map_err(|_| format!("{} is not a UUID", quoted(&uuid)))?,
        alias: text(1),
        schema: text(2),
        source_id: text(3),
        account: text(4),
    })
}
