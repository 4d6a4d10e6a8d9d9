//! Shares the workers, so that one organisation's backlog or stalled downloads do not hold up another's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::base::ids::OrgId;
use crate::base::threads::locked;

/// This many organisations can use their full share at once.
const SHARES: usize = 8;

pub struct Admission {
    workers: usize,
    share_of_org: Mutex<HashMap<OrgId, Weak<Semaphore>>>,
    /// Payloads being downloaded or on the scratch disk.
    in_flight: Arc<Semaphore>,
    converting: Arc<Semaphore>,
}

/// A payload's place among those in flight, given up when it is dropped.
pub struct Admitted {
    _of_org: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
}

impl Admission {
    pub fn new(workers: usize) -> Self {
        Self {
            workers,
            share_of_org: Mutex::default(),
            in_flight: Arc::new(Semaphore::new(workers * SHARES)),
            converting: Arc::new(Semaphore::new(workers)),
        }
    }

    /// Waits for a place. An organisation has at most as many payloads in flight as there are workers.
    /// Queues are first come, first served, so another's payload waits for one round at most.
    pub async fn admit(&self, org: &OrgId) -> Admitted {
        let of_org = take(self.share_of(org), 1).await;
        Admitted {
            _of_org: of_org,
            _of_all: take(self.in_flight.clone(), 1).await,
        }
    }

    pub async fn one_worker(&self) -> OwnedSemaphorePermit {
        take(self.converting.clone(), 1).await
    }

    /// Waits until nothing else is being converted, and keeps it so.
    pub async fn all_workers(&self) -> OwnedSemaphorePermit {
        take(self.converting.clone(), self.workers).await
    }

    fn share_of(&self, org: &OrgId) -> Arc<Semaphore> {
        let mut shares = locked(&self.share_of_org);
        if let Some(share) = shares.get(org).and_then(Weak::upgrade) {
            return share;
        }
        shares.retain(|_, share| share.strong_count() > 0);
        let share = Arc::new(Semaphore::new(self.workers));
        shares.insert(org.clone(), Arc::downgrade(&share));
        share
    }
}

async fn take(places: Arc<Semaphore>, count: usize) -> OwnedSemaphorePermit {
    places
        .acquire_many_owned(count as u32)
        .await
        .expect("our semaphores are never closed")
}
