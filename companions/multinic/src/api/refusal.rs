//! The ways in which a whole request can fail.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::cluster::KubeError;
use crate::text::printable;

pub const MAX_BODY_BYTES: usize = 4 << 20;
/// As many as Kubernetes supports. Without it, a body of tiny entries would cost a million audit lines.
pub const MAX_NODES: usize = 5000;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Malformed(String),
    #[error("a known bearer token is required")]
    Unauthenticated,
    #[error("this token is not bound to that provider")]
    Forbidden,
    #[error("x-provider-id names no known provider")]
    UnknownProvider,
    #[error("a batch holds at most {} MiB and {MAX_NODES} nodes", MAX_BODY_BYTES >> 20)]
    TooLarge,
    #[error("the batch was interrupted; it is safe to send it again")]
    Internal,
    /// Only a read ends so. In a batch, each node fails by itself.
    #[error("{}", printable(&.0.to_string()))]
    Cluster(KubeError),
}

impl Refusal {
    pub fn status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, "BAD_REQUEST"),
            Self::Unauthenticated => (StatusCode::UNAUTHORIZED, "UNAUTHENTICATED"),
            Self::Forbidden => (StatusCode::FORBIDDEN, "FORBIDDEN"),
            Self::UnknownProvider => (StatusCode::NOT_FOUND, "UNKNOWN_PROVIDER"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "TOO_LARGE"),
            Self::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL"),
            Self::Cluster(error) if error.code().is_transient() => {
                (StatusCode::SERVICE_UNAVAILABLE, "CLUSTER_UNAVAILABLE")
            }
            Self::Cluster(_) => (StatusCode::BAD_GATEWAY, "CLUSTER_REJECTED"),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, code) = self.status_and_code();
        let mut response = (status, Json(json!({"code": code, "message": self.to_string()}))).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
