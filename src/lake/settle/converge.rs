//! Look, apply, look again.
//!
//! Writers take no lock, so a write can be stale by the time it lands. Every writer therefore looks again
//! after its last write, and whichever writes last leaves the right table.

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};

use crate::base::error::{Error, Result};
use crate::base::ids::Digest;
use crate::lake::written::Written;

/// What one unit, such as a day of a table, should be made from.
pub struct Plan<T> {
    pub unit: String,
    /// Changes whenever the unit's content would. `None` if it should have no object.
    pub fingerprint: Option<Digest>,
    pub inputs: T,
}

/// What one look at the store found.
pub struct Look<S, T> {
    pub seen: S,
    pub plans: Vec<Plan<T>>,
}

/// Tables that follow from the stored state.
#[async_trait]
pub trait Derived: Sync {
    /// What the caller wants to know of the last look.
    type Seen: Send;
    type Inputs: Send + Sync;

    /// How many plans are applied side by side.
    fn concurrency(&self) -> usize;

    /// Whether the plan waits until the others of its look are applied.
    fn comes_last(&self, _plan: &Plan<Self::Inputs>) -> bool {
        false
    }

    async fn look(&self) -> Result<Look<Self::Seen, Self::Inputs>>;

    /// Makes the unit's objects match the plan, and leaves alone those that do.
    async fn apply(&self, plan: &Plan<Self::Inputs>) -> Result<Vec<Written>>;
}

pub struct Settled<S> {
    pub seen: S,
    pub written: Vec<Written>,
    /// The units that were left as they are, each with the reason.
    pub failed: Vec<(String, Error)>,
}

/// What was last done for a unit.
struct Attempt {
    fingerprint: Option<Digest>,
    /// Held back, since an input is also missing when it was retracted just now. The next look shows which.
    damage: Option<Error>,
}

/// Applies each plan that differs from the last one for its unit, until a look finds none.
pub async fn converge<D: Derived>(derived: &D) -> Result<Settled<D::Seen>> {
    let mut attempts: BTreeMap<String, Attempt> = BTreeMap::new();
    let mut written = Vec::new();
    loop {
        let Look { seen, plans } = derived.look().await?;
        let mut changed = Vec::new();
        let mut changed_last = Vec::new();
        let mut failed = Vec::new();
        for plan in plans {
            match attempts.get(&plan.unit) {
                Some(last) if last.fingerprint == plan.fingerprint => {
                    if let Some(damage) = &last.damage {
                        failed.push((plan.unit, damage.clone()));
                    }
                }
                _ if derived.comes_last(&plan) => changed_last.push(attempt(derived, plan)),
                _ => changed.push(attempt(derived, plan)),
            }
        }
        if changed.is_empty() && changed_last.is_empty() {
            return Ok(Settled {
                seen,
                written,
                failed,
            });
        }
        for attempting in [changed, changed_last] {
            let mut results = futures::stream::iter(attempting).buffered(derived.concurrency());
            while let Some((unit, attempt, objects)) = results.try_next().await? {
                attempts.insert(unit, attempt);
                written.extend(objects);
            }
        }
    }
}

/// Takes the plan by value, so that its inputs are freed as soon as it is applied.
async fn attempt<D: Derived>(derived: &D, plan: Plan<D::Inputs>) -> Result<(String, Attempt, Vec<Written>)> {
    let (written, damage) = match derived.apply(&plan).await {
        Ok(written) => (written, None),
        Err(error) if !error.is_transient() => (Vec::new(), Some(error)),
        Err(other) => return Err(other),
    };
    Ok((
        plan.unit,
        Attempt {
            fingerprint: plan.fingerprint,
            damage,
        },
        written,
    ))
}
