//! Announces a payload as the ingress service does.

use chrono::Utc;
use rdkafka::message::{Header, OwnedHeaders};
use uuid::Uuid;

use super::config::KafkaConfig;
use super::message::SERVICE;
use super::producer::Producer;
use crate::base::error::Result;
use crate::base::ids::OrgId;
use crate::base::json;

pub struct Announcer {
    producer: Producer,
    topic: String,
}

impl Announcer {
    pub fn new(kafka: &KafkaConfig) -> Result<Self> {
        Ok(Self {
            producer: Producer::new(kafka)?,
            topic: kafka.topic.clone(),
        })
    }

    /// Sends the announcement, and returns the new request's id.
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
        let headers = OwnedHeaders::new().insert(Header {
            key: "service",
            value: Some(SERVICE),
        });
        self.producer
            .send(&self.topic, Some(headers), &json::to_bytes(&message))
            .await?;
        Ok(request_id)
    }
}
