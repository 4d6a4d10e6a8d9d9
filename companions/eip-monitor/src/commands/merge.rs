use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::error::Error;
use crate::series::format::{self, Tracks, Value};
use crate::series::{DATA, Folder, LOGS, catalog};
use crate::snapshot::NodeName;
use crate::text::printable;

pub fn run(directory: &Path) -> Result<(), Error> {
    let nothing = |what: &str| Error::Usage(format!("found no {what} in {}", directory.display()));
    let logs = Folder::open(directory, LOGS, "log")?;
    let mut logs = logs.ok_or_else(|| nothing("logs of a run (name the YYMMDD_HHMMSS directory)"))?;
    let data = directory.join(DATA);

    let mut written = 0;
    for series in logs.numeric_series() {
        written += write(
            &data,
            lay_out(&logs.numbers(series)?, |node| catalog::file_stem(series, node)),
        )?;
    }
    let mut events = lay_out(&logs.events()?, |_| catalog::EVENTS.to_owned());
    if written == 0 && events.is_empty() {
        return Err(nothing("usable log line"));
    }
    events.entry(catalog::EVENTS.to_owned()).or_default();
    written += write(&data, events)?;

    let data = printable(&data.display().to_string());
    let skipped = logs.skipped_lines;
    super::print(&format!(
        "wrote {written} files to {data}; lines skipped: {skipped}\n"
    ))?;
    Ok(())
}

/// The text of each file, by its stem.
fn lay_out<V: Value>(
    tracks: &Tracks<V>,
    stem: impl Fn(Option<&NodeName>) -> String,
) -> BTreeMap<String, String> {
    let mut files = BTreeMap::<String, String>::new();
    for (node, points) in tracks {
        let text = files.entry(stem(node.as_ref())).or_default();
        if let Some(node) = node {
            *text += &format::block_header(node, text.is_empty());
        }
        text.extend(points.iter().map(|(time, value)| format::line(*time, value)));
    }
    files
}

fn write(data: &Path, files: BTreeMap<String, String>) -> Result<usize, Error> {
    for (stem, text) in &files {
        let path = data.join(format!("{stem}.dat"));
        fs::create_dir_all(data)
            .and_then(|()| fs::write(&path, text))
            .map_err(Error::file("write", &path))?;
    }
    Ok(files.len())
}
