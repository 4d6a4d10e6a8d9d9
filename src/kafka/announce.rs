//! Announces an upload as the ingress service does.

use chrono::Utc;
use uuid::Uuid;

use super::KafkaOptions;
use super::message::SERVICE;
use super::producer::Producer;
use crate::base::error::{Error, Result};
use crate::base::ids::OrgId;

pub struct Announcer {
    producer: Producer,
    topic: String,
}

impl Announcer {
    pub fn new(kafka: &KafkaOptions) -> Result<Self> {
        Ok(Self {
            producer: Producer::new(kafka.producer()?)?,
            topic: kafka.topic.clone(),
        })
    }

    /// Returns the new request's id.
    pub async fn announce(&self, org: &OrgId, url: &str) -> Result<String> {
        let request_id = Uuid::new_v4().simple().to_string();
        let message = serde_json::json!({
            "request_id": request_id,
            "org_id": org,
            "account": "",
            "service": SERVICE,
            "category": "tar",
            "url": url,
            "b64_identity": "",
            "timestamp": Utc::now(),
        });
        self.producer
            .send(&self.topic, Some(SERVICE), &message)
            .await
            .map_err(Error::unavailable)?;
        Ok(request_id)
    }
}
