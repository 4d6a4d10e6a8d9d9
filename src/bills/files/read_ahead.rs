//! Lets the stages of reading a file overlap.

use std::sync::mpsc::{IntoIter, sync_channel};
use std::thread::Scope;

const ITEMS_AHEAD: usize = 4;

/// Calls `next` on a thread of its own, a few items ahead of whoever takes them.
///
/// The items end with the first `None` or after the first error. The thread also stops when nobody takes
/// them any more. If it panics, so does the scope.
pub(super) fn read_ahead<'scope, T: Send + 'scope, E: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut next: impl FnMut() -> Result<Option<T>, E> + Send + 'scope,
) -> IntoIter<Result<T, E>> {
    let (sender, receiver) = sync_channel(ITEMS_AHEAD);
    scope.spawn(move || {
        while let Some(item) = next().transpose() {
            let has_failed = item.is_err();
            if sender.send(item).is_err() || has_failed {
                break;
            }
        }
    });
    receiver.into_iter()
}
