//! Work that blocks, and state that threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::error::{Error, Result};

/// Runs CPU or disk work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|cause| Error::crashed(format!("the worker crashed: {cause}")))?
}

/// Locks a mutex, even after a panic: nothing that we guard is left half-changed by one.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
