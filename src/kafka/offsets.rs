//! Which offsets may be committed: never one past a message that is unfinished.

use std::collections::BTreeMap;

/// Names one message in one assignment of its partition.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    assignment: u64,
    partition: i32,
    offset: i64,
}

/// `T` is whatever goes with an unfinished message; it is dropped when that finishes or is revoked.
pub struct Offsets<T> {
    assignments: u64,
    partitions: BTreeMap<i32, Partition<T>>,
}

struct Partition<T> {
    assignment: u64,
    unfinished: BTreeMap<i64, T>,
    next: i64,
    committed: Option<i64>,
}

impl<T> Offsets<T> {
    pub fn new() -> Self {
        Self {
            assignments: 0,
            partitions: BTreeMap::new(),
        }
    }

    /// Records a message that needs no work.
    pub fn pass(&mut self, partition: i32, offset: i64) {
        self.assignments += 1;
        let new = Partition {
            assignment: self.assignments,
            unfinished: BTreeMap::new(),
            next: 0,
            committed: None,
        };
        self.partitions.entry(partition).or_insert(new).next = offset + 1;
    }

    pub fn hold(&mut self, partition: i32, offset: i64, start: impl FnOnce(Ticket) -> T) {
        self.pass(partition, offset);
        if let Some(state) = self.partitions.get_mut(&partition) {
            let ticket = Ticket {
                assignment: state.assignment,
                partition,
                offset,
            };
            state.unfinished.entry(offset).or_insert_with(|| start(ticket));
        }
    }

    pub fn finish(&mut self, ticket: Ticket) {
        if let Some(state) = self
            .partitions
            .get_mut(&ticket.partition)
            .filter(|state| state.assignment == ticket.assignment)
        {
            state.unfinished.remove(&ticket.offset);
        }
    }

    pub fn revoke(&mut self, partition: i32) {
        self.partitions.remove(&partition);
    }

    pub fn held(&self) -> impl Iterator<Item = &T> {
        self.partitions
            .values()
            .flat_map(|state| state.unfinished.values())
    }

    pub fn held_count(&self) -> usize {
        self.partitions.values().map(|state| state.unfinished.len()).sum()
    }

    /// The partitions that have moved since their last commit, each with the next offset to read.
    pub fn to_commit(&self) -> Vec<(i32, i64)> {
        let moved = self.partitions.iter().filter_map(|(&partition, state)| {
            let safe = state
                .unfinished
                .keys()
                .next()
                .map_or(state.next, |&first| first.min(state.next));
            (state.committed != Some(safe)).then_some((partition, safe))
        });
        moved.collect()
    }

    pub fn committed(&mut self, offsets: &[(i32, i64)]) {
        for (partition, offset) in offsets {
            if let Some(state) = self.partitions.get_mut(partition) {
                state.committed = Some(*offset);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hold(offsets: &mut Offsets<()>, partition: i32, offset: i64) -> Ticket {
        let mut issued = None;
        offsets.hold(partition, offset, |ticket| issued = Some(ticket));
        issued.unwrap()
    }

    #[test]
    fn a_later_success_does_not_commit_past_an_unfinished_message() {
        let mut offsets = Offsets::new();
        offsets.pass(0, 1);
        let second = hold(&mut offsets, 0, 2);
        let third = hold(&mut offsets, 0, 3);
        offsets.pass(0, 4);
        offsets.pass(1, 7);
        offsets.finish(third);
        assert_eq!(offsets.to_commit(), [(0, 2), (1, 8)]);
        offsets.committed(&[(0, 2), (1, 8)]);
        assert_eq!(offsets.to_commit(), []);
        offsets.finish(second);
        assert_eq!(offsets.to_commit(), [(0, 5)]);
    }

    #[test]
    fn work_from_before_a_rebalance_finishes_nothing_after_it() {
        let mut offsets = Offsets::new();
        let old = hold(&mut offsets, 0, 5);
        offsets.revoke(0);
        hold(&mut offsets, 0, 5);
        offsets.finish(old);
        assert_eq!(offsets.to_commit(), [(0, 5)]);
    }
}
