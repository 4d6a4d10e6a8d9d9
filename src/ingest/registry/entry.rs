//! What a registry knows of one cluster.

use uuid::Uuid;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RegistryEntry {
    pub source_uuid: Uuid,
    pub alias: Option<String>,
    /// Koku's name for the tenant. This and the rest are for resource optimisation alone.
    pub schema: Option<String>,
    pub source_id: Option<String>,
    pub account: Option<String>,
}
