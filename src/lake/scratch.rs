//! A folder for one process's temporary files, which the next process removes if this one is killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::base::error::{Error, Result};

const PREFIX: &str = "ocp-usage-scratch-";

pub struct Scratch {
    root: PathBuf,
    folder: TempDir,
    /// The system releases this lock when the process ends, however it ends.
    _owner: File,
}

impl Scratch {
    pub fn create(root: &Path) -> Result<Self> {
        Self::claim(root).map_err(|cause| Error::scratch(format!("{}: {cause}", root.display())))
    }

    fn claim(root: &Path) -> io::Result<Self> {
        fs::create_dir_all(root)?;
        remove_abandoned(root)?;
        loop {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(root)?;
            let locked = open_and_lock(folder.path());
            // Until it was locked, another process could take it for abandoned.
            if folder.path().exists() {
                return Ok(Self {
                    root: root.to_owned(),
                    folder,
                    _owner: locked?,
                });
            }
        }
    }

    /// The folder that holds every process's own, and outlives this one.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A folder for one piece of work, removed when it is dropped.
    pub fn workspace(&self) -> Result<TempDir> {
        tempfile::tempdir_in(self.path()).map_err(Error::scratch)
    }
}

fn open_and_lock(folder: &Path) -> io::Result<File> {
    let owner = File::open(folder)?;
    owner.lock()?;
    Ok(owner)
}

fn remove_abandoned(root: &Path) -> io::Result<()> {
    for entry in fs::read_dir(root)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(owner) = File::open(entry.path())
            && owner.try_lock().is_ok()
            && let Err(cause) = fs::remove_dir_all(entry.path())
        {
            tracing::debug!(%cause, folder = %entry.path().display(), "cannot remove an abandoned scratch folder");
        }
    }
    Ok(())
}
