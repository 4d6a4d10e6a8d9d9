//! Keeps rechecking the work of writers that stopped, which also shows whether the lake can be reached.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::crashes::CrashRecord;
use super::handler::Handler;
use crate::base::error::Error;
use crate::base::ids::Digest;

pub async fn run(handler: &Handler, interval: Duration) {
    let (lake, start) = (&handler.pipeline.lake, Instant::now());
    let mut checked: HashMap<String, Instant> = HashMap::new();
    loop {
        match lake.leftovers().await {
            Err(error) => handler.metrics.lake_unreachable(&error),
            Ok(leftovers) => {
                handler.metrics.lake_reached(leftovers.len());
                checked.retain(|id, _| leftovers.iter().any(|leftover| leftover.id == *id));
                for leftover in leftovers {
                    // A young marker's writer is probably at work, and an old one's is unlikely to come back.
                    let age = leftover.age.abs().to_std().unwrap_or_default();
                    if age < interval
                        || checked
                            .get(&leftover.id)
                            .is_some_and(|last| last.elapsed() < age / 10)
                    {
                        continue;
                    }
                    let crashes = CrashRecord::new(lake.scratch().root(), Digest::of(&leftover.id));
                    if start.elapsed() < crashes.respite(interval) {
                        tracing::warn!(
                            work = leftover.id,
                            "putting off pending work that the process died over"
                        );
                        continue;
                    }
                    // A full disk is no reason not to try.
                    let attempt = crashes.begin();
                    let result = lake.recheck(&leftover).await;
                    drop(attempt);
                    crashes.clear();
                    if !result.as_ref().is_err_and(Error::is_transient) {
                        checked.insert(leftover.id, Instant::now());
                    }
                    match result {
                        Ok(written) => written.iter().for_each(|object| {
                            tracing::info!(key = object.key, "finished another writer's work")
                        }),
                        Err(error) => {
                            tracing::warn!("cannot finish the work of a writer that stopped: {error}")
                        }
                    }
                }
            }
        }
        tokio::time::sleep(interval).await;
    }
}
