//! What became of a node, in the words of the middle API.

use serde::{Deserialize, Serialize};

use crate::text::printable;

pub type Outcome = Result<Applied, NodeError>;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    pub status: WriteStatus,
    pub message: String,
    /// Absent from the plan for an object that does not exist yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WriteStatus {
    Created,
    Updated,
    Unchanged,
}

impl WriteStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NodeError {
    pub code: ErrorCode,
    pub message: String,
}

impl NodeError {
    pub fn new(code: ErrorCode, message: &str) -> Self {
        Self {
            code,
            message: printable(message),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    ValidationError,
    Conflict,
    ClusterUnavailable,
    ClusterRejected,
    ClaimedElsewhere,
    // The rest arise in the operator, before delivery.
    ServerNotFound,
    ServerUnreadable,
    DuplicateNodeName,
    NoFreeSlot,
}

impl ErrorCode {
    pub fn is_transient(self) -> bool {
        match self {
            Self::Conflict | Self::ClusterUnavailable | Self::ServerUnreadable => true,
            Self::ValidationError
            | Self::ClusterRejected
            | Self::ServerNotFound
            | Self::DuplicateNodeName
            | Self::ClaimedElsewhere
            | Self::NoFreeSlot => false,
        }
    }
}
