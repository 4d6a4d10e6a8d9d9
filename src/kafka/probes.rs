//! `/livez`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;

use super::metrics::Metrics;
use crate::base::error::{Error, Result};

type Shared = State<Arc<Metrics>>;

/// Serves until the runtime ends.
pub async fn serve(address: SocketAddr, metrics: Arc<Metrics>) -> Result<()> {
    let refused = |cause| Error::misconfigured(format!("cannot listen on {address}: {cause}"));
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    tracing::info!(address = %listener.local_addr().map_err(refused)?, "serving probes and metrics");
    let open_metrics = [(
        CONTENT_TYPE,
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
    )];
    let routes = Router::new()
        .route(
            "/livez",
            get(async |State(metrics): Shared| answer(metrics.why_not_live())),
        )
        .route(
            "/readyz",
            get(async |State(metrics): Shared| answer(metrics.why_not_ready())),
        )
        .route(
            "/metrics",
            get(async |State(metrics): Shared| (open_metrics, metrics.render())),
        );
    tokio::spawn(axum::serve(listener, routes.with_state(metrics)).into_future());
    Ok(())
}

fn answer(problem: Option<&'static str>) -> impl IntoResponse {
    let status = if problem.is_some() {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::OK
    };
    let body = serde_json::json!({"status": status.as_u16(), "msg": problem.unwrap_or("ok")});
    (status, [(CONTENT_TYPE, "application/json")], body.to_string())
}
