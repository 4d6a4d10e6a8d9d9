//! Logs on stderr: JSON for collectors, plain lines for people.

use std::fmt;
use std::io::IsTerminal;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Logging {
    /// [default: json for consume unless on a terminal, else text]
    #[arg(long, global = true, value_name = "FORMAT")]
    log_format: Option<Format>,
    /// error, warn, info or debug [default: info for consume, else warn]
    #[arg(long, global = true, value_name = "LEVEL")]
    log_level: Option<LevelFilter>,
}

pub fn start(options: &Logging, is_service: bool) {
    let level = options.log_level.unwrap_or(if is_service {
        LevelFilter::INFO
    } else {
        LevelFilter::WARN
    });
    // Ours only: the HTTP and S3 clients log whole URLs and servers' answers.
    let registry =
        tracing_subscriber::registry().with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    let is_collected = is_service && !std::io::stderr().is_terminal();
    let _ = match options
        .log_format
        .unwrap_or(if is_collected { Format::Json } else { Format::Text })
    {
        Format::Json => registry
            .with(layer.json().flatten_event(true).with_span_list(false))
            .try_init(),
        Format::Text if is_service => registry.with(layer).try_init(),
        Format::Text => registry.with(layer.event_format(OneLine)).try_init(),
    };
}

/// `warning: …`, as a command-line tool writes it.
struct OneLine;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N>
    for OneLine
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        writer.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        })?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
