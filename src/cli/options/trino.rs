//! The options that describe Trino.

use crate::sinks::trino::TrinoLayout;

#[derive(Clone, clap::Args)]
pub struct TrinoOptions {
    /// Create tables and register partitions at this Trino; `koku` takes TRINO_HOST and TRINO_PORT
    #[arg(long, global = true, value_name = "URL")]
    pub trino: Option<String>,
    /// Trino's catalog of the Hive connector
    #[arg(long, global = true, value_name = "NAME", default_value = "hive")]
    trino_catalog: String,
    /// An organisation's schema is this and its id
    #[arg(long, global = true, value_name = "TEXT", default_value = "ocp_usage_org")]
    trino_schema_prefix: String,
    /// The lake as Trino reaches it [default: --lake, with s3a:// or file://]
    #[arg(long, global = true, value_name = "URI")]
    trino_location: Option<String>,
}

impl TrinoOptions {
    pub fn layout(&self) -> TrinoLayout {
        TrinoLayout {
            catalog: self.trino_catalog.clone(),
            schema_prefix: self.trino_schema_prefix.clone(),
            location: self.trino_location.clone(),
        }
    }
}
