use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::Reader;
use super::exporter::Exporter;
use crate::cli::MonitorArgs;
use crate::error::Error;
use crate::report::live::{LiveView, Update};
use crate::report::{self, Reading};
use crate::rules::{Finish, Health, History, Settling, Standing};
use crate::series::Recorder;
use crate::series::catalog::Phase;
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
    settling: Settling,
    /// That of the last sample.
    standing: Standing,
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
        settling: Settling::new(args.settle),
        standing: Standing::Incomplete,
        view: LiveView::default(),
    };
    // Nothing is awaited while a sample is written, so a signal never leaves half of one.
    tokio::select! {
        result = monitor.sample_repeatedly() => result?,
        () = stop => {}
    }

    let logged_in = monitor.recorder.map(|recorder| recorder.directory().to_owned());
    match &logged_in {
        Some(directory) => notify(&format!("the logs are in {}", directory.display())),
        None if args.screen => {}
        None if monitor.standing == Standing::Succeeded => {
            notify("already complete, so nothing was logged; --infinite logs regardless");
        }
        None => notify("no sample succeeded, so nothing was logged"),
    }
    let exit_code = match monitor.standing {
        _ if monitor.endless => ExitCode::SUCCESS,
        Standing::Succeeded => ExitCode::SUCCESS,
        Standing::Incomplete
        | Standing::Flawed {
            health: Health::Healthy,
        } => INCOMPLETE.into(),
        Standing::Flawed { health } => {
            notify(&format!(
                "every address is assigned, but the health is {}",
                health.name()
            ));
            ExitCode::from(health as u8)
        }
    };
    Ok(Ending { exit_code, logged_in })
}

impl Monitor<'_> {
    async fn sample_repeatedly(&mut self) -> Result<(), Error> {
        let mut finish = Finish::new(self.args.settle);
        let is_rapid = self.args.interval < Duration::from_secs(1);
        let precision = if is_rapid {
            jiff::Unit::Millisecond
        } else {
            jiff::Unit::Second
        };
        let mut taken = 0;
        loop {
            let time = super::now_in_whole(precision);
            let snapshot = self.source.read().await;
            let reading = Reading::new(time, snapshot, (&self.args.policy).into(), &mut self.settling);
            self.standing = reading.sample().map_or(Standing::Incomplete, Standing::of);
            let is_done = !self.endless && finish.is_reached(self.standing, Instant::now());
            let reader = tokio::task::block_in_place(|| self.publish(&reading))?;
            taken += 1;
            if is_done
                || reader == Reader::Gone
                || self.args.samples.is_some_and(|limit| taken == limit.get())
            {
                return Ok(());
            }
            tokio::time::sleep(self.args.interval).await;
        }
    }

    fn publish(&mut self, reading: &Reading) -> Result<Reader, Error> {
        let changes = reading
            .sample()
            .map(|sample| self.history.advance(sample))
            .unwrap_or_default();
        let stalled = self.history.is_stalled();
        if let Some(sample) = reading.sample() {
            let is_worth_logging = self.endless || self.standing != Standing::Succeeded;
            if self.recorder.is_none() && !self.args.screen && is_worth_logging {
                let recorder = self
                    .recorder
                    .insert(Recorder::create(&self.args.output, reading.time)?);
                notify(&format!("logging to {}", recorder.directory().display()));
            }
            if let Some(recorder) = &mut self.recorder {
                let is_flawed = matches!(self.standing, Standing::Flawed { .. });
                let phase = if stalled || is_flawed {
                    Phase::AtRest
                } else {
                    Phase::Moving
                };
                recorder.record(reading.time, sample, &changes, phase)?;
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
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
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
