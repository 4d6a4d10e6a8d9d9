//! Appends samples to a run's `.log` files.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::format::{self, Event};
use super::{LOGS, catalog};
use crate::error::Error;
use crate::rules::{Sample, StateChange};
use crate::snapshot::NodeName;

pub struct Recorder {
    directory: PathBuf,
    /// By file stem, the node whose block is at the end of the file.
    open_blocks: HashMap<String, NodeName>,
}

impl Recorder {
    /// Creates `parent/YYMMDD_HHMMSS`, under a later second's name if another run has taken this one.
    pub fn create(parent: &Path, mut start: Timestamp) -> Result<Self, Error> {
        fs::create_dir_all(parent).map_err(Error::file("create", parent))?;
        let directory = loop {
            let directory = parent.join(start.strftime("%y%m%d_%H%M%S").to_string());
            match fs::create_dir(&directory) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                    start += SignedDuration::from_secs(1)
                }
                created => {
                    created.map_err(Error::file("create", &directory))?;
                    break directory;
                }
            }
        };
        let logs = directory.join(LOGS);
        fs::create_dir(&logs).map_err(Error::file("create", &logs))?;
        let recorder = Self {
            directory,
            open_blocks: HashMap::new(),
        };
        recorder.write(catalog::EVENTS, "")?;
        Ok(recorder)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn record(
        &mut self,
        time: Timestamp,
        sample: &Sample,
        changes: &[StateChange],
        phase: catalog::Phase,
    ) -> Result<(), Error> {
        for series in catalog::logged(phase) {
            if let Some(value) = (series.value)(sample) {
                self.write(series.name, &format::line(time, value))?;
            }
        }
        for (node, figures) in &sample.nodes {
            for series in catalog::PER_NODE {
                if let Some(value) = (series.value)(figures) {
                    self.write_in_block(catalog::file_stem(series.name, Some(node)), node, time, value)?;
                }
            }
        }
        for change in changes {
            let event = Event {
                from: change.from.name().to_owned(),
                to: change.to.name().to_owned(),
            };
            self.write_in_block(catalog::EVENTS.to_owned(), &change.node, time, event)?;
        }
        Ok(())
    }

    fn write_in_block(
        &mut self,
        stem: String,
        node: &NodeName,
        time: Timestamp,
        value: impl Display,
    ) -> Result<(), Error> {
        let line = format::line(time, value);
        let open = self.open_blocks.get(&stem);
        if open == Some(node) {
            return self.write(&stem, &line);
        }
        self.write(&stem, &(format::block_header(node, open.is_none()) + &line))?;
        self.open_blocks.insert(stem, node.clone());
        Ok(())
    }

    /// Opens the file anew each time: ten files for each node would exhaust the usual descriptor limit.
    fn write(&self, stem: &str, text: &str) -> Result<(), Error> {
        let path = self.directory.join(LOGS).join(format!("{stem}.log"));
        let file = File::options().create(true).append(true).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(Error::file("write", &path))
    }
}
