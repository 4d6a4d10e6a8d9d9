//! `multinic api`: the middle API, which holds the workload clusters' credentials for the operators.

mod access;
mod audit;
mod files;
mod refusal;
mod routes;

use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::tls_rustls::RustlsConfig;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::watch;

use crate::cli::ApiArgs;
use crate::telemetry::{self, ApiMetrics, Readiness};
use crate::text::printable;
use crate::{Fatal, server};
use access::Access;
use files::Files;

pub const OPENAPI: &str = include_str!("../../openapi.yaml");
const RELOAD_INTERVAL: Duration = Duration::from_secs(5);
/// Long enough for a batch that has just begun.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(65);

pub async fn run(args: ApiArgs) -> Result<(), Fatal> {
    telemetry::start_log(&args.telemetry);
    let stop = server::stop_signal()?;
    let files = Files::read(&args).await.map_err(Fatal)?;
    let tls = files.tls().await.map_err(Fatal)?;
    let (access, current_access) = watch::channel(Arc::new(files.access().await.map_err(Fatal)?));

    let (metrics, registry) = ApiMetrics::new();
    let reloader = Reloader {
        args: &args,
        files,
        access,
        tls: tls.clone(),
        failing: metrics.reload_failing.clone(),
    };
    let handle = Handle::new();
    let readiness = Readiness::default();
    let api = server::listen(
        "API",
        args.listen,
        tls,
        routes::router(current_access, metrics),
        handle.clone(),
    )?;
    // An unreachable workload cluster fails its own nodes; it must not take the others out of service.
    readiness.set(true);
    let probes = telemetry::serve_probes(&args.telemetry, registry, readiness.clone())?;

    let drain_on_stop = async {
        stop.await;
        readiness.set(false);
        handle.graceful_shutdown(Some(DRAIN_TIMEOUT));
    };
    tokio::select! {
        result = api => result,
        result = probes => result,
        _ = async { tokio::join!(drain_on_stop, reloader.run()) } => Ok(()),
    }
}

/// Picks up rotated certificates, tokens and kubeconfigs without a restart.
struct Reloader<'a> {
    args: &'a ApiArgs,
    files: Files,
    access: watch::Sender<Arc<Access>>,
    tls: Option<RustlsConfig>,
    failing: Gauge,
}

impl Reloader<'_> {
    async fn run(mut self) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let result = self.reload().await;
            self.failing.set(result.is_err().into());
            if let Err(problem) = result {
                tracing::error!(
                    error = printable(&problem),
                    "cannot reload; the previous files stay in force"
                );
            }
        }
    }

    async fn reload(&mut self) -> Result<(), String> {
        let files = Files::read(self.args).await?;
        if files == self.files {
            return Ok(());
        }
        let access = files.access().await?;
        let renewed = files.tls().await?;
        self.access.send_replace(Arc::new(access));
        if let (Some(tls), Some(renewed)) = (&self.tls, renewed) {
            tls.reload_from_config(renewed.get_inner());
        }
        self.files = files;
        tracing::info!("reloaded");
        Ok(())
    }
}
