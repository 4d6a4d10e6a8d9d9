//! What the clients of OpenStack and of the middle API share.

use std::time::Duration;

use reqwest::{Certificate, Client, Response, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;

use crate::text::with_causes;

const MAX_REPLY_BYTES: usize = 64 << 20;

/// An HTTP or HTTPS URL without credentials, so it is safe to show.
#[derive(Clone, Debug, PartialEq)]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// The error leaves the text out, since a mistaken value may hold a password.
    pub fn parse(text: &str) -> Result<Self, String> {
        let url = Url::parse(text.trim()).map_err(|error| format!("is not a URL: {error}"))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("must start with https:// or http://".to_owned());
        }
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err("must not contain credentials or a query".to_owned());
        }
        Ok(Self(url))
    }

    /// Each segment is escaped, so none can change the shape of the path.
    pub fn join(&self, segments: &[&str]) -> Url {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub fn ending_in(self, version: &str) -> Self {
        let last = self.0.path().trim_end_matches('/').rsplit('/').next();
        if last == Some(version) {
            self
        } else {
            Self(self.join(&[version]))
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Trust {
    System,
    /// Only the authorities in this PEM bundle.
    Bundle(String),
    Anyone,
}

pub fn client(trust: &Trust, timeout: Duration) -> Result<Client, String> {
    let builder = Client::builder()
        .user_agent(concat!("multinic/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout)
        // A redirect would carry the password or token to another host.
        .redirect(redirect::Policy::none());
    let builder = match trust {
        Trust::System => builder,
        Trust::Anyone => builder.tls_danger_accept_invalid_certs(true),
        Trust::Bundle(pem) => match Certificate::from_pem_bundle(pem.as_bytes()) {
            Ok(authorities) if !authorities.is_empty() => builder.tls_certs_only(authorities),
            _ => return Err("ca.crt holds no PEM certificate".to_owned()),
        },
    };
    builder
        .build()
        .map_err(|error| format!("cannot set up TLS: {}", with_causes(&error)))
}

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("{0}")]
    Unreachable(String),
    #[error("HTTP {0}")]
    Status(StatusCode),
    #[error("unexpected reply: {0}")]
    Malformed(String),
}

impl HttpError {
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Status(status) => is_transient_status(status.as_u16()),
            Self::Malformed(_) => false,
        }
    }
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(with_causes(&error.without_url()))
    }
}

pub fn is_transient_status(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

/// The body of a refusal is left unread, because it may quote the request's credentials.
pub async fn json<T: DeserializeOwned>(response: Response) -> Result<T, HttpError> {
    if !response.status().is_success() {
        return Err(HttpError::Status(response.status()));
    }
    body(response).await
}

/// The body, whatever the status.
pub async fn body<T: DeserializeOwned>(mut response: Response) -> Result<T, HttpError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_REPLY_BYTES {
            return Err(HttpError::Malformed(format!(
                "larger than {} MiB",
                MAX_REPLY_BYTES >> 20
            )));
        }
        body.extend_from_slice(&chunk);
    }
    let document = serde_json::from_slice(&body).map_err(|_| HttpError::Malformed("not JSON".to_owned()))?;
    decode(document)
}

pub fn decode<T: DeserializeOwned>(document: serde_json::Value) -> Result<T, HttpError> {
    serde_path_to_error::deserialize(document).map_err(|error| {
        // Other messages quote the value, and a reply may hold a token.
        let missing = Some(error.inner().to_string()).filter(|cause| cause.starts_with("missing field"));
        HttpError::Malformed(format!(
            "{}: {}",
            error.path(),
            missing.as_deref().unwrap_or("invalid value")
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_is_added_only_where_it_is_missing() {
        for base in [
            "https://c/identity",
            "https://c/identity/",
            "https://c/identity/v3",
            "https://c/identity/v3/",
        ] {
            let url = BaseUrl::parse(base)
                .unwrap()
                .ending_in("v3")
                .join(&["auth", "tokens"]);
            assert_eq!(url.as_str(), "https://c/identity/v3/auth/tokens");
        }
    }

    #[test]
    fn segment_cannot_leave_its_place_in_the_path() {
        let url = BaseUrl::parse("https://c/v2.0")
            .unwrap()
            .join(&["networks", "../ports?x#y"]);
        assert_eq!(url.as_str(), "https://c/v2.0/networks/..%2Fports%3Fx%23y");
    }

    #[test]
    fn url_with_a_password_is_refused_without_being_quoted() {
        let error = BaseUrl::parse("https://admin:hunter2@cloud/v3").unwrap_err();
        assert_eq!(error, "must not contain credentials or a query");
    }

    #[test]
    fn decoding_error_names_the_place_but_not_the_value() {
        let error = decode::<Vec<u8>>(serde_json::json!([1, "hunter2"])).unwrap_err();
        assert_eq!(error.to_string(), "unexpected reply: [1]: invalid value");
    }
}
