use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::Reader;
use super::exporter::Exporter;
use crate::cli::MonitorArgs;
use crate::error::Error;
use crate::report::live::{LiveView, Update};
use crate::report::{self, Reading};
use crate::rules::History;
use crate::series::Recorder;
use crate::sources::Source;
use crate::text::notify;

const INCOMPLETE: u8 = 1;

pub struct Ending {
    pub exit_code: ExitCode,
    pub logged_in: Option<PathBuf>,
}

struct Monitor<'a> {
    args: &'a MonitorArgs,
    endless: bool,
    source: Source,
    exporter: Option<Exporter>,
    /// Created by the first sample worth logging.
    recorder: Option<Recorder>,
    history: History,
    view: LiveView,
}

pub async fn run(args: &MonitorArgs) -> Result<Ending, Error> {
    let stop = stop_request().map_err(Error::system("watch for signals"))?;
    let mut monitor = Monitor {
        args,
        endless: args.infinite || args.listen.is_some(),
        source: Source::open(&args.source).await?,
        exporter: match args.listen {
            Some(address) => Some(Exporter::start(address).await?),
            None => None,
        },
        recorder: None,
        history: History::default(),
        view: LiveView::default(),
    };
    // Nothing is awaited while a sample is written, so a signal never leaves half of one.
    let complete = tokio::select! {
        complete = monitor.sample_repeatedly() => complete?,
        () = stop => false,
    };

    let logged_in = monitor.recorder.map(|recorder| recorder.directory().to_owned());
    match &logged_in {
        Some(directory) => notify(&format!("the logs are in {}", directory.display())),
        None if args.screen => {}
        None if complete => notify("already complete, so nothing was logged; --infinite logs regardless"),
        None => notify("no sample succeeded, so nothing was logged"),
    }
    let exit_code = if complete || monitor.endless {
        ExitCode::SUCCESS
    } else {
        INCOMPLETE.into()
    };
    Ok(Ending { exit_code, logged_in })
}

impl Monitor<'_> {
    /// Returns whether it was completion that ended the run.
    async fn sample_repeatedly(&mut self) -> Result<bool, Error> {
        let is_rapid = self.args.interval < Duration::from_secs(1);
        let precision = if is_rapid {
            jiff::Unit::Millisecond
        } else {
            jiff::Unit::Second
        };
        let mut taken = 0;
        loop {
            let time = super::now_in_whole(precision);
            let reading = Reading::new(time, self.source.read().await, (&self.args.policy).into());
            let is_done = reading.is_complete() && !self.endless;
            let reader = tokio::task::block_in_place(|| self.publish(&reading, is_done))?;
            taken += 1;
            if is_done
                || reader == Reader::Gone
                || self.args.samples.is_some_and(|limit| taken == limit.get())
            {
                return Ok(is_done);
            }
            tokio::time::sleep(self.args.interval).await;
        }
    }

    fn publish(&mut self, reading: &Reading, is_done: bool) -> Result<Reader, Error> {
        let changes = reading
            .sample()
            .map(|sample| self.history.advance(sample))
            .unwrap_or_default();
        let stalled = self.history.is_stalled();
        if let Some(sample) = reading.sample() {
            if self.recorder.is_none() && !self.args.screen && !is_done {
                let recorder = self
                    .recorder
                    .insert(Recorder::create(&self.args.output, reading.time)?);
                notify(&format!("logging to {}", recorder.directory().display()));
            }
            if let Some(recorder) = &mut self.recorder {
                recorder.record(reading.time, sample, &changes, stalled)?;
            }
        }
        if let Some(exporter) = &self.exporter {
            exporter.publish(report::prometheus::render(reading, stalled));
        }
        let update = Update {
            reading,
            changes: &changes,
            stalled,
        };
        super::print(&match screen_size() {
            Some(size) => self.view.screen(&update, size),
            None => self.view.lines(&update),
        })
    }
}

/// Columns and rows, if standard output is a terminal that can be redrawn.
fn screen_size() -> Option<(usize, usize)> {
    let output = std::io::stdout();
    if !output.is_terminal() || std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        return None;
    }
    terminal_size::terminal_size_of(output).map(|(columns, rows)| (columns.0.into(), rows.0.into()))
}

#[cfg(unix)]
fn stop_request() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_request() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
