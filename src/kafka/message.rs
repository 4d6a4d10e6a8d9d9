//! Which messages are ours, and the replies that we send.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::producer::Producer;
use crate::base::error::Result;
use crate::base::json;
use crate::ingest::Replier;
use crate::sinks::events::Publisher;

pub(super) const SERVICE: &str = "hccm";

/// The topic carries every service's announcements. A header settles whose one is, without parsing.
pub(super) fn is_ours(service_header: Option<&[u8]>, body: &[u8]) -> bool {
    match service_header.filter(|service| !service.is_empty()) {
        Some(service) => service == SERVICE.as_bytes(),
        None => serde_json::from_slice::<Value>(body)
            .is_ok_and(|body| body["service"] == SERVICE || body["category"] == SERVICE),
    }
}

/// The value of a message on the validation topic.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Upload validation")]
pub struct Reply<'a> {
    request_id: &'a str,
    validation: Validation,
    /// Why the payload failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Validation {
    Success,
    Failure,
}

pub(super) struct ValidationTopic {
    pub producer: Arc<Producer>,
    pub name: String,
}

#[async_trait]
impl Replier for ValidationTopic {
    async fn reply(&self, request_id: &str, failure: Option<&str>) -> Result<()> {
        let validation = match failure {
            Some(_) => Validation::Failure,
            None => Validation::Success,
        };
        let reply = Reply {
            request_id,
            validation,
            reason: failure,
        };
        self.producer.publish(&self.name, &json::to_bytes(&reply)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_decides_and_the_body_stands_in_for_it() {
        assert!(is_ours(Some(b"hccm"), b"not JSON"));
        assert!(!is_ours(Some(b"advisor"), br#"{"service":"hccm"}"#));
        assert!(is_ours(None, br#"{"service":"hccm","category":"tar"}"#));
        assert!(is_ours(None, br#"{"category":"hccm"}"#));
        assert!(!is_ours(None, br#"{"service":"advisor"}"#));
        assert!(!is_ours(None, b"[1]"));
    }
}
