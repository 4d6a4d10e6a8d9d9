//! Where a payload's time goes.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Download,
    Inflate,
    Parse,
    Encode,
    Store,
    Publish,
}

/// Seconds of work by stage, not counting waits for the next or the previous one.
/// Inflating, parsing and encoding overlap, so the sum can exceed the time that passed.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Timings(pub BTreeMap<Stage, f64>);

impl Timings {
    pub fn add(&mut self, stage: Stage, time: Duration) {
        *self.0.entry(stage).or_default() += time.as_secs_f64();
    }
}

/// Adds up the time spent in some calls.
#[derive(Default)]
pub(super) struct Stopwatch(pub Duration);

impl Stopwatch {
    pub fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0 += start.elapsed();
        result
    }
}
