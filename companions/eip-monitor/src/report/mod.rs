//! Renders a reading for people, scripts and Prometheus. Every function returns text and writes nothing.

pub mod json;
pub mod live;
pub mod prometheus;
pub mod text;

use std::time::Instant;

use jiff::Timestamp;

use crate::rules::{Health, Policy, Sample, Settling, Verdict};
use crate::snapshot::Snapshot;
use crate::sources::ReadError;

/// One attempt to take a sample.
pub struct Reading {
    pub time: Timestamp,
    pub outcome: Result<(Sample, Verdict), ReadError>,
}

impl Reading {
    pub fn new(
        time: Timestamp,
        snapshot: Result<Snapshot, ReadError>,
        policy: Policy,
        settling: &mut Settling,
    ) -> Self {
        let outcome = snapshot.map(|snapshot| {
            let mut sample = Sample::of(&snapshot);
            sample.mark_settling(settling, Instant::now());
            let verdict = Verdict::of(&sample, policy);
            (sample, verdict)
        });
        Self { time, outcome }
    }

    pub fn sample(&self) -> Option<&Sample> {
        self.outcome.as_ref().ok().map(|(sample, _)| sample)
    }

    pub fn health(&self) -> Health {
        self.outcome
            .as_ref()
            .map_or(Health::Unknown, |(_, verdict)| verdict.health)
    }

    pub fn is_complete(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|(_, verdict)| verdict.complete)
    }

    pub fn is_settling(&self) -> bool {
        self.sample().is_some_and(|sample| sample.settling_count() > 0)
    }

    fn reasons(&self) -> Vec<String> {
        match &self.outcome {
            Ok((_, verdict)) => verdict.reasons.clone(),
            Err(cause) => vec![cause.to_string()],
        }
    }
}
