//! Shares the workers, so that one organisation's backlog or stalled downloads do not hold up another's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::base::ids::OrgId;
use crate::base::threads::locked;

/// This many organisations can use their full share at once.
const SHARES: usize = 8;

pub struct Slots {
    workers: usize,
    of_org: Mutex<HashMap<OrgId, Weak<Semaphore>>>,
    /// Payloads being downloaded or on the scratch disk.
    in_flight: Arc<Semaphore>,
    converting: Arc<Semaphore>,
}

impl Slots {
    pub fn new(workers: usize) -> Self {
        let slots = |count| Arc::new(Semaphore::new(count));
        Self {
            workers,
            of_org: Mutex::default(),
            in_flight: slots(workers * SHARES),
            converting: slots(workers),
        }
    }

    /// An organisation has at most as many payloads in flight as there are workers. Queues are first
    /// come, first served, so another's payload waits for one round at most.
    pub async fn admit(&self, org: &OrgId) -> [OwnedSemaphorePermit; 2] {
        let share = {
            let mut of_org = locked(&self.of_org);
            of_org.get(org).and_then(Weak::upgrade).unwrap_or_else(|| {
                let share = Arc::new(Semaphore::new(self.workers));
                of_org.retain(|_, share| share.strong_count() > 0);
                of_org.insert(org.clone(), Arc::downgrade(&share));
                share
            })
        };
        [take(share, 1).await, take(self.in_flight.clone(), 1).await]
    }

    pub async fn worker(&self, alone: bool) -> OwnedSemaphorePermit {
        take(self.converting.clone(), if alone { self.workers } else { 1 }).await
    }
}

async fn take(slots: Arc<Semaphore>, count: usize) -> OwnedSemaphorePermit {
    slots
        .acquire_many_owned(count as u32)
        .await
        .expect("our semaphores are never closed")
}
