use std::process::ExitCode;

use crate::cli::{Format, StatusArgs};
use crate::error::Error;
use crate::report::{self, Reading};
use crate::sources::Source;

pub async fn run(args: &StatusArgs) -> Result<ExitCode, Error> {
    let time = super::now_in_whole(jiff::Unit::Second);
    // Bad settings are reported like a failed read, so that a script always gets its JSON.
    let snapshot = match Source::open(&args.source).await {
        Ok(mut source) => source.read().await,
        Err(error) => Err(error.into()),
    };
    let reading = Reading::new(time, snapshot, (&args.policy).into());
    super::print(&match args.format {
        Format::Text => report::text::render(&reading),
        Format::Json => report::json::render(&reading),
    })?;
    Ok(ExitCode::from(reading.health() as u8))
}
