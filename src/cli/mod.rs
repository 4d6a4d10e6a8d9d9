//! The command line: options in, results to stdout, logs to stderr.

pub mod advice;
mod bill;
mod config;
mod ddl;
mod demo;
mod doctor;
mod fallbacks;
mod inspect;
mod logging;
mod mend;
mod notes;
mod options;
mod output;
mod replay;
mod report;
mod retry;
mod services;
mod settings;
mod shared;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use self::fallbacks::Fallbacks;
use self::output::say;
use self::shared::Shared;
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::cli::options::PipelineOptions;
use crate::kafka;
use crate::kafka::{Announcer, ConsumerOptions, KafkaOptions};
use crate::usage::generate::generate;
use crate::usage::payload::SignedUrl;

/// Takes OpenShift usage reports from Kafka to partitioned Parquet
///
/// Every option can also be set as OCP_USAGE_<OPTION>, in the file that OCP_USAGE_<OPTION>_FILE names,
/// or in the TOML file of --config.
/// Exit codes: 0 done, 1 input rejected or check failed, 2 wrong usage, 3 a service is unavailable.
#[derive(Parser)]
#[command(name = "ocp-usage", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    /// Run the consumer on generated payloads, with an embedded broker
    Demo,
    /// Consume upload announcements until stopped
    Consume(Consume),
    /// Put payloads through the pipeline without Kafka
    Replay(replay::Replay),
    /// Import cloud bills, and share them among clusters and projects
    #[command(subcommand)]
    Bill(bill::Bill),
    /// Write a seeded payload shaped like the operator's
    Generate(Generate),
    /// Announce payloads on Kafka, as the ingress service does
    Announce(Announce),
    /// Show the hours covered, incomplete manifests and rejections
    Status(inspect::Status),
    /// Check that the tables match what was received
    Verify(inspect::Verify),
    /// Put rejected or parked payloads through the pipeline again
    Retry(retry::Retry),
    /// Retract a manifest or a source for good, or discard a kept payload
    Forget(mend::Forget),
    /// Delete old months for good
    Prune(mend::Prune),
    /// Write the tables again; --effective-usage changes the lake's rule
    Rebuild(mend::Rebuild),
    /// Bring the daily summaries of a range up to date, in PostgreSQL too
    Summarize(settings::Summarize),
    /// Choose, map and show the label keys of the summaries
    #[command(subcommand)]
    Labels(settings::Labels),
    /// Group namespaces into cost categories
    #[command(subcommand)]
    Category(settings::Category),
    /// Set and show cost models
    #[command(subcommand)]
    CostModel(settings::CostModel),
    /// Show usage and cost as a table, CSV, JSON or a web page
    Report(report::Report),
    /// Print the tables' definitions for Trino or DuckDB
    Ddl(ddl::Ddl),
    /// Try each configured service, and say what to fix
    Doctor(doctor::Doctor),
    /// Print a script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Consume {
    #[command(flatten)]
    consumer: ConsumerOptions,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

#[derive(Args)]
struct Generate {
    /// The tar.gz to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    recipe: options::RecipeOptions,
}

#[derive(Args)]
struct Announce {
    /// Where consumers can download each payload
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    #[command(flatten)]
    kafka: KafkaOptions,
}

/// The exit code of a command that ran to its end.
type Exit = u8;

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    let cli = parse().unwrap_or_else(|error| error.exit());
    logging::start(&cli.shared.logging, matches!(cli.command, Command::Consume(_)));
    config::warn_of_unknown_variables::<Cli>();
    let result = tokio::runtime::Runtime::new()
        .map_err(|cause| Error::crashed(format!("cannot start: {cause}")))
        .and_then(|runtime| {
            let result = runtime.block_on(until_signalled(cli));
            runtime.shutdown_timeout(Duration::from_secs(2));
            result
        });
    ExitCode::from(result.unwrap_or_else(|error| {
        tracing::error!("{}", advice::explain(&error));
        advice::exit_code(&error)
    }))
}

