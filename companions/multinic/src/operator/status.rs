//! What a sync amounts to, and the status that says so. No I/O.

use k8s_openapi::jiff::Timestamp;

use super::schedule::Health;
use crate::config::{Condition, NodeResult, NodeStatus, Status};
use crate::node::NodeState;
use crate::sync::SyncError;
use crate::text::printable;

pub struct Verdict {
    pub reason: &'static str,
    pub message: String,
    pub health: Health,
    pub nodes_changed: bool,
    degraded: bool,
}

impl Verdict {
    pub fn of_error(error: &SyncError) -> Self {
        Self {
            reason: error.reason(),
            message: printable(&error.to_string()),
            health: if error.is_transient() {
                Health::Transient
            } else {
                Health::Broken
            },
            nodes_changed: false,
            degraded: true,
        }
    }

    pub fn of_nodes(nodes: &[NodeStatus]) -> Self {
        let changed = nodes.iter().filter(|node| node.result.is_change()).count();
        let stale = describe(nodes, "stale", |node| message_if(node, NodeResult::Stale));
        let obstacle = obstacle(nodes);

        let health = if obstacle.is_none() {
            Health::Good
        } else if nodes
            .iter()
            .filter_map(|node| node.code)
            .any(|code| code.is_transient())
        {
            Health::Transient
        } else {
            Health::Broken
        };
        let degraded = obstacle.is_some() || stale.is_some();
        let (reason, message) = match (obstacle, stale) {
            (Some(obstacle), _) => obstacle,
            (None, Some(stale)) => ("NodesStale", stale),
            (None, None) => {
                let reason = if changed > 0 { "Synced" } else { "NoChange" };
                (reason, format!("{changed} of {} nodes changed", nodes.len()))
            }
        };
        Self {
            reason,
            message: printable(&message),
            health,
            nodes_changed: changed > 0,
            degraded,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.health == Health::Good
    }

    /// Without `nodes`, the pass did not finish, and those of the previous status stay with their slots.
    pub fn status(
        &self,
        previous: Status,
        nodes: Option<Vec<NodeStatus>>,
        generation: Option<i64>,
        now: Timestamp,
    ) -> Status {
        let condition = |kind: &str, holds: bool| {
            let status = if holds { "True" } else { "False" };
            let unchanged = previous
                .conditions
                .iter()
                .find(|old| old.r#type == kind && old.status == status);
            Condition {
                r#type: kind.to_owned(),
                status: status.to_owned(),
                reason: self.reason.to_owned(),
                message: self.message.clone(),
                observed_generation: generation,
                last_transition_time: unchanged.map_or(now, |old| old.last_transition_time),
            }
        };
        let is_ready = self.is_ready();
        Status {
            observed_generation: generation,
            conditions: vec![condition("Ready", is_ready), condition("Degraded", self.degraded)],
            last_synced_at: if nodes.is_some() {
                Some(now)
            } else {
                previous.last_synced_at
            },
            last_error: (!is_ready).then(|| self.message.clone()),
            configured: nodes.as_deref().map_or(previous.configured, share_configured),
            nodes: nodes.unwrap_or(previous.nodes),
        }
    }
}

/// What keeps a config from being ready, as a reason and a message.
fn obstacle(nodes: &[NodeStatus]) -> Option<(&'static str, String)> {
    if nodes.is_empty() {
        return Some(("NoServers", "serverSelector matches no server".to_owned()));
    }
    if let Some(failed) = describe(nodes, "failed", |node| message_if(node, NodeResult::Failed)) {
        return Some(("NodesFailed", failed));
    }
    if let Some(faulty) = describe(nodes, "not configured", NodeStatus::fault) {
        return Some(("NodesNotConfigured", faulty));
    }
    if !nodes
        .iter()
        .all(|node| matches!(node.result, NodeResult::Skipped | NodeResult::Stale))
    {
        return None;
    }
    let has_stale = nodes.iter().any(|node| node.result == NodeResult::Stale);
    let reason = if has_stale { "NodesStale" } else { "NoPorts" };
    let message =
        "no server has a selected port; check credentials.projectID, the subnets and the allowed statuses";
    Some((reason, message.to_owned()))
}

fn message_if(node: &NodeStatus, result: NodeResult) -> Option<String> {
    (node.result == result).then(|| node.message.clone())
}

/// Counts the nodes that have a complaint, and quotes the first.
fn describe(
    nodes: &[NodeStatus],
    what: &str,
    complaint: impl Fn(&NodeStatus) -> Option<String>,
) -> Option<String> {
    let complaints: Vec<_> = nodes
        .iter()
        .filter_map(|node| Some((node.label(), complaint(node)?)))
        .collect();
    let (label, first) = complaints.first()?;
    Some(format!(
        "{} of {} nodes {what}; {label}: {first}",
        complaints.len(),
        nodes.len()
    ))
}

/// Out of the nodes that have something to configure. `None` where the states cannot be read.
fn share_configured(nodes: &[NodeStatus]) -> Option<String> {
    if nodes.iter().any(|node| node.state == Some(NodeState::Unknown)) {
        return None;
    }
    let configured = nodes
        .iter()
        .filter(|node| node.state == Some(NodeState::Configured));
    let expected = nodes.iter().filter(|node| node.result != NodeResult::Skipped);
    Some(format!("{}/{}", configured.count(), expected.count()))
}

/// The nodes to record before delivery, if any has slots or a name that the status does not hold yet.
pub fn with_new_slots(recorded: &[NodeStatus], mut pending: Vec<NodeStatus>) -> Option<Vec<NodeStatus>> {
    let mut any_new = false;
    for node in &mut pending {
        let is_the_same = |old: &&NodeStatus| {
            old.instance_id == node.instance_id
                && old.slots == node.slots
                && old.name_held() == node.name_held()
        };
        match recorded.iter().find(is_the_same) {
            Some(old) => node.clone_from(old),
            None => any_new |= !node.slots.is_empty(),
        }
    }
    any_new.then_some(pending)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Slot;
    use crate::node::ErrorCode;

    fn node(result: NodeResult, code: Option<ErrorCode>) -> NodeStatus {
        NodeStatus {
            instance_id: "a".into(),
            result,
            code,
            slots: vec![Slot::default()],
            ..NodeStatus::default()
        }
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn worst_node_decides_the_verdict() {
        for (result, code, expected) in [
            (NodeResult::Skipped, None, ("NoChange", Health::Good, false)),
            (NodeResult::Updated, None, ("Synced", Health::Good, false)),
            (NodeResult::Stale, None, ("NodesStale", Health::Good, true)),
            (
                NodeResult::Failed,
                Some(ErrorCode::Conflict),
                ("NodesFailed", Health::Transient, true),
            ),
            (
                NodeResult::Failed,
                Some(ErrorCode::ValidationError),
                ("NodesFailed", Health::Broken, true),
            ),
        ] {
            let verdict = Verdict::of_nodes(&[node(NodeResult::Unchanged, None), node(result, code)]);
            assert_eq!((verdict.reason, verdict.health, verdict.degraded), expected);
        }
    }

    #[test]
    fn failed_pass_keeps_the_slots_and_the_time_of_the_last_sync() {
        let nodes = vec![node(NodeResult::Created, None)];
        let good = Verdict::of_nodes(&nodes).status(Status::default(), Some(nodes), Some(1), at(10));
        let failure = Verdict::of_error(&SyncError::Config("no Secret".into()));
        let failed = failure.status(failure.status(good, None, Some(1), at(20)), None, Some(1), at(30));
        assert_eq!(failed.nodes[0].slots.len(), 1);
        assert_eq!(failed.last_synced_at, Some(at(10)));
        assert_eq!(failed.last_error.as_deref(), Some("no Secret"));
        assert_eq!(failed.conditions[0].last_transition_time, at(20));
    }

    #[test]
    fn slots_are_recorded_ahead_only_when_they_are_new() {
        let pending = vec![node(NodeResult::Pending, None)];
        assert!(with_new_slots(&[], pending.clone()).is_some());
        assert!(with_new_slots(&[node(NodeResult::Created, None)], pending).is_none());
    }
}
