//! Syncs a growing file in the background, so that the disk works while we parse and not after it.

use std::fs::File;
use std::io;
use std::thread::{self, JoinHandle};

const STEP_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Writeback {
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl Writeback {
    /// Counts bytes written to `file`, and starts a sync once there are enough.
    pub fn wrote(&mut self, file: File, bytes: usize) -> io::Result<()> {
        self.unsynced += bytes;
        if self.unsynced >= STEP_BYTES && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.wait()?;
            self.unsynced = 0;
            self.syncing = Some(thread::Builder::new().spawn(move || sync(&file))?);
        }
        Ok(())
    }

    /// Waits for the sync under way.
    ///
    /// The system reports a failed write to one sync only, so the store's own might not hear of it.
    pub fn wait(&mut self) -> io::Result<()> {
        let Some(syncing) = self.syncing.take() else {
            return Ok(());
        };
        syncing
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn sync(file: &File) -> io::Result<()> {
    file.sync_data()?;
    // Nobody reads the file soon, and using its pages again is cheaper than getting new ones.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
    Ok(())
}
