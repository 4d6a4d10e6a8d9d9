use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::cli::{Format, StatusArgs};
use crate::error::Error;
use crate::report::{self, Reading};
use crate::rules::{Health, Settling};
use crate::snapshot::Snapshot;
use crate::sources::{ReadError, Source};

const PAUSE: Duration = Duration::from_secs(1);

pub async fn run(args: &StatusArgs) -> Result<ExitCode, Error> {
    let reading = match Source::open(&args.source).await {
        Ok(mut source) => settled_reading(&mut source, args).await,
        // Bad settings are reported like a failed read, so that a script always gets its JSON.
        Err(error) => judge(super::now_in_whole(jiff::Unit::Second), Err(error.into()), args),
    };
    super::print(&match args.format {
        Format::Text => report::text::render(&reading),
        Format::Json => report::json::render(&reading),
    })?;
    Ok(ExitCode::from(reading.health() as u8))
}

/// The first healthy reading, or the one at the end of `--settle`.
async fn settled_reading(source: &mut Source, args: &StatusArgs) -> Reading {
    let deadline = Instant::now() + args.settle;
    loop {
        let time = super::now_in_whole(jiff::Unit::Second);
        let reading = judge(time, source.read().await, args);
        let left = deadline.saturating_duration_since(Instant::now());
        if reading.health() == Health::Healthy || left.is_zero() {
            return reading;
        }
        tokio::time::sleep(left.min(PAUSE)).await;
    }
}

/// The answer is final, so every fault counts.
fn judge(time: jiff::Timestamp, snapshot: Result<Snapshot, ReadError>, args: &StatusArgs) -> Reading {
    Reading::new(
        time,
        snapshot,
        (&args.policy).into(),
        &mut Settling::new(Duration::ZERO),
    )
}
