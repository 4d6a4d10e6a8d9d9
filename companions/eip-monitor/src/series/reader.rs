//! Reads a folder of `.log` or `.dat` files, one series at a time to bound the memory in use.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::catalog::{self, EVENTS};
use super::format::{self, Event, Number, Owners, Tracks, Value};
use crate::error::Error;
use crate::snapshot::NodeName;
use crate::text::{decode, notify};

pub struct Folder {
    files: BTreeMap<&'static str, Vec<(PathBuf, Option<NodeName>)>>,
    pub skipped_lines: usize,
}

impl Folder {
    /// Looks in `run/subfolder`, or in `run` itself if there is none. `None` when it finds no series.
    pub fn open(run: &Path, subfolder: &str, extension: &str) -> Result<Option<Self>, Error> {
        let nested = run.join(subfolder);
        let folder = if nested.is_dir() { &nested } else { run };
        let entries =
            fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = entries.map_err(Error::file("read", folder))?;
        paths.retain(|path| path.extension().is_some_and(|found| found == extension));
        paths.sort();

        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in paths {
            match path
                .file_stem()
                .and_then(|stem| catalog::classify(stem.to_str()?))
            {
                Some((series, node)) => files.entry(series).or_default().push((path, node)),
                None => notify(&format!(
                    "warning: skipped {}: no series has this name",
                    path.display()
                )),
            }
        }
        Ok((!files.is_empty()).then_some(Self {
            files,
            skipped_lines: 0,
        }))
    }

    pub fn numeric_series(&self) -> Vec<&'static str> {
        self.files
            .keys()
            .copied()
            .filter(|&name| name != EVENTS)
            .collect()
    }

    pub fn numbers(&mut self, series: &str) -> Result<Tracks<Number>, Error> {
        self.read(series)
    }

    pub fn events(&mut self) -> Result<Tracks<Event>, Error> {
        self.read(EVENTS)
    }

    fn read<V: Value>(&mut self, series: &str) -> Result<Tracks<V>, Error> {
        let mut tracks = Tracks::new();
        for (path, node) in self.files.get(series).into_iter().flatten() {
            let owners = Owners {
                named: node.clone(),
                cluster: catalog::cluster_series(series).is_some(),
                nodes: series == EVENTS || catalog::node_series(series).is_some(),
            };
            let bytes = fs::read(path).map_err(Error::file("read", path))?;
            let skipped = format::parse_into(&decode(&bytes), &owners, &mut tracks);
            if let Some(first) = skipped.first() {
                let path = path.display();
                let count = skipped.len();
                let line = first.number;
                let cause = &first.cause;
                notify(&format!(
                    "warning: {path}: lines skipped: {count}; the first is line {line}: {cause}"
                ));
            }
            self.skipped_lines += skipped.len();
        }
        for points in tracks.values_mut() {
            points.sort_by_key(|(time, _)| *time);
        }
        Ok(tracks)
    }
}
