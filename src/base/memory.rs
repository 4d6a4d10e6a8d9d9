//! The memory budget, which the large pieces of work in one process share.
//!
//! Work waits until what it expects to need is free, and then tells its [`Meter`] how much it holds. If it
//! outgrows its share while others have the rest, it stops and starts again with a larger one. Nothing waits
//! while it holds a share, so no two can block each other.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytesize::{ByteSize, MIB};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::{Code, Error, Result};
use super::threads::{blocking, locked};

/// What the program takes before it does any work: its code, threads and connections.
const PROGRAM_BYTES: u64 = 24 * MIB;
/// One part in this many is left for the gaps that the allocator cannot fill.
const PARTS: u64 = 8;
const NO_LIMIT: ByteSize = ByteSize::tib(256);

#[derive(Clone)]
pub struct Budget {
    limit: ByteSize,
    /// What work may hold, in MiB.
    room: u32,
    /// One permit for each MiB. The queue is first come, first served, so large work gets its turn.
    free: Arc<Semaphore>,
}

impl Budget {
    /// A budget for a process that must stay within `limit`.
    pub fn new(limit: ByteSize) -> Self {
        let bytes = limit.min(NO_LIMIT).as_u64();
        let room = ((bytes - bytes / PARTS).saturating_sub(PROGRAM_BYTES) / MIB) as u32;
        Self {
            limit,
            room,
            free: Arc::new(Semaphore::new(room as usize)),
        }
    }

    pub fn unlimited() -> Self {
        Self::new(NO_LIMIT)
    }

    /// Does `work` off the async threads, once `expected` bytes are free. It may be begun several times.
    ///
    /// Work that needs more than the whole budget is refused, under the name `what`.
    pub async fn run<T: Send + 'static>(
        &self,
        what: &str,
        expected: u64,
        mut work: impl FnMut(&Meter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut asked = expected;
        loop {
            let meter = self.reserve(asked).await;
            // The thread owns the meter, so the share stays taken if this future is dropped.
            let (result, wanted, same_work) = blocking(move || {
                let result = work(&meter);
                Ok((result, meter.refused.load(Ordering::Relaxed), work))
            })
            .await?;
            if wanted == 0 {
                return result;
            }
            if mebibytes(wanted) > self.room {
                return Err(self.exceeded(what));
            }
            work = same_work;
            asked = 2 * wanted;
        }
    }

    /// Waits until this much is free, or all of the budget if that is less.
    pub async fn reserve(&self, bytes: u64) -> Meter {
        let share = mebibytes(bytes).min(self.room);
        let permit = self.free.clone().acquire_many_owned(share).await;
        self.meter_of(permit.expect("our semaphores are never closed"))
    }

    fn meter_of(&self, share: OwnedSemaphorePermit) -> Meter {
        Meter {
            budget: self.clone(),
            granted: AtomicU64::new(share.num_permits() as u64 * MIB),
            share: Mutex::new(share),
            refused: AtomicU64::new(0),
        }
    }

    fn exceeded(&self, what: &str) -> Error {
        let message = format!("{what} needs more memory than the limit of {}", self.limit);
        Error::new(Code::LimitExceeded, message).about("memory")
    }
}

fn mebibytes(bytes: u64) -> u32 {
    bytes.div_ceil(MIB).try_into().unwrap_or(u32::MAX)
}

/// One piece of work's share of the budget, given back when this is dropped.
pub struct Meter {
    budget: Budget,
    share: Mutex<OwnedSemaphorePermit>,
    /// The size of the share, which can be read without the lock.
    granted: AtomicU64,
    /// The most that was asked for in vain, or 0.
    refused: AtomicU64,
}

impl Meter {
    /// A meter outside any budget.
    pub fn unlimited() -> Self {
        let budget = Budget::unlimited();
        let all = budget.free.clone().try_acquire_many_owned(budget.room);
        budget.meter_of(all.expect("a new budget is free"))
    }

    /// Says that the work now holds this much in all. On an error it must stop, and [`Budget::run`] discards
    /// whatever it returns.
    pub fn reach(&self, bytes: usize) -> Result<()> {
        let bytes = bytes as u64;
        if bytes <= self.granted.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut share = locked(&self.share);
        let lacking = mebibytes(bytes).saturating_sub(share.num_permits() as u32);
        let Ok(more) = self.budget.free.clone().try_acquire_many_owned(lacking) else {
            self.refused.fetch_max(bytes, Ordering::Relaxed);
            return Err(self.budget.exceeded("the work"));
        };
        share.merge(more);
        self.granted
            .store(share.num_permits() as u64 * MIB, Ordering::Relaxed);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const MEBIBYTE: usize = 1 << 20;

    /// It has room for 200 MiB of work.
    fn budget() -> Budget {
        Budget::new(ByteSize::mib(256))
    }

    #[test]
    fn work_waits_until_its_share_is_free() {
        let budget = budget();
        let first = budget.reserve(150 * MIB).now_or_never().unwrap();
        assert!(budget.reserve(51 * MIB).now_or_never().is_none());
        assert!(budget.reserve(50 * MIB).now_or_never().is_some());
        drop(first);
        assert!(budget.reserve(999 * MIB).now_or_never().is_some());
    }

    #[tokio::test]
    async fn work_that_outgrows_what_is_free_starts_again_when_there_is_room() {
        let budget = budget();
        let mut other_work = Some(budget.reserve(150 * MIB).await);
        let mut attempts = 0;
        let work = move |meter: &Meter| {
            attempts += 1;
            meter.reach(50 * MEBIBYTE).unwrap();
            let grown = meter.reach(60 * MEBIBYTE);
            other_work.take();
            grown?;
            Ok(attempts)
        };
        assert_eq!(budget.run("it", MIB, work).await.unwrap(), 2);
    }

    #[tokio::test]
    async fn work_beyond_the_whole_budget_is_refused_even_if_it_goes_on() {
        let work = |meter: &Meter| Ok(meter.reach(201 * MEBIBYTE).is_err());
        let error = budget().run("the day", MIB, work).await.unwrap_err();
        assert_eq!(
            error.to_string(),
            "the day needs more memory than the limit of 256.0 MiB"
        );
    }
}