fn parse() -> Result<Cli, clap::Error> {
    let fallbacks = Fallbacks::from_environment().map_err(config::invalid)?;
    let mut cli: Cli = config::parse(std::env::args_os().collect(), fallbacks.options.clone())?;
    cli.shared.fall_back_on(fallbacks);
    Ok(cli)
}

async fn until_signalled(Cli { command, shared }: Cli) -> Result<Exit> {
    let listen =
        |kind| signal(kind).map_err(|cause| Error::crashed(format!("cannot listen for signals: {cause}")));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let signalled = async {
        tokio::select! {
            _ = terminate.recv() => 143,
            _ = interrupt.recv() => 130,
        }
    };
    let work = match command {
        Command::Consume(args) => {
            let options = shared.consumer(&args.consumer, &args.pipeline.ros)?;
            let recipients = shared.recipients(&args.pipeline.ros)?;
            let pipeline = shared.pipeline(shared.lake(true)?, &args.pipeline)?;
            let stop = futures::FutureExt::map(signalled, drop);
            return kafka::run(&options, pipeline, &recipients, shared.effective_usage, stop)
                .await
                .map(|()| 0);
        }
        Command::Doctor(args) => {
            return tokio::select! { result = args.run(&shared) => result, code = signalled => Ok(code) };
        }
        Command::Demo => boxed(demo::run(&shared)),
        Command::Replay(args) => boxed(args.run(&shared)),
        Command::Bill(args) => boxed(args.run(&shared)),
        Command::Generate(args) => boxed(args.run()),
        Command::Announce(args) => boxed(args.run(&shared)),
        Command::Status(args) => boxed(args.run(&shared)),
        Command::Verify(args) => boxed(args.run(&shared)),
        Command::Retry(args) => boxed(args.run(&shared)),
        Command::Forget(args) => boxed(args.run(&shared)),
        Command::Prune(args) => boxed(args.run(&shared)),
        Command::Rebuild(args) => boxed(args.run(&shared)),
        Command::Summarize(args) => boxed(args.run(&shared)),
        Command::Report(args) => boxed(args.run(&shared)),
        Command::Labels(args) => boxed(args.run(&shared)),
        Command::Category(args) => boxed(args.run(&shared)),
        Command::CostModel(args) => boxed(args.run(&shared)),
        Command::Ddl(args) => boxed(args.run(&shared)),
        Command::Completions { shell } => boxed(async move { Ok(completions(shell)) }),
    };
    // Dropping the work removes its scratch files; its marker in the lake lets the next command finish it.
    tokio::select! {
        result = shared.keeping_trino_current(work) => result,
        code = signalled => Ok(code),
    }
}

fn completions(shell: clap_complete::Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "ocp-usage", &mut script);
    // For bash the generator spells a name with a hyphen in two ways, and then completes no subcommand's options.
    say(String::from_utf8_lossy(&script).replace("ocp__subcmd__usage", "ocp__usage"));
    0
}

fn boxed<'a>(
    work: impl Future<Output = Result<Exit>> + 'a,
) -> futures::future::LocalBoxFuture<'a, Result<Exit>> {
    Box::pin(work)
}

impl Generate {
    async fn run(self) -> Result<Exit> {
        blocking(move || generate(&self.recipe.into_recipe(), &self.out))
            .await?
            .iter()
            .for_each(|path| say(path.display()));
        Ok(0)
    }
}

impl Announce {
    async fn run(self, shared: &Shared) -> Result<Exit> {
        self.urls
            .iter()
            .try_for_each(|url| url.parse::<SignedUrl>().map(drop))
            .map_err(Error::misconfigured)?;
        let announcer = Announcer::new(&shared.kafka(&self.kafka)?)?;
        for url in &self.urls {
            say(announcer.announce(&shared.org(), url).await?);
        }
        Ok(0)
    }
}
