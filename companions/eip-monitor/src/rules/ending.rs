//! When a run that waits for a rollout is over, and how it went.

use std::time::{Duration, Instant};

use super::{Health, Policy, Sample, Verdict};

/// How a run would stand if it ended with one sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Incomplete,
    Succeeded,
    /// Complete, but with a fault that is still settling or, in `health`, something worse.
    Flawed {
        health: Health,
    },
}

impl Standing {
    /// A surplus is no flaw here: the rollout has done all that it could.
    pub fn of(sample: &Sample) -> Self {
        let verdict = Verdict::of(
            sample,
            Policy {
                accept_overcommit: true,
            },
        );
        if !verdict.complete {
            Self::Incomplete
        } else if verdict.health == Health::Healthy && sample.settling_count() == 0 {
            Self::Succeeded
        } else {
            Self::Flawed {
                health: verdict.health,
            }
        }
    }
}

pub struct Finish {
    patience: Duration,
    flawed_since: Option<Instant>,
}

impl Finish {
    pub fn new(patience: Duration) -> Self {
        Self {
            patience,
            flawed_since: None,
        }
    }

    /// The counts can be complete in the middle of a move, so a flaw gets time to pass.
    pub fn is_reached(&mut self, standing: Standing, now: Instant) -> bool {
        match standing {
            Standing::Succeeded => true,
            Standing::Incomplete => {
                self.flawed_since = None;
                false
            }
            Standing::Flawed { health } => {
                let since = *self.flawed_since.get_or_insert(now);
                health != Health::Healthy && now.duration_since(since) >= self.patience
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CRITICAL: Standing = Standing::Flawed {
        health: Health::Critical,
    };
    const SETTLING: Standing = Standing::Flawed {
        health: Health::Healthy,
    };

    /// The second at which the run ends, with a patience of 60.
    fn end(samples: &[(u64, Standing)]) -> Option<u64> {
        let start = Instant::now();
        let mut finish = Finish::new(Duration::from_secs(60));
        for &(second, standing) in samples {
            if finish.is_reached(standing, start + Duration::from_secs(second)) {
                return Some(second);
            }
        }
        None
    }

    #[test]
    fn a_flaw_ends_the_run_once_it_has_lasted_without_a_break() {
        assert_eq!(end(&[(0, CRITICAL), (59, CRITICAL), (60, CRITICAL)]), Some(60));
        assert_eq!(
            end(&[
                (0, CRITICAL),
                (30, Standing::Incomplete),
                (70, CRITICAL),
                (130, CRITICAL)
            ]),
            Some(130)
        );
    }

    #[test]
    fn a_run_does_not_end_on_a_fault_that_is_still_settling() {
        assert_eq!(
            end(&[(0, SETTLING), (90, SETTLING), (91, Standing::Succeeded)]),
            Some(91)
        );
    }
}
