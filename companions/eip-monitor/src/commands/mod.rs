//! One file for each subcommand.

mod exporter;
mod merge;
mod monitor;
mod plot;
mod status;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command, MonitorArgs, PolicyArgs};
use crate::error::Error;
use crate::rules::{Health, Policy};
use crate::text::notify;

/// Whatever keeps the program from answering is "unknown". Clap's own 2 would read as "critical".
const FAILED: u8 = Health::Unknown as u8;

pub fn run() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(message) => {
            let _ = message.print();
            return if message.use_stderr() {
                FAILED.into()
            } else {
                ExitCode::SUCCESS
            };
        }
    };
    dispatch(command).unwrap_or_else(|error| {
        notify(&format!("error: {error}"));
        FAILED.into()
    })
}

fn dispatch(command: Command) -> Result<ExitCode, Error> {
    match command {
        Command::Status(args) => return block_on(status::run(&args)),
        Command::Monitor(args) => return Ok(block_on(monitor::run(&args))?.exit_code),
        Command::All(args) => return all(&args),
        Command::Merge { directory } => merge::run(&directory)?,
        Command::Plot { directory } => plot::run(&directory)?,
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "eip-monitor", &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn all(args: &MonitorArgs) -> Result<ExitCode, Error> {
    if args.screen {
        return Err(Error::Usage(
            "--screen leaves nothing to merge and plot; use `monitor`".to_owned(),
        ));
    }
    let ending = block_on(monitor::run(args))?;
    if let Some(directory) = &ending.logged_in {
        merge::run(directory)?;
        plot::run(directory)?;
    }
    Ok(ending.exit_code)
}

fn block_on<T>(command: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build();
    let runtime = runtime.map_err(Error::system("start threads"))?;
    let result = runtime.block_on(command);
    // A name lookup that has timed out may still hold a thread.
    runtime.shutdown_background();
    result
}

#[derive(PartialEq)]
enum Reader {
    Present,
    Gone,
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(text: &str) -> Result<Reader, Error> {
    let mut output = std::io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Ok(()) => Ok(Reader::Present),
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(cause) => Err(Error::system("write to standard output")(cause)),
    }
}

impl From<&PolicyArgs> for Policy {
    fn from(args: &PolicyArgs) -> Self {
        Self {
            accept_overcommit: args.accept_overcommit,
        }
    }
}

fn now_in_whole(unit: jiff::Unit) -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    now.round(
        jiff::TimestampRound::new()
            .smallest(unit)
            .mode(jiff::RoundMode::Floor),
    )
    .unwrap_or(now)
}
