//! Messages that tell other systems what has changed.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::calendar::Day;
use crate::base::error::Result;
use crate::lake::Registered;

/// Where messages go. It returns once the message is durable there.
#[async_trait]
pub trait Publisher: Send + Sync {
    async fn publish(&self, topic: &str, message: &[u8]) -> Result<()>;
}

/// The value of a message on the events topic: some table of this source and day may have changed.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Day changed")]
pub struct DayChanged {
    org_id: String,
    source_uuid: String,
    cluster_id: String,
    /// YYYY-MM-DD, in UTC.
    day: String,
}

impl DayChanged {
    pub fn new(registered: &Registered, day: Day) -> Self {
        Self {
            org_id: registered.source.org_id.to_string(),
            source_uuid: registered.source.source_uuid.to_string(),
            cluster_id: registered.cluster_id.to_string(),
            day: day.to_string(),
        }
    }
}
