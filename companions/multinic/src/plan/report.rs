//! What `plan` prints for one config. No I/O.

use serde::Serialize;

use crate::config::{NodeResult, NodeStatus};
use crate::operator::Verdict;
use crate::sync::SyncError;
use crate::text::printable;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    name: String,
    /// Why the pass would not finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    /// Why the config would not be ready after a pass that finishes.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_ready: Option<Failure>,
    nodes: Vec<NodeStatus>,
}

#[derive(Serialize)]
struct Failure {
    reason: &'static str,
    message: String,
}

impl Plan {
    pub fn new(name: String, pass: Result<Vec<NodeStatus>, SyncError>) -> Self {
        let mut plan = Self {
            name,
            error: None,
            not_ready: None,
            nodes: Vec::new(),
        };
        match pass {
            Ok(nodes) => {
                let verdict = Verdict::of_nodes(&nodes);
                if !verdict.is_ready() {
                    plan.not_ready = Some(Failure {
                        reason: verdict.reason,
                        message: verdict.message,
                    });
                }
                plan.nodes = nodes;
            }
            Err(error) => {
                plan.error = Some(Failure {
                    reason: error.reason(),
                    message: error.to_string(),
                })
            }
        }
        plan
    }

    pub fn has_failure(&self) -> bool {
        self.error.is_some() || self.not_ready.is_some()
    }

    pub fn to_text(&self) -> String {
        let mut lines = vec![format!("{}: {}", self.name, self.headline())];
        for node in &self.nodes {
            lines.extend(delivery_line(node));
            if node.result != NodeResult::Failed
                && let Some(fault) = node.fault()
            {
                lines.push(format!("  ! {}: {fault}", node.label()));
            }
        }
        let blames_a_node = lines.iter().any(|line| line.starts_with("  !"));
        if !blames_a_node && let Some(Failure { reason, message }) = &self.not_ready {
            lines.push(format!("  ! {reason}: {message}"));
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    fn headline(&self) -> String {
        if let Some(Failure { reason, message }) = &self.error {
            return format!("{reason}: {message}");
        }
        let count = |result| self.nodes.iter().filter(|node| node.result == result).count();
        let headline = format!(
            "{} to create, {} to update, {} unchanged, {} without ports, {} failing",
            count(NodeResult::Created),
            count(NodeResult::Updated),
            count(NodeResult::Unchanged),
            count(NodeResult::Skipped) + count(NodeResult::Stale),
            count(NodeResult::Failed),
        );
        let delivered = self.nodes.iter().filter(|node| node.result != NodeResult::Failed);
        match delivered.filter_map(NodeStatus::fault).count() {
            0 => headline,
            faulty => format!("{headline}, {faulty} not configured"),
        }
    }
}

fn delivery_line(node: &NodeStatus) -> Option<String> {
    let mark = match node.result {
        NodeResult::Created => '+',
        NodeResult::Updated => '~',
        NodeResult::Failed => '!',
        NodeResult::Skipped | NodeResult::Stale | NodeResult::Pending => '?',
        NodeResult::Unchanged => return None,
    };
    let detail = node.message.strip_prefix(&format!("{}: ", node.result.as_str()));
    Some(format!(
        "  {mark} {}: {}",
        node.label(),
        detail.unwrap_or(&node.message)
    ))
}
