use std::fs;
use std::path::Path;

use crate::error::Error;
use crate::plot::{self, Charts};
use crate::series::{DATA, Folder, PLOTS};
use crate::text::printable;

pub fn run(directory: &Path) -> Result<(), Error> {
    let nothing = || {
        Error::Usage(format!(
            "found no data to draw in {}; run `eip-monitor merge` on it first",
            directory.display()
        ))
    };
    let mut data = Folder::open(directory, DATA, "dat")?.ok_or_else(nothing)?;
    let mut charts = Charts::new(&data.events()?);
    for series in data.numeric_series() {
        charts.add(series, &data.numbers(series)?);
    }
    let pictures = charts.pictures();
    if pictures.is_empty() {
        return Err(nothing());
    }

    let plots = directory.join(PLOTS);
    fs::create_dir_all(&plots).map_err(Error::file("create", &plots))?;
    for picture in &pictures {
        let path = plots.join(format!("{}.png", picture.stem));
        let png = plot::render(picture).map_err(|cause| Error::Draw {
            path: path.clone(),
            cause: cause.to_string(),
        })?;
        fs::write(&path, png).map_err(Error::file("write", &path))?;
    }
    let count = pictures.len();
    let plots = printable(&plots.display().to_string());
    let skipped = data.skipped_lines;
    super::print(&format!(
        "wrote {count} charts to {plots}; lines skipped: {skipped}\n"
    ))?;
    Ok(())
}
