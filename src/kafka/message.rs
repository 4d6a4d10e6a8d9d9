//! The announcements that we read and the replies that we send.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::calendar::Day;
use crate::base::ids::OrgId;
use crate::base::text::printable;
use crate::lake::Registered;
use crate::sinks::ros::Uploader;
use crate::usage::payload::SignedUrl;

pub const SERVICE: &str = "hccm";

/// The value of a message on the announce topic. It is ours if its `service` header is "hccm" or, without
/// that header, if its key `service` or `category` is. Other keys are allowed and ignored.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Upload announcement")]
#[serde(expecting = "a JSON object")]
pub struct WireAnnouncement {
    /// Echoed in the reply.
    request_id: String,
    /// 1 to 64 letters, digits, '_' or '-'.
    org_id: String,
    /// Where a plain GET fetches the tar.gz.
    url: String,
    /// RFC 3339. The URL's lifetime counts from here, else from the record's own time.
    timestamp: Option<String>,
    /// Passed on with resource-optimisation files, if it is text.
    account: Option<Value>,
    /// Passed on with resource-optimisation files, if it is text.
    b64_identity: Option<Value>,
}

/// The value of a message on the validation topic.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "Upload validation")]
pub struct Reply<'a> {
    pub request_id: &'a str,
    pub validation: Validation,
    /// Why the payload failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    Success,
    Failure,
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
    pub fn new(
        Registered {
            source, cluster_id, ..
        }: &Registered,
        day: Day,
    ) -> Self {
        Self {
            org_id: source.org_id.to_string(),
            source_uuid: source.source_uuid.to_string(),
            cluster_id: cluster_id.to_string(),
            day: day.to_string(),
        }
    }
}

pub struct Announcement {
    pub request_id: String,
    pub org: OrgId,
    pub url: SignedUrl,
    pub sent: Option<DateTime<Utc>>,
    pub uploader: Uploader,
}

/// What can be read of a message that is ours but cannot be acted on.
pub struct BadMessage {
    pub request_id: Option<String>,
    pub org: Option<OrgId>,
    pub reason: String,
}

/// A header settles it without parsing, since the topic carries every service's uploads.
pub fn is_ours(service_header: Option<&[u8]>, body: &[u8]) -> bool {
    match service_header.filter(|service| !service.is_empty()) {
        Some(service) => service == SERVICE.as_bytes(),
        None => serde_json::from_slice::<Value>(body)
            .is_ok_and(|body| body["service"] == SERVICE || body["category"] == SERVICE),
    }
}

const LONGEST_REQUEST_ID: usize = 1024;

impl Announcement {
    pub fn parse(body: &[u8]) -> Result<Self, BadMessage> {
        let value: Value = serde_json::from_slice(body).unwrap_or_default();
        let request_id = value["request_id"]
            .as_str()
            .filter(|id| (1..=LONGEST_REQUEST_ID).contains(&id.len()));
        let checked = match (value.is_object(), request_id) {
            // A parser's error would quote the body, which may be a URL.
            (false, _) => Err("it is not a JSON object".to_owned()),
            (true, None) => Err(format!(
                "request_id must be text of 1 to {LONGEST_REQUEST_ID} bytes"
            )),
            (true, Some(_)) => Self::check(body),
        };
        checked.map_err(|cause| BadMessage {
            request_id: request_id.map(str::to_owned),
            org: value["org_id"].as_str().and_then(|org| org.parse().ok()),
            reason: format!("bad message: {}", printable(&cause)),
        })
    }

    fn check(body: &[u8]) -> Result<Self, String> {
        let wire: WireAnnouncement = crate::base::json::parse(body)?;
        let text = |value: Option<Value>| value?.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Ok(Self {
            uploader: Uploader {
                account: text(wire.account),
                b64_identity: text(wire.b64_identity).unwrap_or_default(),
            },
            request_id: wire.request_id,
            org: wire.org_id.parse()?,
            url: wire.url.parse()?,
            sent: wire.timestamp.and_then(|text| text.parse().ok()),
        })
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

    #[test]
    fn a_bad_message_names_its_field_and_keeps_its_request_id() {
        let bad = Announcement::parse(br#"{"request_id":"r1","org_id":null,"url":"http://host/x"}"#)
            .err()
            .unwrap();
        assert_eq!(bad.request_id.as_deref(), Some("r1"));
        assert!(bad.reason.contains("org_id"), "{}", bad.reason);
        let bare_url = Announcement::parse(br#""http://host/x?signature=secret""#)
            .err()
            .unwrap();
        assert!(!bare_url.reason.contains("secret"));
    }
}
