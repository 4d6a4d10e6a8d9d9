//! Keeps rechecking the work of writers that stopped, which also shows whether the lake can be reached.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::crashes::CrashRecord;
use super::last_uploads::watch_uploads_forever;
use super::service::Service;
use crate::base::error::Error;
use crate::base::ids::Digest;
use crate::lake::operations::recheck;
use crate::lake::{Leftover, Orgs};

pub async fn sweep_forever(service: &Service) {
    futures::join!(recheck_forever(service), watch_uploads_forever(service));
}

async fn recheck_forever(service: &Service) {
    let mut sweep = Sweep {
        service,
        started: Instant::now(),
        last_checked: HashMap::new(),
    };
    loop {
        sweep.run_once().await;
        tokio::time::sleep(service.config.sweep_interval).await;
    }
}

/// A young marker's writer is probably at work, and an old one's is unlikely to come back.
fn is_due(age: Duration, since_last_check: Option<Duration>, interval: Duration) -> bool {
    age >= interval && since_last_check.is_none_or(|since| since >= age / 10)
}

struct Sweep<'a> {
    service: &'a Service,
    started: Instant,
    /// By the work's id.
    last_checked: HashMap<String, Instant>,
}

impl Sweep<'_> {
    async fn run_once(&mut self) {
        let service = self.service;
        let leftovers = match service.pipeline.lake.markers.leftovers().await {
            Ok(leftovers) => leftovers,
            Err(error) => return service.metrics.lake_unreachable(&error),
        };
        service.metrics.lake_reached(leftovers.len());
        self.last_checked
            .retain(|id, _| leftovers.iter().any(|leftover| leftover.id == *id));
        for leftover in leftovers {
            let age = leftover.age.abs().to_std().unwrap_or_default();
            let since_last_check = self.last_checked.get(&leftover.id).map(Instant::elapsed);
            if is_due(age, since_last_check, service.config.sweep_interval) {
                self.recheck(leftover).await;
            }
        }
    }

    async fn recheck(&mut self, leftover: Leftover) {
        let lake = &self.service.pipeline.lake;
        let crashes = CrashRecord::new(lake.reader.scratch().root(), Digest::of(&leftover.id));
        if self.started.elapsed() < crashes.respite(self.service.config.sweep_interval) {
            tracing::warn!(
                work = leftover.id,
                "putting off pending work that the process died over"
            );
            return;
        }
        // Its error is ignored: a full disk is no reason not to try.
        let attempt = crashes.begin();
        let result = recheck(lake, &leftover, &Orgs::All).await;
        drop(attempt);
        crashes.clear();

        if !result.as_ref().is_err_and(Error::is_transient) {
            self.last_checked.insert(leftover.id, Instant::now());
        }
        match result {
            Ok(written) => {
                for object in written {
                    tracing::info!(key = object.key, "finished another writer's work");
                }
            }
            Err(error) => tracing::warn!("cannot finish the work of a writer that stopped: {error}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_left_alone_while_young_and_checked_less_often_as_it_ages() {
        let seconds = Duration::from_secs;
        assert!(!is_due(seconds(29), None, seconds(30)));
        assert!(is_due(seconds(30), None, seconds(30)));
        assert!(is_due(seconds(300), Some(seconds(30)), seconds(30)));
        assert!(!is_due(seconds(3000), Some(seconds(30)), seconds(30)));
    }
}
