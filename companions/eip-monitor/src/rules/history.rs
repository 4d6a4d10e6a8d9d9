//! What takes more than one sample to see: node state changes and stalls.

use std::collections::BTreeMap;

use super::Sample;
use crate::snapshot::{NodeName, NodeState};

const SAMPLES_UNTIL_STALLED: u32 = 10;

#[derive(Debug, PartialEq)]
pub struct StateChange {
    pub node: NodeName,
    pub from: NodeState,
    pub to: NodeState,
}

/// Sees only the samples that succeeded, so an outage neither stalls a run nor hides a change.
#[derive(Default)]
pub struct History {
    states: BTreeMap<NodeName, NodeState>,
    last_progress: Option<Standing>,
    samples_without_progress: u32,
}

struct Standing {
    assigned: usize,
    success: usize,
    pending: usize,
    primaries: BTreeMap<NodeName, usize>,
}

impl Standing {
    fn of(sample: &Sample) -> Self {
        Self {
            assigned: sample.assigned_on_nodes(),
            success: sample.cpics.success,
            pending: sample.cpics.pending,
            primaries: sample
                .nodes
                .iter()
                .map(|(name, node)| (name.clone(), node.primary))
                .collect(),
        }
    }

    fn is_ahead_of(&self, earlier: &Self) -> bool {
        let is_new_or_gained = |(node, now)| {
            earlier
                .primaries
                .get::<NodeName>(node)
                .is_none_or(|then| now > then)
        };
        self.assigned > earlier.assigned
            || self.success > earlier.success
            || self.pending < earlier.pending
            || self.primaries.iter().any(is_new_or_gained)
    }
}

impl History {
    pub fn advance(&mut self, sample: &Sample) -> Vec<StateChange> {
        let standing = Standing::of(sample);
        if self
            .last_progress
            .as_ref()
            .is_none_or(|earlier| standing.is_ahead_of(earlier))
        {
            self.last_progress = Some(standing);
            self.samples_without_progress = 0;
        } else {
            self.samples_without_progress = self.samples_without_progress.saturating_add(1);
        }

        let states = sample
            .nodes
            .iter()
            .map(|(name, node)| (name.clone(), node.state))
            .collect();
        let before = std::mem::replace(&mut self.states, states);
        let changes = self.states.iter().filter_map(|(node, &to)| {
            let from = *before.get(node)?;
            (from != to).then(|| StateChange {
                node: node.clone(),
                from,
                to,
            })
        });
        changes.collect()
    }

    pub fn is_stalled(&self) -> bool {
        self.samples_without_progress >= SAMPLES_UNTIL_STALLED
    }
}
