//! The log, the probes and the metrics endpoint.

mod metrics;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use prometheus_client::registry::Registry;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use metrics::{ApiMetrics, OperatorMetrics};

use crate::cli::{Format, TelemetryArgs};
use crate::{Fatal, server};

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn start_log(args: &TelemetryArgs) {
    // Libraries stay silent at every level: some of them log whole requests and replies.
    let log = tracing_subscriber::registry().with(Targets::new().with_target("multinic", args.log_level));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false);
    match args.log_format {
        Format::Text => log.with(lines.with_ansi(io::stderr().is_terminal())).init(),
        Format::Json => log.with(lines.json().flatten_event(true)).init(),
    }
}

/// What `/readyz` answers. It starts as not ready.
#[derive(Clone, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    pub fn set(&self, ready: bool) {
        self.0.store(ready, Ordering::Relaxed);
    }

    fn reply(&self) -> (StatusCode, &'static str) {
        if self.0.load(Ordering::Relaxed) {
            (StatusCode::OK, "ready\n")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "not ready\n")
        }
    }
}

pub fn serve_probes(
    args: &TelemetryArgs,
    registry: Registry,
    readiness: Readiness,
) -> Result<impl Future<Output = Result<(), Fatal>> + use<>, Fatal> {
    let registry = Arc::new(registry);
    let metrics = move || async move {
        let mut text = String::new();
        match prometheus_client::encoding::text::encode(&mut text, &registry) {
            Ok(()) => Ok(([(header::CONTENT_TYPE, OPENMETRICS)], text)),
            Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
        }
    };
    let routes = Router::new()
        .route("/healthz", get(|| async { "alive\n" }))
        .route("/readyz", get(move || async move { readiness.reply() }))
        .route("/metrics", get(metrics));
    server::listen(
        "probes",
        args.probe_listen,
        None,
        routes,
        axum_server::Handle::new(),
    )
}
