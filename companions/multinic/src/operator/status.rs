//! What a sync amounts to, and the status that says so. No I/O.

use k8s_openapi::jiff::Timestamp;

use super::schedule::Health;
use crate::config::{Condition, NodeResult, NodeStatus, Status};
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
        let having = |result| {
            nodes
                .iter()
                .filter(|node| node.result == result)
                .collect::<Vec<_>>()
        };
        let (failed, stale) = (having(NodeResult::Failed), having(NodeResult::Stale));
        let changed = nodes.iter().filter(|node| node.result.is_change()).count();
        let share = |count: usize| format!("{count} of {} nodes", nodes.len());
        let example = |node: &NodeStatus| format!("{}: {}", node.label(), node.message);

        let (reason, message) = match (failed.first(), stale.first()) {
            (Some(node), _) => (
                "NodesFailed",
                format!("{} failed; {}", share(failed.len()), example(node)),
            ),
            (None, Some(node)) => (
                "NodesStale",
                format!("{} stale; {}", share(stale.len()), example(node)),
            ),
            (None, None) => (
                if changed > 0 { "Synced" } else { "NoChange" },
                format!("{} changed", share(changed)),
            ),
        };
        let health = if failed.is_empty() {
            Health::Good
        } else if failed
            .iter()
            .filter_map(|node| node.code)
            .any(|code| code.is_transient())
        {
            Health::Transient
        } else {
            Health::Broken
        };
        let degraded = !failed.is_empty() || !stale.is_empty();
        Self {
            reason,
            message: printable(&message),
            health,
            nodes_changed: changed > 0,
            degraded,
        }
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
        let is_ready = self.health == Health::Good;
        Status {
            observed_generation: generation,
            conditions: vec![condition("Ready", is_ready), condition("Degraded", self.degraded)],
            last_synced_at: if nodes.is_some() {
                Some(now)
            } else {
                previous.last_synced_at
            },
            last_error: (!is_ready).then(|| self.message.clone()),
            nodes: nodes.unwrap_or(previous.nodes),
        }
    }
}

/// The nodes to record before delivery, if any has slots that the status does not hold yet.
pub fn with_new_slots(recorded: &[NodeStatus], mut pending: Vec<NodeStatus>) -> Option<Vec<NodeStatus>> {
    let mut any_new = false;
    for node in &mut pending {
        match recorded
            .iter()
            .find(|old| old.instance_id == node.instance_id && old.slots == node.slots)
        {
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
