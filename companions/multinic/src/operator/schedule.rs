//! When a config is next synced. OpenStack pushes nothing, so it is polled.

use std::time::{Duration, Instant};

use crate::config::Polling;

const FIRST_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Good,
    /// Failed in a way that trying again may cure.
    Transient,
    /// Failed in a way that someone has to fix.
    Broken,
}

#[derive(Default)]
pub struct Schedule {
    /// The generation that was last synced, and when it is due again.
    next: Option<(Option<i64>, Instant)>,
    last_change: Option<Instant>,
    transient_failures: u32,
}

impl Schedule {
    /// The time left, unless a sync is due. This is what keeps a status write from causing a sync.
    pub fn wait(&self, generation: Option<i64>, now: Instant) -> Option<Duration> {
        let (synced, due) = self.next?;
        (generation <= synced && now < due).then(|| due - now)
    }

    /// Records a sync and returns the time until the next.
    pub fn record(
        &mut self,
        generation: Option<i64>,
        health: Health,
        nodes_changed: bool,
        polling: &Polling,
        now: Instant,
    ) -> Duration {
        if nodes_changed || self.next.is_none_or(|(synced, _)| synced != generation) {
            self.last_change = Some(now);
        }
        let is_lively = self
            .last_change
            .is_some_and(|changed| now - changed < polling.fast_window);
        let delay = match health {
            Health::Good if is_lively => polling.fast_interval,
            Health::Good => polling.slow_interval,
            Health::Transient => FIRST_RETRY
                .saturating_mul(2u32.saturating_pow(self.transient_failures))
                .min(polling.error_interval),
            Health::Broken => polling.error_interval,
        };
        self.transient_failures = if health == Health::Transient {
            self.transient_failures.saturating_add(1)
        } else {
            0
        };
        self.next = Some((generation, now + delay));
        delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delay after each of several syncs, given as (second, health, whether a node changed).
    fn delays(syncs: impl IntoIterator<Item = (u64, Health, bool)>) -> Vec<u64> {
        let mut schedule = Schedule::default();
        let start = Instant::now();
        let record = |(second, health, changed)| {
            let now = start + Duration::from_secs(second);
            schedule
                .record(Some(1), health, changed, &Polling::default(), now)
                .as_secs()
        };
        syncs.into_iter().map(record).collect()
    }

    #[test]
    fn polls_are_fast_for_a_while_after_a_change() {
        let syncs = [
            (0, false),
            (179, false),
            (180, false),
            (300, true),
            (479, false),
            (480, false),
        ];
        assert_eq!(
            delays(syncs.map(|(at, changed)| (at, Health::Good, changed))),
            [20, 20, 120, 20, 20, 120]
        );
    }

    #[test]
    fn transient_failures_back_off_up_to_the_error_interval() {
        let delays = delays([(0, Health::Transient, false); 100]);
        assert_eq!(delays[..7], [1, 2, 4, 8, 16, 30, 30]);
        assert_eq!(delays[99], 30);
    }

    #[test]
    fn other_failures_wait_and_reset_the_backoff() {
        let healths = [
            Health::Transient,
            Health::Transient,
            Health::Broken,
            Health::Transient,
        ];
        assert_eq!(delays(healths.map(|health| (0, health, false))), [1, 2, 30, 1]);
    }

    #[test]
    fn only_the_timer_or_a_new_generation_makes_a_sync_due() {
        let mut schedule = Schedule::default();
        let start = Instant::now();
        assert_eq!(schedule.wait(Some(2), start), None);
        let delay = schedule.record(Some(2), Health::Good, false, &Polling::default(), start);
        assert_eq!(schedule.wait(Some(2), start), Some(delay));
        assert_eq!(schedule.wait(Some(1), start), Some(delay), "the cache may lag");
        assert_eq!(schedule.wait(Some(3), start), None);
        assert_eq!(schedule.wait(Some(2), start + delay), None);
    }
}
