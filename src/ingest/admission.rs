//! Shares the workers, so that one organisation's backlog or stalled downloads do not hold up another's.
//!
//! One organisation may use all the regular workers. A spare one serves only organisations that have none.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::base::ids::OrgId;
use crate::base::threads::locked;

/// This many organisations can use their full share at once.
const SHARES: usize = 8;

pub(super) const SPARE_WORKERS: usize = 1;

pub struct Admission {
    workers: usize,
    share_of_org: Mutex<HashMap<OrgId, Weak<Share>>>,
    /// Payloads being downloaded or on the scratch disk.
    in_flight: Arc<Semaphore>,
    regular: Arc<Semaphore>,
    spare: Arc<Semaphore>,
}

/// What one organisation is using.
struct Share {
    in_flight: Arc<Semaphore>,
    converting: watch::Sender<usize>,
}

/// A payload's place among those in flight, given up when it is dropped.
pub struct Admitted {
    _share: Arc<Share>,
    _of_org: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
}

/// The right to convert one payload, given up when it is dropped.
pub struct Turn {
    share: Arc<Share>,
    _workers: Vec<OwnedSemaphorePermit>,
}

impl Turn {
    fn begin(share: Arc<Share>, workers: Vec<OwnedSemaphorePermit>) -> Self {
        share.converting.send_modify(|count| *count += 1);
        Self {
            share,
            _workers: workers,
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.share.converting.send_modify(|count| *count -= 1);
    }
}

impl Admission {
    pub fn new(workers: usize) -> Self {
        Self {
            workers,
            share_of_org: Mutex::default(),
            in_flight: Arc::new(Semaphore::new(workers * SHARES)),
            regular: Arc::new(Semaphore::new(workers)),
            spare: Arc::new(Semaphore::new(SPARE_WORKERS)),
        }
    }

    /// Waits for a place. An organisation has at most as many payloads in flight as there are regular workers.
    /// Queues are first come, first served, so another's payload waits for one round at most.
    pub async fn admit(&self, org: &OrgId) -> Admitted {
        let share = self.share_of(org);
        let of_org = take(&share.in_flight, 1).await;
        Admitted {
            _share: share,
            _of_org: of_org,
            _of_all: take(&self.in_flight, 1).await,
        }
    }

    pub async fn one_worker(&self, org: &OrgId) -> Turn {
        let share = self.share_of(org);
        let worker = tokio::select! {
            biased;
            regular = take(&self.regular, 1) => regular,
            spare = self.spare_worker(&share) => spare,
        };
        Turn::begin(share, vec![worker])
    }

    /// Waits until nothing else is being converted, and keeps it so.
    pub async fn all_workers(&self, org: &OrgId) -> Turn {
        let regular = take(&self.regular, self.workers).await;
        let spare = take(&self.spare, SPARE_WORKERS).await;
        Turn::begin(self.share_of(org), vec![regular, spare])
    }

    /// Waits until the spare worker is free while the organisation is converting nothing.
    async fn spare_worker(&self, share: &Share) -> OwnedSemaphorePermit {
        let mut converting = share.converting.subscribe();
        loop {
            // It cannot fail, since the share holds the sender.
            let _ = converting.wait_for(|&count| count == 0).await;
            let spare = take(&self.spare, 1).await;
            if *converting.borrow() == 0 {
                return spare;
            }
        }
    }

    fn share_of(&self, org: &OrgId) -> Arc<Share> {
        let mut shares = locked(&self.share_of_org);
        if let Some(share) = shares.get(org).and_then(Weak::upgrade) {
            return share;
        }
        shares.retain(|_, share| share.strong_count() > 0);
        let share = Arc::new(Share {
            in_flight: Arc::new(Semaphore::new(self.workers)),
            converting: watch::Sender::new(0),
        });
        shares.insert(org.clone(), Arc::downgrade(&share));
        share
    }
}

async fn take(places: &Arc<Semaphore>, count: usize) -> OwnedSemaphorePermit {
    places
        .clone()
        .acquire_many_owned(count as u32)
        .await
        .expect("our semaphores are never closed")
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn free_worker(admission: &Admission, org: &str) -> Option<Turn> {
        admission.one_worker(&org.parse().unwrap()).now_or_never()
    }

    #[test]
    fn the_spare_worker_serves_only_an_organisation_that_has_none() {
        let admission = Admission::new(2);
        let _first = free_worker(&admission, "a").unwrap();
        let _second = free_worker(&admission, "a").unwrap();
        assert!(free_worker(&admission, "a").is_none());
        let spare = free_worker(&admission, "b").unwrap();
        assert!(free_worker(&admission, "c").is_none());
        drop(spare);
        assert!(free_worker(&admission, "c").is_some());
    }

    #[test]
    fn a_payload_that_runs_alone_takes_the_spare_worker_too() {
        let admission = Admission::new(2);
        let _alone = admission
            .all_workers(&"a".parse().unwrap())
            .now_or_never()
            .unwrap();
        assert!(free_worker(&admission, "b").is_none());
    }
}
