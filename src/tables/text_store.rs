//! Texts that are stored once and read many times. The first stay in memory, and the rest go to a scratch file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::base::error::{Error, Result};

/// Reading and adding cannot fail, so that calculations can use them. [`TextStore::check`] tells whether the
/// disk did, and must come before any use of their results.
pub struct TextStore {
    in_memory: String,
    memory_limit: usize,
    folder: PathBuf,
    /// It has no name, so it can outlive the folder.
    file: Option<File>,
    file_length: u64,
    failure: OnceLock<Error>,
}

/// Where a text is. The default is the empty text.
#[derive(Debug, Clone, Copy, Default)]
pub struct StoredText {
    start: u64,
    length: u32,
    is_in_file: bool,
}

impl TextStore {
    pub fn new(folder: &Path, memory_limit: usize) -> Self {
        Self {
            in_memory: String::new(),
            memory_limit,
            folder: folder.to_owned(),
            file: None,
            file_length: 0,
            failure: OnceLock::new(),
        }
    }

    /// A store that never uses the disk.
    pub fn in_memory() -> Self {
        Self::new(Path::new(""), usize::MAX)
    }

    /// A store with the same folder and limit, and no texts.
    pub fn empty_copy(&self) -> Self {
        Self::new(&self.folder, self.memory_limit)
    }

    /// How much memory it takes.
    pub fn bytes(&self) -> usize {
        self.in_memory.len()
    }

    pub fn add(&mut self, text: &str) -> StoredText {
        let is_in_file = self.in_memory.len() + text.len() > self.memory_limit;
        let start;
        if is_in_file {
            start = self.file_length;
            if let Err(cause) = self.append_to_file(text) {
                self.failure.get_or_init(|| Error::scratch(cause));
                return StoredText::default();
            }
        } else {
            start = self.in_memory.len() as u64;
            self.in_memory.push_str(text);
        }
        StoredText {
            start,
            length: text.len() as u32,
            is_in_file,
        }
    }

    fn append_to_file(&mut self, text: &str) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all_at(text.as_bytes(), self.file_length)?;
        self.file_length += text.len() as u64;
        Ok(())
    }

    pub fn get(&self, text: StoredText) -> Cow<'_, str> {
        match &self.file {
            Some(file) if text.is_in_file => Cow::Owned(read(file, text).unwrap_or_else(|cause| {
                self.failure.get_or_init(|| Error::scratch(cause));
                String::new()
            })),
            _ => Cow::Borrowed(&self.in_memory[text.start as usize..][..text.length as usize]),
        }
    }

    /// Fails if a text could not be written or read, and so has read as empty.
    pub fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

fn read(file: &File, text: StoredText) -> io::Result<String> {
    let mut bytes = vec![0; text.length as usize];
    file.read_exact_at(&mut bytes, text.start)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_come_back_from_memory_and_from_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = TextStore::new(folder.path(), 8);
        let texts = ["first", "sécond", "", "3rd", "fourth"];
        let stored = texts.map(|text| store.add(text));
        folder.close().unwrap();
        assert_eq!(stored.map(|text| store.get(text)), texts);
        assert_eq!(store.bytes(), 8);
        store.check().unwrap();
    }

    #[test]
    fn a_text_that_the_disk_refuses_fails_the_check() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = TextStore::new(&folder.path().join("absent"), 0);
        store.add("lost");
        assert!(store.check().unwrap_err().to_string().contains("scratch disk"));
    }
}
