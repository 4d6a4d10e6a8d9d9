//! The owner of a node's object. It is checked against the very version that a write replaces, so two
//! writers that race for a node cannot both have it.

use serde::{Deserialize, Serialize};

use super::{ErrorCode, NodeError, Stored};

/// Holds `NAMESPACE/NAME` of an `OpenstackConfig`. Changing it starts no Job, as it is no part of the spec.
pub const OWNER_ANNOTATION: &str = "multinic.io/owner";
/// The longest namespace, a slash and the longest name.
const MAX_OWNER_LENGTH: usize = 63 + 1 + 253;

/// On whose behalf a spec is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object")]
pub struct Claim {
    pub owner: String,
    /// The owner from whom the writer has decided to take the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

impl Claim {
    pub(super) fn check_form(&self) -> Result<(), String> {
        let is_printable = self.owner.bytes().all(|byte| byte.is_ascii_graphic());
        if is_printable && (1..=MAX_OWNER_LENGTH).contains(&self.owner.len()) {
            return Ok(());
        }
        Err(format!(
            "claim.owner: must be 1 to {MAX_OWNER_LENGTH} ASCII characters, without spaces"
        ))
    }

    pub fn check_against(&self, stored: &Stored) -> Result<(), NodeError> {
        match &stored.owner {
            Some(holder) if *holder != self.owner && stored.owner != self.replaces => {
                Err(NodeError::owned_by(holder))
            }
            _ => Ok(()),
        }
    }
}

impl NodeError {
    pub fn owned_by(holder: &str) -> Self {
        Self::new(
            ErrorCode::ClaimedElsewhere,
            &format!("the node belongs to OpenstackConfig {holder}"),
        )
    }
}
